"""A pool's workflows, a submitter's, or one by its name."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from caraway.analysis.jobs.coverage import NO_JOB_RECORDS, gap_notes
from caraway.analysis.jobs.listing import JOB_NAME
from caraway.analysis.series.lookup import unknown
from caraway.errors import InputError
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.job import Job, JobFilter, job_time
from caraway.model.jobs.membership import WorkflowKey, is_dagman, own_workflow
from caraway.state import PoolState
from caraway.state.workflows import Workflow, names_of
from caraway.why import WhyReport, submitters_meant
from caraway.why.queue_summary import find_submitters
from caraway.workflows.causes import IdleCauses
from caraway.workflows.members import ATTRIBUTES, Member, Members, gather
from caraway.workflows.progress import workflow_at

# A workflow that has ended is listed for this long. By its name it is found at any age.
LISTED_SECONDS = 86_400
MAX_JOBS_READ = 100_000
# For a page, which has a second.
MAX_JOBS_OF_ONE = 10_000

_COUNTS = ("total", "done", "failed", "running", "idle", "held", "unsubmitted")
_STATE_ORDER = ("stalled", "held", "paused", "failed", "idle", "running")
# The schedd writes a removed DAG's nodes to the history after its DAGMan job.
_AFTER_DAGMAN = 600


class Found(NamedTuple):
    workflow: Workflow
    members: Members


class WorkflowList(NamedTuple):
    # Those that are stuck come first, then the others in the queue, and then the newest.
    found: list[Found]
    notes: list[str]

    def frame(self, report: WhyReport | None = None) -> pd.DataFrame:
        """`report` tells why their jobs are idle."""
        workflows = [each.workflow for each in self.found]
        first = ["cluster", "type", "submitter", "state", *_COUNTS, "removed", "per_hour"]
        frame = pd.DataFrame(
            [[getattr(w, name) for name in first] for w in workflows], columns=first
        )
        frame = frame.astype(dict.fromkeys(_COUNTS, "Int64") | {"per_hour": "float64"})
        frame["held_back_by"] = list(map(IdleCauses(report).held_back_by, workflows))
        frame["failed_nodes"] = [" ".join(names_of(w.failures)) for w in workflows]
        frame["held_nodes"] = [" ".join(names_of(w.named("held"))) for w in workflows]
        frame["label"] = [w.label for w in workflows]
        frame["schedd"] = [w.schedd for w in workflows]
        for column in ("submitted", "last_end", "time"):
            frame[column] = pd.to_datetime(
                [getattr(w, column) for w in workflows], unit="s", utc=True
            )
        return frame.rename(columns={"cluster": "name"}).round({"per_hour": 2})


def list_workflows(state: PoolState, subject: str = "", most: int = MAX_JOBS_READ) -> WorkflowList:
    """`subject` is a cluster or job of a workflow, a submitter, an owner or a batch's name.

    Raises InputError for one that is unknown. At most `most` stored jobs are read for each.
    """
    history, pool, subject = state.history, state.pool, subject.strip()
    span, state = history.job_span(pool), state.as_of_queues()
    time = max(state.queues.read if state.queues.queues else 0, span[1] if span else 0)
    time = time if state.at is None else min(time, state.at)
    notes = list(state.queues.notes)
    if name := JOB_NAME.fullmatch(subject):
        found = list(_called(state, int(name[1]), name[3], time, most))
        # On another schedd, that cluster may be a mere part of a workflow.
        found = [each for each in found if each.workflow.cluster == int(name[1])] or found
        if not found:
            raise InputError(f"{pool} has no DAG, factory or batch with a cluster {subject}")
    else:
        found, is_all = _recent(state, subject, time, most)
        if not is_all:
            notes.append(f"workflows that have ended are listed only from the newest {most:,} jobs")
        elif not found and (span or state.queues.queues):
            notes.append("no DAG, factory or batch is in the queue, or ended in the day before")
        elif not found:
            notes.append(f"{pool} {NO_JOB_RECORDS}")
    if any(each.workflow.outcome == "unknown" for each in found):
        notes.append(
            "a workflow's state is unknown if neither the queue nor the history has it all"
        )
    if any(each.workflow.failed is None and each.workflow.done for each in found):
        notes.append("where `failed` is empty, `done` counts every job that has left the queue")
    if any(_may_have_been_held(each) for each in found):
        notes.append("a history does not date holds, so jobs that were held then count as idle")
    if found:
        notes += gap_notes(history, pool, min(each.members.start for each in found), time)
    return WorkflowList(sorted(found, key=lambda each: _urgency(each.workflow)), notes)


def with_queued(members: Members, queued: Iterable[Job]) -> list[Member]:
    """Its stored jobs, after those of `queued` that are its own and are not stored."""
    stored, own = {job.record.name for job in members.jobs}, []
    for job in queued:
        record, ad = job.record, JobAttributes(job.ad)
        is_its = (record.id.schedd, own_workflow(ad, record)) == (members.schedd, members.key)
        if is_its and record.name not in stored:
            own.append(Member.of(record, ad))
    return [*own, *members.jobs]


def _may_have_been_held(found: Found) -> bool:
    undated = (job.hold_code and not job.record.events for job in found.members.jobs)
    return bool(found.members.queued is None and found.workflow.idle and any(undated))


def _recent(state: PoolState, subject: str, time: int, most: int) -> tuple[list[Found], bool]:
    where, queued = JobFilter(submitted_by=state.at), state.workflows
    known = find_submitters(state.history, state.pool, subject) if subject else []
    if (
        len(known) == 1
        and state.history.count_jobs(state.pool, where._replace(start=time - LISTED_SECONDS)) > most
    ):
        where = where._replace(submitter=known[0])
        queued = [each for each in queued if each.submitter == known[0]]
    jobs = state.history.jobs(state.pool, where, newest_first=True, limit=most + 1, only=ATTRIBUTES)
    gathered, is_all = gather(jobs, queued, time - LISTED_SECONDS, most)
    found = [
        Found(workflow, members)
        for members in gathered
        if (members.queued or members.is_whole) and (workflow := workflow_at(members, time))
    ]
    if subject:
        names = {*known, *submitters_meant(subject, {each.workflow.submitter for each in found})}
        everyone = found
        found = [each for each in found if _is_meant(each.workflow, subject, names)]
        if not found and not names:
            raise unknown("submitter", subject, sorted({e.workflow.submitter for e in everyone}))
    return found, is_all


def _is_meant(workflow: Workflow, subject: str, submitters: set[str]) -> bool:
    labels = workflow.label, workflow.label.removesuffix(f"+{workflow.cluster}")
    return workflow.submitter in submitters or subject in (workflow.owner, *labels)


def _called(
    state: PoolState, cluster: int, schedd: str | None, time: int, most: int
) -> Iterator[Found]:
    """One for each schedd that has such a cluster."""
    history, pool = state.history, state.pool
    # By schedd: the workflow's key, and a time at which it had a job.
    wanted: dict[str, tuple[WorkflowKey, int]] = {}
    for each in [schedd] if schedd else history.job_schedds(pool) or [""]:
        where = JobFilter(schedd=each or None, cluster=cluster, submitted_by=state.at)
        for job in history.jobs(pool, where, newest_first=True, limit=1, only=ATTRIBUTES):
            ad, record = JobAttributes(job.ad), job.record
            if key := WorkflowKey("dag", cluster) if is_dagman(ad) else own_workflow(ad, record):
                wanted[record.id.schedd] = key, job_time(record)
    for queued in state.workflows:
        named = (int(job.name.partition(".")[0]) for job in queued.jobs)
        is_its = cluster == queued.cluster or cluster in (*queued.clusters, *named)
        if is_its and schedd in (None, queued.schedd):
            wanted[queued.schedd] = queued.key, time
    for own_schedd, (key, since) in wanted.items():
        own = [each for each in state.workflows if (each.schedd, each.key) == (own_schedd, key)]
        jobs = _jobs_of(state, own_schedd, key, own[0] if own else None, most + 1)
        gathered = [m for m in gather(jobs, own, min(since, time), most)[0] if m.key == key]
        # Of the batches of one name, that which had this cluster.
        members = next((m for m in gathered if m.start <= since), None)
        if members and (workflow := workflow_at(members, time)):
            yield Found(workflow, members)


def _jobs_of(
    state: PoolState, schedd: str, key: WorkflowKey, queued: Workflow | None, limit: int
) -> Iterator[Job]:
    """Newest first, with few jobs of other workflows among them."""
    history, pool = state.history, state.pool
    where = JobFilter(schedd=schedd or None, submitted_by=state.at)
    own = where._replace(owner=key.owner) if key.label else where._replace(cluster=key.cluster)
    if key.type != "dag":
        yield from history.jobs(pool, own, newest_first=True, limit=limit, only=ATTRIBUTES)
        return
    where = where._replace(start=queued and queued.submitted)
    for head in (
        () if queued else history.jobs(pool, own, newest_first=True, limit=1, with_ads=False)
    ):
        ended = head.record.ended
        where = where._replace(start=head.record.id.submitted, end=ended and ended + _AFTER_DAGMAN)
    for tables in history.job_tables(pool, where, newest_first=True):
        jobs = []
        for table in tables:
            groups, _, ads = table.ads.distinct({"dagmanjobid"})
            is_node = np.array([key.cluster in ad.values() for ad in ads], bool)[groups]
            if (is_its := is_node | table.equals("cluster", key.cluster)).any():
                jobs += table.take(is_its).only(ATTRIBUTES).jobs()
        yield from sorted(
            jobs, key=lambda job: (job_time(job.record), job.record.id[1:3]), reverse=True
        )


def _urgency(workflow: Workflow) -> tuple[int, int, int]:
    state = workflow.state
    if state in ("idle", "running") and workflow.type == "dag" and workflow.failed:
        state = "failed"
    # A DAG gives up at a failed node, which to its owner looks like being stuck.
    if state in _STATE_ORDER and (state != "failed" or workflow.type == "dag"):
        return _STATE_ORDER.index(state), -bool(workflow.failed or workflow.held), workflow.cluster
    return len(_STATE_ORDER), -(workflow.last_end or 0), workflow.cluster
