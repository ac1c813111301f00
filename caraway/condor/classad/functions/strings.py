"""Strings, versions and names."""

import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from caraway.condor.classad.functions.function import Function, strict, undefined_first
from caraway.condor.classad.functions.patterns import search, substitute
from caraway.condor.classad.values import ERROR, MAX_VALUE_LENGTH, Result, as_text, need

_DIGITS = re.compile(r"(0*(?=[0-9]))?([0-9]*)")


def _concatenate(*items: Result) -> Result:
    for item in items:
        if item is None or item is ERROR:
            return item
    return "".join(map(as_text, items))


def _join(*arguments: Result) -> Result:
    """The first argument separates the rest, which may be given as one list."""
    if len(arguments) in (1, 2) and isinstance(arguments[-1], tuple):
        arguments = (*(arguments[:-1] or ("",)), *arguments[-1])
    if ERROR in arguments:
        return ERROR
    separator, *items = arguments or ("",)
    texts = [as_text(item) for item in items if item is not None]
    if None in arguments and not texts:
        return None
    separator = "" if separator is None else as_text(separator)
    if len(separator) * len(texts) > MAX_VALUE_LENGTH:
        return ERROR
    while texts and not texts[0]:
        del texts[0]
    return separator.join(texts)


def _substring(text: str, offset: int, count: int | None = None) -> Any:
    rest = need(str, text)[need(int, offset) :]
    return rest if count is None else rest[: need(int, count)]


def _compare(fold: Callable[[str], str], left: Result, right: Result) -> int:
    one, other = fold(as_text(left)), fold(as_text(right))
    return int(one > other) - int(one < other)


def _compare_versions(left: Result, right: Result) -> int:
    """Runs of digits compare as numbers, and with leading zeros as fractions."""
    one, other = f"{as_text(left)}\0", f"{as_text(right)}\0"
    if one == other:
        return 0
    place = list(map(operator.eq, one, other)).index(False)
    start = len(one[:place].rstrip("0123456789"))
    by_character = ord(one[place]) - ord(other[place])
    (zeros, digits), (other_zeros, other_digits) = _number_at(one, start), _number_at(other, start)
    if not digits or not other_digits or (zeros and zeros == other_zeros):
        return by_character
    return other_zeros - zeros or digits - other_digits or by_character


def _number_at(text: str, start: int) -> tuple[int, int]:
    """How many leading zeros, and how many digits after them."""
    found = _DIGITS.match(text, start)
    return (len(found[1] or ""), len(found[2])) if found else (0, 0)


def _version_is(relation: Callable[[int, int], bool], left: Result, right: Result) -> bool:
    return relation(_compare_versions(left, right), 0)


def _version_in_range(version: Result, low: Result, high: Result) -> Result:
    if low is None or high is None:
        return None
    if version is None or ERROR in (version, low, high):
        return ERROR
    return _compare_versions(low, version) <= 0 and _compare_versions(version, high) <= 0


def _split(text: str, separators: str = ", \t") -> tuple[str, ...]:
    """An empty item is kept only between two of one separator that is not white space."""
    need(str, separators)
    items, start, previous = [], 0, ""
    for place, character in enumerate(need(str, text)):
        if character in separators:
            if place > start or character == previous:
                items.append(text[start:place])
            if not character.isspace():
                previous = character
            start = place + 1
    return (*items, text[start:]) if text[start:] else tuple(items)


def _split_user_name(name: str) -> tuple[str, str]:
    user, _, domain = need(str, name).partition("@")
    return user, domain


def _split_slot_name(name: str) -> tuple[str, str]:
    return _split_user_name(name) if "@" in need(str, name) else ("", name)


def _user_home(user: Result, default: Result = None) -> Result:
    """As with CLASSAD_ENABLE_USER_HOME off, which is the default."""
    if isinstance(default, str) and default:
        return default
    return None if user is None or isinstance(user, str) else ERROR


def _user_map(
    name: Result, user: Result, preferred: Result = None, default: Result = None
) -> Result:
    """As when the map has no such user."""
    return ERROR if ERROR in (name, user) else default


FUNCTIONS = {
    "strcat": Function(_concatenate),
    "join": Function(_join),
    "toupper": strict(lambda value: as_text(value).upper()),
    "tolower": strict(lambda value: as_text(value).lower()),
    "substr": undefined_first(_substring),
    "strcmp": undefined_first(partial(_compare, str)),
    "stricmp": undefined_first(partial(_compare, str.lower)),
    "versioncmp": undefined_first(_compare_versions),
    **{
        f"version{name}": undefined_first(partial(_version_is, getattr(operator, name)))
        for name in ("lt", "le", "eq", "ge", "gt")
    },
    "version_in_range": Function(_version_in_range),
    "regexp": strict(search),
    "regexps": strict(partial(substitute, "")),
    "replace": strict(partial(substitute, "f")),
    "replaceall": strict(partial(substitute, "fg")),
    "split": Function(_split),
    "splitusername": Function(_split_user_name),
    "splitslotname": Function(_split_slot_name),
    "userhome": Function(_user_home),
    "usermap": Function(_user_map, depends_on="the daemon's map files"),
}
