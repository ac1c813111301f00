"""Its DAG or factory holds it back, or is paused. Such work is not a job yet."""

from collections.abc import Iterator

from caraway.model.jobs.attributes import JobAttributes
from caraway.model.snapshots import QueueGroup
from caraway.text.counts import count_of
from caraway.why.explanation import MAX_JOBS_NAMED, Reason
from caraway.why.wording import shortened

_PAUSED, _INVALID = 1, -1


def held_back(group: QueueGroup) -> Iterator[tuple[QueueGroup, Reason]]:
    """The work behind a DAGMan job or a factory's jobs, as a group of its own."""
    job = JobAttributes(group.ad)
    unmade = group._replace(status="idle", to_come=0, since=None, rejection="", rejected=None)
    if group.status == "running" and (ready := job.whole("dag_nodesready")):
        yield unmade._replace(size=ready * group.size), _of_dag(job, ready)
    if group.to_come:
        cluster, procs = procs_to_come(group)
        names = tuple(f"{cluster}.{n}" for n in sorted({*procs[:MAX_JOBS_NAMED], *procs[-1:]}))
        yield unmade._replace(size=group.to_come, jobs=names), _of_factory(job)


def procs_to_come(group: QueueGroup) -> tuple[int | None, range]:
    """The cluster whose factory has yet to make jobs of this group, and the numbers of those."""
    job = JobAttributes(group.ad if group.to_come else {})
    cluster, first = job.whole("clusterid"), job.whole("jobmaterializenextprocid")
    is_known = cluster is not None and first is not None
    return cluster, range(first or 0, (first or 0) + group.to_come * is_known)


def _of_dag(job: JobAttributes, ready: int) -> Reason:
    nodes = f"{count_of(ready, 'node')} of this DAG {'is' if ready == 1 else 'are'} ready"
    for option, attribute, count, what in (
        ("-maxjobs", "DAGMan_MaxJobs", "dag_nodesqueued", "queued node"),
        ("-maxidle", "DAGMan_MaxIdle", "dag_jobsidle", "idle job"),
    ):
        most = job.whole(attribute.lower())
        if most and (job.whole(count) or 0) >= most:
            summary = f"{nodes}, but DAGMan keeps to its {option} of {count_of(most, what)}."
            remedy = f"They follow as others end or start. To allow more, condor_qedit {attribute}."
            return Reason("throttle", summary, remedy, "passes")
    summary = f"{nodes}, and DAGMan has yet to submit them."
    remedy = "If that lasts, see a category's MAXJOBS, a halt file or the DAG's .dagman.out."
    return Reason("throttle", summary, remedy, "unknown")


def _of_factory(job: JobAttributes) -> Reason:
    summary = "These jobs do not exist yet: "
    if (mode := job.whole("jobmaterializepaused")) in (_PAUSED, _INVALID):
        told = job.text("jobmaterializepausereason")
        summary += "their factory is paused" + (f', with "{shortened(told)}".' if told else ".")
        remedy = "Mend what paused it, and release the cluster with condor_release."
        remedy = remedy if mode == _PAUSED else "Mend the submit file, and submit it again."
        return Reason("throttle", summary, remedy, "needs-action")
    limits = [
        f"{command} = {most:,}"
        for command, name in (("max_materialize", "limit"), ("max_idle", "maxidle"))
        if (most := job.whole(f"jobmaterialize{name}")) and most < 2**31 - 1
    ]
    summary += f"their factory keeps to {' and '.join(limits) or 'the limits of its schedd'}."
    remedy = "They are made as its other jobs start and end."
    if limits:
        remedy += " To allow more, condor_qedit JobMaterializeLimit or JobMaterializeMaxIdle."
    return Reason("throttle", summary, remedy, "passes")
