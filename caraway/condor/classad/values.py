"""ClassAd values and the operators on them."""

import math
import operator
from collections.abc import Callable
from enum import Enum
from typing import Any, TypeAlias


class Fault(Enum):
    ERROR = "error"


ERROR = Fault.ERROR

# None is undefined. A tuple is a list, and a dict a nested ad with lower-case names.
Result: TypeAlias = (
    "int | float | bool | str | Fault | tuple[Result, ...] | dict[str, Result] | None"
)

MAX_VALUE_LENGTH = 100_000

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[Any, Any], int | float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}
_BITWISE: dict[str, Callable[[int, int], int]] = {
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": lambda value, places: value << places % 64,
    ">>": lambda value, places: value >> places % 64,
    ">>>": lambda value, places: value % 2**64 >> places % 64,
}


def wrap(number: int | float) -> int | float:
    """ClassAd integers have 64 bits."""
    return (number + 2**63) % 2**64 - 2**63 if isinstance(number, int) else number


def truth(value: Result) -> bool | Fault | None:
    if isinstance(value, int | float):
        return bool(value)
    return None if value is None else ERROR


def as_text(value: Result) -> str:
    """What ClassAd's string() makes of a value."""
    match value:
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.15E}" if value else "0.0"
        case tuple():
            items = (f'"{item}"' if isinstance(item, str) else as_text(item) for item in value)
            return "{ " + ",".join(items) + " }"
        case None:
            return "undefined"
        case Fault():
            return "error"
    return str(value)


def unary(symbol: str, value: Result) -> Result:
    if value is None:
        return None
    if not isinstance(value, int | float):
        return ERROR
    if symbol == "!":
        return not value
    if isinstance(value, bool):
        return ERROR
    if symbol == "+":
        return value
    if symbol == "-":
        return wrap(-value)
    return ~value if isinstance(value, int) else ERROR


def binary(symbol: str, left: Result, right: Result) -> Result:
    """Apply an operator that needs both its operands."""
    if symbol in ("=?=", "=!="):
        return (type(left) is type(right) and left == right) == (symbol == "=?=")
    if left is ERROR or right is ERROR:
        return ERROR
    if left is None or right is None:
        return None
    if isinstance(left, str) and isinstance(right, str) and symbol in COMPARISONS:
        return COMPARISONS[symbol](left.lower(), right.lower())
    if not isinstance(left, int | float) or not isinstance(right, int | float):
        return ERROR
    if symbol in COMPARISONS:
        return COMPARISONS[symbol](left, right)
    if symbol in _ARITHMETIC:
        return wrap(_ARITHMETIC[symbol](left, right))
    if symbol in _BITWISE:
        whole = type(left) is int and type(right) is int
        return wrap(_BITWISE[symbol](int(left), int(right))) if whole else ERROR
    return _divide(symbol, left, right)


def _divide(symbol: str, left: int | float, right: int | float) -> Result:
    if right == 0:
        return ERROR
    if isinstance(left, float) or isinstance(right, float):
        return left / right if symbol == "/" else ERROR
    # As in C, the quotient is cut towards zero.
    quotient = abs(left) // abs(right) * int(math.copysign(1, left * right))
    return wrap(quotient if symbol == "/" else left - quotient * right)
