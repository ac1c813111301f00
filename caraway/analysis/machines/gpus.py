"""GPUs by model: how many there are, are claimed and do any work."""

from collections import Counter, defaultdict
from typing import NamedTuple

from caraway.analysis.machines.totals import counted_once, is_claimed, is_spent
from caraway.model.machines.slots import Slot, all_slots, amount, gpu_model, job_age, slot_submitter
from caraway.model.snapshots import MachineSnapshot

# A claimed GPU is idle if its job has used less than this share of it, for this many seconds.
IDLE_USAGE = 0.05
IDLE_SECONDS = 1800


class GpuUse(NamedTuple):
    # Empty if the slots do not say.
    model: str
    total: float
    claimed: float
    # The claimed GPUs' average use, added up. None if no slot reports it.
    busy: float | None
    idle: float
    # Unclaimed, on a slot that has no core or next to no memory left to go with them.
    stranded: float


def gpu_use(machines: MachineSnapshot) -> list[GpuUse]:
    """Sorted by model."""
    by_model = defaultdict(list)
    for slot in _gpu_slots(machines):
        by_model[gpu_model(slot)].append(slot)
    rows = []
    for model, slots in sorted(by_model.items()):
        claimed = [slot for slot in slots if is_claimed(slot)]
        usages = [usage for slot in claimed if (usage := _usage(slot)) is not None]
        idle = sum(_gpus(slot) for slot in claimed if _is_idle(slot, machines.time))
        stranded = sum(_gpus(slot) for slot in slots if _is_stranded(slot))
        counts = sum(map(_gpus, slots)), sum(map(_gpus, claimed))
        rows.append(GpuUse(model, *counts, sum(usages) if usages else None, idle, stranded))
    return rows


def idle_gpus_by_submitter(machines: MachineSnapshot) -> Counter[str]:
    idle: Counter[str] = Counter()
    for slot in _gpu_slots(machines):
        if is_claimed(slot) and _is_idle(slot, machines.time):
            idle[slot_submitter(slot)] += int(_gpus(slot))
    return idle


def _gpu_slots(machines: MachineSnapshot) -> list[Slot]:
    with_gpus = (c for c in machines.classes if any(slot.get("GPUs") for slot in c.slots))
    slots = counted_once(all_slots(machines._replace(classes=tuple(with_gpus))))
    return [slot for slot in slots if _gpus(slot) > 0]


def _gpus(slot: Slot) -> float:
    return amount(slot, "GPUs") or 0


def _usage(slot: Slot) -> float | None:
    usage = amount(slot, "GPUsAverageUsage")
    return None if usage is None else min(max(usage, 0), _gpus(slot))


def _is_idle(slot: Slot, now: int) -> bool:
    usage = _usage(slot)
    is_unused = usage is not None and usage < IDLE_USAGE * _gpus(slot)
    return is_unused and (job_age(slot, now) or 0) >= IDLE_SECONDS


def _is_stranded(slot: Slot) -> bool:
    return slot.get("State") == "Unclaimed" and is_spent(slot)
