"""Sudden growth of a submitter's or a schedd's jobs."""

from collections import deque
from dataclasses import dataclass, field

from caraway.model.records import AD_LIFETIME, Sample, TimelineEntry

FLOOD_SECONDS = 600
# A flood adds this many jobs in that time and doubles their number, or adds ten times as many.
FLOOD_JOBS = 500
# It goes on for as long as that time adds this share of it.
_STILL_GROWING = 0.1

_COUNTS = {
    "submitter": ("IdleJobs", "RunningJobs", "HeldJobs", "FlockedJobs"),
    "schedd": ("TotalIdleJobs", "TotalRunningJobs", "TotalHeldJobs"),
}


@dataclass
class _Flood:
    since: int
    jobs_before: float
    most_jobs: float
    last_grew: int


@dataclass
class _Queue:
    # Times and jobs, rising: each is the fewest that there have been since.
    lows: deque[tuple[int, float]] = field(default_factory=deque)
    flood: _Flood | None = None


class Floods:
    def __init__(self) -> None:
        # When every submitter was last listed. A name that is new since then had no jobs.
        self.listed_at: int | None = None
        self._queues: dict[tuple[str, str], _Queue] = {}

    def add(self, sample: Sample) -> TimelineEntry | None:
        """A flood is given again, with the same time, whenever it has grown."""
        kind, name, time, values = sample
        counts = [values[each] for each in _COUNTS.get(kind, ()) if each in values]
        if not counts:
            return None
        jobs, queue = sum(counts), self._queues.setdefault((kind, name), _Queue())
        self._add_count(queue, time, jobs, is_submitter=kind == "submitter")
        flood, (_, fewest) = queue.flood, queue.lows[0]
        if flood and 0 < time - flood.last_grew <= FLOOD_SECONDS:
            if jobs <= flood.most_jobs:
                return None
            flood.most_jobs = jobs
            if jobs - fewest >= _STILL_GROWING * (jobs - flood.jobs_before):
                flood.last_grew = time
        elif jobs - fewest >= min(max(FLOOD_JOBS, fewest), 10 * FLOOD_JOBS) and not (
            flood and queue.lows[0][0] < flood.last_grew
        ):
            # A trickle before it is not its beginning.
            since = next(t for t, n in queue.lows if n - fewest >= _STILL_GROWING * (jobs - fewest))
            flood = queue.flood = _Flood(since, fewest, jobs, time)
        else:
            return None
        detail = f"its jobs in the queue rose from {flood.jobs_before:,.0f} to {jobs:,.0f}"
        return TimelineEntry(kind, name, flood.since, "flood", detail)

    def _add_count(self, queue: _Queue, time: int, jobs: float, is_submitter: bool) -> None:
        lows, flood = queue.lows, queue.flood
        has_ebbed = flood and jobs < (flood.jobs_before + flood.most_jobs) / 2
        if has_ebbed or (lows and time <= lows[-1][0]):
            lows.clear()
            queue.flood = None
        elif is_submitter and self.listed_at is not None:
            # An ad that was away keeps its count: the pool collector may have lost it.
            last, had = lows.pop() if lows else (0, 0.0)
            lows.append((max(last, min(self.listed_at, time - 1)), had))
        if lows and time - lows[-1][0] > AD_LIFETIME:
            lows.clear()
        while lows and lows[-1][1] >= jobs:
            lows.pop()
        lows.append((time, jobs))
        while len(lows) > 2 and lows[0][0] < time - FLOOD_SECONDS:
            lows.popleft()
