"""Machines that take no job: since when, and why."""

from typing import Literal, NamedTuple

import numpy as np

from caraway.condor.ads.ad import Ad
from caraway.model.machines.slots import amount, machine_name, parent_slots
from caraway.model.samples import carried
from caraway.model.snapshots import MachineClass, MachineSnapshot
from caraway.state.readings import DAY, Readings
from caraway.state.start_policy import refusals

# In looking for machines that have gone, earlier snapshots are read up to these limits.
MAX_EARLIER_SNAPSHOTS = 20
MAX_EARLIER_SLOTS = 40_000


class Unavailable(NamedTuple):
    machine: str
    state: Literal["drained", "offline", "refusing", "gone"]
    # None where no ad says.
    since: int | None
    reason: str
    # Its static and partitionable slots, as they were last seen.
    slots: MachineClass


def unavailable_slots(snapshot: MachineSnapshot) -> dict[str, Unavailable]:
    """By the name of the static or partitionable slot. A full slot is busy, and not among them."""
    found = {}
    for machines in snapshot.classes:
        for own in parent_slots(machines):
            if each := _unavailable(machines.ad, own, snapshot.time):
                found[str(own["Name"])] = each
    return found


def gone_machines(pool: Readings) -> dict[str, Unavailable]:
    """A machine leaves the pool's total of cores lower, so only the snapshots before are read."""
    now = pool.machines_time
    times = [] if now is None else pool.history.machine_times(pool.pool, now - DAY, now)
    places = np.unique(np.searchsorted(times, _falls_in_cores(pool)))
    places = places[(places > 0) & (places < len(times))][-MAX_EARLIER_SNAPSHOTS:]
    if not len(places) or pool.machines is None:
        return {}
    present = {machine_name(own) for each in pool.machines.classes for own in parent_slots(each)}
    found: dict[str, Unavailable] = {}
    slots_read = 0
    for place in reversed(places):
        earlier = pool.history.machines(pool.pool, times[place - 1])
        for machines in earlier.classes if earlier else ():
            slots_read += len(machines.slots)
            for name, slots in _by_machine(machines, present).items():
                shared = MachineClass(machines.ad, tuple(slots))
                found.setdefault(name, Unavailable(name, "gone", times[place], "", shared))
        if slots_read > MAX_EARLIER_SLOTS:
            break
    return found


def _by_machine(machines: MachineClass, leave_out: set[str]) -> dict[str, list[Ad]]:
    slots: dict[str, list[Ad]] = {}
    for own in parent_slots(machines):
        if (name := machine_name(own)) not in leave_out:
            slots.setdefault(name, []).append(own)
    return slots


def _falls_in_cores(pool: Readings) -> list[int]:
    names = pool.history.names(pool.pool, "slots", pool.time - DAY, pool.time)
    states = {name: pool.day("slots", name, ["Cpus"]) for name in names}
    if "Claimed" not in states:
        return []
    times = states["Claimed"].times
    # A state is counted only in the snapshots that have it.
    parts = [np.isin(times, each.times) * carried(each, "Cpus", times) for each in states.values()]
    return [int(time) for time in times[1:][np.diff(np.nansum(parts, axis=0)) < 0]]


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
