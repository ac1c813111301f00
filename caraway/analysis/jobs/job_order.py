"""The ways to sort and narrow a list of jobs that is too long for one page."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from caraway.model.jobs.job import ALL_JOBS, JobFilter
from caraway.model.jobs.record import JobRecord

MAX_JOBS_SORTED = 20_000


class Order(NamedTuple):
    label: str
    # The largest comes first, and a gap last.
    figure: Callable[[JobRecord], float | None]


def _cpu_unused(job: JobRecord) -> float | None:
    used = job.cpu_efficiency if job.ended else None
    return None if used is None else -used


ORDERS = {
    "wait": Order("longest wait", lambda job: job.wait),
    "run": Order("longest run", lambda job: sum(r.seconds for r in job.runs) if job.runs else None),
    "memory": Order("peak memory", lambda job: job.memory_used),
    "cpu": Order("least CPU used", _cpu_unused),
}
STATES = {
    "succeeded": JobFilter(status="completed", failed=False),
    "failed": JobFilter(failed=True),
    "removed": JobFilter(status="removed"),
    "running": JobFilter(status="running"),
    "idle": JobFilter(status="idle"),
    "held": JobFilter(status="held"),
}


def narrowed(where: JobFilter, state: str) -> JobFilter:
    wanted = STATES.get(state, ALL_JOBS)
    return where._replace(status=wanted.status, failed=wanted.failed)


def arranged(jobs: Iterable[JobRecord], by: str = "", state: str = "") -> list[JobRecord]:
    """An order or a state that is not known changes nothing."""
    chosen = list(filter(STATES[state].passes, jobs) if state in STATES else jobs)
    if order := ORDERS.get(by):
        chosen.sort(key=lambda job: ((figure := order.figure(job)) is None, -(figure or 0)))
    return chosen
