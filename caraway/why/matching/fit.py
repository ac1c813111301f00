"""How a job fits a table of slots: by its Requirements, its size and the slots' START."""

import re
from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from caraway.condor.ads.ad import Ad, Expression
from caraway.condor.ads.values import format_value
from caraway.condor.classad import clauses, examine, unparse
from caraway.condor.classad.values import ABSENT
from caraway.errors import InputError
from caraway.model.machines.attributes import names_in
from caraway.why.matching.comparisons import unbracketed
from caraway.why.matching.matcher import Matcher, Passing, WaitingJob
from caraway.why.matching.slot_table import Rows, SlotTable, rows_where

# Every slot has these, so an ad that does not say how much refuses nothing.
_COMMON_RESOURCES = ("cpus", "memory", "disk")
_KNOWN_RESOURCES = (*_COMMON_RESOURCES, "gpus")
# Stands for Requirements that were not kept.
_UNKNOWN = Expression("MY.Requirements")
_SIZE_CLAUSE = re.compile(r"(?:TARGET\.)?(\w+) >= (?:MY\.)?Request\1", re.IGNORECASE)
# The parts of a slot's Requirements that are judged apart: by START, by size and by its state.
_JUDGED_APART = re.compile(r"(MY\.)?(start|withinresourcelimits|false)", re.IGNORECASE)
_LIMITS = "withinresourcelimits"
_OF_SIZE = re.compile(r"cpus|memory|disk|gpus|request|consumption", re.IGNORECASE)
# What a partitionable slot has less of with each job.
_CARVED = frozenset(("cpus", "memory", "disk", "gpus", "availablegpus"))
_CHANGING = {
    *("keyboardidle", "consoleidle", "cpubusy", "clockmin", "clockday", "currenttime"),
    *("loadavg", "totalloadavg", "condorloadavg", "totalcondorloadavg"),
    *("mycurrenttime", "enteredcurrentstate", "enteredcurrentactivity"),
}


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
    whole: Passing
    # The clauses on its DeferralTime, which are left out of the rest.
    deferrals: list[str]


class Fitter:
    """The START of `drained` rows is set aside, as is what refuses all jobs on `refusing` ones."""

    def __init__(
        self,
        table: SlotTable,
        now: int,
        omitted: tuple[str, ...],
        drained: Rows = 0,
        refusing: Rows = 0,
    ) -> None:
        self.table, self._drained, self._refusing = table, drained, refusing
        # By attribute, what has been said of the values that the slots have.
        self.hints: dict[str, str] = {}
        self._of_limits: set[str] = set()
        self._carving: dict[WaitingJob, list[str]] = {}
        self.matcher = Matcher(table, now, omitted)
        self.everything = Passing(table.all, table.all)
        self._starts: dict[Hashable, tuple[Passing, dict[str, Rows]]] = {}
        self._unstated: dict[str, Rows] = {}

    def fit(self, job: WaitingJob) -> Fit:
        stated = _UNKNOWN if "requirements" in job.omitted else job.values.get("requirements", True)
        sizes, deferrals = _requirements(stated)
        requests = self._requests(job, sizes.values())
        by_resource = {request.resource.lower(): request.passing for request in requests}
        demands = {
            text: self.matcher.passing(text, job)
            for text, resource in sizes.items()
            if resource not in by_resource
        }
        every = {text: demands.get(text) or by_resource[each] for text, each in sizes.items()}
        start, refusals = self._start(job)
        demanded, large_enough = self._all_of(demands.values()), self._all_of(by_resource.values())
        parts = demanded, large_enough, start, self._all_of((demanded, large_enough, start))
        return Fit(job, every, demands, requests, refusals, *parts, deferrals)

    def minds_carving(self, fit: Fit) -> bool:
        """Whether more than its size decides if a job fits what other jobs leave of a slot."""
        return bool(self._carved_policies or self._carved_demands(fit))

    def still_fits(self, fit: Fit, row: int, changes: Ad) -> bool:
        """For a slot that suited the job, and that has had others carved from it."""
        job, slot = fit.job.class_ad, self.table.ad(row, changes)
        tests = [(clause, job, slot) for clause in self._carved_demands(fit)]
        tests += [(clause, slot, job) for clause, flags in self._carved_policies if flags[row]]
        return all(examine(*test, self.matcher.now).holds for test in tests)

    def changes_with_time(self, clause: str, job: WaitingJob, of_slot: bool = False) -> bool:
        return not _CHANGING.isdisjoint(self.matcher.slot_names(clause, job, of_slot))

    def changes_with_use(self, clause: str, job: WaitingJob, rows: Rows) -> bool:
        """Whether a policy that refuses a job on these rows may take it beside other jobs."""
        return bool(rows & self.table.divisible) and self._is_carved(clause, job, True)

    def policy_name(self, clause: str) -> str:
        return "WithinResourceLimits" if clause in self._of_limits else "START"

    def most(self, resource: str, among: Rows) -> float | None:
        """The largest amount that any of these slots has."""
        amounts = self.table.numbers(resource.lower())[self.table.flags(among)]
        most = np.fmax.reduce(amounts, initial=0)
        return float(most) if most > 0 else None

    def _all_of(self, parts: Iterable[Passing]) -> Passing:
        sure, possible, unsettled = self.everything
        for part in parts:
            sure &= part.sure
            possible &= part.possible
            unsettled += part.unsettled
        return Passing(sure, possible if unsettled else sure, unsettled)

    def _requests(self, job: WaitingJob, required: Container[str]) -> list[Request]:
        requests = []
        for name, key in job.requests:
            if key in _KNOWN_RESOURCES or key in required or f"total{key}" in self.table.spellings:
                asked: object = job.ad[name]
                if type(asked) is Expression:
                    asked = self.matcher.value(f"MY.{name}", job).value
                if isinstance(asked, int | float) and asked > 0:
                    requests.append(Request(name[7:], asked, self._enough(job, name, key)))
        return requests

    def _enough(self, job: WaitingJob, name: str, key: str) -> Passing:
        asked = job.ad[name]
        if isinstance(asked, int | float) and (rows := self.table.at_least(key, asked)) is not None:
            return Passing(rows, rows)
        sure, possible, unsettled = self.matcher.passing(f"TARGET.{key} >= MY.{name}", job)
        unstated = self._unstated_rows(key)
        return Passing(sure | unstated, possible | unstated, unsettled)

    def _unstated_rows(self, key: str) -> Rows:
        if key in _COMMON_RESOURCES and key not in self._unstated:
            self._unstated[key] = rows_where(np.isnan(self.table.numbers(key)))
        return self._unstated.get(key, 0)

    def _start(self, job: WaitingJob) -> tuple[Passing, dict[str, Rows]]:
        needs: Hashable = job.plain_values(self._policy_job_names)
        if needs is None:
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
                # A broken slot has a text for its Requirements.
                for clause in () if type(value) is str else _clauses_of(value):
                    if key == "start" or not _JUDGED_APART.fullmatch(clause):
                        policies[clause] |= rows
        for clause, rows in self._limit_clauses():
            self._of_limits.add(clause)
            policies[clause] |= rows
        for clause in policies if self._drained or self._refusing else ():
            is_fault = policies[clause] & self._refusing and not self.matcher.reads_job(clause)
            policies[clause] &= ~(self._drained | (self._refusing if is_fault else 0))
        return {clause: rows for clause, rows in policies.items() if rows}

    def _limit_clauses(self) -> Iterator[tuple[str, Rows]]:
        """What WithinResourceLimits asks, apart from sizes, of the slots that apply it."""
        values, codes, _ = self.table.column("requirements", deep=False)
        applies = np.array([_LIMITS in names_in(value) for value in values], np.bool_)[codes]
        values, codes, _ = self.table.column(_LIMITS, deep=False)
        for code, value in enumerate(values):
            for clause in _clauses_of(value):
                if not _OF_SIZE.search(clause):
                    yield clause, rows_where(applies & (codes == code))

    def _carved_demands(self, fit: Fit) -> list[str]:
        if (job := fit.job) not in self._carving:
            self._carving[job] = [each for each in fit.demands if self._is_carved(each, job, False)]
        return self._carving[job]

    def _is_carved(self, clause: str, job: WaitingJob, of_slot: bool) -> bool:
        return not _CARVED.isdisjoint(self.matcher.slot_names(clause, job, of_slot))

    @cached_property
    def _carved_policies(self) -> list[tuple[str, NDArray[np.bool_]]]:
        carved = (each for each in self._policies if self._is_carved(each, WaitingJob({}), True))
        return [(clause, self.table.flags(self._policies[clause])) for clause in carved]

    @cached_property
    def _policy_names(self) -> frozenset[str]:
        return frozenset().union(*(names_in(Expression(clause)) for clause in self._policies))

    @cached_property
    def _policy_job_names(self) -> list[str]:
        return sorted(self._policy_names | self.matcher.job_names_behind(self._policy_names))


@lru_cache(maxsize=4096, typed=True)
def _requirements(value: Any) -> tuple[dict[str, str], list[str]]:
    """Each clause with the resource whose request it repeats, if any; and the deferrals apart."""
    texts = _clauses_of(value)
    deferrals = [text for text in texts if "deferraltime" in text.lower()]
    found = {text: _SIZE_CLAUSE.fullmatch(text) for text in texts if text not in deferrals}
    return {text: size[1].lower() if size else "" for text, size in found.items()}, deferrals


@lru_cache(maxsize=4096, typed=True)
def _clauses_of(value: Any) -> list[str]:
    if value is ABSENT or value is True:
        return []
    text = format_value(value)
    try:
        return list(dict.fromkeys(unparse(unbracketed(clause)) for clause in clauses(text)))
    except InputError:
        return [text]
