"""The jobs of a sampled pool that have not finished. The store has them only as groups."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from caraway.clone.reading.job_attributes import CarriedAttributes
from caraway.clone.reading.jobs import PastJob, PastJobs, PastRun, past_job
from caraway.condor.ads.ad import Ad
from caraway.errors import InputError
from caraway.limits import MAX_CLONED_JOBS
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.from_ad import job_from_ad
from caraway.model.machines.slots import all_slots, amount, machine_name, slot_submitter
from caraway.model.snapshots import (
    MachineSnapshot,
    QueuedWorkflow,
    QueueGroup,
    QueueSnapshot,
    job_numbers,
)
from caraway.state import PoolState
from caraway.state.staleness import MAX_QUEUE_AGE
from caraway.twin.workload.membership import dagman_of, member_of

# The proc of a job that its schedd counted but did not name.
UNNAMED = 2**31

_Numbers = tuple[int, int]
# A slot's schedd, submitter, job, start and machine.
_Claimed = tuple[object, str, _Numbers, int, str]
# Runs by submitter and job; and a time after which any job that they lack must have started.
_OnSlots = tuple[dict[str, dict[_Numbers, PastRun]], int]


def read_queued(
    state: PoolState, newest: int, stored: PastJobs, carried: CarriedAttributes
) -> list[PastJob]:
    """Those of the state's queues that are not among the stored jobs. Adds to `stored.dagmen`."""
    queues = [queue for queue in state.queues.queues if queue.time >= newest - MAX_QUEUE_AGE]
    count = sum(g.size + g.to_come for q in queues for g in q.groups if g.status != "held")
    if count > MAX_CLONED_JOBS:
        raise InputError(f"{count:,} jobs are queued, and a clone takes {MAX_CLONED_JOBS:,}")
    pairs = zip(queues, _slots_by_schedd(state, queues), strict=True)
    return [job for queue, slots in pairs for job in _of_queue(queue, slots, stored, carried)]


def _of_queue(
    queue: QueueSnapshot, on: _OnSlots, stored: PastJobs, carried: CarriedAttributes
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
    dated = stored.clusters.get(queue.schedd, {}) | dict(queue.submitted)
    dated |= {each.cluster: each.submitted for each in queue.workflows if each.submitted}
    clusters, times = _submit_times(queue, dated)
    slots, slots_seen = on
    dags = [each for each in queue.workflows if each.type == "dag"]
    for dag in dags:
        running = dagman_of(dag.submitted or queue.time, math.inf, dag.ad)
        stored.dagmen.setdefault((queue.schedd, dag.cluster), running)
    factories = {each.cluster: each for each in queue.workflows if each.type == "factory"}
    members = {cluster: member_of(JobAttributes(each.ad)) for cluster, each in factories.items()}
    others, usual = _site_attributes(own, groups, carried)
    for group in groups:
        record = job_from_ad(JobAttributes(group.ad))
        record = record._replace(submitter=group.submitter, status="idle", runs=())
        if record.role != "slot":
            continue
        like = past_job(record, group.ad, carried, over=False)._replace(
            schedd=queue.schedd,
            partial=any(dag.submitter == group.submitter for dag in dags),
        )
        unnamed = group.size - len(group.jobs)
        skipped = min(counted[group.submitter], unnamed)
        counted[group.submitter] -= skipped
        numbers = [each for each in map(job_numbers, group.jobs) if each not in known]
        on_slots = slots.get(group.submitter, {}) if group.status == "running" else {}
        numbers += _unnamed(group, unnamed - skipped, on_slots, named, known)
        other = others.get(group.submitter, usual) if group.status == "running" else {}
        if other.keys() - group.ad.keys():
            like = like._replace(attributes=carried.of(other | group.ad, record.requested.gpus))
            carried.guessed += len(numbers)
        spans_clusters = len({job_numbers(name)[0] for name in group.jobs}) != 1
        dates = np.interp([cluster for cluster, _ in numbers], clusters, times)
        for (cluster, proc), date in zip(numbers, dates.tolist(), strict=True):
            job = like._replace(
                submitted=int(date), cluster=cluster, proc=proc, member=members.get(cluster)
            )
            is_guess = cluster not in dated or (proc >= UNNAMED and spans_clusters)
            if group.status == "running":
                since = min(max(group.since or queue.time, job.submitted, slots_seen), queue.time)
                is_guess |= (cluster, proc) not in on_slots
                run = on_slots.pop((cluster, proc), PastRun(since, queue.time, "", 0, True))
                job = job._replace(runs=(run,), running=True)
            if job.member and (factory := factories.pop(cluster, None)):
                yield from _yet_to_materialize(job, factory)
            yield job._replace(apart=job.apart or "estimate") if is_guess else job


def _site_attributes(
    jobs: list[PastJob], groups: list[QueueGroup], carried: CarriedAttributes
) -> tuple[dict[str, Ad], Ad]:
    """Each submitter's and the commonest, for running jobs: a queue keeps only their size."""
    newest = {job.submitter: job.attributes for job in jobs}
    newest |= {group.submitter: group.ad for group in groups if group.status == "idle"}
    found = {name: carried.of_the_site(ad) for name, ad in newest.items()}
    counts = Counter(tuple(ad.items()) for ad in found.values())
    return found, dict(max(counts, key=counts.__getitem__, default=()))


def _yet_to_materialize(like: PastJob, factory: QueuedWorkflow) -> Iterator[PastJob]:
    ad = JobAttributes(factory.ad)
    made, total = ad.whole("jobmaterializenextprocid") or 0, ad.whole("totalsubmitprocs") or 0
    waiting = like._replace(runs=(), running=False)
    if not ad.whole("jobmaterializepaused"):
        for proc in range(made, min(total, made + MAX_CLONED_JOBS)):
            yield waiting._replace(proc=2 * UNNAMED + proc)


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
    dates |= known
    named = (job_numbers(group.jobs[-1])[0] for _, group in firsts)
    dates[max([*named, *dates], default=0) + 1] = max([queue.time, *dates.values()])
    clusters = sorted(dates)
    return clusters, [dates[cluster] for cluster in clusters]


def _slots_by_schedd(state: PoolState, queues: Iterable[QueueSnapshot]) -> Iterator[_OnSlots]:
    """For each queue. Most share a snapshot of the machines, which is gone through once."""
    claimed: dict[int, list[_Claimed]] = {}
    for queue in queues:
        # A sampled pool's next snapshot may not be stored yet, and then must not count later.
        earlier = state.history.machines(state.pool, queue.time) if state.is_polled else None
        machines = earlier or state.queue_machines
        if machines and machines.time not in claimed:
            claimed[machines.time] = list(_claimed(machines))
        runs: dict[str, dict[_Numbers, PastRun]] = {}
        for schedd, submitter, job, start, machine in claimed[machines.time] if machines else ():
            if schedd in (None, queue.schedd):
                run = PastRun(min(start, queue.time), queue.time, machine, 0)
                runs.setdefault(submitter, {})[job] = run
        yield runs, earlier.time if earlier and runs else 0


def _claimed(machines: MachineSnapshot) -> Iterator[_Claimed]:
    for slot in all_slots(machines):
        cluster, _, proc = str(slot.get("JobId")).partition(".")
        start = amount(slot, "JobStart")
        if start and cluster.isdecimal() and proc.isdecimal():
            job, schedd = (int(cluster), int(proc)), slot.get("RemoteScheddName")
            yield schedd, slot_submitter(slot), job, int(start), machine_name(slot)
