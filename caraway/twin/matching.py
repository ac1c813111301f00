"""Expressions between a job and a class of slots, evaluated once for each projection of the two."""

from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from typing import Any, NamedTuple

from caraway.condor.ads.ad import Value
from caraway.condor.ads.values import format_value
from caraway.condor.classad import ClassAd, clauses, evaluate, unparse
from caraway.twin.clock import Clock
from caraway.twin.expressions import Definitions, Inputs, inputs_of, is_true
from caraway.twin.startd.slot import SlotClass, SlotProfile
from caraway.twin.startd.slot_ads import carved_attributes, class_ad
from caraway.twin.startd.slots import Slots

_MAX_REMEMBERED = 20_000
_UNKNOWN: Any = object()

# Of attributes, in lower case.
Names = frozenset[str]


class JobExpression:
    """An expression with its job's side filled in: a function of the slot class and the time.

    `carved` is what it reads of the attributes that carving changes. With none, a machine's slots
    share a value, however they are divided.
    """

    __slots__ = (
        *("_by_class", "_by_values", "_clock", "_job", "_time", "carved", "inputs", "of_slot"),
        "text",
    )

    def __init__(
        self, text: str, of_slot: bool, job: ClassAd, inputs: Inputs, carved: Names, clock: Clock
    ) -> None:
        self.text = text
        self.of_slot = of_slot  # MY is the slot
        self.inputs, self.carved = inputs, carved
        self._job = job
        self._clock = clock
        self._time = 0
        self._by_class: dict[SlotClass | SlotProfile, Value] = {}
        self._by_values: dict[Hashable, Value] = {}

    def value(self, kind: SlotClass) -> Value:
        if self.inputs.clock and self._time != self._clock.epoch():
            self._time = self._clock.epoch()
            self._forget()
        like = kind if self.carved else kind.profile
        value = self._by_class.get(like, _UNKNOWN)
        if value is _UNKNOWN:
            value = self._evaluate(kind if self.carved else _bare(kind.profile))
            self._by_class[like] = value
        return value

    def _evaluate(self, kind: SlotClass) -> Value:
        if len(self._by_class) == _MAX_REMEMBERED:
            self._forget()
        key = _projection(self.inputs.names, self.carved, kind)
        if key not in self._by_values:
            slot = class_ad(kind)
            my, target = (slot, self._job) if self.of_slot else (self._job, slot)
            self._by_values[key] = evaluate(self.text, my, target, self._time)
        return self._by_values[key]

    def _forget(self) -> None:
        self._by_class.clear()
        self._by_values.clear()


class _Clauses(NamedTuple):
    fixed: list[JobExpression]
    timed: list[JobExpression]
    # What the fixed ones read, and whether they all hold for each set of values of that.
    names: Names
    verdicts: dict[Hashable, bool]


class Condition:
    """START or a job's Requirements, clause by clause.

    Glideins differ in a few attributes that a few clauses read, so they share the rest's values.
    """

    __slots__ = ("_bind", "_by_class", "_by_text", "_carved", "_text")

    def __init__(
        self, text: str | None, carved: Names, bind: Callable[[str], JobExpression]
    ) -> None:
        """Without a `text` it is each slot's START."""
        self._text, self._carved, self._bind = text, carved, bind
        self._by_text: dict[Value, _Clauses] = {}
        # The clauses that are left to try at each time, or None if another refuses.
        self._by_class: dict[SlotClass | SlotProfile, list[JobExpression] | None] = {}

    def holds(self, kind: SlotClass) -> bool:
        like = kind if self._carved else kind.profile
        timed = self._by_class.get(like, _UNKNOWN)
        if timed is _UNKNOWN:
            timed = self._by_class[like] = self._timed(kind)
        for clause in timed or ():
            if not is_true(clause.value(kind)):
                return False
        return timed is not None

    def fixed_clauses(self, kind: SlotClass) -> list[JobExpression]:
        """Those that do not read the clock."""
        return self._clauses(kind).fixed

    def _timed(self, kind: SlotClass) -> list[JobExpression] | None:
        if len(self._by_class) == _MAX_REMEMBERED:
            self._by_class.clear()
        fixed, timed, names, verdicts = self._clauses(kind)
        if (key := _projection(names, self._carved, kind)) not in verdicts:
            verdicts[key] = all(is_true(clause.value(kind)) for clause in fixed)
        return timed if verdicts[key] else None

    def _clauses(self, kind: SlotClass) -> _Clauses:
        whole = self._text or kind.profile.ad["Start"]
        if whole not in self._by_text:
            bound = list(map(self._bind, _clause_texts(self._text or format_value(whole))))
            fixed = [clause for clause in bound if not clause.inputs.clock]
            timed = [clause for clause in bound if clause.inputs.clock]
            names = frozenset().union(*(clause.inputs.names for clause in fixed))
            self._by_text[whole] = _Clauses(fixed, timed, _interned(names), {})
        return self._by_text[whole]


class Matching:
    """Jobs that agree on all that an expression reads share its values."""

    def __init__(self, clock: Clock, slots: Slots) -> None:
        self._clock = clock
        self._slots = slots
        self._expressions: dict[Hashable, JobExpression] = {}
        self._conditions: dict[Hashable, Condition] = {}
        self._inputs: dict[Hashable, Inputs] = {}
        self.reads_clock = False

    def inputs(self, *texts: str | None, job: Definitions | None = None) -> Inputs:
        """What expressions read. From now on, slots that differ in that are told apart."""
        inputs = inputs_of(texts, self._slots.fleet.definitions, job or {})
        self._slots.tell_apart(inputs.names)
        return inputs

    def bind(
        self, text: str, job: ClassAd, definitions: Definitions, of_slot: bool
    ) -> JobExpression:
        inputs, key = self._key(text, job, definitions, of_slot)
        if key not in self._expressions:
            if len(self._expressions) == _MAX_REMEMBERED:
                self._expressions.clear()
            carved = self._carved(inputs)
            self._expressions[key] = JobExpression(text, of_slot, job, inputs, carved, self._clock)
            self.reads_clock |= inputs.clock
        return self._expressions[key]

    def condition(self, requirements: str | None, job: ClassAd, own: Definitions) -> Condition:
        """Without `requirements` it is START."""
        of_slot = requirements is None
        inputs, key = self._key(requirements or "MY.Start", job, own, of_slot)
        if key not in self._conditions:
            if len(self._conditions) == _MAX_REMEMBERED:
                self._conditions.clear()
            bind = partial(self.bind, job=job, definitions=own, of_slot=of_slot)
            self._conditions[key] = Condition(requirements, self._carved(inputs), bind)
            self.reads_clock |= inputs.clock
        return self._conditions[key]

    def _carved(self, inputs: Inputs) -> Names:
        return _interned(inputs.names & self._slots.fleet.carved_names)

    def _key(
        self, text: str, job: ClassAd, definitions: Definitions, of_slot: bool
    ) -> tuple[Inputs, Hashable]:
        known = text, *((name, *texts) for name, texts in definitions.items())
        if (inputs := self._inputs.get(known)) is None:
            if len(self._inputs) == _MAX_REMEMBERED:
                self._inputs.clear()
            inputs = inputs_of([text], self._slots.fleet.definitions, definitions)
            inputs = self._inputs[known] = inputs._replace(names=_interned(inputs.names))
        # As text, because 6 and 6.0 are equal in Python but not to every operator.
        return inputs, (text, of_slot, repr([(name, job[name]) for name in sorted(inputs.names)]))


@lru_cache(maxsize=4096)
def _clause_texts(text: str) -> tuple[str, ...]:
    return tuple(map(unparse, clauses(text)))


@lru_cache(maxsize=4096)
def _interned(names: Names) -> Names:
    """Equal sets become one object, which compares at once."""
    return names


def _projection(names: Names, carved: Names, kind: SlotClass) -> Hashable:
    """It is equal only for classes that agree on these attributes."""
    fixed = _profile_values(names, kind.profile)
    if not carved:
        return fixed
    own = carved_attributes(kind).items()
    return fixed, *[pair for pair in own if pair[0].lower() in carved]


@lru_cache(maxsize=2**16)
def _profile_values(names: Names, profile: SlotProfile) -> Hashable:
    slot = class_ad(_bare(profile))
    return tuple([slot[name] for name in sorted(names)])


def _bare(profile: SlotProfile) -> SlotClass:
    """A class whose ad depends on the profile alone."""
    return SlotClass(0, 0, (), True, profile)
