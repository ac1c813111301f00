"""When a waiting job is likely to start, by running a clone of its pool on from now."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from caraway.clone.backtest import Backtest, backtest
from caraway.clone.cloning import CloneInputs, build_clone, last_whole_reading, read_clone_inputs
from caraway.clone.forecasting.calibration import (
    MOST_MOMENTS,
    Calibration,
    calibration_of,
    past_trials,
)
from caraway.clone.forecasting.future import RUNS, Future, Waits, known_at, queue_of
from caraway.clone.reading.job_attributes import CarriedAttributes
from caraway.clone.reading.jobs import PastJob, past_job
from caraway.clone.reading.queued import UNNAMED
from caraway.condor.ads.ad import Ad
from caraway.errors import InputError
from caraway.model.history import History
from caraway.model.jobs.record import JobRecord
from caraway.state import PoolState
from caraway.text.source import Source
from caraway.why.wording import quantity, quantity_of

# How far back the pool's past is read, and the furthest that a forecast looks ahead.
LOOKBACK = MAX_HORIZON = 86400
MAX_QUEUED_JOBS = 50_000

# A run looks as far ahead as it takes for this many jobs to come, or as many as are queued.
_JOBS_AHEAD = 2000
# The estimated CPU seconds of a replay of as much of the past as is read.
_PAST_COST = 30
# And those of the cycles of one run.
_RUN_COST = 2
# The jobs that all runs of the calibration may have together.
_CALIBRATION_WORK = 300_000
_ROUND_TO = (5, 15, 60, 300, 900, 3600)
_LEAST_MIB = 128
_CANNOT = "Caraway cannot tell when this job will start"
_TOO_NEW = (
    "Caraway cannot tell yet when this job will start. It came after the queue was last read, "
    "and others may have come before it."
)


class StartRange(NamedTuple):
    """Epoch seconds. None is later than the horizon."""

    earliest: int | None
    likely: int | None
    latest: int | None


class Forecast(NamedTuple):
    # The pool's last news, from which it looks ahead.
    at: int
    # Why there is no `start`.
    reason: str = ""
    start: StartRange | None = None
    # The same for smaller requests, such as "2 cores".
    smaller: tuple[tuple[str, StartRange], ...] = ()
    # How far it can be trusted.
    check: str = ""
    horizon: int = MAX_HORIZON


class Forecaster:
    """Reads nothing that happened after `now`. Raises InputError if the pool has no clone."""

    def __init__(
        self,
        history: History,
        pool: str,
        now: int,
        configs: Sequence[Source] = (),
        progress: Callable[[float], None] = lambda done: None,
    ) -> None:
        self._history, self._now, self._configs, self._progress = history, now, configs, progress
        inputs = read_clone_inputs(
            history, pool, now - LOOKBACK, now, configs, most_cost=_PAST_COST
        )
        self.known = known_at(inputs, now)
        self.queue = queue_of(self.known)
        if len(self.queue) > MAX_QUEUED_JOBS:
            raise InputError(f"a forecast takes at most {MAX_QUEUED_JOBS:,} queued jobs")
        self._future = Future(history, self.known, configs)
        since = self.known.period[0]
        rate = sum(job.submitted >= since for job in self.known.jobs) / max(now - since, 1)
        self._jobs_ahead = max(_JOBS_AHEAD, len(self.queue))
        # In a pool of many kinds of machine, it is the cycles that cost.
        affordable = 3600 * _RUN_COST / self._future.cost_of_an_hour
        seconds = min(self._jobs_ahead / rate if rate else math.inf, affordable, MAX_HORIZON)
        self.horizon = _rounded(seconds, seconds)

    @cached_property
    def calibration(self) -> Calibration | None:
        work = RUNS * (len(self.queue) + self._jobs_ahead)
        moments = min(_CALIBRATION_WORK // work, MOST_MOMENTS)
        pool = self._history, self.known, self._configs
        trials = past_trials(*pool, self.horizon, moments, self._progress)
        return calibration_of(list(trials), self._future.cycle)

    def backtest(self) -> Backtest:
        return backtest(build_clone(self._history, self.known, self._configs)[0], 1)

    def ranges(self, others: Sequence[PastJob], jobs: Sequence[PastJob]) -> list[StartRange]:
        """Of each of `jobs`, in a queue of them and the `others`."""
        return list(map(self._range, self._future.waits(others, jobs, self.horizon)))

    def _range(self, waits: Waits) -> StartRange:
        cycle = self._future.cycle
        if waits.low == math.inf:
            return StartRange(None, None, None)
        if self.calibration:
            waits = self.calibration.widened(waits)
        else:  # No ad says when the next cycle will be.
            waits = Waits(max(waits.low - cycle, 0), waits.likely, waits.high + cycle)
        size = max(each for each in waits if each < math.inf)
        low, likely, high = (
            _rounded(self._now + wait, size) if wait <= self.horizon else None for wait in waits
        )
        return StartRange(low and max(low, self._now), likely and max(likely, self._now), high)


def forecast(
    history: History,
    pool: str,
    job: JobRecord,
    at: int | None = None,
    configs: Sequence[Source] = (),
    progress: Callable[[float], None] = lambda done: None,
    ad: Ad | None = None,
) -> Forecast:
    """Reads nothing that happened after `at`. `ad` is the job's, in case the store lacks it."""
    state = PoolState(history, pool, at)
    now = last_whole_reading(state) or state.jobs_time
    if (job.id.submitted or 0) > now:
        return Forecast(now, _TOO_NEW)
    try:
        pool_then = Forecaster(history, pool, now, configs, progress)
    except InputError as error:
        return Forecast(now, f"{_CANNOT}: {error}.")
    queued = list(pool_then.queue)
    if (waiting := _take(queued, job, ad, pool_then.known, now)) is None:
        return Forecast(now, "This job is not waiting for a slot.")
    [start] = pool_then.ranges(queued, [waiting])
    smaller = tuple(
        (label, pool_then.ranges(queued, [asked])[0]) for label, asked in _smaller(waiting)
    )
    check = ""
    if any(each.earliest for each in (start, *dict(smaller).values())):
        if calibration := pool_then.calibration:
            check = (
                "Four such ranges in five should hold. Tried on jobs that waited in this pool "
                f"before, {calibration.held} of {calibration.tried} did."
            )
        elif (tested := pool_then.backtest()).verdict == "good":
            check = f"How often such a range holds in this pool is not known. {tested.summary}"
        else:
            text = f"{_CANNOT}, as it predicts this pool's past badly."
            return Forecast(now, text, check=tested.summary)
    return Forecast(now, "", start, smaller, check, pool_then.horizon)


def _rounded(time: float, size: float) -> int:
    """To a unit of at most a tenth of `size`."""
    unit = max((each for each in _ROUND_TO if each <= size / 10), default=_ROUND_TO[0])
    return round(time / unit) * unit


def _take(
    queued: list[PastJob], job: JobRecord, ad: Ad | None, inputs: CloneInputs, now: int
) -> PastJob | None:
    """Take the job out of the queue. It may be there unnamed."""
    own = [each for each in queued if each.schedd in ("", job.id.schedd) or not job.id.schedd]
    found = next((each for each in own if each.name == job.name), None)
    if found:
        queued.remove(found)
        return None if found.running else found._replace(hosts=1)
    starts_later = bool(job.runs) and job.runs[0].start > now
    if (job.status != "idle" and not starts_later) or job.role != "slot":
        return None
    new = past_job(job, ad or {}, CarriedAttributes(inputs.names), over=False).as_of(now)
    alike = [
        e for e in own if e.submitter == job.submitter and e.cpus == new.cpus and not e.running
    ]
    nearest = min(alike, key=lambda each: abs(each.cluster - new.cluster), default=new)
    if unnamed := [each for each in alike if each.proc >= UNNAMED]:
        queued.remove(min(unnamed, key=lambda each: abs(each.cluster - new.cluster)))
    attributes = new.attributes if ad else nearest.attributes
    return new._replace(attributes=attributes, hosts=1)


def _smaller(job: PastJob) -> list[tuple[str, PastJob]]:
    cpus, memory = job.cpus // 2, (job.memory or 0) // 2
    asks = [(quantity("cpus", cpus), job._replace(cpus=cpus))] if cpus else []
    if memory >= _LEAST_MIB:
        asks.append((quantity_of("memory", memory), job._replace(memory=memory)))
    if len(asks) == 2:
        asks.append((" and ".join(dict(asks)), job._replace(cpus=cpus, memory=memory)))
    return asks
