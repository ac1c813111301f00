"""Lists, and strings that hold a list."""

import re
from collections.abc import Callable
from functools import lru_cache, partial, reduce
from typing import Any

from caraway.condor.classad.functions.function import Function, strict
from caraway.condor.classad.functions.patterns import any_matches, check_pattern
from caraway.condor.classad.operators import BINARY, COMPARISONS
from caraway.condor.classad.values import ERROR, Result, Scope, as_real, need

_RELATIONS = {"is": "=?=", "isnt": "=!=", **{symbol: symbol for symbol in COMPARISONS}}
_SEPARATORS = ", \t\r\n"
# The least positive `float` of C, from which stringListMax starts.
_LEAST_MAXIMUM = 2.0**-126


def _size(value: Any) -> int:
    if isinstance(value, str):
        return len(value.encode(errors="replace"))
    return len(value.ad.attributes if isinstance(value, Scope) else value)


def _member(symbol: str, item: Result, items: Any) -> Result:
    strictly = symbol == "=="
    if items is None or (strictly and item is None):
        return None
    if isinstance(item, tuple | Scope) or (strictly and item is ERROR):
        return ERROR
    return any(BINARY[symbol](item, other) is True for other in need(tuple, items))


def _numbers(items: Any) -> list[Any]:
    numbers = [item for item in need(tuple, items) if item is not None]
    if not all(isinstance(number, int | float) for number in numbers):
        raise TypeError("not a number")
    return numbers


def _sum(items: Any) -> Any:
    return reduce(BINARY["+"], _numbers(items) or [0])


def _average(items: Any) -> Any:
    count = len(_numbers(items))
    return BINARY["/"](_sum(items), float(count)) if count else 0


def _extreme(choose: Callable[..., Any], items: Any) -> Any:
    numbers = _numbers(items)
    if len(numbers) < 2:
        return numbers[0] if numbers else None
    return choose(map(float if any(isinstance(n, float) for n in numbers) else int, numbers))


def _compare_each(decisive: bool, relation: Any, items: Any, value: Result) -> Result:
    """The first item that compares as `decisive`, or as undefined, settles it."""
    if relation is None:
        return None
    compare = BINARY[_RELATIONS[relation]]
    if items is None:
        return None
    for item in need(tuple, items):
        outcome = compare(item, value)
        if outcome is None:
            return False
        if outcome is ERROR or outcome is decisive:
            return outcome
    return not decisive


def _regexp_member(pattern: str, items: Any, flags: str = "") -> Result:
    need(str, pattern), need(str, flags)
    if any_matches(pattern, (item for item in need(tuple, items) if item is not None), flags):
        return True
    return None if None in items else False


def _pieces(text: str, separators: str) -> list[str]:
    spaced = str.maketrans(dict.fromkeys(need(str, separators), "\0"))
    return [piece for piece in need(str, text).translate(spaced).split("\0") if piece]


@lru_cache(maxsize=128)
def _items(text: str, separators: str = ", ") -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, _pieces(text, separators))))


def _string_list_number(kind: str, text: str, separators: str = ", ") -> Result:
    items = _items(text, separators)
    numbers = list(map(as_real, items))
    if not numbers:
        return 0.0 if kind in ("sum", "avg") else None
    result = {
        "sum": sum(numbers),
        "avg": sum(numbers) / len(numbers),
        "min": min(numbers),
        "max": max(*numbers, _LEAST_MAXIMUM),
    }[kind]
    return int(result) if all(re.fullmatch(r"[-+0-9]+", item) for item in items) else result


def _string_list_has(
    fold: Callable[[str], str], subset: bool, wanted: Any, text: Any, separators: Any = None
) -> Result:
    separators = _SEPARATORS if separators is None else need(str, separators)
    if wanted is None and text is None:
        return None
    wanted, text = ("" if each is None else need(str, each) for each in (wanted, text))
    items = _items(text, separators)
    if not subset:
        return fold(wanted) in map(fold, items)
    asked = set(map(fold, _items(wanted, separators)))
    return not wanted or (bool(asked) and asked <= set(map(fold, items)))


def _string_lists_intersect(one: str, other: str, separators: str = "") -> bool:
    separators = need(str, separators) or ", "
    return not set(_pieces(one, separators)).isdisjoint(_pieces(other, separators))


def _string_list_matches(
    pattern: str, text: str, separators: str = ", ", flags: str = ""
) -> Result:
    items, flags = _items(text, separators), need(str, flags).lower()
    check_pattern(pattern, flags)
    return any_matches(pattern, items, flags) if items else None


FUNCTIONS = {
    "size": strict(_size),
    "member": Function(partial(_member, "==")),
    "identicalmember": Function(partial(_member, "=?=")),
    "regexpmember": strict(_regexp_member),
    "sum": strict(_sum),
    "avg": strict(_average),
    "min": strict(partial(_extreme, min)),
    "max": strict(partial(_extreme, max)),
    "anycompare": Function(partial(_compare_each, True)),
    "allcompare": Function(partial(_compare_each, False)),
    "stringlistsize": Function(lambda text, separators=", ": len(_items(text, separators))),
    **{
        f"stringlist{kind}": Function(partial(_string_list_number, kind))
        for kind in ("sum", "avg", "min", "max")
    },
    "stringlistmember": Function(partial(_string_list_has, str, False)),
    "stringlistimember": Function(partial(_string_list_has, str.lower, False)),
    "stringlistsubsetmatch": Function(partial(_string_list_has, str, True)),
    "stringlistisubsetmatch": Function(partial(_string_list_has, str.lower, True)),
    "stringlistsintersect": strict(_string_lists_intersect),
    "stringlist_regexpmember": Function(_string_list_matches),
}
