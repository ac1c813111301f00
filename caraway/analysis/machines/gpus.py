"""GPUs by model: how many there are, are claimed and do any work."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from caraway.analysis.machines.totals import counted_once, is_claimed, is_spent, unsaved_claims
from caraway.condor.ads.ad import Expression
from caraway.model.machines.slots import (
    Slot,
    all_slots,
    amount,
    gpu_model,
    job_age,
    slot_submitter,
    slot_type,
)
from caraway.model.snapshots import MachineSnapshot

# A claimed GPU is idle if its job has used less than this share of it, for this many seconds.
IDLE_USAGE = 0.05
IDLE_SECONDS = 1800

_DEVICE_NAME = re.compile(r'\bDeviceName\s*=\s*"([^"]*)"')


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
    slots = list(all_slots(machines._replace(classes=tuple(with_gpus))))
    slots += unsaved_claims(slots)
    return [part for slot in counted_once(slots) if _gpus(slot) > 0 for part in _by_model(slot)]


def _by_model(slot: Slot) -> list[Slot]:
    """A slot whose GPUs are unlike names no model, and is taken as one slot for each."""
    models = Counter(gpu_models(slot))
    if len(models) == 1:
        return [{**slot, "GPUs_DeviceName": next(iter(models))}]
    usage = amount(slot, "GPUsAverageUsage")
    return [
        {**slot, "GPUs_DeviceName": model, "GPUs": count}
        | ({} if usage is None else {"GPUsAverageUsage": usage * count / _gpus(slot)})
        for model, count in models.items()
    ]


def gpu_models(slot: Slot) -> list[str]:
    """The model of each GPU that the slot has now, or of all at once. Empty text if not stated."""
    available = slot.get("AvailableGPUs")
    if slot_type(slot) == "Partitionable" and isinstance(available, Expression):
        names = re.findall(r"\w+", available.text)
    else:
        ids = re.findall(r"[^,\s]+", str(slot.get("AssignedGPUs", "")))
        names = ["GPUs_" + re.sub(r"\W", "_", each) for each in ids]
    if gpu_model(slot) or not names or len(names) != _gpus(slot):
        return [gpu_model(slot)]
    found = (_DEVICE_NAME.search(getattr(slot.get(name), "text", "")) for name in names)
    return [each[1] if each else "" for each in found]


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
