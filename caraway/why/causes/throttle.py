"""Its DAG or factory holds it back, or is paused. Such work is not a job yet."""

from collections.abc import Iterator

from caraway.model.jobs.attributes import JobAttributes
from caraway.model.snapshots import QueueGroup, job_numbers
from caraway.state import PoolState
from caraway.state.readings import once
from caraway.state.workflows import pause_of, throttle_of
from caraway.text.counts import count_of
from caraway.why.explanation import MAX_JOBS_NAMED, Reason


def held_back(
    state: PoolState, schedd: str, group: QueueGroup
) -> Iterator[tuple[QueueGroup, Reason]]:
    """The work behind a DAGMan job or a factory's jobs, as a group of its own."""
    job = JobAttributes(group.ad)
    unmade = group._replace(status="idle", to_come=0, since=None, rejection="", rejected=None)
    if group.status == "running" and (ready := job.whole("dag_nodesready")):
        nodes = unmade._replace(
            size=ready * group.size, submitter=submitter_behind(state, schedd, group)
        )
        yield nodes, _of_dag(job, ready, group)
    if group.to_come:
        cluster, procs = procs_to_come(group)
        names = tuple(f"{cluster}.{n}" for n in sorted({*procs[:MAX_JOBS_NAMED], *procs[-1:]}))
        yield unmade._replace(size=group.to_come, jobs=names), _of_factory(job)


def submitter_behind(state: PoolState, schedd: str, group: QueueGroup) -> str:
    """A DAG's nodes may be charged to another name than its DAGMan job is."""
    is_dagman = group.status == "running" and "DAG_NodesReady" in group.ad and group.jobs
    key = (schedd, job_numbers(group.jobs[0])[0]) if is_dagman else None
    return _dag_submitters(state).get(key, group.submitter) if key else group.submitter


@once
def _dag_submitters(state: PoolState) -> dict[tuple[str, int], str]:
    return {(each.schedd, each.cluster): each.submitter for each in state.workflows}


def procs_to_come(group: QueueGroup) -> tuple[int | None, range]:
    """The cluster whose factory has yet to make jobs of this group, and the numbers of those."""
    job = JobAttributes(group.ad if group.to_come else {})
    cluster, first = job.whole("clusterid"), job.whole("jobmaterializenextprocid")
    is_known = cluster is not None and first is not None
    return cluster, range(first or 0, (first or 0) + group.to_come * is_known)


def _of_dag(job: JobAttributes, ready: int, group: QueueGroup) -> Reason:
    dag = (
        f"DAG {job_numbers(group.jobs[0])[0]}" if group.size == len(group.jobs) == 1 else "each DAG"
    )
    nodes = f"{count_of(ready, 'node')} of {dag} {'is' if ready == 1 else 'are'} ready"
    if pause := pause_of(job):
        return Reason("throttle", f"{nodes}, but {pause.text}.", pause.remedy, "needs-action")
    if limit := throttle_of(job):
        remedy = f"They follow as others end or start. {limit.remedy}"
        return Reason("throttle", f"{nodes}, but {limit.text}.", remedy, "passes")
    summary = f"{nodes}, and DAGMan has yet to submit them."
    remedy = "If that lasts, see a category's MAXJOBS, a halt file or the DAG's .dagman.out."
    return Reason("throttle", summary, remedy, "unknown")


def _of_factory(job: JobAttributes) -> Reason:
    summary = "These jobs do not exist yet: "
    if pause := pause_of(job):
        return Reason("throttle", f"{summary}{pause.text}.", pause.remedy, "needs-action")
    limit = throttle_of(job)
    summary += limit.text if limit else "the factory keeps to the limits of its schedd"
    remedy = f"They are made as its other jobs start and end. {limit.remedy if limit else ''}"
    return Reason("throttle", f"{summary}.", remedy.strip(), "passes")
