"""The operators that evaluate all their operands."""

import math
import operator
from collections.abc import Callable
from typing import Any

from caraway.condor.classad.values import ERROR, AbsTime, RelTime, Result, Scope, wrap

Binary = Callable[[Any, Any], Any]

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_NUMBERS = frozenset({int, float, bool})
_ORDERED = _NUMBERS | {AbsTime, RelTime}


def _unusable(left: Result, right: Result) -> Result:
    """The result for operands of the wrong types: error wins over undefined."""
    is_undefined = (left is None or right is None) and left is not ERROR and right is not ERROR
    return None if is_undefined else ERROR


def _comparison(compare: Binary) -> Binary:
    def apply(left: Any, right: Any) -> Any:
        kind, other = type(left), type(right)
        if kind is other:
            if kind in _ORDERED:
                return compare(left, right)
            if kind is str:
                return compare(left.lower(), right.lower())
        elif kind in _NUMBERS and other in _NUMBERS:
            return compare(float(left), float(right))
        return _unusable(left, right)

    return apply


def _is(left: Result, right: Result) -> Result:
    if isinstance(left, tuple | Scope) and isinstance(right, tuple | Scope):
        return ERROR if isinstance(left, Scope) == isinstance(right, Scope) else False
    return type(left) is type(right) and left == right


def _is_not(left: Result, right: Result) -> Result:
    same = _is(left, right)
    return ERROR if same is ERROR else not same


def _arithmetic(symbol: str, on_integers: Binary, on_reals: Binary) -> Binary:
    def apply(left: Any, right: Any) -> Result:
        kind, other = type(left), type(right)
        if kind not in _NUMBERS or other not in _NUMBERS:
            on_times = _TIME_ARITHMETIC.get((kind, symbol, other))
            return on_times(left, right) if on_times else _unusable(left, right)
        if kind is float or other is float:
            real = on_reals(float(left), float(right))
            # HTCondor takes only an overflow upwards for an error.
            return ERROR if real == math.inf else real
        return ERROR if right == 0 and symbol in "/%" else wrap(on_integers(left, right))

    return apply


def quotient(left: int, right: int) -> int:
    """As in C, it is cut towards zero."""
    whole = abs(left) // abs(right)
    return whole if (left < 0) == (right < 0) else -whole


def _remainder(left: int, right: int) -> int:
    return left - quotient(left, right) * right


def _real_quotient(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


def _later(time: AbsTime, seconds: float) -> AbsTime:
    return AbsTime(time.seconds + int(seconds), time.offset)


def _span(seconds: float) -> Result:
    return RelTime(seconds) if math.isfinite(seconds) else ERROR


_TIME_ARITHMETIC: dict[tuple[type, str, type], Callable[[Any, Any], Result]] = {
    (AbsTime, "+", RelTime): lambda time, span: _later(time, span.seconds),
    (RelTime, "+", AbsTime): lambda span, time: _later(time, span.seconds),
    (AbsTime, "-", RelTime): lambda time, span: _later(time, -span.seconds),
    (AbsTime, "-", AbsTime): lambda one, other: _span(one.seconds - other.seconds),
    (RelTime, "+", RelTime): lambda one, other: _span(one.seconds + other.seconds),
    (RelTime, "-", RelTime): lambda one, other: _span(one.seconds - other.seconds),
}
for _kind in _NUMBERS:
    _TIME_ARITHMETIC[RelTime, "*", _kind] = lambda span, by: _span(span.seconds * by)
    _TIME_ARITHMETIC[_kind, "*", RelTime] = lambda by, span: _span(span.seconds * by)
    _TIME_ARITHMETIC[RelTime, "/", _kind] = lambda span, by: _span(_real_quotient(span.seconds, by))


def _bitwise(combine: Binary) -> Binary:
    def apply(left: Any, right: Any) -> Result:
        if type(left) is int and type(right) is int:
            return wrap(combine(left, right))
        return _unusable(left, right)

    return apply


BINARY: dict[str, Binary] = {
    **{symbol: _comparison(compare) for symbol, compare in COMPARISONS.items()},
    "=?=": _is,
    "=!=": _is_not,
    "+": _arithmetic("+", operator.add, operator.add),
    "-": _arithmetic("-", operator.sub, operator.sub),
    "*": _arithmetic("*", operator.mul, operator.mul),
    "/": _arithmetic("/", quotient, _real_quotient),
    "%": _arithmetic("%", _remainder, lambda left, right: ERROR),
    "&": _bitwise(operator.and_),
    "|": _bitwise(operator.or_),
    "^": _bitwise(operator.xor),
    "<<": _bitwise(lambda value, places: value << places % 64),
    ">>": _bitwise(lambda value, places: value >> places % 64),
    ">>>": _bitwise(lambda value, places: value % 2**64 >> places % 64),
}


def unary(symbol: str, value: Result) -> Result:
    match symbol, value:
        case _, None:
            return None
        case "!", int() | float():
            return not value
        case _, bool():
            return ERROR
        case "+", int() | float() | RelTime():
            return value
        case "-", int() as whole:
            return wrap(-whole)
        case "-", float() as real:
            return -real
        case "-", RelTime(seconds):
            return RelTime(-seconds)
        case "~", int() as whole:
            return ~whole
    return ERROR
