"""A workflow at one time, with what its stored jobs add to what the queue said."""

from collections import Counter

from caraway.analysis.jobs.job_figures import outcome
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.membership import OF_A_DAG, OF_A_FACTORY, batch_label
from caraway.model.jobs.record import JobRecord
from caraway.model.snapshots import NamedJob
from caraway.state.workflows import STALLED_SECONDS, Workflow, WorkflowState
from caraway.workflows.members import Member, Members

MAX_FAILURES_NAMED = 50

_HOUR = 3600
# Less than this is too short to tell a rate by.
_LEAST_SECONDS = 60


def workflow_at(members: Members, time: int) -> Workflow | None:
    """None for a job that is alone in its cluster."""
    queued = members.queued
    if queued and not (members.jobs or members.dagman):
        return _with_pace(queued, members, [])
    if queued and not _has_ended_since(queued, members, time):
        workflow = _from_queue(queued, members)
    else:
        workflow = _from_jobs(members, time)
    if workflow.type == "batch" and not workflow.label and (workflow.total or 0) < 2:
        return None
    jobs = counted_jobs(members.jobs, workflow.time)
    ended = [job for job in jobs if status_at(job, workflow.time) in ("done", "failed", "removed")]
    ends = [job.record.ended or 0 for job in ended]
    # DAGMan is the judge: a POST script may forgive a job, and a retry may be on its way.
    bad = [
        job for job in ended if job.record.failed or (job.node and job.record.status == "removed")
    ]
    failures = map(_named, bad[:MAX_FAILURES_NAMED] if workflow.failed else ())
    workflow = workflow._replace(
        submitter=members.newest.record.submitter if members.newest else workflow.submitter,
        jobs=(*failures, *workflow.jobs),
        last_end=max(ends, default=None),
    )
    return _with_pace(workflow, members, ended)


def _with_pace(workflow: Workflow, members: Members, ended: list[Member]) -> Workflow:
    quiet = workflow.last_end or workflow.quiet_since
    if quiet is None and workflow.done == workflow.failed == 0:
        quiet = JobAttributes(workflow.ad).date("enteredcurrentstatus")
    quiet = quiet if workflow.is_stuck else None
    has_stopped = quiet and workflow.time - quiet >= STALLED_SECONDS
    rate = 0 if has_stopped else _per_hour(workflow, members, ended)
    return workflow._replace(quiet_since=quiet, per_hour=rate)


def status_at(job: Member, time: int) -> str:
    """Or "unknown", for a job that was last seen in the queue before that time."""
    record = job.record
    if job.made > time:
        return "unsubmitted"
    if record.ended is not None and record.ended <= time:
        return "removed" if record.status == "removed" else "failed" if record.failed else "done"
    if record.as_of <= time:
        return record.status if record.as_of == time else "unknown"
    if any(run.start <= time < run.end for run in record.runs):
        return "running"
    turns = [each.what for each in record.events if each.time <= time and each.what != "evicted"]
    return "held" if turns[-1:] == ["held"] else "idle"


def counted_jobs(jobs: list[Member], time: int) -> list[Member]:
    """Without the tries of a DAG's node that a later one had replaced by then."""
    last: dict[str, int] = {}
    for job in jobs:
        if job.made <= time:
            last[job.node] = max(job.record.id.cluster, last.get(job.node, 0))
    return [job for job in jobs if not job.node or job.record.id.cluster == last.get(job.node)]


def _has_ended_since(queued: Workflow, members: Members, time: int) -> bool:
    """A history may be newer than the queue."""
    if queued.type == "dag":
        return bool(members.dagman and (members.dagman.record.ended or time + 1) <= time)
    later = sum(queued.time < (job.record.ended or 0) <= time for job in members.jobs)
    present = sum(filter(None, (queued.running, queued.idle, queued.held, queued.unsubmitted)))
    return later >= present > 0


def _from_queue(queued: Workflow, members: Members) -> Workflow:
    jobs = counted_jobs(members.jobs, queued.time)
    if queued.type == "dag":
        # DAGMan renews its figures only every few minutes.
        counted = JobAttributes(queued.ad).date("dag_adupdatetime") or queued.time
        nodes = _nodes(jobs, queued.time)["done"] - _nodes(jobs, counted)["done"]
        if queued.done is None or queued.total is None or nodes <= 0:
            return queued
        present = sum(filter(None, (queued.running, queued.idle, queued.held)))
        done = min(queued.total - (queued.failed or 0), queued.done + nodes)
        left = max(0, queued.total - done - (queued.failed or 0) - present)
        return queued._replace(done=done, unsubmitted=min(queued.unsubmitted or 0, left))
    counts = Counter(status_at(job, queued.time) for job in jobs)
    if not members.is_whole or not (counts["done"] or counts["failed"] or counts["removed"]):
        return queued
    # A named batch also has the clusters that have left the queue.
    over = [job for job in jobs if (job.record.ended or queued.time + 1) <= queued.time]
    gone = _cluster_sizes([job for job in over if job.record.id.cluster not in queued.clusters])
    clusters = tuple(sorted({*queued.clusters, *gone}))
    ended = (queued.done or 0) + sum(gone.values())
    present = (queued.total or 0) - (queued.done or 0)
    return queued._replace(
        cluster=clusters[0],
        clusters=clusters,
        submitted=members.start,
        total=present + ended,
        done=max(0, ended - counts["failed"] - counts["removed"]),
        failed=counts["failed"],
        removed=counts["removed"],
    )


def _from_jobs(members: Members, time: int) -> Workflow:
    """For one that no queue of that time tells of."""
    head = members.dagman or members.newest
    assert head
    ad, jobs = JobAttributes(head.ad), counted_jobs(members.jobs, time)
    counts = Counter(status_at(job, time) for job in jobs)
    sizes, present = _cluster_sizes(jobs), counts["running"] + counts["idle"] + counts["held"]
    workflow = Workflow(
        members.schedd,
        members.key.type,
        members.key.cluster or min(sizes),
        head.record.submitter,
        head.record.owner,
        batch_label(ad),
        members.start,
        time,
        running=counts["running"],
        idle=counts["idle"],
        held=counts["held"],
    )
    if members.key.type == "dag":
        return _dag(workflow, members.dagman and members.dagman.record, ad, _nodes(jobs, time))
    total, ended = sum(sizes.values()), counts["done"] + counts["failed"] + counts["removed"]
    workflow = workflow._replace(
        total=total,
        done=counts["done"],
        failed=counts["failed"],
        removed=counts["removed"],
        unsubmitted=counts["unsubmitted"],
        clusters=tuple(sorted(sizes)),
        ad={name: ad.value(name.lower()) for name in OF_A_FACTORY if "Pause" not in name},
    )
    if ended + present + counts["unsubmitted"] < total or not members.is_whole:
        # The rest may be in the queue, may have rotated away, or may never have been made.
        if counts["removed"] and not present:
            return workflow._replace(outcome="removed", unsubmitted=None)
        return _unknown(workflow)
    if ended < total:
        return workflow
    ending: WorkflowState = "failed" if counts["failed"] else "completed"
    return workflow._replace(
        outcome="removed" if counts["removed"] and not counts["failed"] else ending
    )


def _dag(
    workflow: Workflow, dagman: JobRecord | None, ad: JobAttributes, nodes: Counter[str]
) -> Workflow:
    total = ad.whole("dag_nodestotal") if dagman else None
    done, failed = nodes["done"], nodes["failed"]
    if dagman is None or (dagman.ended is None and dagman.as_of < workflow.time):
        return _unknown(workflow._replace(total=total, done=done))
    if dagman.ended is None or dagman.ended > workflow.time:
        left = None if total is None else max(0, total - nodes.total())
        return workflow._replace(total=total, done=done, failed=failed, unsubmitted=left)
    if total is not None:
        done, failed = ad.whole("dag_nodesdone") or 0, ad.whole("dag_nodesfailed") or 0
    ending: WorkflowState = "failed" if dagman.failed else "completed"
    return workflow._replace(
        outcome="removed" if dagman.status == "removed" else ending,
        total=total,
        done=done,
        failed=failed,
        unsubmitted=None if total is None else max(0, total - max(done + failed, nodes.total())),
        ad={name: ad.value(name.lower()) for name in OF_A_DAG},
    )


def _unknown(workflow: Workflow) -> Workflow:
    return workflow._replace(
        outcome="unknown", running=None, idle=None, held=None, unsubmitted=None
    )


def _nodes(jobs: list[Member], time: int) -> Counter[str]:
    """A DAG's nodes that had been submitted: done, failed or queued. Each is a cluster."""
    clusters: dict[int, list[Member]] = {}
    for job in jobs:
        if job.made <= time:
            clusters.setdefault(job.record.id.cluster, []).append(job)
    nodes: Counter[str] = Counter()
    for own in clusters.values():
        statuses = Counter(status_at(job, time) for job in own)
        if statuses["done"] >= max(len(own), own[0].cluster_size):
            nodes["done"] += 1
        else:
            nodes["failed" if statuses["failed"] or statuses["removed"] else "queued"] += 1
    return nodes


def _cluster_sizes(jobs: list[Member]) -> dict[int, int]:
    sizes = Counter(job.record.id.cluster for job in jobs)
    for job in jobs:
        sizes[job.record.id.cluster] = max(sizes[job.record.id.cluster], job.cluster_size)
    return sizes


def _named(job: Member) -> NamedJob:
    record = job.record
    return NamedJob(record.name, job.node, record.status, record.ended, outcome(record))


def _per_hour(workflow: Workflow, members: Members, ended: list[Member]) -> float | None:
    """Over the last hour, or over its whole life if it has ended or its jobs are not on record."""
    if workflow.submitted is None or workflow.done is None or workflow.outcome == "unknown":
        return None
    ends = [job.record.ended or 0 for job in ended]
    until = max(ends, default=workflow.time) if workflow.outcome else workflow.time
    seconds = until - workflow.submitted
    if workflow.outcome or seconds <= _HOUR or not (ended and members.is_whole):
        return workflow.done * _HOUR / seconds if seconds >= _LEAST_SECONDS else None
    lately = [job for job in ended if (job.record.ended or 0) > until - _HOUR]
    if workflow.type == "dag":
        return _nodes(ended, until)["done"] - _nodes(ended, until - _HOUR)["done"]
    return sum(status_at(job, until) == "done" for job in lately)
