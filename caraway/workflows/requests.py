"""What a workflow's jobs should request, from what those that succeeded used."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from caraway.model.jobs.record import JobRecord
from caraway.text.counts import number
from caraway.workflows.members import Member

# Fewer jobs than this show too little of the spread.
MIN_JOBS = 5
# A startd measures a job's use only now and then, so that of a shorter run is mostly missed.
MIN_RUN_SECONDS = 60

_HEADROOM = 1.2
_MEMORY_STEP = 128
_OUTGREW = 34


class Spread(NamedTuple):
    median: float
    p95: float
    most: float


class RequestAdvice(NamedTuple):
    """Of the jobs that asked for these cores and this memory, in MiB."""

    cpus: float
    memory: float | None
    jobs: int
    seconds: Spread
    # None where too few were measured.
    cores_used: Spread | None
    memory_used: Spread | None
    advice: str
    # Had these jobs asked for less, as advised.
    saved_core_hours: float
    saved_gib_hours: float


def advise_requests(members: Iterable[Member]) -> list[RequestAdvice]:
    """For each size of request, that of the most jobs first."""
    by_size: defaultdict[tuple[float, float | None], list[Member]] = defaultdict(list)
    for job in members:
        if job.record.role == "slot":
            by_size[job.record.requested[:2]].append(job)
    found = filter(None, (_advise(*size, jobs) for size, jobs in by_size.items()))
    return sorted(found, key=lambda each: -each.jobs)


def _advise(cpus: float, memory: float | None, jobs: list[Member]) -> RequestAdvice | None:
    records = (job.record for job in jobs)
    good = [job for job in records if job.status == "completed" and not job.failed and job.runs]
    if not good:
        return None
    long = [job for job in good if job.runs[-1].seconds >= MIN_RUN_SECONDS]
    cores, used = _spread(map(_cores_used, long)), _spread(job.memory_used for job in long)
    lines, spare_cores, spare_memory = [], 0.0, 0.0
    if outgrew := sum(job.hold_code == _OUTGREW for job in jobs):
        # Those that finished are the ones that fitted.
        lines.append(f"more memory: {outgrew:,} outgrew this request, and were held")
    elif used and memory:
        wanted = _MEMORY_STEP * math.ceil(max(used.p95 * _HEADROOM, used.most) / _MEMORY_STEP)
        if used.most > memory or wanted <= 0.75 * memory:
            lines.append(f"request_memory = {wanted}")
            spare_memory = max(0, memory - wanted) / 1024
    if cores and (wanted := max(1, math.ceil(cores.p95 - 0.2))) != cpus:
        lines.append(f"request_cpus = {number(wanted)}")
        spare_cores = max(0, cpus - wanted)
    unmeasured = f"too little is known: it takes {MIN_JOBS} runs of {MIN_RUN_SECONDS} s or more"
    advice = "; ".join(lines) or ("what they do" if used or cores else unmeasured)
    seconds = _percentiles([job.runs[-1].seconds for job in good])
    hours = sum(run.seconds * job.hosts for job in good for run in job.runs) / 3600
    saved = spare_cores * hours, spare_memory * hours
    return RequestAdvice(cpus, memory, len(good), seconds, cores, used, advice, *saved)


def _cores_used(job: JobRecord) -> float | None:
    run = job.runs[-1]
    return (
        None if run.valid_cpu_seconds is None else run.valid_cpu_seconds / run.seconds / job.hosts
    )


def _spread(values: Iterable[float | None]) -> Spread | None:
    known = [value for value in values if value is not None]
    return _percentiles(known) if len(known) >= MIN_JOBS else None


def _percentiles(values: list[float]) -> Spread:
    return Spread(*map(float, np.percentile(values, (50, 95, 100))))
