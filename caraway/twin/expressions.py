"""What policy expressions read, and when one that depends on the time first comes true."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from caraway.condor.ads.ad import Expression, Value
from caraway.condor.classad import attributes_used

# How far ahead a policy is looked at, before a later event looks again.
_LOOKAHEAD = 86_400
_CYCLIC_LOOKAHEAD = 600
_CYCLIC = re.compile(r"%|formatTime|dayTime|splitTime", re.IGNORECASE)

# The expressions that each attribute, by lower-case name, stands for in some ad.
Definitions = Mapping[str, Collection[str]]


class Inputs(NamedTuple):
    """The attributes of either ad that a value depends on, by lower-case name."""

    names: frozenset[str]
    clock: bool
    # It may read the time of day, and so come true and false again.
    cyclic: bool

    @property
    def lookahead(self) -> int:
        return _CYCLIC_LOOKAHEAD if self.cyclic else _LOOKAHEAD


def definitions_in(*ads: Mapping[str, Value]) -> Definitions:
    found: defaultdict[str, set[str]] = defaultdict(set)
    for ad in ads:
        for name, value in ad.items():
            if isinstance(value, Expression):
                found[name.lower()].add(value.text)
    return dict(found)


def inputs_of(texts: Iterable[str | None], *tables: Definitions) -> Inputs:
    """Follows the attributes that are expressions in their turn."""
    names: set[str] = set()
    clock = cyclic = False
    pending = [text for text in texts if text]
    while pending:
        direct = _direct_inputs(pending.pop())
        clock |= direct.clock
        cyclic |= direct.cyclic
        for name in direct.names - names:
            pending += [text for table in tables for text in table.get(name, ())]
        names |= direct.names
    return Inputs(frozenset(names), clock, clock and cyclic)


@lru_cache(maxsize=4096)
def _direct_inputs(text: str) -> Inputs:
    used = attributes_used(text, {})
    return Inputs(frozenset({*used.own, *used.target}), used.clock, bool(_CYCLIC.search(text)))


def first_time(holds: Callable[[int], object], ticks: range, cyclic: bool) -> int | None:
    """The first tick at which a condition holds.

    Unless it is `cyclic`, a condition that has come true is taken to stay true. A long run then
    costs two evaluations instead of one for each tick.
    """
    if cyclic or len(ticks) < 2:
        return next((tick for tick in ticks if holds(tick)), None)
    if holds(ticks[0]):
        return ticks[0]
    if not holds(ticks[-1]):
        return None
    return ticks[bisect_left(ticks, True, key=lambda tick: bool(holds(tick)))]


def ticks_between(after: float, before: float, interval: int, origin: int = 0) -> range:
    """When a timer that fires every `interval` from `origin` does so between two times."""
    first = origin + (int(after - origin) // interval + 1) * interval
    return range(first, -int(-before // 1), interval)


def is_true(value: object) -> bool:
    return isinstance(value, int | float) and bool(value)


def as_number(value: object, otherwise: float = 0.0) -> float:
    return float(value) if isinstance(value, int | float) and abs(value) < 1e300 else otherwise


def as_integer(value: object) -> int:
    return int(value) if isinstance(value, int | float) and abs(value) < 2**63 else 0
