"""Types, conversions and arithmetic."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from caraway.condor.classad.functions.function import Function, strict
from caraway.condor.classad.operators import quotient
from caraway.condor.classad.values import (
    AbsTime,
    Fault,
    RelTime,
    Result,
    Scope,
    as_integer,
    as_real,
    as_text,
    truncate,
    truth,
    wrap,
)

_TYPES: dict[str, type] = {
    "undefined": type(None),
    "error": Fault,
    "string": str,
    "integer": int,
    "real": float,
    "boolean": bool,
    "list": tuple,
    "classad": Scope,
    "abstime": AbsTime,
    "reltime": RelTime,
}


def _has_type(kind: type, value: Result) -> bool:
    return type(value) is kind or (kind is tuple and isinstance(value, tuple))


def _rounded(rounding: Callable[[float], int], value: Result) -> int:
    if type(value) is int:
        return value
    real = as_real(value)
    return truncate(rounding(real) if math.isfinite(real) else real)


def _boolean(value: Result) -> Result:
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.lower())
    return truth(int(value.seconds) if isinstance(value, RelTime) else value)


def _power(base: Result, exponent: Result) -> Result:
    real, power = as_real(base), as_real(exponent)
    try:
        result = math.pow(real, power)
    except (ValueError, OverflowError):
        sign = real if power % 2 == 1 else 1
        result = math.nan if real < 0 and power % 1 else math.copysign(math.inf, sign)
    if type(base) is int and type(exponent) is int and exponent >= 0:
        # HTCondor rounds by adding a half, which is one too many below zero.
        return truncate(result + 0.5)
    return result


def _quantize(value: Any, step: Any) -> Any:
    """Round up to the first step that is large enough, else to a multiple of the last."""
    real = as_real(value)
    if isinstance(step, tuple):
        steps, step = step, 0
        for step in steps:
            if as_real(step) >= real:
                return step
    size = as_real(step)
    if abs(size) <= 1e-8:
        return value
    if type(value) is int and type(step) is int:
        return wrap(quotient(value + step - 1, step) * step)
    return math.copysign(math.ceil(real / size), real / size) * size


FUNCTIONS = {
    **{f"is{name}": Function(partial(_has_type, kind)) for name, kind in _TYPES.items()},
    "int": strict(as_integer),
    "real": strict(as_real),
    "string": strict(as_text),
    "bool": strict(_boolean),
    "debug": Function(lambda value: value),
    "floor": Function(partial(_rounded, math.floor)),
    "ceil": Function(partial(_rounded, math.ceil)),
    "ceiling": Function(partial(_rounded, math.ceil)),
    "round": Function(partial(_rounded, round)),
    "pow": Function(_power),
    "quantize": Function(_quantize),
}
