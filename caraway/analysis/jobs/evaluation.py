"""ClassAd expressions over many jobs, evaluated once for each distinct set of values they read."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from caraway.analysis.jobs.attributes import value_of
from caraway.analysis.jobs.comparisons import compare
from caraway.condor.ads.ad import Value
from caraway.condor.classad import Budget, ClassAd, Node, OverBudgetError, clauses, examine, parse
from caraway.condor.classad.dependencies import references
from caraway.condor.classad.syntax import Attribute, Call, walk
from caraway.errors import InputError, about_option
from caraway.model.columns.ads import AdColumns
from caraway.model.usage.tally import Integers

MAX_DOUBTS = 3

# Any user can write an attribute that is costly to evaluate.
_SECONDS, _SECONDS_PER_JOB = 5, 0.001
# With one of these, an expression may read any attribute, or give each job another value.
_OPAQUE = ("eval", "random", "unresolved", "my", "self", "parent", "toplevel", "root")
_CLOCKS = ("time", "currenttime", "daytime", "formattime", "abstime", "splittime")


class _Reads(NamedTuple):
    # In lower case. None is any attribute.
    names: frozenset[str] | None
    clock: bool


class Evaluator:
    """Refuses, as a fault of `option`, what takes too long for the number of jobs."""

    def __init__(self, option: str) -> None:
        self._option, self._budget = option, Budget(_SECONDS)

    def values(self, ads: AdColumns, name: str, now: Integers) -> tuple[Integers, list[Value]]:
        """The place of each job's value among the distinct ones, and those. `now` is by job."""
        names, clock = _reads(ads, Attribute("", name))
        groups, examples, distinct = ads.distinct(names, [pa.array(now)] if clock else [])
        with self._within_budget(ads.size):
            times = now[examples].tolist()
            found = zip(distinct, times, strict=True)
            return groups, [value_of(ClassAd(ad), name, time) for ad, time in found]

    @contextmanager
    def _within_budget(self, jobs: int) -> Iterator[None]:
        self._budget.seconds += jobs * _SECONDS_PER_JOB
        try:
            with self._budget:
                yield
        except OverBudgetError:
            raise InputError("it takes too long to evaluate", option=self._option) from None


class Constraint(Evaluator):
    def __init__(self, text: str, now: int) -> None:
        super().__init__("constraint")
        with about_option("constraint"):
            self._clauses = clauses(text) if text.strip() else []
        self._now = now
        # Why it could not be settled for some jobs, and what it names that no job has had.
        self.doubts: dict[str, None] = {}
        self.missing = {name for clause in self._clauses for name in references(clause)}

    def select(self, ads: AdColumns) -> Integers:
        """The rows that meet it. Each clause is tried on those that the ones before it left."""
        self.missing = {name for name in self.missing if not ads.has(name.lower())}
        rows = np.arange(ads.size)
        for clause in self._clauses:
            if len(rows):
                holds = self._holds(ads, clause)
                rows, ads = rows[holds], ads.take(holds)
        return rows

    def _holds(self, ads: AdColumns, clause: Node) -> NDArray[np.bool_]:
        holds, is_open = compare(ads, clause)
        if not is_open.any():
            return holds
        ads = ads.take(is_open)
        groups, _, distinct = ads.distinct(_reads(ads, clause).names)
        with self._within_budget(ads.size):
            verdicts = [examine(clause, ad, now=self._now) for ad in distinct]
        for verdict in verdicts:
            if verdict.unsettled and len(self.doubts) < MAX_DOUBTS:
                self.doubts[verdict.unsettled[0]] = None
        holds[is_open] = np.array([verdict.holds for verdict in verdicts], bool)[groups]
        return holds


def _reads(ads: AdColumns, node: Node) -> _Reads:
    """Follows the attributes that are expressions in their turn, in any of the ads."""
    names: set[str] = set()
    clock, pending = False, [_own_reads(node)]
    while pending:
        each = pending.pop()
        if each.names is None:
            return _Reads(None, True)
        new, clock = each.names - names, clock or each.clock
        names |= new
        pending += (_text_reads(text) for name in new for text in ads.expressions(name))
    return _Reads(frozenset(names), clock)


@lru_cache(maxsize=4096)
def _text_reads(text: str) -> _Reads:
    try:
        return _own_reads(parse(text))
    except InputError:
        return _Reads(frozenset(), False)


def _own_reads(node: Node) -> _Reads:
    words = {each.name.lower() for each in walk(node) if isinstance(each, Attribute | Call)}
    names = frozenset(name.lower() for name in references(node))
    return _Reads(names if words.isdisjoint(_OPAQUE) else None, not words.isdisjoint(_CLOCKS))
