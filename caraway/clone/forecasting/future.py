"""A clone run on from one moment, with nothing known of what came after it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from random import Random
from typing import NamedTuple

from caraway.clone.cloning import CloneInputs, build_clone
from caraway.clone.cost import replay_seconds
from caraway.clone.reading.jobs import PastJob, in_period
from caraway.clone.workload import RunTimes, workload_of
from caraway.model.history import History
from caraway.text.source import Source
from caraway.twin.pool import Pool
from caraway.twin.spec import PoolSpec
from caraway.twin.workload import Submission

RUNS = 5

_MARK = "SimForecast"
_FIRST_STEP, _STEP_GROWTH = 120, 1.3


class Waits(NamedTuple):
    """Seconds until a start: the least, the median and the most. Infinite is past the horizon."""

    low: float
    likely: float
    high: float


def known_at(inputs: CloneInputs, now: int) -> CloneInputs:
    """Without the jobs that were then on hold, and with a DAG's nodes as jobs of their own."""
    jobs = [
        job.as_of(now)._replace(place=None if job.place and job.place.node else job.place)
        for job in inputs.jobs
        if max(job.submitted, job.released) <= now
    ]
    startds = [
        startd._replace(arrives=-math.inf, leaves=math.inf)
        for startd in inputs.machines.startds
        if startd.arrives <= now < startd.leaves
    ]
    machines = inputs.machines._replace(startds=startds or inputs.machines.startds)
    return inputs._replace(jobs=jobs, period=(inputs.period[0], now), machines=machines)


def queue_of(known: CloneInputs) -> list[PastJob]:
    now = known.period[1]
    return [job for job in in_period(known.jobs, now, now) if not job.finished]


class Future:
    """Each run draws anew how long the queued jobs take, and goes on submitting the past's."""

    def __init__(self, history: History, known: CloneInputs, configs: Sequence[Source]) -> None:
        self._since, self._now = known.period
        self._clone, self._rules = build_clone(history, known, configs, self._now + 1)
        self._spec = self._clone.spec()
        self._times = RunTimes(known.jobs)
        arrivals = [job for job in known.jobs if job.submitted >= self._since]
        self._usual = workload_of(arrivals, self._since, self._since, self._rules, self._times)
        kinds, submitters = len(self._clone.machines), len({job.submitter for job in known.jobs})
        self.cost_of_an_hour = replay_seconds(0, 3600, kinds, submitters)
        self.cycle = self._spec.config.integer("NEGOTIATOR_INTERVAL", "NEGOTIATOR")

    def waits(
        self, others: Sequence[PastJob], jobs: Sequence[PastJob], horizon: float
    ) -> list[Waits]:
        """Of each of `jobs`, which are queued with the `others`."""
        marked = [
            job._replace(attributes={**job.attributes, _MARK: place})
            for place, job in enumerate(jobs)
        ]
        queued = sorted([*others, *marked], key=lambda each: each[:4])
        runs: list[list[float]] = []
        for seed in range(RUNS):
            # Once most runs start none of them, the rest would only take longest.
            is_hopeless = sum(min(run) == math.inf for run in runs) > RUNS // 2
            runs.append(runs[-1] if is_hopeless else self._run(queued, seed, len(jobs), horizon))
        each_job = (sorted(waits) for waits in zip(*runs, strict=True))
        return [Waits(own[0], own[RUNS // 2], own[-1]) for own in each_job]

    def _spec_for(self, queued: list[PastJob], seed: int) -> PoolSpec:
        origin, now = self._clone.start, self._now
        present = workload_of(queued, origin, now + 1, self._rules, self._times, seed).listed
        workload = _Continued(present, self._usual.listed, now - origin, now - self._since + 1)
        return replace(self._spec, workload=workload, seed=seed)

    def _run(self, queued: list[PastJob], seed: int, jobs: int, horizon: float) -> list[float]:
        origin = self._clone.start
        pool = Pool(self._spec_for(queued, seed), origin, keep_jobs=True, wanted=frozenset())
        waits: dict[object, float] = {}
        ahead = 0.0
        while len(waits) < jobs and ahead < horizon:
            ahead = min(max(ahead * _STEP_GROWTH, ahead + _FIRST_STEP), horizon)
            pool.advance(self._now - origin + ahead)
            for job in pool.every_job():
                if (place := job.request.written.get(_MARK)) is None:
                    continue
                ran_before = job.submission.ran is not None
                if job.runs > ran_before:
                    start = job.current_start if ran_before else job.first_start
                    waits.setdefault(place, max(start - self._now, 0))
                elif job.autocluster.can_never_run:
                    waits[place] = math.inf
        return [waits.get(place, math.inf) for place in range(jobs)]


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
