"""Machines that take no job: since when, and why."""

from typing import Literal, NamedTuple

from caraway.condor.ads.ad import Ad
from caraway.model.machines.slots import amount, machine_name, parent_slots
from caraway.model.snapshots import MachineClass, MachineSnapshot
from caraway.state.start_policy import refusals


class Unavailable(NamedTuple):
    machine: str
    state: Literal["drained", "offline", "refusing", "gone"]
    # None where no ad says.
    since: int | None
    reason: str
    # The static or partitionable slot, or all the slots that a gone machine last had.
    slots: MachineClass


def unavailable_slots(snapshot: MachineSnapshot) -> dict[str, Unavailable]:
    """By the name of the static or partitionable slot. A full slot is busy, and not among them."""
    found = {}
    for machines in snapshot.classes:
        for own in parent_slots(machines):
            if each := _unavailable(machines.ad, own, snapshot.time):
                found[str(own["Name"])] = each
    return found


def unavailable_machines(snapshot: MachineSnapshot) -> dict[str, Unavailable]:
    """By name, those of which no slot takes a job, each told by its first slot."""
    slots = unavailable_slots(snapshot)
    parents = (own for each in snapshot.classes for own in parent_slots(each)) if slots else ()
    working = {machine_name(own) for own in parents if own["Name"] not in slots}
    return {e.machine: e for e in reversed(slots.values()) if e.machine not in working}


def _unavailable(shared: Ad, own: Ad, now: int) -> Unavailable | None:
    slot = shared | own
    name, slots, state = machine_name(own), MachineClass(shared, (own,)), slot.get("State")
    entered, requirements = int(amount(slot, "EnteredCurrentState") or 0), slot.get("Requirements")
    if slot.get("Offline") is True or slot.get("Absent") is True:
        return Unavailable(name, "offline", entered or None, "", slots)
    if state == "Drained" or slot.get("Draining") is True:
        since = int(amount(slot, "LastDrainStartTime") or 0) or entered * (state == "Drained")
        return Unavailable(name, "drained", since or None, str(slot.get("DrainReason", "")), slots)
    reasons = [each.reason for each in refusals(slot, now) if not each.is_for_room]
    if isinstance(requirements, str):
        # A broken slot has the reason in place of its Requirements.
        reasons = [requirements]
    elif state == "Owner":
        reasons.append("its owner has it")
    elif requirements is False and state == "Unclaimed":
        reasons.append("its Requirements are false")
    since = entered * (state == "Owner")
    return Unavailable(name, "refusing", since or None, reasons[0], slots) if reasons else None
