"""Clauses such as `RemoteUserCpu < 0.1 * RemoteWallClockTime`, whose values differ in every job.

Only plain arithmetic is done here. Whatever ClassAd has a rule of its own for, such as an undefined
value, a division by zero or an overflow, comes out as NaN and is left to the evaluator.
"""

import operator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caraway.condor.classad.syntax import Attribute, Call, Chain, Constant, Node
from caraway.model.columns.ads import AdColumns

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
# Below this, a float holds every whole number.
_EXACT = 2**53


class _Numbers(NamedTuple):
    values: NDArray[np.float64]
    is_real: bool


def compare(ads: AdColumns, clause: Node) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """For each ad, whether the clause holds, and whether that is still open."""
    match clause:
        case Chain((symbol,), (one, other)) if symbol in _COMPARISONS:
            if (left := _numbers(ads, one)) and (right := _numbers(ads, other)):
                is_open = np.isnan(left.values) | np.isnan(right.values)
                return _COMPARISONS[symbol](left.values, right.values), is_open
    return np.zeros(ads.size, bool), np.ones(ads.size, bool)


def _numbers(ads: AdColumns, node: Node) -> _Numbers | None:
    match node:
        case Constant(int() | float() as value) if type(value) is not bool:
            return _exact(np.full(ads.size, float(value)), type(value) is float)
        case Attribute("" | "my", name) if found := ads.numbers(name.lower()):
            return _exact(found[0].astype(np.float64), found[1])
        case Call("()", (inner,)):
            return _numbers(ads, inner)
        case Chain(symbols, (first, *others)) if _ARITHMETIC.keys() >= set(symbols):
            left = _numbers(ads, first)
            for symbol, other in zip(symbols, others, strict=True):
                right = left and _numbers(ads, other)
                # One whole number over another is cut to a whole number.
                if not left or not right or (symbol == "/" and not (left.is_real or right.is_real)):
                    return None
                with np.errstate(all="ignore"):
                    values = _ARITHMETIC[symbol](left.values, right.values)
                left = _exact(values, left.is_real or right.is_real)
            return left
    return None


def _exact(values: NDArray[np.float64], is_real: bool) -> _Numbers:
    return _Numbers(np.where(np.abs(values) < _EXACT, values, np.nan), is_real)
