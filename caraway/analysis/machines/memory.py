"""The memory that running jobs have claimed, and how much of it they use."""

from typing import NamedTuple

from caraway.model.machines.slots import amount, job_age, slot_submitter
from caraway.model.snapshots import MachineSnapshot

# A younger job may not have reached its working size.
SETTLED_SECONDS = 1800


class MemoryUse(NamedTuple):
    """In MiB."""

    jobs: int = 0
    claimed: float = 0
    used: float = 0

    @property
    def unused(self) -> float:
        return max(0, self.claimed - self.used)


def memory_by_submitter(machines: MachineSnapshot) -> dict[str, MemoryUse]:
    """Of settled jobs on dynamic slots, whose size the job chose. The most unused comes first."""
    uses: dict[str, MemoryUse] = {}
    for slot in (slot for each in machines.classes for slot in each.slots):
        claimed, used = amount(slot, "Memory"), amount(slot, "MemoryUsage")
        if slot["SlotType"] != "Dynamic" or not claimed or used is None:
            continue
        if (job_age(slot, machines.time) or 0) >= SETTLED_SECONDS:
            name = slot_submitter(slot)
            before = uses.get(name, MemoryUse())
            uses[name] = MemoryUse(before.jobs + 1, before.claimed + claimed, before.used + used)
    return dict(sorted(uses.items(), key=lambda item: -item[1].unused))


def total_memory(machines: MachineSnapshot) -> float:
    """A partitionable slot states what it has left, so each MiB is in one slot."""
    return sum(amount(slot, "Memory") or 0 for each in machines.classes for slot in each.slots)
