"""Expressions between a job and a class of slots, evaluated once for each projection of the two."""

from collections.abc import Hashable

from caraway.condor.ads.ad import Value
from caraway.condor.classad import ClassAd, evaluate
from caraway.twin.clock import Clock
from caraway.twin.expressions import Definitions, Inputs, inputs_of
from caraway.twin.startd.slot import SlotClass
from caraway.twin.startd.slot_ads import class_ad
from caraway.twin.startd.slots import Slots

_MAX_REMEMBERED = 20_000


class JobExpression:
    """An expression with its job's side filled in: a function of the slot class and the time."""

    __slots__ = ("_by_class", "_by_values", "_clock", "_job", "_time", "inputs", "of_slot", "text")

    def __init__(
        self, text: str, of_slot: bool, job: ClassAd, inputs: Inputs, clock: Clock
    ) -> None:
        self.text = text
        self.of_slot = of_slot  # MY is the slot
        self.inputs = inputs
        self._job = job
        self._clock = clock
        self._time = 0
        self._by_class: dict[SlotClass, Value] = {}
        self._by_values: dict[Hashable, Value] = {}

    def value(self, kind: SlotClass) -> Value:
        if self.inputs.clock and self._time != self._clock.epoch():
            self._time = self._clock.epoch()
            self._forget()
        try:
            return self._by_class[kind]
        except KeyError:
            return self._evaluate(kind)

    def _evaluate(self, kind: SlotClass) -> Value:
        if len(self._by_class) == _MAX_REMEMBERED:
            self._forget()
        slot = class_ad(kind)
        key = tuple([slot[name] for name in self.inputs.names])
        if key not in self._by_values:
            my, target = (slot, self._job) if self.of_slot else (self._job, slot)
            self._by_values[key] = evaluate(self.text, my, target, self._time)
        value = self._by_class[kind] = self._by_values[key]
        return value

    def _forget(self) -> None:
        self._by_class.clear()
        self._by_values.clear()


class Matching:
    """Jobs that agree on all that an expression reads share its values."""

    def __init__(self, clock: Clock, slots: Slots) -> None:
        self._clock = clock
        self._slots = slots
        self._expressions: dict[Hashable, JobExpression] = {}
        self.reads_clock = False

    def inputs(self, *texts: str | None, job: Definitions | None = None) -> Inputs:
        """What expressions read. From now on, slots that differ in that are told apart."""
        inputs = inputs_of(texts, self._slots.fleet.definitions, job or {})
        self._slots.tell_apart(inputs.names)
        return inputs

    def bind(
        self, text: str, job: ClassAd, definitions: Definitions, of_slot: bool
    ) -> JobExpression:
        inputs = inputs_of([text], self._slots.fleet.definitions, definitions)
        # As text, because 6 and 6.0 are equal in Python but not to every operator.
        key = text, of_slot, repr([(name, job[name]) for name in sorted(inputs.names)])
        if key not in self._expressions:
            if len(self._expressions) == _MAX_REMEMBERED:
                self._expressions.clear()
            self._expressions[key] = JobExpression(text, of_slot, job, inputs, self._clock)
            self.reads_clock |= inputs.clock
        return self._expressions[key]
