"""A workload with more or fewer jobs, or with memory requests that fit what was used."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from caraway.errors import InputError
from caraway.experiments.inputs.workloads import Edited, typical_jobs
from caraway.twin.schedd.behaviour import read_behaviour
from caraway.twin.workload import Submission, Workload

MIN_SCALE, MAX_SCALE = 0.01, 100
MEMORY_STEP_MIB = 128


def read_scale(text: str) -> float:
    try:
        factor = float(text.strip().rstrip("x×"))
    except ValueError:
        factor = math.nan
    if not MIN_SCALE <= factor <= MAX_SCALE:
        raise InputError(
            f"{text[:80]!r}: give a factor from {MIN_SCALE} to {MAX_SCALE}, as in 1.5",
            option="scale-load",
        )
    return factor


def scaled(workload: Workload, factor: float) -> Workload:
    """Every submitter submits at the same times, `factor` times as many jobs."""
    return Edited(workload, partial(_scale, factor), workload.notes, factor)


def _scale(factor: float, jobs: Iterator[Submission]) -> Iterator[Submission]:
    # Fractions of a job are carried to the next like one, so that everyone's total comes right.
    owed: defaultdict[tuple[str, int], float] = defaultdict(lambda: 0.5)
    for job in jobs:
        if job.ran is not None:
            yield job  # It was running before the load changed.
            continue
        key = job.submitter, job.cpus
        count, owed[key] = divmod(owed[key] + job.count * factor, 1)
        if count or job.node:  # A node with no job keeps its place in the order.
            yield job._replace(count=int(count))


def right_sized(workload: Workload) -> Workload:
    """Each job asks for its peak memory, rounded up."""
    measured = [_peak(job) is not None for job in typical_jobs(workload)]
    if not any(measured):
        raise InputError(
            "no job of this workload says what memory it used, in MemoryUsage or ResidentSetSize,"
            " so none can be right-sized",
            option="right-size",
        )
    note = "Jobs with no record of the memory that they used keep their request"
    return Edited(workload, _right_size, workload.notes + ([] if all(measured) else [note]))


def _right_size(jobs: Iterator[Submission]) -> Iterator[Submission]:
    for job in jobs:
        peak = _peak(job)
        steps = math.ceil((peak or 0) / 1024 / MEMORY_STEP_MIB)
        yield job._replace(memory=steps * MEMORY_STEP_MIB) if peak else job


def _peak(job: Submission) -> float | None:
    """In KiB."""
    if job.memory_used:
        return 1024 * job.memory_used
    return read_behaviour({name.lower(): value for name, value in job.attributes.items()}).peak_kib
