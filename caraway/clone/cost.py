"""What a replay will cost, estimated before anything is read, and the period that fits a limit."""

from caraway.clone.figures import Period
from caraway.clone.model import Clone
from caraway.model.history import History
from caraway.model.jobs.job import JobFilter
from caraway.model.machines.slots import parent_slots
from caraway.state.gone_machines import is_glidein

SHORTEST_PERIOD = 1800

# CPU seconds on a 2020s server: to read and run a job, for any cycle, and for each kind of machine
# that a submitter is offered in one. They are fixed, so that a link gives the same period anywhere.
_JOB, _CYCLE, _OFFER = 3e-4, 3e-4, 4e-7
# The stock delay, after which any submission brings on a cycle.
_CYCLE_SECONDS = 20


def replay_seconds(jobs: int, seconds: int, kinds: int, submitters: int) -> float:
    cycles = min(seconds / _CYCLE_SECONDS, jobs + seconds / 60)
    return jobs * _JOB + cycles * (_CYCLE + kinds * submitters * _OFFER)


def cost_of(clone: Clone) -> float:
    kinds = sum(shape.arrives == 0 for shape in clone.machines)
    submitters = len({job.submitter for job in clone.workload.listed})
    return replay_seconds(len(clone.workload.listed), clone.duration, kinds, submitters)


def affordable_start(
    history: History, pool: str, period: Period, limit: float
) -> tuple[int, float]:
    """The period is halved until it fits. Also gives what the whole of it would cost."""
    since, until = period
    jobs = history.count_jobs(pool, JobFilter(since, until))
    machines = history.machines(pool, until) or history.machines(pool)
    # A glidein's START reads its own retirement time, so each is a kind.
    classes = machines.classes if machines else ()
    kinds = sum(len(parent_slots(c)) if is_glidein(c) else 1 for c in classes)
    submitters = len(history.usage(pool, "submitter", since, until).totals()) if jobs else 0
    cost = whole = replay_seconds(jobs, until - since, kinds, submitters)
    while cost > limit and until - since >= 2 * SHORTEST_PERIOD:
        since += (until - since) // 2
        jobs = history.count_jobs(pool, JobFilter(since, until))
        cost = replay_seconds(jobs, until - since, kinds, submitters)
    return since, whole
