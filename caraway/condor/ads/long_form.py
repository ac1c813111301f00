"""The long form: one `Name = value` a line, with an empty line or a banner after each ad."""

import re
from collections.abc import Iterator
from functools import lru_cache

from caraway.condor.ads.ad import Ad, Value
from caraway.condor.ads.lines import (
    ATTRIBUTE_NAME,
    MAX_LINE_BYTES,
    MAX_LONG_AD_BYTES,
    Lines,
    LocatedAd,
    too_large,
)
from caraway.condor.ads.values import parse_value
from caraway.errors import InputError
from caraway.text.source import NOT_TEXT

_ASSIGNMENT = re.compile(rf"({ATTRIBUTE_NAME.pattern})\s*=\s*(.*)", re.DOTALL)
_PLAIN_NUMBER = re.compile(rb"([A-Za-z]\w{0,99}) = (?:([0-9]{1,18})|([0-9]{1,18}\.[0-9]+))\r?\n")
_BLANK, _BANNER, _COMMENT = "", "***", "#"
_SHORT_LINE_BYTES = 200
# Whole ads of one type differ by a few attributes at their end, but not by this many.
_MISSING_WHEN_CUT_OFF = 10


def read_long(name: str, lines: Lines, notes: list[str]) -> Iterator[LocatedAd]:
    ad: Ad = {}
    first = size = 0
    previous: Ad = {}
    has_banners = False
    number, line = 0, b"\n"
    for number, line in lines:
        try:
            parse = _parse_short_line if len(line) < _SHORT_LINE_BYTES else _parse_line
            attribute, value = parse(line)
        except InputError as error:
            raise InputError(f"{name}:{number}: {error}") from None
        if attribute in (_BLANK, _BANNER):
            if ad:
                yield LocatedAd(ad, first)
                previous, ad, size = ad, {}, 0
                has_banners = attribute == _BANNER
        elif attribute != _COMMENT:
            if not ad:
                first = number
            elif attribute == "Name" and ad.get("Name", value) != value:
                raise InputError(f"{name}:{number}: a second Name; put an empty line between ads")
            ad[attribute] = value
            size += len(line)
            if size > MAX_LONG_AD_BYTES:
                raise too_large(name, first, MAX_LONG_AD_BYTES)
    if ad:
        missing = _missing_from_end(ad, previous)
        if has_banners or missing >= _MISSING_WHEN_CUT_OFF:
            raise InputError(
                f"{name}:{first}: the ad that starts here is cut off at line {number}; "
                "delete it, or end it with an empty line if it is whole"
            )
        if not (line.endswith(b"\n") and _looks_whole(ad, previous)):
            notes.append(f"{name}:{number}: the last ad ends abruptly, and may be cut off")
        yield LocatedAd(ad, first)


def _parse_line(line: bytes) -> tuple[str, Value]:
    """An attribute and its value, or the sort of line it is and None."""
    if len(line) >= MAX_LINE_BYTES:
        raise InputError(f"the line is longer than the limit of {MAX_LINE_BYTES // 2**20} MiB")
    # Nearly every line that is no repeat is one of these, and they take half the time this way.
    if plain := _PLAIN_NUMBER.fullmatch(line):
        return plain[1].decode(), int(plain[2]) if plain[2] else float(plain[3])
    try:
        text = line.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise InputError(NOT_TEXT) from None
    if match := _ASSIGNMENT.fullmatch(text):
        try:
            return match[1], parse_value(match[2])
        except ValueError:
            raise InputError(
                f"the value of {match[1]} is cut off or malformed: {match[2][:60]!r}; "
                "expected a number, a quoted string or an expression"
            ) from None
    # condor_history -global and condor_q head each schedd's ads with "-- Schedd: ...".
    if not text or text.startswith("-- "):
        return _BLANK, None
    for mark in (_BANNER, _COMMENT):
        if text.startswith(mark):
            return mark, None
    raise InputError(f"{text[:60]!r} is cut off or malformed; expected Name = value")


# Most lines of a large file are repeats.
_parse_short_line = lru_cache(maxsize=2**15)(_parse_line)


def _looks_whole(last: Ad, previous: Ad) -> bool:
    """HTCondor's tools put an empty line after every ad but the numbered one of condor_userprio."""
    return "NumSubmittors" in last or next(reversed(last)) == next(reversed(previous), None)


def _missing_from_end(last: Ad, previous: Ad) -> int:
    """By how many attributes the ad before the file's last went on, if it is of the same type."""
    final = next(reversed(last))
    if final not in previous or last.get("MyType") != previous.get("MyType"):
        return 0
    attributes = list(previous)
    rest = attributes[attributes.index(final) + 1 :]
    return len(rest) if last.keys().isdisjoint(rest) else 0
