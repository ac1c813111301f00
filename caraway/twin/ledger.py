"""What happened to the jobs over a whole run, whatever the daemons published of it."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate

from caraway.twin.schedd.jobs import Job

EXACT_WAIT_SECONDS = 10_000


@dataclass(frozen=True, slots=True)
class Outcome:
    """A run's figures, None where there is nothing to take them from.

    Waits are seconds from submission to first start, of the jobs that have started. Utilisation
    and shares count the cores that running jobs asked for. Goodput is CommittedTime over
    RemoteWallClockTime as job ads hold them. `autoclusters` is the peak, `cycle_period` the mean.
    `overstated` has each attribute under a rounding rule: by what fraction its sum over the job
    ads exceeds the true sum.
    """

    jobs_submitted: int
    jobs_started: int
    jobs_completed: int
    wait_median: float | None
    wait_p95: float | None
    utilisation: float | None
    shares: dict[str, float]
    goodput: float | None
    autoclusters: int | None
    cycle_period: float | None
    overstated: dict[str, float]


class Ledger:
    """Outlives schedd restarts, and stays small unless it is asked to keep every job."""

    def __init__(self, keep_jobs: bool) -> None:
        self.submitted = self.completed = 0
        self.committed: float = 0
        self.wall_clock: float = 0
        self.waits: defaultdict[int, int] = defaultdict(int)
        self._stored: defaultdict[str, float] = defaultdict(float)
        self._true: defaultdict[str, float] = defaultdict(float)
        self.history: list[Job] | None = [] if keep_jobs else None

    def add_wait(self, seconds: int) -> None:
        if seconds > EXACT_WAIT_SECONDS:
            seconds = round(seconds, 4 - len(str(seconds)))
        self.waits[seconds] += 1

    def add_rounded(self, name: str, stored: float, true: float) -> None:
        self._stored[name] += stored
        self._true[name] += true

    def overstated(self) -> dict[str, float]:
        return {name: self._stored[name] / true - 1 for name, true in self._true.items() if true}

    def wait_quantile(self, fraction: float) -> float | None:
        """By nearest rank."""
        if not self.waits:
            return None
        seconds = sorted(self.waits)
        ranks = list(accumulate(self.waits[wait] for wait in seconds))
        return float(seconds[bisect_left(ranks, fraction * ranks[-1])])
