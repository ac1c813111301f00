"""A DAG or factory that has work left, and has long run none of it."""

from collections.abc import Iterator

from caraway.errors import InputError
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.per_snapshot import MAX_OBSERVATIONS, per_snapshot, unread_queues
from caraway.findings.thresholds import Severity, Threshold
from caraway.state import PoolState
from caraway.state.workflows import STALLED_SECONDS, Workflow
from caraway.text.counts import count_of
from caraway.text.times import format_time
from caraway.workflows.causes import IdleCauses
from caraway.workflows.listing import MAX_JOBS_OF_ONE, list_workflows

_NO_REMEDY = "Read its log, and see that its DAGMan job or factory is alive."


@per_snapshot
def _in_pool(pool: Inspection) -> Iterator[Observation]:
    yield from unread_queues(pool)
    threshold = pool.thresholds.of("stalled-workflow", "submitter")
    severity = threshold.severity(float("inf"))
    stuck = [each for each in pool.workflows if each.type != "batch" and each.is_stuck]
    if not stuck or severity is None:
        return
    if pool.is_polled:
        # Counted from the reading: an old one that caught a DAG between two nodes shows no stall.
        read = min(each.time for each in stuck)
        earlier = PoolState(pool.history, pool.pool, read - int(threshold.lowest)).workflows
        before = {_progress(each) for each in earlier if each.is_stuck}
        stuck = [each for each in stuck if _progress(each) in before]
    by_submitter: dict[str, list[Workflow]] = {}
    for each in sorted(stuck, key=lambda each: (_is_meant(each), each.submitted or 0)):
        by_submitter.setdefault(each.submitter, []).append(each)
    for place, (name, own) in enumerate(by_submitter.items()):
        if place >= 2 * MAX_OBSERVATIONS:
            yield Observation.unknown(name, "others have it worse")
            continue
        first = _with_finished_jobs(pool, own[0])
        since = _quiet_since(first)
        if pool.is_polled or (since and first.time - since > threshold.lowest):
            yield _observation(first, len(own), since, "info" if _is_meant(first) else severity)


def _observation(
    workflow: Workflow, count: int, since: int | None, severity: Severity
) -> Observation:
    what = f"The {'DAG' if workflow.type == 'dag' else 'factory'} {workflow.cluster}"
    summary = f"{what} of {workflow.submitter} has stood still"
    summary += f" since {format_time(since)}" if since else ""
    summary += f": {told}" if (told := IdleCauses().held_back_by(workflow)) else ""
    summary += f". In all, {count_of(count, 'workflow')} of theirs run no job" if count > 1 else ""
    evidence: Evidence = {
        "workflow": workflow.cluster,
        "schedd": workflow.schedd,
        "done": workflow.done,
        "total": workflow.total,
    }
    remedies = [each.remedy for each in workflow.obstacles if each.remedy] or [_NO_REMEDY]
    remedy = "\n".join(f"# {' '.join(each.split())}" for each in remedies)
    return Observation(severity, workflow.submitter, summary, evidence, remedy, since)


def _progress(workflow: Workflow) -> tuple[object, ...]:
    return workflow.schedd, workflow.cluster, workflow.submitted, workflow.done, workflow.failed


def _is_meant(workflow: Workflow) -> bool:
    """Somebody has paused it, or holds its DAGMan job."""
    return workflow.state == "paused" or workflow.ad.get("JobStatus") == 5


def _with_finished_jobs(pool: Inspection, workflow: Workflow) -> Workflow:
    """They name the nodes that failed, and date the last end."""
    name = f"{workflow.cluster}/{workflow.schedd}".removesuffix("/")
    try:
        found = list_workflows(pool, name, MAX_JOBS_OF_ONE).found
    except InputError:
        return workflow
    return next((each.workflow for each in found if each.workflow.key == workflow.key), workflow)


def _quiet_since(workflow: Workflow) -> int | None:
    """None if jobs of it have ended, and nothing says when."""
    holds = [job.since for job in workflow.named("held") if job.since]
    if (workflow.done or workflow.failed) and not (workflow.last_end or holds):
        return None
    return max(workflow.last_end or 0, workflow.submitted or 0, *holds) or None


CHECK = Check(
    id="stalled-workflow",
    help="A DAG or factory has work left, and no job of it has run or waited for a long time",
    cause=(
        "DAGMan waits without end for a held node or a script that hangs, and a paused factory "
        "makes no jobs. Nothing is idle, so the queue shows no sign of it."
    ),
    kind="submitter",
    metrics=("SchedulerJobsRunning", "HeldJobs"),
    thresholds=[Threshold("s", "Time with no job", warning=STALLED_SECONDS)],
    in_pool=_in_pool,
    own_page=("jobs", "submitter"),
)
