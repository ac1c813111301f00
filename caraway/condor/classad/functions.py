"""ClassAd's built-in functions, as far as pool policies use them. Any other gives error."""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import re2

from caraway.condor.classad.values import (
    ERROR,
    MAX_VALUE_LENGTH,
    Result,
    as_text,
    binary,
    truth,
    unary,
    wrap,
)

_LEADING_NUMBER = re.compile(r"\s*[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|nan)", re.I)


def apply(name: str, arguments: list[Result]) -> Result:
    """Call a function by its lower-case name. Wrong arguments give error, as in HTCondor."""
    function = _LENIENT.get(name) or _STRICT.get(name)
    if function is None:
        return ERROR
    if name in _STRICT:
        if ERROR in arguments:
            return ERROR
        if None in arguments:
            return None
    try:
        result: Result = function(*arguments)
    except (TypeError, ValueError, AttributeError, LookupError, ArithmeticError, re2.error):
        return ERROR
    return ERROR if _length(result) > MAX_VALUE_LENGTH else result


def _length(value: Result) -> int:
    if isinstance(value, dict):
        value = tuple(value.values())
    if isinstance(value, tuple):
        return 1 + sum(map(_length, value))
    return len(value) if isinstance(value, str) else 1


def _number(value: Any) -> Any:
    if not isinstance(value, str):
        return value + 0
    found = _LEADING_NUMBER.match(value)
    return float(found[0] if found else "")


def _whole(rounding: Callable[[float], int], value: Result) -> Result:
    return wrap(rounding(_number(value)))


def _boolean(value: Result) -> Result:
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.lower())
    return truth(value)


def _power(base: Any, exponent: Any) -> Result:
    if isinstance(base, int) and isinstance(exponent, int) and exponent >= 0:
        return wrap(pow(base, exponent, 2**64))
    return math.pow(base, exponent)


def _quantize(value: Any, steps: Any) -> Any:
    """Round up to the first step that is large enough, else to a multiple of the last."""
    if not isinstance(steps, tuple):
        steps = (steps,) if steps else ()
    if not steps:
        return value + 0
    if len(steps) > 1:
        for step in steps:
            if step >= value:
                return step
    return wrap(math.ceil(value / steps[-1]) * steps[-1])


def _substring(text: str, offset: int, length: int | None = None) -> str:
    rest = str.strip(text, "")[offset:]
    return rest[:length]


def _split(text: str, separators: str = ", \t\n") -> tuple[str, ...]:
    pieces = text.translate(dict.fromkeys(map(ord, separators), "\0")).split("\0")
    return tuple(filter(None, map(str.strip, pieces)))


def _join(*arguments: Any) -> Result:
    separator, *items = ("", *arguments) if len(arguments) == 1 else arguments
    if len(items) == 1 and isinstance(items[0], tuple):
        items = list(items[0])
    if len(separator) * len(items) > MAX_VALUE_LENGTH:
        return ERROR
    return str.join(separator, (as_text(item) for item in items if item is not None))


def _list_member(fold: Callable[[str], str], item: Any, text: Any, separators: str = ", ") -> bool:
    if item is None or text is None:
        return False
    return fold(item) in map(fold, _split(text, separators))


def _member(symbol: str, item: Result, items: Result) -> Result:
    if not isinstance(items, tuple):
        return ERROR
    return any(binary(symbol, item, other) is True for other in items)


def _regexp(pattern: str, text: str, flags: str = "") -> bool:
    """RE2 never backtracks, so a pattern from a browser cannot hang the server."""
    options = re2.Options()
    options.log_errors = False
    options.max_mem = 2**18
    modes = "".join(mode for mode in "ims" if mode in flags.lower())
    return re2.search(f"(?{modes})" + pattern, text + "", options=options) is not None


def _compare(left: Any, right: Any) -> int:
    return int(left > right) - int(left < right)


def _version(text: str) -> list[str | int]:
    parts = re.split(r"([0-9]+)", text)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def _summary(summarise: Callable[[list[Any]], Any], empty: Result, items: Any) -> Any:
    if not isinstance(items, tuple):
        return ERROR
    numbers = [item + 0 for item in items if item is not None]
    if any(isinstance(number, float) for number in numbers):
        numbers = [float(number) for number in numbers]
    return wrap(summarise(numbers)) if numbers else empty


def _subscript(container: Any, index: Any) -> Any:
    if isinstance(container, dict):
        return container.get(index.lower())
    return container[index] if isinstance(container, tuple) and index >= 0 else ERROR


def _is(kind: type, value: Result) -> bool:
    return type(value) is kind


# These see undefined and error arguments; the strict ones just pass them on.
_LENIENT: dict[str, Callable[..., Any]] = {
    **{symbol: partial(unary, symbol) for symbol in "!-+~"},
    "{}": lambda *items: items,
    "[=]": lambda *pairs: dict(zip(pairs[::2], pairs[1::2], strict=True)),
    "isundefined": lambda value: value is None,
    "iserror": lambda value: value is ERROR,
    "isstring": partial(_is, str),
    "isinteger": partial(_is, int),
    "isreal": partial(_is, float),
    "isboolean": partial(_is, bool),
    "islist": partial(_is, tuple),
    "isclassad": partial(_is, dict),
    "join": _join,
    "stringlistmember": partial(_list_member, lambda text: text + ""),
    "stringlistimember": partial(_list_member, str.lower),
}
_STRICT: dict[str, Callable[..., Any]] = {
    "[]": _subscript,
    "int": partial(_whole, math.trunc),
    "floor": partial(_whole, math.floor),
    "ceiling": partial(_whole, math.ceil),
    "ceil": partial(_whole, math.ceil),
    "round": partial(_whole, round),
    "real": lambda value: float(_number(value)),
    "bool": _boolean,
    "string": as_text,
    "debug": lambda value: value,
    "pow": _power,
    "quantize": _quantize,
    "strcat": lambda *items: "".join(map(as_text, items)),
    "toupper": lambda value: as_text(value).upper(),
    "tolower": lambda value: as_text(value).lower(),
    "substr": _substring,
    "size": len,
    "split": _split,
    "strcmp": lambda left, right: _compare(as_text(left), as_text(right)),
    "stricmp": lambda left, right: _compare(as_text(left).lower(), as_text(right).lower()),
    "versioncmp": lambda left, right: _compare(_version(left), _version(right)),
    "stringlistsize": lambda *arguments: len(_split(*arguments)),
    "member": partial(_member, "=="),
    "identicalmember": partial(_member, "=?="),
    "regexp": _regexp,
    "sum": partial(_summary, sum, 0),
    "avg": partial(_summary, lambda numbers: sum(numbers) / len(numbers), 0),
    "min": partial(_summary, min, None),
    "max": partial(_summary, max, None),
}
