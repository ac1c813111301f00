"""Machines that take no job: since when, and why."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np

from caraway.condor.ads.ad import Ad, Expression
from caraway.condor.ads.values import format_value
from caraway.condor.classad import ClassAd, attributes_used, clauses, examine, parse, unparse
from caraway.errors import InputError
from caraway.model.machines.attributes import names_in
from caraway.model.machines.slots import amount, machine_name, parent_slots
from caraway.model.samples import carried
from caraway.model.snapshots import MachineClass, MachineSnapshot
from caraway.state.readings import DAY, Readings

# In looking for machines that have gone, earlier snapshots are read up to these limits.
MAX_EARLIER_SNAPSHOTS = 20
MAX_EARLIER_SLOTS = 40_000

# A START that is false for lack of these is that of a full slot, and turns true as jobs end.
_ROOM = frozenset(("cpus", "memory", "disk", "gpus", "availablegpus", "state", "activity"))
_MOST_QUOTED = 200
_MOST_VALUES = 3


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
        start = _StartPolicy(machines.ad, snapshot.time)
        for own in parent_slots(machines):
            if each := _unavailable(machines.ad, own, start):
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


def _unavailable(shared: Ad, own: Ad, start: "_StartPolicy") -> Unavailable | None:
    def get(name: str) -> object:
        return own.get(name, shared.get(name))

    def time(*names: str) -> int | None:
        times = (amount(own, name) or amount(shared, name) for name in names)
        return next((int(each) for each in times if each), None)

    name, slot = machine_name(own), MachineClass(shared, (own,))
    state, requirements = get("State"), get("Requirements")
    if get("Offline") is True or get("Absent") is True:
        return Unavailable(name, "offline", time("EnteredCurrentState"), "", slot)
    if state == "Drained" or get("Draining") is True:
        entered = ("EnteredCurrentState",) if state == "Drained" else ()
        since = time("LastDrainStartTime", *entered)
        return Unavailable(name, "drained", since, str(get("DrainReason") or ""), slot)
    # A broken slot has the reason for its Requirements.
    reason = requirements if isinstance(requirements, str) else start.refusal(own)
    if not reason and state == "Owner":
        reason = "its owner has it"
    elif not reason and requirements is False and state == "Unclaimed":
        reason = "its Requirements are false"
    since = time("EnteredCurrentState") if state == "Owner" else None
    return Unavailable(name, "refusing", since, reason, slot) if reason else None


class _StartPolicy:
    """Judges a class's slots once for each set of values that their START reads."""

    def __init__(self, shared: Ad, time: int) -> None:
        self._shared, self._time = shared, time
        self._refusals: dict[tuple[object, ...], str] = {}
        self._spellings: dict[tuple[str, ...], list[str]] = {}
        self._named, pending, ad = {"start"}, ["start"], ClassAd(shared)
        while pending:
            new = names_in(ad[pending.pop()]) - self._named
            self._named |= new
            pending += new

    def refusal(self, own: Ad) -> str:
        """The clause of START that is false whatever the job, or nothing."""
        if (names := tuple(own)) not in self._spellings:
            self._spellings[names] = [name for name in names if name.lower() in self._named]
        values = [(name, own[name]) for name in self._spellings[names]]
        reads_more = any(type(value) is Expression for _, value in values)
        key = (own["Name"],) if reads_more else tuple(values)
        if key not in self._refusals:
            self._refusals[key] = ""
            with suppress(InputError):
                self._refusals[key] = next(self._false_clauses(ClassAd(self._shared | own)), "")
        return self._refusals[key]

    def _false_clauses(self, slot: ClassAd) -> Iterator[str]:
        start = slot["start"]
        if start is False:
            yield "its START is false"
        for clause in clauses(parse(start.text)) if isinstance(start, Expression) else ():
            verdict = examine(clause, slot, now=self._time)
            if verdict.holds or verdict.missing or verdict.unsettled:
                continue
            read = attributes_used(clause, slot).own
            if _ROOM.isdisjoint(read):
                plain = [key for key in read if isinstance(slot[key], str | int | float)]
                values = [f"{read[key]} = {format_value(slot[key])}" for key in plain]
                told = f", but {', '.join(values[:_MOST_VALUES])}" if values else ""
                yield f"its START needs {unparse(clause)[:_MOST_QUOTED]}{told[:_MOST_QUOTED]}"
