"""When a waiting job is likely to start, by running a clone of its pool on from now."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from random import Random
from typing import NamedTuple

from caraway.clone.backtest import backtest, default_seeds
from caraway.clone.cloning import CloneInputs, build_clone, last_whole_reading, read_clone_inputs
from caraway.clone.reading.job_attributes import CarriedAttributes
from caraway.clone.reading.jobs import PastJob, in_period, past_job
from caraway.clone.reading.queued import UNNAMED
from caraway.clone.workload import RunTimes, workload_of
from caraway.condor.ads.ad import Ad
from caraway.errors import InputError
from caraway.model.history import History
from caraway.model.jobs.record import JobRecord
from caraway.text.source import Source
from caraway.twin.pool import Pool
from caraway.twin.spec import PoolSpec
from caraway.twin.workload import Submission
from caraway.why.wording import quantity, quantity_of

# How far back the pool's past is read, and how far ahead a forecast looks.
LOOKBACK = HORIZON = 86400
RUNS = 11

# A large pool gets fewer runs, so that all of them together have about this many jobs.
_WORK, _FEWEST_RUNS = 200_000, 5
_STEP_SECONDS = 300
_MARK = "SimForecast"
_LEAST_MIB = 128
_TOO_NEW = (
    "Caraway cannot tell yet when this job will start. It came after the queue was last read, "
    "and others may have come before it."
)


class StartRange(NamedTuple):
    """Epoch seconds, over the runs. None is later than the horizon."""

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
    backtest: str = ""


def forecast(
    history: History,
    pool: str,
    job: JobRecord,
    at: int | None = None,
    configs: Sequence[Source] = (),
    progress: Callable[[float], None] = lambda done: None,
    ad: Ad | None = None,
) -> Forecast:
    """Reads nothing that happened after `at`. `ad` is the job's, in case the store lacks it.

    Each run draws anew how long the queued jobs will take, and goes on submitting jobs as they
    came in the last day.
    """
    news = [*(history.job_span(pool) or ()), *history.queue_times(pool)[-1:]]
    read = last_whole_reading(history, pool)
    now = int(min(read or max(news, default=0), math.inf if at is None else at))
    if (job.id.submitted or 0) > now:
        return Forecast(now, _TOO_NEW)
    try:
        inputs = read_clone_inputs(history, pool, now - LOOKBACK, now, configs)
    except InputError as error:
        return Forecast(now, f"Caraway cannot tell when this job will start: {error}.")
    inputs = inputs._replace(
        jobs=[each.as_of(now) for each in inputs.jobs], period=(inputs.period[0], now)
    )
    whole = build_clone(history, inputs, configs)[0]
    tested = backtest(whole, min(default_seeds(whole), 3), lambda done: progress(done / 4))
    if tested.verdict != "good":
        text = (
            "Caraway cannot tell when this job will start, as it predicts this pool's past badly."
        )
        return Forecast(now, text, backtest=tested.summary)
    queued = [each for each in in_period(inputs.jobs, now, now) if not each.finished]
    waiting = _take(queued, job, ad, inputs)
    if waiting is None:
        return Forecast(now, "This job is not waiting for a slot.", backtest=tested.summary)
    future = _Future(history, inputs, queued, configs)
    asks = [("", waiting), *_smaller(waiting)]
    ranges = []
    for place, (_, asked) in enumerate(asks):
        ranges.append(future.start_range(asked))
        progress(1 / 4 + 3 / 4 * (place + 1) / len(asks))
    smaller = tuple((label, each) for (label, _), each in zip(asks[1:], ranges[1:], strict=True))
    return Forecast(now, "", ranges[0], smaller, tested.summary)


class _Future:
    def __init__(
        self,
        history: History,
        inputs: CloneInputs,
        queued: list[PastJob],
        configs: Sequence[Source],
    ) -> None:
        self._since, self._now = inputs.period
        startds = [startd for startd in inputs.machines.startds if startd.leaves == math.inf]
        startds = [startd._replace(arrives=-math.inf) for startd in startds]
        present = inputs._replace(machines=inputs.machines._replace(startds=startds))
        self._clone, self._rules = build_clone(history, present, configs, self._now + 1)
        self._spec = self._clone.spec()
        self._queued = queued
        self._times = RunTimes(inputs.jobs)
        self._arrivals = [each for each in inputs.jobs if each.submitted >= self._since]
        self._runs = min(max(_WORK // (len(inputs.jobs) + 1), _FEWEST_RUNS), RUNS)

    def start_range(self, job: PastJob) -> StartRange:
        marked = job._replace(attributes={**job.attributes, _MARK: True})
        queued = sorted([*self._queued, marked], key=lambda each: each[:4])
        starts = sorted(
            self._start(self._spec_for(queued, seed), bool(job.runs)) for seed in range(self._runs)
        )
        # No ad says when the next cycle will be, so any start may be a cycle off.
        cycle = self._spec.config.integer("NEGOTIATOR_INTERVAL", "NEGOTIATOR")
        chosen = max(starts[0] - cycle, self._now), starts[len(starts) // 2], starts[-1] + cycle
        return StartRange(*(int(each) if each < math.inf else None for each in chosen))

    def _spec_for(self, queued: list[PastJob], seed: int) -> PoolSpec:
        origin, rules, times = self._clone.start, self._rules, self._times
        present = workload_of(queued, origin, self._now + 1, rules, times, seed).listed
        usual = workload_of(self._arrivals, self._since, self._since, rules, times, seed).listed
        workload = _Continued(present, usual, self._now - origin, self._now - self._since + 1)
        return replace(self._spec, workload=workload, seed=seed)

    def _start(self, spec: PoolSpec, ran_before: bool) -> float:
        origin = self._clone.start
        pool = Pool(spec, origin, keep_jobs=True, wanted=frozenset())
        pool.advance(self._now - origin + 1)
        marked = next((job for job in pool.every_job() if _MARK in job.request.written), None)
        for time in range(self._now - origin, self._now - origin + HORIZON, _STEP_SECONDS):
            if marked is None or marked.autocluster.can_never_run:
                break
            pool.advance(time + _STEP_SECONDS)
            if marked.runs > ran_before:
                return max(marked.current_start if ran_before else marked.first_start, self._now)
        return math.inf


class _Continued(NamedTuple):
    """The jobs that are there, and then the usual ones over and over, from a random point on."""

    present: Sequence[Submission]
    usual: Sequence[Submission]
    now: int
    length: int

    @property
    def notes(self) -> list[str]:
        return []

    def submissions(self, seed: int) -> Iterator[Submission]:
        yield from self.present
        offset = Random(f"arrivals {seed}").uniform(0, self.length)
        for lap in count() if self.usual else ():
            for each in self.usual:
                if (ahead := lap * self.length + each.time - offset) > 1:
                    yield each._replace(time=self.now + ahead)

    def jobs_within(self, seconds: float) -> int:
        return len(self.present) + round(len(self.usual) * seconds / self.length)


def _take(
    queued: list[PastJob], job: JobRecord, ad: Ad | None, inputs: CloneInputs
) -> PastJob | None:
    """Take the job out of the queue. It may be there unnamed."""
    own = [each for each in queued if each.schedd in ("", job.id.schedd) or not job.id.schedd]
    found = next((each for each in own if each.name == job.name), None)
    if found:
        queued.remove(found)
        return None if found.running else found._replace(hosts=1)
    if job.status != "idle" or job.role != "slot":
        return None
    new = past_job(job, ad or {}, CarriedAttributes(inputs.names), over=False)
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
