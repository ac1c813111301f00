"""The slots of a snapshot, each with the attributes of its machine."""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import Any

from caraway.condor.ads.ad import Ad, Value
from caraway.model.machines.attributes import OWN_ATTRIBUTES, STATE_ATTRIBUTES
from caraway.model.snapshots import MachineClass, MachineSnapshot

Slot = Mapping[str, Value]

_OWN = frozenset(OWN_ATTRIBUTES)
_CARVED = ("Partitionable", "Dynamic")


class _Layered(ChainMap[str, Value]):
    def get(self, name: str, default: Any = None) -> Any:
        """Several times as quick as ChainMap's, which shows in a sum of 45,000 slots."""
        for layer in self.maps:
            if name in layer:
                return layer[name]
        return default


def own_part(slot: Slot) -> Slot:
    """What has all its OWN_ATTRIBUTES, and is quicker to ask for them."""
    return slot.maps[0] if type(slot) is _Layered else slot


def all_slots(snapshot: MachineSnapshot) -> Iterator[Slot]:
    """Every slot. A dynamic one has its parent's description, the TotalSlot amounts included."""
    for shared, slots in snapshot.classes:
        described = {
            own["Name"]: {name: value for name, value in own.items() if name not in _OWN}
            for own in slots
            if own["SlotType"] == "Partitionable"
        }
        for own in slots:
            parent = described.get(parent_name(own)) if own["SlotType"] == "Dynamic" else None
            yield _Layered(own, parent, shared) if parent else _Layered(own, shared)


def state_ads(snapshot: MachineSnapshot) -> list[Ad]:
    """An ad for each slot that gives its state and size, and names no user or job."""
    stamp: Ad = {"MyType": "Machine", "LastHeardFrom": snapshot.time}
    slots = all_slots(snapshot)
    return [stamp | {name: s[name] for name in STATE_ATTRIBUTES if name in s} for s in slots]


def parent_slots(machines: MachineClass) -> list[Ad]:
    """The static and partitionable slots, as `MachineClass.slots` holds them.

    Where a partitionable slot was not saved, one of its dynamic slots stands in for it.
    """
    parents = [own for own in machines.slots if own["SlotType"] != "Dynamic"]
    if len(parents) == len(machines.slots):
        return parents
    names = {own["Name"] for own in parents}
    for own in machines.slots:
        if own["SlotType"] == "Dynamic" and (name := parent_name(own)) not in names:
            names.add(name)
            parents.append(own | {"Name": name, "SlotType": "Partitionable", "State": "Claimed"})
    return parents


def slot_type(slot: Slot) -> str:
    """Static, Partitionable or Dynamic. An ad may say so with a flag alone."""
    stated = str(slot.get("SlotType")).capitalize()
    if stated in _CARVED:
        return stated
    return next((each for each in _CARVED if slot.get(f"{each}Slot") is True), "Static")


def parent_name(slot: Slot) -> str:
    """slot1@host, for the dynamic slot slot1_7@host."""
    own, at, host = str(slot["Name"]).partition("@")
    return (own.rpartition("_")[0] or own) + at + host


def machine_name(slot: Slot) -> str:
    return str(slot.get("Machine") or slot.get("Name") or "unknown").rpartition("@")[2]


def slot_submitter(slot: Slot) -> str:
    """Who is charged for a claimed slot, as the accountant names them."""
    return str(slot.get("AccountingGroup") or slot.get("RemoteUser") or "")


def gpu_model(slot: Slot) -> str:
    return str(slot.get("GPUs_DeviceName") or slot.get("CUDADeviceName") or "")


def amount(slot: Slot, attribute: str) -> float | None:
    value = slot.get(attribute)
    return value if type(value) is int or type(value) is float else None


def job_age(slot: Slot, now: int) -> float | None:
    """The seconds for which a slot's job has run. None if it has none."""
    if slot.get("State") != "Claimed" or slot.get("Activity") == "Idle":
        return None
    start = amount(slot, "JobStart") or amount(slot, "EnteredCurrentActivity")
    return max(0, now - start) if start else None
