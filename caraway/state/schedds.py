"""The limits that a schedd sets on itself, as its canSpawnShadow and StartLocalJobs apply them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from caraway.condor.ads.ad import Ad, Value, figure
from caraway.condor.classad import examine
from caraway.errors import InputError
from caraway.model.records import LatestAd
from caraway.model.snapshots import QueueGroup, QueueSnapshot

# The universes whose jobs run on the schedd's own machine.
OWN_UNIVERSES: dict[Value, str] = {7: "Scheduler", 12: "Local"}
GRID_UNIVERSE = 9

# Matches that have no shadow yet count against MAX_JOBS_RUNNING too.
_STARTING = ("NumJobStartsDelayed", "NumPendingClaims")
_PER_OWNER = "MaxRunningSchedulerJobsPerOwner"
SCHEDD_NUMBERS = (
    *("MaxJobsRunning", "ShadowsRunning", "TotalRunningJobs", "TotalIdleJobs", *_STARTING),
    *("ScheddSwapExhausted", "CurbMatchmaking", "RecentDaemonCoreDutyCycle", _PER_OWNER),
    *("TransferQueueNumWaitingToUpload", "TransferQueueMaxUploading"),
    *(f"Start{universe}Universe" for universe in OWN_UNIVERSES.values()),
    *(
        f"Total{each}Jobs{state}"
        for each in OWN_UNIVERSES.values()
        for state in ("Idle", "Running")
    ),
)


class ScheddLimit(NamedTuple):
    """`universe` is Scheduler or Local, or empty for the jobs that run on slots."""

    knob: str
    universe: str = ""
    running: float | None = None
    most: float | None = None


class Schedd:
    """`ad` is empty, and `heard` None, where only the schedd's queue is known."""

    def __init__(
        self, name: str, ad: LatestAd | None, queue: QueueSnapshot | None, is_polled: bool = False
    ) -> None:
        self.name, self._queue, self._is_polled = name, queue, is_polled
        self.ad: Ad = ad.ad if ad else {}
        self.heard = ad.time if ad else None
        self.max_running = figure(self.ad, "MaxJobsRunning")

    @cached_property
    def running(self) -> float:
        """The jobs on slots. The ad may be minutes old, and a saved queue only one user's."""
        elsewhere = (*OWN_UNIVERSES, GRID_UNIVERSE)
        queued = sum(g.size for g in self._running if g.ad.get("JobUniverse") not in elsewhere)
        if self._is_queue_newer:
            return queued
        counted = figure(self.ad, "ShadowsRunning")
        if counted is None:
            at_home = sum(self._number(f"Total{u}JobsRunning") for u in OWN_UNIVERSES.values())
            counted = self._number("TotalRunningJobs") - at_home
        return max(queued, counted)

    @cached_property
    def limits(self) -> list[ScheddLimit]:
        """Those that are reached, whatever the job."""
        of_universes = (self._start_limit(each, {}) for each in OWN_UNIVERSES.values())
        return [*self._slot_limits(), *filter(None, of_universes)]

    def limit_on(self, job: Ad) -> ScheddLimit | None:
        """The first limit that keeps this idle job from starting."""
        universe = OWN_UNIVERSES.get(job.get("JobUniverse"))
        if universe is not None:
            return self._start_limit(universe, job) or self._owner_limit(universe, job)
        is_grid = job.get("JobUniverse") == GRID_UNIVERSE
        return next((each for each in self.limits if not (each.universe or is_grid)), None)

    def limits_on_idle_jobs(self) -> list[ScheddLimit]:
        """Those that the idle jobs of its queue have reached."""
        idle = self._groups("idle")
        return list(dict.fromkeys(filter(None, (self.limit_on(group.ad) for group in idle))))

    @cached_property
    def _is_queue_newer(self) -> bool:
        queue = self._queue if self._is_polled else None
        return queue is not None and not queue.caveat and queue.time > (self.heard or 0)

    def _slot_limits(self) -> Iterator[ScheddLimit]:
        most = self.max_running
        starting = 0 if self._is_queue_newer else sum(map(self._number, _STARTING))
        if most is not None and self.running + starting >= most:
            yield ScheddLimit("MAX_JOBS_RUNNING", "", self.running, most)
        if self._truth("ScheddSwapExhausted", {}):
            yield ScheddLimit("RESERVED_SWAP")
        if self._truth("CurbMatchmaking", {}):
            yield ScheddLimit("CURB_MATCHMAKING")

    def _start_limit(self, universe: str, job: Ad) -> ScheddLimit | None:
        if self._truth(f"Start{universe}Universe", job) is not False:
            return None
        running = figure(self.ad, f"Total{universe}JobsRunning")
        return ScheddLimit(f"START_{universe.upper()}_UNIVERSE", universe, running)

    def _owner_limit(self, universe: str, job: Ad) -> ScheddLimit | None:
        if universe != "Scheduler" or "Owner" not in job:
            return None
        most, running = figure(self.ad, _PER_OWNER), self._scheduler_jobs[job["Owner"]]
        if most is None or not 0 <= most <= running:
            return None
        return ScheddLimit("MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER", universe, running, most)

    @cached_property
    def _scheduler_jobs(self) -> Counter[Value]:
        running: Counter[Value] = Counter()
        for group in self._running:
            if OWN_UNIVERSES.get(group.ad.get("JobUniverse")) == "Scheduler":
                running[group.ad.get("Owner")] += group.size
        return running

    @cached_property
    def _running(self) -> list[QueueGroup]:
        return self._groups("running")

    def _groups(self, status: str) -> list[QueueGroup]:
        return [each for each in self._queue.groups if each.status == status] if self._queue else []

    def _number(self, attribute: str) -> float:
        return figure(self.ad, attribute) or 0

    def _truth(self, attribute: str, job: Ad) -> bool | None:
        """None where the answer depends on what is not known, such as the job."""
        with suppress(InputError):
            verdict = examine(f"MY.{attribute}", self.ad, job)
            is_known = not verdict.unsettled and (bool(job) or verdict.holds or not verdict.missing)
            if isinstance(verdict.value, int | float) and is_known:
                return verdict.holds
        return None
