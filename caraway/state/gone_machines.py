"""Machines that were in an earlier snapshot of the pool, and are not in the current one."""

from bisect import bisect_left
from itertools import pairwise

import numpy as np

from caraway.condor.ads.ad import Ad
from caraway.model.machines.slots import machine_name
from caraway.model.snapshots import MachineClass, MachineSnapshot
from caraway.state.availability import Unavailable
from caraway.state.readings import DAY, WEEK, Readings
from caraway.text.times import format_time

# A day has thousands of snapshots, so earlier ones are read only up to these limits.
MAX_EARLIER_SNAPSHOTS = 40
MAX_EARLIER_SLOTS = 40_000
# One of them is about this old, so that an absence is known to be no mere restart.
SETTLED_SECONDS = 300

_Machines = dict[str, MachineClass]


def gone_machines(pool: Readings) -> dict[str, Unavailable]:
    """`since` is the first snapshot that was read and lacks the machine."""
    if (now := pool.machines) is None:
        return {}
    start = now.time - (DAY if pool.is_polled else WEEK)
    times = pool.history.machine_times(pool.pool, start, now.time)
    present = {machine_name(own) for each in now.classes for own in each.slots}
    slots = sum(len(each.slots) for each in now.classes)
    most = min(MAX_EARLIER_SNAPSHOTS, MAX_EARLIER_SLOTS // (slots + 1))
    last, settled = len(times) - 1, max(0, bisect_left(times, now.time - SETTLED_SECONDS) - 1)
    read: dict[int, _Machines] = {last: {}}

    def look_at(place: int) -> None:
        if place not in read:
            absent = pool.history.machines(pool.pool, times[place], lambda n: n not in present)
            read[place] = _by_machine(absent)

    # A few are spread over the day, and then those between are searched for each departure.
    for place in {0, settled, *np.linspace(0, last, most // 3, dtype=int).tolist()}:
        look_at(place)
    while len(read) <= most and (gaps := _departures_between(read)):
        look_at(sum(gaps[-1]) // 2)
    return {
        name: Unavailable(name, "gone", times[after], f"last seen at {seen}", machine)
        for before, after in pairwise(sorted(read))
        for seen in [format_time(times[before])]
        for name, machine in read[before].items()
    }


def is_glidein(machines: MachineClass) -> bool:
    """Such machines are meant to come and go."""
    return any(
        name.startswith("GLIDEIN_") for ad in (machines.ad, machines.slots[0]) for name in ad
    )


def _departures_between(read: dict[int, _Machines]) -> list[tuple[int, int]]:
    pairs = pairwise(sorted(read))
    return [(a, b) for a, b in pairs if b - a > 1 and read[a].keys() - read[b].keys()]


def _by_machine(snapshot: MachineSnapshot | None) -> _Machines:
    found: _Machines = {}
    for shared, slots in snapshot.classes if snapshot else ():
        by_name: dict[str, list[Ad]] = {}
        for own in slots:
            by_name.setdefault(machine_name(own), []).append(own)
        found |= {name: MachineClass(shared, tuple(own)) for name, own in by_name.items()}
    return found
