"""Slot ads: the one that matching sees for a class, and the one that a slot publishes."""

from collections.abc import Mapping
from functools import lru_cache

from caraway.condor.ads.ad import Ad, Expression
from caraway.condor.classad import ClassAd
from caraway.twin.expressions import as_number
from caraway.twin.startd.machine_shapes import MachineShape, SlotType
from caraway.twin.startd.slot import Slot, SlotClass

DOMAIN = "sim.example.org"
UNCOUNTED_DISK_KIB = 2**40
# With a number, the resource of a clone that counts the GPUs which meet some jobs' RequireGPUs.
SUITABLE_GPUS = "SuitableGPUs"
# Attributes that tell like slots apart. A class has them only once an expression names them.
IDENTITY = frozenset({"slotid", "machine", "name"})

STOCK_WEIGHT = Expression("Cpus")

_NOW = Expression("time()")
CLOCK: Ad = {
    "MyCurrentTime": _NOW,
    "LastHeardFrom": _NOW,
    "ClockMin": Expression("time() / 60 % 1440"),
    "ClockDay": Expression("(time() / 86400 + 4) % 7"),
}
# An x86-64 Linux machine that nobody sits at.
_MACHINE: Ad = {
    "MyType": "Machine",
    "Arch": "X86_64",
    "OpSys": "LINUX",
    "CondorVersion": "$CondorVersion: 25.7.2 $",
    "HasFileTransfer": True,
    "KeyboardIdle": 2**31,
    "ConsoleIdle": 2**31,
    "Start": True,
    "Rank": 0.0,
    "MaxJobRetirementTime": 0,
    "MachineMaxVacateTime": 600,
    "SlotWeight": STOCK_WEIGHT,
    "Requirements": Expression("Start && WithinResourceLimits"),
}
_LOADS = ("LoadAvg", "CondorLoadAvg", "TotalLoadAvg", "TotalCondorLoadAvg")
_UNCLAIMED: Ad = {"State": "Unclaimed", "Activity": "Idle", **dict.fromkeys(_LOADS, 0.0)}


def constant_attributes(shape: MachineShape, slot_type: SlotType, assets: tuple[str, ...]) -> Ad:
    ad = _MACHINE | {
        "SlotTypeID": slot_type.number,
        "TotalCpus": shape.cpus,
        "TotalMemory": shape.memory,
        "TotalSlotCpus": slot_type.cpus,
        "TotalSlotMemory": slot_type.memory,
        "Disk": UNCOUNTED_DISK_KIB,
    }
    limits = ["MY.Cpus > 0", "TARGET.RequestCpus <= MY.Cpus", "TARGET.RequestMemory <= MY.Memory"]
    for name in assets:
        ad[name] = ad[f"TotalSlot{name}"] = amount_of(name, slot_type.assets)
        ad[f"Total{name}"] = amount_of(name, shape.assets)
        limits.append(f"(TARGET.Request{name} ?: 0) <= MY.{name}")
    ad["MachineResources"] = " ".join(dict.fromkeys(("Cpus", "Memory", "Disk", *assets)))
    ad["WithinResourceLimits"] = Expression(" && ".join(limits))
    return ad


def amount_of(name: str, assets: Mapping[str, float]) -> float:
    amounts = (amount for key, amount in assets.items() if key.lower() == name.lower())
    if name.startswith(SUITABLE_GPUS):  # of which nothing is known, any will do
        return next(amounts, amount_of("GPUs", assets))
    return next(amounts, UNCOUNTED_DISK_KIB if name == "Disk" else 0)


@lru_cache(maxsize=8192)
def class_ad(kind: SlotClass) -> ClassAd:
    return ClassAd(_unclaimed_ad(kind) | CLOCK)


def slot_ad(slot: Slot, seconds: float, start: int) -> Ad:
    """The ad as of `seconds` after the pool's `start`."""
    time, machine = start + int(seconds), slot.machine
    ad = _unclaimed_ad(slot.kind)
    ad["Name"], ad["Machine"], ad["SlotID"] = slot.name, machine.name, (slot.parent or slot).number
    ad["MyCurrentTime"] = ad["LastHeardFrom"] = time
    ad["ClockMin"], ad["ClockDay"] = time // 60 % 1440, (time // 86400 + 4) % 7
    ad["SlotWeight"] = slot.weight
    if slot.kind.partitionable:
        ad["NumDynamicSlots"] = len(slot.children)
    if slot.holder:
        ad["State"], ad["Activity"] = "Claimed", "Retiring" if slot.closing else "Busy"
        if not slot.tenant:
            ad["Activity"] = "Idle"
        ad["RemoteUser"] = ad["AccountingGroup"] = slot.holder.name
        ad["CurrentRank"] = slot.rank
        ad["RetirementTimeRemaining"] = max(0, int(slot.retirement_ends - seconds))
    if slot.tenant:
        ad |= slot.tenant.slot_attributes(seconds)
    if machine.draining:
        ad["Draining"], ad["Requirements"] = True, False
        if not slot.holder:
            ad["State"], ad["Activity"] = "Drained", "Retiring"
    return ad


def _unclaimed_ad(kind: SlotClass) -> Ad:
    return _UNCLAIMED | kind.profile.ad | carved_attributes(kind)


def carved_attributes(kind: SlotClass) -> Ad:
    """All that differs between the classes of one profile."""
    profile = kind.profile
    dynamic = profile.ad["PartitionableSlot"] is True and not kind.partitionable
    ad: Ad = {"Cpus": kind.cpus, "Memory": kind.memory}
    ad.update(zip(profile.asset_names, kind.assets, strict=False))
    ad["PartitionableSlot"], ad["DynamicSlot"] = kind.partitionable, dynamic
    ad["SlotType"] = "Partitionable" if kind.partitionable else "Static"
    if kind.partitionable:
        load = as_number(profile.ad["TotalSlotCpus"]) - kind.cpus
        ad["TotalLoadAvg"] = ad["TotalCondorLoadAvg"] = load
    if dynamic:
        ad["SlotType"] = "Dynamic"
        for name in ("Cpus", "Memory", *profile.asset_names):
            ad[f"TotalSlot{name}"] = ad[name] if name in ad else profile.ad[name]
    return ad


def carved_names(assets: tuple[str, ...]) -> frozenset[str]:
    """The names that `carved_attributes` can give, in lower case."""
    sizes = [name.lower() for name in ("Cpus", "Memory", *assets)]
    others = "partitionableslot", "dynamicslot", "slottype", "totalloadavg", "totalcondorloadavg"
    return frozenset({*sizes, *(f"totalslot{name}" for name in sizes), *others})
