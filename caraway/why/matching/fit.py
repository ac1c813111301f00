"""How a job fits a table of slots: by its Requirements, its size and the slots' START."""

import re
from collections import defaultdict
from functools import cached_property, lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np

from caraway.condor.ads.ad import Expression
from caraway.condor.ads.values import format_value
from caraway.condor.classad import clauses, unparse
from caraway.condor.classad.values import ABSENT
from caraway.errors import InputError
from caraway.model.machines.attributes import names_in
from caraway.why.matching.matcher import Matcher, Needs, Passing, WaitingJob, unbracketed
from caraway.why.matching.slot_table import Rows, SlotTable, rows_where

# Every slot has these, so an ad that does not say how much refuses nothing.
_COMMON_RESOURCES = ("cpus", "memory", "disk")
_SIZE_CLAUSE = re.compile(r"(?:TARGET\.)?(\w+) >= (?:MY\.)?Request\1", re.IGNORECASE)
# The parts of a slot's Requirements that are judged apart: by START, by size and by its state.
_JUDGED_APART = re.compile(r"(MY\.)?(start|withinresourcelimits|false)", re.IGNORECASE)


class Request(NamedTuple):
    # Such as Memory.
    resource: str
    amount: float
    passing: Passing


class Fit(NamedTuple):
    job: WaitingJob
    # Each clause of Requirements, and those that do more than repeat a request.
    clauses: dict[str, Passing]
    demands: dict[str, Passing]
    requests: list[Request]
    # The slots that each clause of a START refuses, if any.
    refusals: dict[str, Rows]
    demanded: Passing
    large_enough: Passing
    start: Passing

    @property
    def whole(self) -> Passing:
        return self.demanded.both(self.large_enough).both(self.start)


class Fitter:
    def __init__(self, table: SlotTable, now: int, omitted: tuple[str, ...]) -> None:
        self.table = table
        self.matcher = Matcher(table, now, omitted)
        self.everything = Passing(table.all, table.all)
        self._starts: dict[Needs, tuple[Passing, dict[str, Rows]]] = {}
        self._unstated: dict[str, Rows] = {}

    def fit(self, job: WaitingJob) -> Fit:
        if "requirements" in job.omitted:
            texts = ["MY.Requirements"]
        else:
            texts = _clauses_of(job.values.get("requirements", ABSENT))
        sizes = {
            text: found[1].lower() for text in texts if (found := _SIZE_CLAUSE.fullmatch(text))
        }
        requests = self._requests(job, set(sizes.values()))
        by_resource = {request.resource.lower(): request.passing for request in requests}
        demands = {
            text: self.matcher.passing(text, job)
            for text in texts
            if sizes.get(text) not in by_resource
        }
        every = {text: demands.get(text) or by_resource[sizes[text]] for text in texts}
        start, refusals = self._start(job)
        demanded = reduce(Passing.both, demands.values(), self.everything)
        large_enough = reduce(Passing.both, by_resource.values(), self.everything)
        return Fit(job, every, demands, requests, refusals, demanded, large_enough, start)

    def most(self, resource: str, among: Rows) -> float | None:
        """The largest amount that any of these slots has."""
        amounts = self.table.numbers(resource.lower())[self.table.flags(among)]
        most = np.fmax.reduce(amounts, initial=0)
        return float(most) if most > 0 else None

    def _requests(self, job: WaitingJob, required: set[str]) -> list[Request]:
        requests = []
        for name in job.ad:
            if name[:7].lower() != "request":
                continue
            key = name[7:].lower()
            is_known = key in (*_COMMON_RESOURCES, "gpus") or f"total{key}" in self.table.spellings
            if not (is_known or key in required):
                continue
            asked = self.matcher.value(f"MY.{name}", job).value
            if isinstance(asked, int | float) and asked > 0:
                sure, possible, unsettled = self.matcher.passing(f"TARGET.{key} >= MY.{name}", job)
                unstated = self._unstated_rows(key)
                passing = Passing(sure | unstated, possible | unstated, unsettled)
                requests.append(Request(name[7:], asked, passing))
        return requests

    def _unstated_rows(self, key: str) -> Rows:
        if key in _COMMON_RESOURCES and key not in self._unstated:
            self._unstated[key] = rows_where(np.isnan(self.table.numbers(key)))
        return self._unstated.get(key, 0)

    def _start(self, job: WaitingJob) -> tuple[Passing, dict[str, Rows]]:
        needs = self.matcher.needs_of(self._policy_names, self._policy_names, job)
        if needs not in self._starts:
            doubtful = refused = 0
            unsettled: tuple[str, ...] = ()
            refusals = {}
            for clause, rows in self._policies.items():
                found = self.matcher.passing(clause, job, of_slot=True, among=rows)
                if found.sure != rows:
                    doubtful |= rows ^ found.sure
                    unsettled += found.unsettled
                if found.possible != rows:
                    refusals[clause] = rows ^ found.possible
                    refused |= refusals[clause]
            passing = Passing(self.table.all ^ doubtful, self.table.all ^ refused, unsettled)
            self._starts[needs] = passing, refusals
        return self._starts[needs]

    @cached_property
    def _policies(self) -> dict[str, Rows]:
        """Each clause that any slot sets for jobs, and the slots that set it."""
        policies: defaultdict[str, Rows] = defaultdict(int)
        for key in ("start", "requirements"):
            values, codes, _ = self.table.column(key, deep=False)
            for code, value in enumerate(values):
                rows = rows_where(codes == code)
                for clause in _clauses_of(value):
                    if key == "start" or not _JUDGED_APART.fullmatch(clause):
                        policies[clause] |= rows
        return policies

    @cached_property
    def _policy_names(self) -> frozenset[str]:
        return frozenset().union(*(names_in(Expression(clause)) for clause in self._policies))


@lru_cache(maxsize=4096, typed=True)
def _clauses_of(value: Any) -> list[str]:
    if value is ABSENT or value is True:
        return []
    text = format_value(value)
    try:
        return list(dict.fromkeys(unparse(unbracketed(clause)) for clause in clauses(text)))
    except InputError:
        return [text]
