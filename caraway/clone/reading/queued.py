"""The jobs of a sampled pool that have not finished. The store has them only as groups."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np

from caraway.clone.reading.job_attributes import CarriedAttributes
from caraway.clone.reading.jobs import PastJob, PastJobs, PastRun, past_job
from caraway.errors import InputError
from caraway.limits import MAX_CLONED_JOBS
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.from_ad import job_from_ad
from caraway.model.machines.slots import all_slots, amount, machine_name, slot_submitter
from caraway.model.snapshots import QueueGroup, QueueSnapshot, job_numbers
from caraway.state import PoolState
from caraway.state.staleness import MAX_QUEUE_AGE

# The proc of a job that its schedd counted but did not name.
UNNAMED = 2**31

_Numbers = tuple[int, int]


def read_queued(
    state: PoolState, newest: int, stored: PastJobs, carried: CarriedAttributes
) -> list[PastJob]:
    """Those of the state's queues that are not among the stored jobs."""
    queues = [queue for queue in state.queues.queues if queue.time >= newest - MAX_QUEUE_AGE]
    count = sum(g.size for queue in queues for g in queue.groups if g.status != "held")
    if count > MAX_CLONED_JOBS:
        raise InputError(f"{count:,} jobs are queued, and a clone takes {MAX_CLONED_JOBS:,}")
    return [job for queue in queues for job in _of_queue(state, queue, stored, carried)]


def _of_queue(
    state: PoolState, queue: QueueSnapshot, stored: PastJobs, carried: CarriedAttributes
) -> Iterator[PastJob]:
    own = [job for job in stored.jobs if queue.schedd in ("", job.schedd)]
    known = {(job.cluster, job.proc) for job in own} | {
        (cluster, proc) for schedd, cluster, proc in stored.others if queue.schedd in ("", schedd)
    }
    named = {job_numbers(name) for group in queue.groups for name in group.jobs}
    # Stored jobs that were in the queue, and so are among the unnamed ones of some group.
    counted = Counter(
        job.submitter
        for job in own
        if job.submitted <= queue.time
        and (not job.finished or job.runs[-1].end > queue.time)
        and (job.cluster, job.proc) not in named
    )
    groups = [group for group in queue.groups if group.status in ("idle", "running")]
    clusters, times = _submit_times(queue, stored.clusters.get(queue.schedd, {}))
    slots = _runs_on_slots(state, queue)
    for group in groups:
        record = job_from_ad(JobAttributes(group.ad))
        record = record._replace(submitter=group.submitter, status="idle", runs=())
        if record.role != "slot":
            continue
        like = past_job(record, group.ad, carried, over=False)._replace(schedd=queue.schedd)
        unnamed = group.size - len(group.jobs)
        skipped = min(counted[group.submitter], unnamed)
        counted[group.submitter] -= skipped
        numbers = [each for each in map(job_numbers, group.jobs) if each not in known]
        on_slots = slots.get(group.submitter, {}) if group.status == "running" else {}
        numbers += _unnamed(group, unnamed - skipped, on_slots, named, known)
        dates = np.interp([cluster for cluster, _ in numbers], clusters, times)
        for (cluster, proc), date in zip(numbers, dates.tolist(), strict=True):
            job = like._replace(submitted=int(date), cluster=cluster, proc=proc)
            if group.status == "running":
                since = min(max(group.since or queue.time, job.submitted), queue.time)
                run = on_slots.pop((cluster, proc), PastRun(since, queue.time, "", 0))
                job = job._replace(runs=(run,), running=True)
            yield job


def _unnamed(
    group: QueueGroup,
    count: int,
    on_slots: dict[_Numbers, PastRun],
    named: set[_Numbers],
    known: set[_Numbers],
) -> list[_Numbers]:
    """As the slots name them, else spread over the clusters from the group's first to its last."""
    found = list(islice((n for n in on_slots if n not in named and n not in known), count))
    ends = [job_numbers(name)[0] for name in group.jobs] or [UNNAMED]
    spread = np.linspace(min(ends), max(ends), count - len(found)).round().astype(int).tolist()
    return found + [(cluster, UNNAMED + place) for place, cluster in enumerate(spread)]


def _submit_times(queue: QueueSnapshot, known: dict[int, int]) -> tuple[list[int], list[int]]:
    """Cluster numbers rise with time, so one of unknown date is dated by its neighbours."""
    firsts = [(job_numbers(group.jobs[0])[0], group) for group in queue.groups if group.jobs]
    dates = {c: group.since for c, group in firsts if group.status == "idle" and group.since}
    dates |= known | dict(queue.submitted)
    named = (job_numbers(group.jobs[-1])[0] for _, group in firsts)
    dates[max([*named, *dates], default=0) + 1] = max([queue.time, *dates.values()])
    clusters = sorted(dates)
    return clusters, [dates[cluster] for cluster in clusters]


def _runs_on_slots(state: PoolState, queue: QueueSnapshot) -> dict[str, dict[_Numbers, PastRun]]:
    """By submitter and job."""
    machines = state.queue_machines
    runs: dict[str, dict[_Numbers, PastRun]] = {}
    for slot in all_slots(machines) if machines else ():
        cluster, _, proc = str(slot.get("JobId")).partition(".")
        start = amount(slot, "JobStart")
        is_own = slot.get("RemoteScheddName", queue.schedd) == queue.schedd
        if is_own and start and cluster.isdecimal() and proc.isdecimal():
            run = PastRun(min(int(start), queue.time), queue.time, machine_name(slot), 0)
            runs.setdefault(slot_submitter(slot), {})[int(cluster), int(proc)] = run
    return runs
