"""Run a twin through a period without polling it, and see what became of its jobs."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from caraway.clone.figures import JobRow, JobTimeline, Period, RunRow, timeline_of
from caraway.twin.expressions import as_integer
from caraway.twin.pool import Outcome, Pool
from caraway.twin.schedd.jobs import COMPLETED, REMOVED, RUNNING, Job, WorkflowManager
from caraway.twin.spec import PoolSpec
from caraway.twin.startd.machine_shapes import gpus_of
from caraway.twin.workload import Submission

# How long a replay may go on past its period, to finish its jobs.
MAX_DRAIN_SECONDS = 30 * 86400

_STEPS = 200
# Once nothing has run for so long, the jobs that are left never will.
_STALLED_SECONDS = 3600


class Replayed(NamedTuple):
    timeline: JobTimeline
    outcome: Outcome
    notes: list[str]
    # Of the jobs that ask for GPUs, with GPUs in place of cores.
    gpus: JobTimeline


def replay(
    spec: PoolSpec,
    start: int,
    period: Period,
    drains: bool = False,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Replayed:
    """From the epoch second `start`. If it `drains`, waits are followed past the period's end."""
    pool = Pool(spec, start, keep_jobs=True, wanted=frozenset())
    duration = period[1] - start
    for step in range(1, _STEPS + 1):
        pool.advance(duration * step // _STEPS)
        progress(step / _STEPS)
    return finish(pool, spec, start, period, drains)


def finish(pool: Pool, spec: PoolSpec, start: int, period: Period, drains: bool) -> Replayed:
    """Of a pool that keeps its jobs, and has been advanced to the period's end."""
    outcome = pool.outcome()
    until = max(_drain(pool, start, period[1] - start), period[1]) if drains else period[1]
    cores, gpus = (_timeline(pool, spec, start, period, until, of) for of in (False, True))
    return Replayed(cores, outcome, pool.notes, gpus)


def _timeline(
    pool: Pool, spec: PoolSpec, start: int, period: Period, until: int, of_gpus: bool
) -> JobTimeline:
    def counted(submission: Submission, cpus: int) -> int:
        if not of_gpus:
            return cpus
        own = submission.attributes.items()
        return as_integer(next((value for name, value in own if name.lower() == "requestgpus"), 0))

    jobs = [(j, n) for j in pool.every_job() if (n := counted(j.submission, j.request.cpus)) > 0]
    waits = [row for job, _ in jobs for row in [_wait(job, start, period[0])] * job.count]
    for each in pool.workflows():
        waits += _to_come(pool, each, (s for s in each.to_come() if counted(s, s.cpus) > 0))
    runs = (run for job, n in jobs for run in _runs(job, n))
    machines = (s._replace(cpus=gpus_of(s)) if of_gpus else s for s in spec.machine_shapes())
    return timeline_of(period, waits, runs, machines, start, until)


def _drain(pool: Pool, start: int, duration: int) -> int:
    """Returns when the last run ended."""
    for time in range(duration, duration + MAX_DRAIN_SECONDS, _STALLED_SECONDS):
        before = pool.outcome().jobs_started
        pool.advance(time + _STALLED_SECONDS)
        queued = list(pool.every_job(finished=False))
        running = any(job.status == RUNNING for job in queued)
        is_moving = queued and (running or pool.outcome().jobs_started > before)
        if not (is_moving or pool.expects_jobs()):
            break
    ends = [end for job in pool.every_job() for *_, end in _runs(job, job.request.cpus)]
    return int(min(max(ends, default=start), start + time + _STALLED_SECONDS))


def _wait(job: Job, start: int, period_start: int) -> JobRow:
    waited_until = job.waited_until()
    if job.runs and waited_until >= start:  # it still waited when the period began
        waited_until = max(waited_until, period_start)
    started = waited_until if job.runs else math.nan
    left = job.entered_status if job.status in (COMPLETED, REMOVED) else math.inf
    submission, manager = job.submission, job.manager
    # A clone submits each job of a cluster by itself.
    cluster = submission.name.partition(".")[0] or job.cluster
    return JobRow(
        job.submitter.name,
        job.request.cpus,
        job.ready,
        started,
        waited_until,
        manager or (job.request.schedd, cluster, job.queued),
        manager.submitted if manager else job.queued,
        left,
        submission.apart,
        submission.partial,
    )


def _to_come(pool: Pool, manager: WorkflowManager, jobs: Iterable[Submission]) -> Iterator[JobRow]:
    """A factory's jobs wait from its submission, and a DAG's only from their own."""
    since = manager.submitted if manager.workflow.type == "factory" else math.inf
    for each in jobs:
        row = JobRow(
            pool.full_name(each.submitter),
            each.cpus,
            submitted=since + each.held,
            started=math.nan,
            waited_until=math.inf,
            batch=manager,
            began=manager.submitted,
            ended=math.inf,
            apart=each.apart,
            partial=each.partial,
        )
        yield from [row] * each.count


def _runs(job: Job, cpus: int) -> Iterator[RunRow]:
    """As in a job's ad, the runs before the latest are known only by their total length."""
    if not job.runs:
        return
    name, running = job.submitter.name, job.status == RUNNING
    earlier = job.wall_clock - (0 if running else job.last_run)
    if earlier > 0 and job.runs > 1:
        first = max(job.first_start, job.current_start - earlier)
        yield name, cpus, first, job.current_start
    yield name, cpus, job.current_start, math.inf if running else job.current_start + job.last_run
