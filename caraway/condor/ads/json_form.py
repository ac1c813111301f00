"""Ads as `condor_status -json` writes them: a list of objects, or one object a line."""

import json
from collections.abc import Iterator
from typing import Any

import ijson

from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.ads.lines import ATTRIBUTE_NAME, Lines, LocatedAd, too_deep, too_large
from caraway.condor.ads.values import list_expression, nested_ad_expression
from caraway.errors import InputError
from caraway.limits import MAX_AD_BYTES, MAX_AD_NESTING

_Event = tuple[int, str, Any]


def read_json(name: str, lines: Lines) -> Iterator[LocatedAd]:
    events = _events(name, lines)
    for line, event, value in events:
        if event == "start_map":
            yield LocatedAd(_read_object(name, events, depth=1), line)
        elif event not in ("start_array", "end_array"):
            raise InputError(f"{name}:{line}: {json.dumps(value)[:60]} is no ad; expected {{...}}")


def _events(name: str, lines: Lines) -> Iterator[_Event]:
    """The parser is fed a line at a time, because it does not count lines itself."""
    found = ijson.sendable_list()
    parser = ijson.basic_parse_coro(found, use_float=True, multiple_values=True)
    number = size = depth = 0
    try:
        for number, line in lines:
            parser.send(line)
            size += len(line)
            for event, value in found:
                yield number, event, value
                if event == "start_map":
                    depth += 1
                elif event == "end_map":
                    depth -= 1
                    size = size if depth else 0
            found.clear()
            if size > MAX_AD_BYTES:
                raise too_large(name, number, MAX_AD_BYTES)
        parser.close()
    except (ijson.JSONError, UnicodeError):
        raise InputError(
            f"{name}:{number}: the JSON is cut off or malformed here; "
            "expected the output of condor_status -json, in UTF-8"
        ) from None


def _read_object(name: str, events: Iterator[_Event], depth: int) -> Ad:
    ad: Ad = {}
    for line, event, attribute in events:
        if event == "end_map":
            break
        if not ATTRIBUTE_NAME.fullmatch(attribute):
            raise InputError(f"{name}:{line}: {attribute[:60]!r} is not an attribute name")
        ad[attribute] = _read_value(name, next(events), events, depth)
    return ad


def _read_value(name: str, first: _Event, events: Iterator[_Event], depth: int) -> Value:
    """Lists and nested ads become expressions, as they are in the long form."""
    line, event, value = first
    if event == "string" and value.startswith("/Expr(") and value.endswith(")/"):
        return Expression(value[len("/Expr(") : -len(")/")])
    if event not in ("start_map", "start_array"):
        scalar: Value = value
        return scalar
    if depth >= MAX_AD_NESTING:
        raise too_deep(name, line)
    if event == "start_map":
        return nested_ad_expression(_read_object(name, events, depth + 1))
    items = []
    while (item := next(events))[1] != "end_array":
        items.append(_read_value(name, item, events, depth + 1))
    return list_expression(items)
