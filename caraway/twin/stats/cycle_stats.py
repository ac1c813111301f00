"""What one negotiation cycle did, and its LastNegotiationCycle<X><N> attributes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from caraway.condor.ads.ad import Ad

_ATTRIBUTES = """Time End Duration Period MatchRate MatchRateSustained
    Phase1Duration Phase2Duration Phase3Duration Phase4Duration PrefetchDuration
    CpuTime Phase1CpuTime Phase2CpuTime Phase3CpuTime Phase4CpuTime PrefetchCpuTime
    TotalSlots TrimmedSlots CandidateSlots SlotShareIter ActiveSubmitterCount NumSchedulers
    NumIdleJobs NumJobsConsidered Matches Rejections Pies PieSpins
    SubmittersShareLimit SubmittersFailed SubmittersOutOfTime ScheddsOutOfTime"""


@dataclass(slots=True)
class CycleStats:
    # Whole seconds by the clock, and modelled processor seconds.
    phase_durations: list[int] = field(default_factory=lambda: [0] * 4)
    phase_seconds: list[float] = field(default_factory=lambda: [0.0] * 4)
    total_slots: int = 0
    trimmed_slots: int = 0
    candidate_slots: int = 0
    idle_jobs: int = 0
    matches: int = 0
    rejections: int = 0
    pies: int = 0
    spins: int = 0
    submitters: set[str] = field(default_factory=set)
    schedds: set[str] = field(default_factory=set)
    share_limited: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    submitters_out_of_time: set[str] = field(default_factory=set)
    schedds_out_of_time: set[str] = field(default_factory=set)


class Cycle(NamedTuple):
    start: int
    end: int
    previous_end: int | None
    stats: CycleStats


def publish_cycles(ad: Ad, newest_first: Sequence[Cycle], exact_period: bool) -> None:
    """HTCondor takes a period from the next older cycle in the ring, so the oldest shows 0."""
    for index, cycle in enumerate(newest_first):
        period = 0
        if cycle.previous_end is not None and (exact_period or index < len(newest_first) - 1):
            period = cycle.end - cycle.previous_end
        ad.update(
            zip(_names(index), _values(cycle.start, cycle.end, period, cycle.stats), strict=True)
        )
        if exact_period and cycle.previous_end is None:
            # The negotiator's first cycle has no period, and the remedy does not call that 0.
            for name in ("Period", "MatchRateSustained"):
                del ad[f"LastNegotiationCycle{name}{index}"]


@cache
def _names(index: int) -> list[str]:
    return [f"LastNegotiationCycle{name}{index}" for name in _ATTRIBUTES.split()]


def _values(start: int, end: int, period: int, cycle: CycleStats) -> tuple[float | str, ...]:
    duration = end - start
    return (
        *(start, end, duration, period),
        cycle.matches / duration if duration else 0.0,
        cycle.matches / period if period else 0.0,
        *(*cycle.phase_durations, 0),
        cycle.phase_seconds[0],  # HTCondor's CpuTime repeats phase 1 instead of adding all up
        *(*cycle.phase_seconds, 0.0),
        *(cycle.total_slots, cycle.trimmed_slots, cycle.candidate_slots, 0),
        *(len(cycle.submitters), len(cycle.schedds), cycle.idle_jobs),
        *(cycle.matches + cycle.rejections, cycle.matches, cycle.rejections),
        *(cycle.pies, cycle.spins),
        ", ".join(sorted(cycle.share_limited)),
        ", ".join(sorted(cycle.failed)),
        ", ".join(sorted(cycle.submitters_out_of_time)),
        ", ".join(sorted(cycle.schedds_out_of_time)),
    )
