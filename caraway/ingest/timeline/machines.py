"""What differs between two snapshots: machines that came or went, drains and upgrades."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from caraway.condor.ads.ad import Value
from caraway.ingest.ad_fields import as_time
from caraway.model.history import History
from caraway.model.machines.slots import machine_name, parent_slots
from caraway.model.records import TimelineEntry
from caraway.model.snapshots import MachineSnapshot
from caraway.text.counts import some_of

# More machines than this with the same change share one entry.
MAX_LISTED_SINGLY = 3


class _Machine(NamedTuple):
    version: str
    is_draining: bool
    drain_reason: str
    drain_start: int | None
    drain_stop: int | None


class MachineChanges:
    def __init__(self, history: History, pool: str) -> None:
        self._history, self._pool = history, pool
        self._time: int | None = None
        self._machines: dict[str, _Machine] = {}

    def add(self, snapshot: MachineSnapshot) -> list[TimelineEntry]:
        if self._time is None or snapshot.time <= self._time:
            stored = self._history.machines(self._pool, snapshot.time - 1)
            self._time, self._machines = (stored.time, _machines(stored)) if stored else (None, {})
        since, before = self._time, self._machines
        self._time, self._machines = snapshot.time, _machines(snapshot)
        if since is None:
            return []
        alike: defaultdict[str, list[TimelineEntry]] = defaultdict(list)
        for name in sorted(before.keys() | self._machines.keys()):
            for event, stated, detail in _changes(before.get(name), self._machines.get(name)):
                time = stated if stated and since <= stated <= snapshot.time else snapshot.time
                alike[event].append(TimelineEntry("machine", name, time, event, detail))
        return [entry for entries in alike.values() for entry in _gathered(entries)]


def version_of(ad: Mapping[str, Value]) -> str:
    found = re.search(r"\d+\.\d+\.\d+", str(ad.get("CondorVersion")))
    return found[0] if found else ""


def _machines(snapshot: MachineSnapshot) -> dict[str, _Machine]:
    found: dict[str, _Machine] = {}
    for machines in snapshot.classes:
        version = version_of(machines.ad)
        for own in parent_slots(machines):
            shared, name = machines.ad, machine_name(own)
            draining, reason, start, stop = (
                own.get(each, shared.get(each))
                for each in ("Draining", "DrainReason", "LastDrainStartTime", "LastDrainStopTime")
            )
            is_draining = draining is True or own.get("State") == "Drained"
            if is_draining or name not in found:
                times = as_time(start), as_time(stop)
                found[name] = _Machine(version, is_draining, str(reason or ""), *times)
    return found


def _changes(old: _Machine | None, new: _Machine | None) -> Iterator[tuple[str, int | None, str]]:
    """Each event, its time if the ad states one, and its detail."""
    if old is None or new is None:
        yield "left" if new is None else "joined", None, ""
        return
    if old.version and new.version and old.version != new.version:
        yield "upgrade", None, f"from {old.version} to {new.version}"
    # A whole drain may lie between two snapshots.
    is_another = (new.drain_start or 0) > (old.drain_start or 0) and not old.is_draining
    if is_another or (new.is_draining and not old.is_draining):
        yield "drain", new.drain_start, new.drain_reason
    if (old.is_draining or is_another) and not new.is_draining:
        yield "drain-ended", new.drain_stop, ""


def _gathered(entries: list[TimelineEntry]) -> list[TimelineEntry]:
    if len(entries) <= MAX_LISTED_SINGLY:
        return entries
    details = list(dict.fromkeys(each.detail for each in entries if each.detail))
    text = f"{len(entries):,} machines: {some_of([each.name for each in entries], 20)}"
    text += f" ({some_of(details)})" if details else ""
    return [min(entries, key=lambda each: each.time)._replace(name="", detail=text)]
