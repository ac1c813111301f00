"""Which slots pass a clause for a job.

A clause is evaluated once for each distinct set of the values that it depends on, in the job
and in the slots, and so far less often than once for each pair.
"""

import operator
import re
from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from caraway.condor.ads.ad import Ad, Expression
from caraway.condor.classad import ClassAd, Node, Verdict, examine, parse, scoped_references
from caraway.condor.classad.syntax import Attribute, Call, Chain, Constant, unparse, walk
from caraway.errors import InputError
from caraway.model.machines.attributes import is_bookkeeping, names_in
from caraway.why.matching.slot_table import Partition, Rows, SlotTable, rows_where

# Every startd publishes these, so slots that all lack one were saved with too few attributes.
_ALWAYS_PUBLISHED = frozenset(("arch", "opsys", "filesystemdomain", "hasfiletransfer"))
_OMITTED = object()
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_EQUALITIES = ("==", "!=", "=?=", "=!=")
_MEMBERSHIPS = ("member", "identicalmember", "stringlistmember", "stringlistimember")
# These give a name another meaning than it has in the clause.
_INDIRECT = ("eval", "[=]", "countmatches", "evalineachcontext")
# With fewer distinct values than this, evaluating each is quickest.
_FEW = 8
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class WaitingJob:
    """A group's ad. `omitted` are the lower-case names of attributes that it lacks but had."""

    def __init__(self, ad: Ad, omitted: Iterable[str] = ()) -> None:
        self.ad, self.omitted = ad, tuple(omitted)
        self.class_ad = ClassAd(ad)
        self.values: dict[str, Any] = dict.fromkeys(self.omitted, _OMITTED)
        self.values.update({name.lower(): value for name, value in ad.items()})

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
        self._codes: dict[tuple[frozenset[str], Rows], list[int]] = {}

    def passing(
        self, clause: str, job: WaitingJob, of_slot: bool = False, among: Rows | None = None
    ) -> Passing:
        needs = self.needs(clause, job, of_slot)
        key = clause, of_slot, needs.job, among
        if key not in self._results:
            among = self.table.all if among is None else among
            found = self._compared(clause, job, of_slot, among)
            self._results[key] = found or self._evaluated(clause, job, of_slot, needs, among)
        return self._results[key]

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
        pending = [name for name in of_job | self._job_names_behind(of_slot) if name in job.values]
        while pending:
            name = pending.pop()
            if name in values or name not in job.values:
                continue
            value = values[name] = job.values[name]
            if type(value) is Expression:
                mine, theirs, either = _names(value.text)
                new = (theirs | either.difference(job.values)) - of_slot
                of_slot |= new
                pending += mine | either | self._job_names_behind(new)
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

    def _job_names_behind(self, names: frozenset[str]) -> frozenset[str]:
        """What the slots' expressions of these names may read of a job."""
        if names not in self._reach:
            named = (_names(text) for name in names for text in self.table.column(name).expressions)
            self._reach[names] = frozenset().union(*(each.theirs | each.either for each in named))
        return self._reach[names]

    def _evaluated(
        self, clause: str, job: WaitingJob, of_slot: bool, needs: Needs, among: Rows
    ) -> Passing:
        partition = self._by_names_listed(clause, job, of_slot, needs)
        if partition:
            codes = list(range(len(partition.examples)))
        else:
            partition = self.table.partition(needs.slot)
            if (needs.slot, among) not in self._codes:
                present = np.unique(partition.codes[self.table.flags(among)])
                self._codes[needs.slot, among] = present.tolist()
            codes = self._codes[needs.slot, among]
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

    def _by_names_listed(
        self, clause: str, job: WaitingJob, of_slot: bool, needs: Needs
    ) -> Partition | None:
        """For a clause that only lists machines to use or avoid: all that it omits are alike."""
        varying = [key for key in needs.slot if len(self.table.column(key).values) > 1]
        if of_slot or len(varying) != 1:
            return None
        [key] = varying
        column, lists = self.table.column(key), _lists_for(clause, key)
        if len(column.values) < _FEW or column.expressions or key in job.values or lists is None:
            return None
        listed: set[str] = set()
        for text in lists:
            listed |= _words(self.value(text, job).value)
        if any(key in self.needs(name, job).slot for name in _others_named(clause, key)):
            return None
        texts, not_texts = self.table.text_codes(key)
        apart = [*not_texts, *(code for word in listed for code in texts.get(word, ()))]
        if len(apart) == len(column.values):
            return None
        merged = np.zeros(len(column.values), np.intp)
        merged[apart] = np.arange(1, len(apart) + 1)
        examples = self.table.partition(frozenset([key])).examples
        return Partition(merged[column.codes], examples[[int(merged.argmin()), *apart]])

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
            needs = self.needs(other, job, of_slot)
            varies = len(self.table.partition(needs.slot).examples) > 1
            if expressions or len(values) < _FEW or varies:
                continue
            ads = self.table.ad(0), job.class_ad
            verdict = examine(other, *(ads if of_slot else ads[::-1]), self.now)
            if verdict.unsettled or self._omitted & {key} or _uses_omitted(needs):
                continue
            if isinstance(verdict.value, int | float):
                rows = among & rows_where(_ORDERS[symbol](self.table.numbers(key), verdict.value))
                return Passing(rows, rows)
        return None


def unbracketed(node: Node) -> Node:
    while isinstance(node, Call) and node.name == "()":
        node = node.operands[0]
    return node


def _uses_omitted(needs: Needs) -> bool:
    return any(value is _OMITTED for _, value in needs.job)


def _words(value: object) -> set[str]:
    """Every text that a value may be taken to be, or to list, in lower case."""
    if isinstance(value, tuple):
        return {each.lower() for each in value if isinstance(each, str)}
    text = value.lower() if isinstance(value, str) else ""
    return {text, *map(str.strip, re.split(r"[, \t\r\n]", text))}


@lru_cache(maxsize=8192)
def _lists_for(clause: str, key: str) -> list[str] | None:
    """What an attribute is sought in, or equated with. None if the clause has other uses for it."""

    def is_key(node: Node) -> bool:
        return isinstance(node, Attribute) and node.name.lower() == key and node.scope != "my"

    lists, pending = [], [_tree(clause)]
    while pending:
        node = pending.pop()
        if is_key(node) or (isinstance(node, Call) and node.name.lower() in _INDIRECT):
            return None
        if isinstance(node, Constant | Attribute):
            continue
        operands = [unbracketed(each) for each in node.operands]
        equates = isinstance(node, Chain) and node.symbols[0] in _EQUALITIES
        seeks = isinstance(node, Call) and node.name.lower() in _MEMBERSHIPS
        if equates and is_key(operands[-1]):
            operands.reverse()
        if (equates or seeks) and len(operands) == 2 and is_key(operands[0]):
            if any(map(is_key, walk(operands[1]))):
                return None
            lists.append(unparse(operands[1]))
            del operands[0]
        pending += operands
    return lists


def _others_named(clause: str, key: str) -> frozenset[str]:
    """A job's attribute may name the slot's in its turn."""
    mine, _, either = _names(clause)
    return (mine | either) - {key}


@lru_cache(maxsize=8192)
def _comparisons(clause: str) -> list[tuple[str, Attribute, str]]:
    """The ways to read a clause as an attribute, an operator and the text of something else."""
    node = _tree(clause)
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
    node = _tree(expression)
    found = scoped_references(node)
    for operand in _evaluated_texts(node):
        if isinstance(operand, Constant) and isinstance(operand.value, str):
            found |= scoped_references(_tree(operand.value))
    scopes = ("my", "target", "")
    return _Names(*(frozenset(n.lower() for s, n in found if s == scope) for scope in scopes))


@lru_cache(maxsize=8192)
def _hidden_lookups(clause: str) -> list[str]:
    """Slots are sorted by the attributes that a clause names, which a made-up name evades."""
    is_made_up = any(not isinstance(each, Constant) for each in _evaluated_texts(_tree(clause)))
    return ["eval() of text that is put together while matching"] if is_made_up else []


def _evaluated_texts(node: Node) -> list[Node]:
    calls = (each for each in walk(node) if isinstance(each, Call) and each.name.lower() == "eval")
    return [operand for call in calls for operand in call.operands]


def _tree(expression: str) -> Node:
    try:
        return unbracketed(parse(expression))
    except InputError:
        return Constant(None)
