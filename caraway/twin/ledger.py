"""What happened to the jobs over a whole run, whatever the daemons published of it."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate

EXACT_WAIT_SECONDS = 10_000


@dataclass(frozen=True, slots=True)
class Outcome:
    """A run's figures, None where there is nothing to take them from.

    Waits are seconds from submission to first start. A job that never started counts at its age
    now, or when it was removed, and `_at_least` says that the jobs still waiting could yet raise
    the figure. Utilisation and shares count the cores that running jobs asked for. Goodput is
    CommittedTime over RemoteWallClockTime as job ads hold them. `autoclusters` is the peak,
    `cycle_period` the mean. `overstated` has each attribute under a rounding rule: by what
    fraction its sum over the job ads exceeds the true sum.
    """

    jobs_submitted: int
    jobs_started: int
    jobs_completed: int
    jobs_waiting: int
    wait_median: float | None
    wait_median_at_least: bool
    wait_p95: float | None
    wait_p95_at_least: bool
    utilisation: float | None
    shares: dict[str, float]
    goodput: float | None
    autoclusters: int | None
    cycle_period: float | None
    overstated: dict[str, float]
    evictions: int = 0
    holds: int = 0
    lost_core_hours: float = 0.0  # of runs that a policy or an eviction ended with no checkpoint
    drained_core_hours: float = 0.0  # that stood idle on draining machines


class Ledger:
    """Outlives schedd restarts, and stays small however long the run."""

    def __init__(self) -> None:
        self.submitted = self.started = self.completed = self.evictions = self.holds = 0
        self.lost_core_seconds = 0.0
        self.committed: float = 0
        self.wall_clock: float = 0
        self._waits: defaultdict[float, int] = defaultdict(int)
        self._stored: defaultdict[str, float] = defaultdict(float)
        self._true: defaultdict[str, float] = defaultdict(float)

    def add_wait(self, seconds: int, jobs: int = 1) -> None:
        """A wait that is over, because the jobs started or were removed."""
        if seconds > EXACT_WAIT_SECONDS:
            seconds = round(seconds, 4 - len(str(seconds)))
        self._waits[seconds] += jobs

    def add_rounded(self, name: str, stored: float, true: float) -> None:
        self._stored[name] += stored
        self._true[name] += true

    def overstated(self) -> dict[str, float]:
        return {name: self._stored[name] / true - 1 for name, true in self._true.items() if true}

    def wait_quantile(
        self, fraction: float, ages: Mapping[float, int]
    ) -> tuple[float | None, bool]:
        """The quantile, and whether it is only a lower bound. `ages` counts those still waiting."""
        waits = Counter(self._waits)
        so_far = quantile(waits + Counter(ages), fraction)
        at_worst = quantile(waits + Counter({math.inf: sum(ages.values())}), fraction)
        return so_far, so_far != at_worst


def quantile(counts: Mapping[float, int], fraction: float) -> float | None:
    """Of the values that `counts` counts. It is one of them, but a median may lie between two."""
    if not counts:
        return None
    values = sorted(counts)
    ranks = list(accumulate(counts[value] for value in values))
    low, high = (values[find(ranks, fraction * ranks[-1])] for find in (bisect_left, bisect_right))
    return (low + high) / 2 if fraction == 0.5 else float(low)
