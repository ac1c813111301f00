"""Which slots pass a clause for a job.

A clause is evaluated once for each distinct set of the values that it depends on, in the job
and in the slots, and so far less often than once for each pair.
"""

import operator
import re
from collections.abc import Hashable, Iterable
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from caraway.condor.ads.ad import Ad, Expression
from caraway.condor.classad import ClassAd, Node, Verdict, examine, scoped_references
from caraway.condor.classad.syntax import Attribute, Call, Chain, Constant, unparse, walk
from caraway.condor.classad.values import ABSENT
from caraway.errors import InputError
from caraway.model.machines.attributes import is_bookkeeping, names_in
from caraway.why.matching.comparisons import (
    compared_with,
    merged_codes,
    texts_sought,
    tree_of,
    unbracketed,
)
from caraway.why.matching.slot_table import Partition, Rows, SlotTable, rows_where

# Every startd publishes these, so slots that all lack one were saved with too few attributes.
_ALWAYS_PUBLISHED = frozenset(("arch", "opsys", "filesystemdomain", "hasfiletransfer"))
_LOST = re.compile(r'regexp\w*\("…"', re.IGNORECASE)
_OMITTED = object()
# Any text that a clause does not tell from others.
_UNNAMED = object()
_ALL_ABSENT = repeat(ABSENT)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
# With fewer distinct values than this, evaluating each is quickest.
_FEW = 8
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class WaitingJob:
    """A group's ad. `omitted` are the lower-case names of attributes that it lacks but had."""

    def __init__(self, ad: Ad, omitted: Iterable[str] = ()) -> None:
        self.ad, self.omitted = ad, tuple(omitted)
        self.class_ad = ClassAd(ad)
        keys, self.requests = _layout(tuple(ad))
        self.values: dict[str, Any] = dict.fromkeys(self.omitted, _OMITTED)
        self.values.update(zip(keys, ad.values(), strict=True))

    def plain_values(self, names: list[str]) -> tuple[Hashable, ...] | None:
        """None if any is an expression, which may read more."""
        values = tuple(map(self.values.get, names, _ALL_ABSENT))
        return None if Expression in map(type, values) else values

    def changed(self, name: str, value: float) -> "WaitingJob":
        rest = {each: old for each, old in self.ad.items() if each.lower() != name.lower()}
        return WaitingJob(rest | {name: value}, self.omitted)


class Passing(NamedTuple):
    sure: Rows
    # Those, and the rows for which the clause could not be evaluated.
    possible: Rows
    # What could not be evaluated.
    unsettled: tuple[str, ...] = ()

    def both(self, other: "Passing") -> "Passing":
        unsettled = self.unsettled + other.unsettled
        return Passing(self.sure & other.sure, self.possible & other.possible, unsettled)


class Needs(NamedTuple):
    """All that a value depends on: the job's values, and the names of the slot's attributes."""

    job: frozenset[tuple[str, Hashable]]
    slot: frozenset[str]


class _Names(NamedTuple):
    mine: frozenset[str]
    theirs: frozenset[str]
    either: frozenset[str]


class Matcher:
    """Clauses are given as text. One that is `of_slot` has the slot as MY, and not the job."""

    def __init__(self, table: SlotTable, now: int, omitted: Iterable[str] = ()) -> None:
        self.table = table
        self.now = now
        self._omitted = frozenset(omitted)
        self._results: dict[Hashable, Passing] = {}
        self._reach: dict[frozenset[str], frozenset[str]] = {}
        self._slot_names: dict[tuple[str, frozenset[str]], frozenset[str]] = {}
        self._read: dict[tuple[str, bool], tuple[list[str], set[str]]] = {}
        self._codes: dict[tuple[frozenset[str], Rows], list[int]] = {}

    def passing(
        self, clause: str, job: WaitingJob, of_slot: bool = False, among: Rows | None = None
    ) -> Passing:
        names, words = self._read.get((clause, of_slot)) or self._job_names(clause, of_slot)
        values: Hashable = ()
        if words and type(text := job.values.get(names[0])) is str and text.lower() not in words:
            values = _UNNAMED
        elif names:
            values = job.plain_values(names) or self.needs(clause, job, of_slot).job
        if (found := self._results.get(key := (clause, of_slot, values, among))) is None:
            needs = self.needs(clause, job, of_slot)
            among = self.table.all if among is None else among
            found = self._compared(clause, job, of_slot, among)
            found = self._results[key] = found or self._evaluated(
                clause, job, of_slot, needs, among
            )
        return found

    def value(self, expression: str, job: WaitingJob) -> Verdict:
        """An expression of the job's, against the first slot."""
        slot = self.table.ad(0) if self.table.size else ClassAd({})
        return examine(expression, job.class_ad, slot, self.now)

    def needs(self, expression: str, job: WaitingJob, of_slot: bool = False) -> Needs:
        mine, theirs, either = _names(expression)
        if of_slot:
            return self.needs_of(theirs | either, mine | either, job)
        return self.needs_of(mine | either, theirs | either.difference(job.values), job)

    def needs_of(self, of_job: frozenset[str], of_slot: frozenset[str], job: WaitingJob) -> Needs:
        values: dict[str, Any] = {}
        pending = [name for name in of_job | self.job_names_behind(of_slot) if name in job.values]
        while pending:
            name = pending.pop()
            if name in values or name not in job.values:
                continue
            value = values[name] = job.values[name]
            if type(value) is Expression:
                mine, theirs, either = _names(value.text)
                new = (theirs | either.difference(job.values)) - of_slot
                of_slot |= new
                pending += mine | either | self.job_names_behind(new)
        return Needs(frozenset(values.items()), of_slot)

    def slot_names(self, clause: str, job: WaitingJob, of_slot: bool) -> frozenset[str]:
        """All that a clause reads of a slot, through the slots' expressions too."""
        needed = self.needs(clause, job, of_slot).slot
        if (clause, needed) not in self._slot_names:
            texts = {clause}.union(*(self.table.column(name).expressions for name in needed))
            clock = ["currenttime"] * any("time()" in text.lower() for text in texts)
            named = (names_in(Expression(text)) for text in texts)
            self._slot_names[clause, needed] = needed.union(clock, *named)
        return self._slot_names[clause, needed]

    def reads_job(self, clause: str) -> bool:
        """For a slot's clause. A bare name that no slot has is the job's."""
        mine, _, either = _names(clause)
        texts = {clause}.union(*(self.table.column(name).expressions for name in mine | either))
        return any(
            theirs or either - self.table.spellings.keys() - {"currenttime"}
            for _, theirs, either in map(_names, texts)
        )

    def _job_names(self, clause: str, of_slot: bool) -> tuple[list[str], set[str]]:
        """What a clause may read of a job, by itself or through the slots' expressions.

        Also the texts that it looks for, if it does nothing else with a job.
        """
        mine, theirs, either = _names(clause)
        of_job, slots = (theirs, mine) if of_slot else (mine, theirs)
        names = sorted(of_job | either | (behind := self.job_names_behind(slots | either)))
        is_alone = len(names) == 1 and not behind
        words = texts_sought(clause, names[0], "target" if of_slot else "my") if is_alone else set()
        self._read[clause, of_slot] = names, words
        return names, words

    def job_names_behind(self, names: frozenset[str]) -> frozenset[str]:
        """What the slots' expressions of these names may read of a job."""
        if names not in self._reach:
            named = (_names(text) for name in names for text in self.table.column(name).expressions)
            self._reach[names] = frozenset().union(*(each.theirs | each.either for each in named))
        return self._reach[names]

    def _evaluated(
        self, clause: str, job: WaitingJob, of_slot: bool, needs: Needs, among: Rows
    ) -> Passing:
        coarse = self._coarse_partition(clause, job, of_slot, needs, among)
        partition, codes = coarse or self._fine_partition(needs, among)
        sure, possible, unsettled = [], [], {}
        for code in codes:
            slot = self.table.ad(partition.examples[code])
            holds, doubts = self._judge(clause, job, slot, of_slot, needs)
            unsettled.update(dict.fromkeys(doubts))
            if holds and not doubts:
                sure.append(code)
            if holds or doubts:
                possible.append(code)

        def rows(chosen: list[int]) -> Rows:
            if len(chosen) in (0, len(codes)):
                return among if chosen else 0
            flags = np.zeros(len(partition.examples), np.bool_)
            flags[chosen] = True
            return among & rows_where(flags[partition.codes])

        passed = rows(sure)
        return Passing(passed, rows(possible) if unsettled else passed, tuple(unsettled))

    def _coarse_partition(
        self, clause: str, job: WaitingJob, of_slot: bool, needs: Needs, among: Rows
    ) -> tuple[Partition, list[int]] | None:
        """With its codes among these rows, for a clause that only compares one varied attribute."""
        table = self.table
        key = max(needs.slot, key=lambda name: (len(table.column(name).values), name), default="")
        column, rest = table.column(key), needs.slot - {key}
        if len(column.values) < _FEW or column.expressions or key in job.values:
            return None
        uses = compared_with(clause, key, "my" if of_slot else "target")
        behind = [Expression(text) for name in rest for text in table.column(name).expressions]
        behind += [value for _, value in needs.job if type(value) is Expression]
        if uses is None or any(key in names_in(each) for each in behind):
            return None
        others = [self._same_for_all(text, job, of_slot) for text in uses[0]]
        if None in others:
            return None
        merged = merged_codes(table, key, (each.value for each in others if each), uses[1])
        finer, width = table.partition(rest), int(merged.max()) + 1
        codes = merged[column.codes] + width * finer.codes
        if len(finer.examples) > 1:
            codes = np.unique(codes, return_inverse=True)[1]
        rows = np.flatnonzero(table.flags(among))
        examples = np.full(int(codes.max()) + 1, -1)
        examples[codes[rows]] = rows
        return Partition(codes, examples), np.flatnonzero(examples >= 0).tolist()

    def _fine_partition(self, needs: Needs, among: Rows) -> tuple[Partition, list[int]]:
        partition = self.table.partition(needs.slot)
        if (needs.slot, among) not in self._codes:
            present = np.flatnonzero(np.bincount(partition.codes[self.table.flags(among)]))
            self._codes[needs.slot, among] = present.tolist()
        return partition, self._codes[needs.slot, among]

    def _same_for_all(self, expression: str, job: WaitingJob, of_slot: bool) -> Verdict | None:
        """Its value, if that is sure and no slot changes it."""
        needs = self.needs(expression, job, of_slot)
        if len(self.table.partition(needs.slot).examples) > 1 or _uses_omitted(needs):
            return None
        ads = self.table.ad(0), job.class_ad
        verdict = examine(expression, *(ads if of_slot else ads[::-1]), self.now)
        return None if verdict.unsettled else verdict

    def _judge(
        self, clause: str, job: WaitingJob, slot: ClassAd, of_slot: bool, needs: Needs
    ) -> tuple[bool, list[str]]:
        """Whether the clause holds, and what makes that doubtful."""
        ads = (slot, job.class_ad) if of_slot else (job.class_ad, slot)
        try:
            verdict = examine(clause, *ads, self.now)
        except InputError as error:
            return False, [f"an expression that does not parse ({error})"]
        holds, doubts = verdict.holds, verdict.unsettled + _hidden_lookups(clause)
        for name in verdict.missing:
            key = name.lower()
            if job.values.get(key) is _OMITTED:
                doubts.append(f"the jobs' {name}, which is private or differs among them")
            elif key not in needs.slot:
                continue
            elif key in self._omitted or (not holds and not of_slot and is_bookkeeping(key)):
                doubts.append(f"the slots' {name}, which is not kept")
            elif not holds and key in _ALWAYS_PUBLISHED and key not in self.table.spellings:
                doubts.append(f"the slots' {name}, which their saved ads lack")
        return holds, doubts

    def _compared(self, clause: str, job: WaitingJob, of_slot: bool, among: Rows) -> Passing | None:
        """For a slot's attribute against one value, all rows at once. None for other clauses."""
        for symbol, attribute, other in _comparisons(clause):
            key = attribute.name.lower()
            own_scope = "my" if of_slot else "target"
            if attribute.scope not in (own_scope, "") or (
                not attribute.scope and key in job.values
            ):
                continue
            values, _, expressions = self.table.column(key)
            if expressions or len(values) < _FEW or key in self._omitted:
                continue
            verdict = self._same_for_all(other, job, of_slot)
            if verdict and isinstance(verdict.value, int | float):
                rows = among & rows_where(_ORDERS[symbol](self.table.numbers(key), verdict.value))
                return Passing(rows, rows)
        return None


@lru_cache(maxsize=1024)
def _layout(names: tuple[str, ...]) -> tuple[list[str], list[tuple[str, str]]]:
    """The names in lower case, and those of requests, each with its resource."""
    keys = [name.lower() for name in names]
    return keys, [(name, name[7:].lower()) for name in names if name[:7].lower() == "request"]


def _uses_omitted(needs: Needs) -> bool:
    return any(value is _OMITTED for _, value in needs.job)


@lru_cache(maxsize=8192)
def _comparisons(clause: str) -> list[tuple[str, Attribute, str]]:
    """The ways to read a clause as an attribute, an operator and the text of something else."""
    node = tree_of(clause)
    if not isinstance(node, Chain) or len(node.symbols) > 1 or node.symbols[0] not in _MIRRORED:
        return []
    (symbol,), (left, right) = node.symbols, map(unbracketed, node.operands)
    readings = (symbol, left, right), (_MIRRORED[symbol], right, left)
    return [
        (how, one, unparse(other)) for how, one, other in readings if isinstance(one, Attribute)
    ]


@lru_cache(maxsize=8192)
def _names(expression: str) -> _Names:
    """Text that is given to eval() counts with the rest."""
    node = tree_of(expression)
    found = scoped_references(node)
    for operand in _evaluated_texts(node):
        if isinstance(operand, Constant) and isinstance(operand.value, str):
            found |= scoped_references(tree_of(operand.value))
    scopes = ("my", "target", "")
    return _Names(*(frozenset(n.lower() for s, n in found if s == scope) for scope in scopes))


@lru_cache(maxsize=8192)
def _hidden_lookups(clause: str) -> list[str]:
    """Slots are sorted by the attributes that a clause names, which a made-up name evades."""
    is_made_up = any(not isinstance(each, Constant) for each in _evaluated_texts(tree_of(clause)))
    doubts = ["eval() of text that is put together while matching"] * is_made_up
    return doubts + ["a pattern that is private, and was not kept"] * bool(_LOST.search(clause))


def _evaluated_texts(node: Node) -> list[Node]:
    calls = (each for each in walk(node) if isinstance(each, Call) and each.name.lower() == "eval")
    return [operand for call in calls for operand in call.operands]
