"""What a set of slots has, how much of it is claimed, and how much of that is used."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from caraway.model.machines.slots import Slot, amount, machine_name


@dataclass(slots=True)
class ResourceUse:
    """A partitionable slot states what it has left, so nothing is counted twice."""

    total: float = 0
    claimed: float = 0
    # Of the claimed slots that report their use: what they claim, and what they use.
    measured: float = 0
    measured_use: float = 0

    @property
    def used(self) -> float | None:
        return self.measured_use if self.measured else None

    @property
    def unused(self) -> float | None:
        return max(0, self.measured - self.measured_use) if self.measured else None

    @property
    def share_used(self) -> float | None:
        return self.measured_use / self.measured if self.measured else None

    def add(self, size: float | None, is_claimed: bool, use: float | None) -> None:
        self.total += size or 0
        if size and is_claimed:
            self.claimed += size
            if use is not None and use >= 0:
                self.measured += size
                self.measured_use += use


@dataclass(slots=True)
class SlotTotals:
    machines: set[str] = field(default_factory=set)
    claims: int = 0
    cpus: ResourceUse = field(default_factory=ResourceUse)
    # In MiB.
    memory: ResourceUse = field(default_factory=ResourceUse)
    gpus: ResourceUse = field(default_factory=ResourceUse)

    def add(self, slot: Slot) -> None:
        claimed = is_claimed(slot)
        self.machines.add(machine_name(slot))
        self.claims += claimed
        self.cpus.add(amount(slot, "Cpus"), claimed, amount(slot, "CPUsUsage"))
        self.memory.add(amount(slot, "Memory"), claimed, amount(slot, "MemoryUsage"))
        self.gpus.add(amount(slot, "GPUs"), claimed, amount(slot, "GPUsAverageUsage"))


def is_claimed(slot: Slot) -> bool:
    return slot.get("State") == "Claimed"


def total_of(slots: Iterable[Slot]) -> SlotTotals:
    return totals_by(slots, lambda slot: "").get("", SlotTotals())


def totals_by(slots: Iterable[Slot], key: Callable[[Slot], str]) -> dict[str, SlotTotals]:
    """Backfill slots lend out the cores of other slots, and are left out."""
    totals: defaultdict[str, SlotTotals] = defaultdict(SlotTotals)
    for slot in slots:
        if slot.get("BackfillSlot") is not True:
            totals[key(slot)].add(slot)
    return dict(totals)
