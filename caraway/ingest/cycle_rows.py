"""One row per negotiation cycle, out of the overlapping rings in a negotiator's ads."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from caraway.condor.ads.ad import Ad
from caraway.ingest.ad_fields import as_time, numbers_of

_NUMBERED = re.compile(r"LastNegotiationCycle(\w*?[A-Za-z])([0-9]{1,3})", re.IGNORECASE)

# HTCondor's defaults, which the ad does not state.
_NEGOTIATOR_MIN_INTERVAL = 5
_NEGOTIATOR_UPDATE_INTERVAL = 300

CycleRow = dict[str, float]


class _Ring(NamedTuple):
    """The finished cycles of one ad, oldest first, by start time."""

    cycles: dict[int, CycleRow]
    time: int
    started: float | None
    sequence: float | None

    @property
    def last_end(self) -> float:
        return self.cycles[max(self.cycles)].get("End", 0)


def new_cycles(ad: Ad, time: int, previous: Ad | None, previous_time: int) -> dict[int, CycleRow]:
    """The cycles that the negotiator's previous ad did not have, by start time.

    A period that cannot be known is left out.
    """
    ring = _read_ring(ad, time)
    earlier = _read_ring(previous or {}, previous_time)
    if time < previous_time or ring.started != earlier.started:
        earlier = _read_ring({}, 0)
    fresh = {
        start: cycle
        for start, cycle in ring.cycles.items()
        if start not in earlier.cycles or earlier.cycles[start].get("End") != cycle.get("End")
    }
    for cycle in fresh.values():
        # HTCondor publishes 0 for a rate whose divisor is 0.
        if not cycle.get("Duration"):
            cycle.pop("MatchRate", None)
        if not cycle.get("Period"):
            cycle.pop("Period", None)
            cycle.pop("MatchRateSustained", None)
    if fresh and earlier.cycles and _follows_directly(ring, earlier):
        _recover_period(ring.cycles[min(ring.cycles)], earlier.last_end)
    return fresh


def _read_ring(ad: Ad, time: int) -> _Ring:
    numbers = numbers_of(ad)
    by_index: dict[str, CycleRow] = defaultdict(dict)
    for attribute, value in numbers.items():
        if parts := _split(attribute):
            by_index[parts[1]][parts[0]] = value
    cycles = {}
    for cycle in by_index.values():
        start = as_time(cycle.get("Time"))
        # A cycle that is still running has no end yet.
        if start is not None and cycle.get("End", start) >= start:
            cycles[start] = cycle
    return _Ring(
        dict(sorted(cycles.items())),
        time,
        numbers.get("DaemonStartTime"),
        numbers.get("UpdateSequenceNumber"),
    )


@lru_cache(maxsize=8192)
def _split(attribute: str) -> tuple[str, str] | None:
    match = _NUMBERED.fullmatch(attribute)
    return (match[1], match[2]) if match else None


def _follows_directly(ring: _Ring, earlier: _Ring) -> bool:
    """Whether the ring's oldest cycle came straight after the earlier ring's newest."""
    oldest = min(ring.cycles)
    if oldest <= max(earlier.cycles):
        return False
    if oldest - earlier.time < _NEGOTIATOR_MIN_INTERVAL:
        return True
    # With NEGOTIATOR_UPDATE_AFTER_CYCLE, each cycle sends one ad as it ends.
    return (
        ring.sequence is not None
        and earlier.sequence == ring.sequence - len(ring.cycles)
        and all(each.time - each.last_end <= 1 for each in (ring, earlier))
        and ring.time - earlier.time < _NEGOTIATOR_UPDATE_INTERVAL - 1
    )


def _recover_period(cycle: CycleRow, previous_end: float) -> None:
    if "Period" in cycle or not 0 < previous_end < cycle.get("End", 0):
        return
    cycle["Period"] = cycle["End"] - previous_end
    if "Matches" in cycle:
        cycle["MatchRateSustained"] = cycle["Matches"] / cycle["Period"]
