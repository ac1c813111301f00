"""What a set of slots has, how much of it is claimed, and how much of that is used.

A partitionable slot's `Cpus` and `Memory` are what it has left, and each dynamic slot carved
from it has an ad of its own. Adding up those two attributes therefore counts everything once,
whereas `TotalCpus` repeats the whole machine in every ad.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from caraway.model.machines.slots import (
    Slot,
    amount,
    machine_name,
    own_part,
    parent_name,
    slot_type,
)

# In MiB. A partitionable slot with less than this left is taken to fit no further job.
DEFAULT_MEMORY_FLOOR = 1024

_RESOURCES = ("Cpus", "Memory", "GPUs")
_STAND_IN = "StandsForUnsavedSlots"
_Key = TypeVar("_Key", bound=Hashable)


@dataclass(slots=True)
class ResourceUse:
    total: float = 0
    claimed: float = 0
    # Of the claimed slots that report their use: what they claim, and what they use.
    measured: float = 0
    measured_use: float = 0
    # Slot by slot, so that one job's over-use hides no other's waste.
    measured_unused: float = 0

    @property
    def used(self) -> float | None:
        return self.measured_use if self.measured else None

    @property
    def unused(self) -> float | None:
        return self.measured_unused if self.measured else None

    @property
    def share_used(self) -> float | None:
        return self.measured_use / self.measured if self.measured else None

    def add(self, size: float, is_claimed: bool, use: float | None) -> None:
        self.total += size
        if is_claimed:
            self.claimed += size
            if use is not None and use >= 0:
                self.measured += size
                self.measured_use += use
                self.measured_unused += max(0, size - use)


@dataclass(slots=True)
class SlotTotals:
    machines: set[str] = field(default_factory=set)
    # But for partitionable ones that have no core left.
    slots: int = 0
    claims: int = 0
    cpus: ResourceUse = field(default_factory=ResourceUse)
    # In MiB.
    memory: ResourceUse = field(default_factory=ResourceUse)
    gpus: ResourceUse = field(default_factory=ResourceUse)
    # The cores of slots that are `is_spent`.
    spent_cpus: float = 0

    def add(self, slot: Slot, memory_floor: float) -> None:
        claimed, cpus = is_claimed(slot), amount(slot, "Cpus")
        self.machines.add(machine_name(slot))
        if slot.get(_STAND_IN) is None:
            self.slots += bool(cpus) or slot_type(slot) != "Partitionable"
            self.claims += claimed
        if cpus:
            self.cpus.add(cpus, claimed, amount(slot, "CPUsUsage"))
            if not claimed and is_spent(slot, memory_floor):
                self.spent_cpus += cpus
        if memory := amount(slot, "Memory"):
            self.memory.add(memory, claimed, amount(slot, "MemoryUsage"))
        if gpus := amount(slot, "GPUs"):
            self.gpus.add(gpus, claimed, amount(slot, "GPUsAverageUsage"))


def is_claimed(slot: Slot) -> bool:
    return slot.get("State") == "Claimed"


def is_spent(slot: Slot, memory_floor: float = DEFAULT_MEMORY_FLOOR) -> bool:
    """Whether a partitionable slot has no core, or next to no memory, left for another job."""
    memory = amount(slot, "Memory")
    is_short = slot.get("Cpus") == 0 or (memory is not None and memory < memory_floor)
    return is_short and slot_type(slot) == "Partitionable"


def total_of(slots: Iterable[Slot]) -> SlotTotals:
    return totals_by(slots, lambda slot: "").get("", SlotTotals())


def totals_by(
    slots: Iterable[Slot],
    key: Callable[[Slot], _Key | None],
    memory_floor: float = DEFAULT_MEMORY_FLOOR,
) -> dict[_Key, SlotTotals]:
    """Give it all the slots of a machine. Those whose key is None are left out."""
    totals: defaultdict[_Key, SlotTotals] = defaultdict(SlotTotals)
    for slot in counted_once(slots):
        if (found := key(slot)) is not None:
            totals[found].add(own_part(slot), memory_floor)
    return dict(totals)


def counted_once(slots: Iterable[Slot]) -> list[Slot]:
    """Backfill slots offer a machine's resources a second time, while no other job has them.

    So only claimed ones count, and what they hold is taken from the machine's unclaimed slots.
    """
    counted: list[Slot] = []
    borrowers: list[Slot] = []
    for slot in slots:
        if slot.get("BackfillSlot") is not True:
            counted.append(slot)
        elif is_claimed(slot):
            borrowers.append(slot)
    if not borrowers:
        return counted
    lenders = defaultdict(list)
    for place, slot in enumerate(counted):
        if slot.get("State") == "Unclaimed":
            counted[place] = lender = dict(slot)
            lenders[machine_name(slot)].append(lender)
    for borrower in borrowers:
        taken = dict.fromkeys(_RESOURCES, 0.0)
        for lender in lenders[machine_name(borrower)]:
            for name in _RESOURCES:
                free = amount(lender, name) or 0
                if part := min(free, (amount(borrower, name) or 0) - taken[name]):
                    lender[name] = free - part
                    taken[name] += part
        counted.append({**borrower, **taken})
    return counted


def unsaved_claims(slots: Sequence[Slot]) -> list[Slot]:
    """A stand-in for what a partitionable slot has given out, if its children are lacking."""
    saved = {parent_name(own) for own in map(own_part, slots) if own["SlotType"] == "Dynamic"}
    carved = (slot for slot in slots if own_part(slot)["SlotType"] == "Partitionable")
    return [
        {
            **slot,
            **{name: _given(slot, name) for name in _RESOURCES},
            "Name": f"rest of {slot['Name']}",
            "SlotType": "Dynamic",
            "State": "Claimed",
            "Activity": "not saved",
            _STAND_IN: True,
        }
        for slot in carved
        if slot["Name"] not in saved and _given(slot, "Cpus")
    ]


def _given(slot: Slot, resource: str) -> float:
    whole, left = amount(slot, f"TotalSlot{resource}"), amount(slot, resource)
    return 0 if whole is None or left is None else max(0, whole - left)
