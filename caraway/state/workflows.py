"""How far a DAG, factory or batch has come, and what holds it back."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from caraway.condor.ads.ad import Ad
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.membership import WorkflowKey, WorkflowType
from caraway.model.snapshots import NamedJob, QueuedWorkflow, QueueSnapshot
from caraway.text.counts import count_of, some_of

WorkflowState = Literal[
    "running", "idle", "held", "paused", "stalled", "completed", "failed", "removed", "unknown"
]

# A DAG that has had no job for this long is stalled, even if a script of it runs.
STALLED_SECONDS = 900

_HALTED = 6
_PAUSED, _INVALID = 1, -1
_NO_LIMIT = 2**31 - 1
_MOST_NAMED = 3


class Obstacle(NamedTuple):
    """`text` is a clause, and `remedy` a sentence."""

    kind: Literal["dagman", "paused", "failed", "held", "script", "sub-dag", "throttle", "idle"]
    text: str
    remedy: str = ""


class Workflow(NamedTuple):
    """A DAG's total, done, failed and unsubmitted count nodes. All else counts jobs.

    None is not known. Without `failed`, `done` is all that have left the queue.
    """

    schedd: str
    type: WorkflowType
    cluster: int
    submitter: str
    owner: str
    label: str
    submitted: int | None
    # When this was so.
    time: int
    total: int | None = None
    done: int | None = None
    failed: int | None = None
    running: int | None = None
    idle: int | None = None
    held: int | None = None
    unsubmitted: int | None = None
    # The figures of its DAGMan job or its factory.
    ad: Ad = {}  # noqa: RUF012
    clusters: tuple[int, ...] = ()
    # Some of its failed, held and idle jobs.
    jobs: tuple[NamedJob, ...] = ()
    # Those of its sub-DAGs that are stuck.
    stuck_below: tuple["Workflow", ...] = ()
    # If it is stuck, a time since which it is known to have had no job end.
    quiet_since: int | None = None
    # These need its finished jobs, which a queue does not tell of.
    outcome: WorkflowState | None = None
    removed: int = 0
    last_end: int | None = None
    per_hour: float | None = None

    @property
    def key(self) -> WorkflowKey:
        if self.type == "batch" and self.label:
            return WorkflowKey("batch", 0, self.owner, self.label)
        return WorkflowKey(self.type, self.cluster)

    @property
    def is_stuck(self) -> bool:
        """Work is left, and no job of it runs or waits for a slot. That may last a moment only."""
        is_busy = (self.running or 0) > len(self.stuck_below) or self.idle
        return self.outcome is None and not is_busy

    @property
    def state(self) -> WorkflowState:
        if self.outcome:
            return self.outcome
        if (dagman := self.ad.get("JobStatus")) in (1, 5):
            return "held" if dagman == 5 else "idle"
        if self.ad and pause_of(JobAttributes(self.ad)):
            return "paused"
        if not self.is_stuck:
            return "running" if self.running else "idle"
        if self.held:
            return "held"
        if self.stuck_below:
            return self.stuck_below[0].state
        quiet = self.time - (self.quiet_since or self.time)
        return "stalled" if quiet >= STALLED_SECONDS else "running"

    @property
    def obstacles(self) -> list[Obstacle]:
        """Those that need somebody to act come first."""
        ad = JobAttributes(self.ad)
        if self.outcome:
            return list(filter(None, [_failures(self, ad)]))
        found = (
            _dagman(self, ad),
            pause_of(ad),
            _failures(self, ad),
            _holds(self),
            *(
                Obstacle("sub-dag", f"in its sub-DAG {each.cluster}, {inner.text}", inner.remedy)
                for each in self.stuck_below[:_MOST_NAMED]
                for inner in each.obstacles[:1]
            ),
            _scripts(self, ad),
            _throttle(self, ad),
            Obstacle("idle", f"{_are(self.idle, 'job')} idle") if self.idle else None,
        )
        return list(filter(None, found))

    @property
    def failures(self) -> list[NamedJob]:
        """Empty if more nodes' jobs failed than nodes did: some are retried, or were forgiven."""
        jobs = self.named("completed", "removed")
        nodes = {job.node or job.name for job in jobs}
        return jobs if len(nodes) <= (self.failed or 0) else []

    def named(self, *statuses: str) -> list[NamedJob]:
        return [job for job in self.jobs if job.status in statuses]


def with_quiet_times(workflows: list[Workflow], earlier: Iterable[Workflow]) -> list[Workflow]:
    """One that was stuck at the same figures in an earlier queue has been quiet since then."""
    before = {(w.schedd, w.key, w.done, w.failed): w.time for w in earlier if w.is_stuck}
    return [
        w._replace(quiet_since=before.get((w.schedd, w.key, w.done, w.failed))) if w.is_stuck else w
        for w in workflows
    ]


def queued_workflows(queues: Iterable[QueueSnapshot]) -> list[Workflow]:
    """By schedd and cluster."""
    found = []
    for queue in queues:
        stuck: dict[object, tuple[Workflow, ...]] = {}
        # A sub-DAG was submitted after the DAG above it.
        for queued in reversed(queue.workflows):
            each = _workflow(queue, queued, stuck.get(queued.cluster, ()))
            if each.is_stuck and each.ad.get("JobStatus") == 2:
                above = each.ad.get("DAGManJobId")
                stuck[above] = each, *stuck.get(above, ())
            found.append(each)
    return sorted(found, key=lambda each: (each.schedd, each.cluster))


def pause_of(ad: JobAttributes) -> Obstacle | None:
    """Of a DAGMan job's or a factory's ad."""
    if ad.whole("dag_status") == _HALTED:
        return Obstacle("paused", "the DAG is halted", "Remove its .halt file, or resume it.")
    if (mode := ad.whole("jobmaterializepaused")) not in (_PAUSED, _INVALID):
        return None
    remedy = "Mend what paused it, and release the cluster with `condor_release`."
    return Obstacle(
        "paused",
        "the factory is paused" + _quoting(ad.text("jobmaterializepausereason")),
        remedy if mode == _PAUSED else "Mend the submit file, and submit it again.",
    )


def throttle_of(ad: JobAttributes) -> Obstacle | None:
    """The limit that a DAG with ready nodes, or a factory with jobs to make, keeps to."""
    if ad.whole("dag_nodesready"):
        for option, attribute, count, what in (
            ("-maxjobs", "DAGMan_MaxJobs", "dag_nodesqueued", "queued node"),
            ("-maxidle", "DAGMan_MaxIdle", "dag_jobsidle", "idle job"),
        ):
            if (most := ad.whole(attribute.lower())) and (ad.whole(count) or 0) >= most:
                text = f"DAGMan keeps to its {option} of {count_of(most, what)}"
                remedy = f"To allow more, `condor_qedit` its {attribute}."
                return Obstacle("throttle", text, remedy)
    for_factory = (("max_materialize", "Limit"), ("max_idle", "MaxIdle"))
    limits = {
        f"{command} = {most:,}": f"JobMaterialize{name}"
        for command, name in for_factory
        if (most := ad.whole(f"jobmaterialize{name.lower()}")) and most < _NO_LIMIT
        # With max_idle alone, the other is set to the number of jobs.
        if name == "MaxIdle" or most < (ad.whole("totalsubmitprocs") or _NO_LIMIT)
    }
    if limits and not pause_of(ad):
        remedy = f"To allow more, `condor_qedit` its {' or '.join(limits.values())}."
        return Obstacle("throttle", f"the factory keeps to {' and '.join(limits)}", remedy)
    return None


def names_of(jobs: Iterable[NamedJob]) -> list[str]:
    """A DAG's by their nodes."""
    return list(dict.fromkeys(job.node or job.name for job in jobs))


def _workflow(
    queue: QueueSnapshot, queued: QueuedWorkflow, below: tuple[Workflow, ...]
) -> Workflow:
    ad, present = JobAttributes(queued.ad), queued.running + queued.idle + queued.held
    total: int | None = queued.total
    if queued.type == "dag":
        total, done, failed = (ad.whole(f"dag_nodes{n}") for n in ("total", "done", "failed"))
        # DAGMan's count of queued nodes may be minutes old.
        busy = max(queued.total, ad.whole("dag_nodesqueued") or 0)
        begun = (done or 0) + (failed or 0) + busy + (ad.whole("dag_nodespostrun") or 0)
        unsubmitted = None if total is None else max(0, total - begun)
    else:
        made = ad.whole("jobmaterializenextprocid") if queued.type == "factory" else None
        made = queued.total if made is None else made
        total, unsubmitted = max(queued.total, made), max(0, queued.total - made)
        done = max(0, made - present)
        failed = None if done else 0
    counts = total, done, failed, queued.running, queued.idle, queued.held, unsubmitted
    more = queued.ad, queued.clusters, queued.jobs, below
    return Workflow(queue.schedd, *queued[:6], queue.time, *counts, *more)


def _dagman(workflow: Workflow, ad: JobAttributes) -> Obstacle | None:
    name = f"{workflow.cluster}.0"
    if ad.whole("jobstatus") == 5:
        text = "its DAGMan job is held" + _quoting(ad.text("holdreason"))
        return Obstacle("dagman", text, f"Run `condor_release {name}`.")
    if ad.whole("jobstatus") == 1:
        return Obstacle(
            "dagman", "its DAGMan job waits to start", f"`caraway why {name}` says why."
        )
    return None


def _failures(workflow: Workflow, ad: JobAttributes) -> Obstacle | None:
    if not workflow.failed:
        return None
    failed = workflow.named("completed", "removed")
    text = f"{count_of(workflow.failed, 'node' if workflow.type == 'dag' else 'job')} failed"
    if failed and not workflow.failures:
        text += f" (among {_names(failed)})"
    elif failed:
        text += f": {_names(failed)}" + (f" ({failed[0].reason})" if len(failed) == 1 else "")
    if workflow.type != "dag":
        return Obstacle("failed", text, "Read their error files.")
    if futile := ad.whole("dag_nodesfutile"):
        text += f", so {futile:,} more cannot run"
    remedy = "Mend it, and once DAGMan has ended submit the DAG again: it goes on from there."
    if len(workflow.failures) < workflow.failed:
        remedy = f"{_log(workflow)} names every node that failed, in a script too. {remedy}"
    return Obstacle("failed", text, remedy)


def _throttle(workflow: Workflow, ad: JobAttributes) -> Obstacle | None:
    limit = throttle_of(ad) if workflow.unsubmitted else None
    if limit and (ready := ad.whole("dag_nodesready")):
        return limit._replace(text=f"{_are(ready, 'node')} ready, but {limit.text}")
    return limit


def _holds(workflow: Workflow) -> Obstacle | None:
    if not workflow.held:
        return None
    held, text = workflow.named("held"), f"{_are(workflow.held, 'job')} held"
    if held:
        text += ": " if len(held) == workflow.held else ", among them "
        reasons = {job.reason for job in held}
        text += _names(held) + (_quoting(reasons.pop()) if len(reasons) == 1 else "")
    return Obstacle("held", text, "Mend the cause, and release it with `condor_release`.")


def _scripts(workflow: Workflow, ad: JobAttributes) -> Obstacle | None:
    """While jobs run, scripts come and go."""
    for script in ("PRE", "POST") if workflow.is_stuck else ():
        if count := ad.whole(f"dag_nodes{script.lower()}run"):
            remedy = (
                f'No ad names the node. {_log(workflow)} does: look for a "Running {script} '
                'script" that no later line says has ended.'
            )
            return Obstacle("script", f"{_are(count, 'node')} in a {script} script", remedy)
    return None


def _log(workflow: Workflow) -> str:
    """Unless it was given another, a DAG's label is its file and its cluster."""
    file, plus, cluster = workflow.label.rpartition("+")
    is_file = plus and cluster == str(workflow.cluster)
    return f"`{file}.dagman.out`" if is_file else "The DAG's `.dagman.out`"


def _names(jobs: list[NamedJob]) -> str:
    return some_of(names_of(jobs), _MOST_NAMED)


def _are(count: int, noun: str) -> str:
    return f"{count_of(count, noun)} {'is' if count == 1 else 'are'}"


def _quoting(reason: str) -> str:
    return f', with "{reason[:200]}"' if reason else ""
