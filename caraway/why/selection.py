"""Why a job, a submitter's jobs or all jobs wait."""

import re
from typing import NamedTuple

from caraway.analysis.series.lookup import find_pool, unknown
from caraway.errors import InputError
from caraway.model.history import History
from caraway.model.jobs.job import JobFilter
from caraway.model.snapshots import QueueGroup, QueueSnapshot, job_numbers
from caraway.state import PoolState
from caraway.state.queues import NO_QUEUE, CurrentQueues
from caraway.text.times import format_time
from caraway.why.explainer import Explainer
from caraway.why.explanation import Explanation
from caraway.why.wording import joined

_JOB_NAME = re.compile(r"([0-9]{1,10})(?:\.([0-9]{1,10}))?(?:/(.+))?")

_Chosen = list[tuple[QueueSnapshot, QueueGroup]]


class WhyReport(NamedTuple):
    time: int
    # One for each group of like jobs that wait, by submitter and then by job.
    explanations: list[Explanation]
    notes: list[str]


def why_idle(history: History, pool: str, subject: str = "", at: int | None = None) -> WhyReport:
    """`subject` is a job such as 12.0, a cluster, a submitter, a group, or empty for all jobs.

    Raises InputError if no queue was stored by that time, or if the subject is unknown.
    """
    find_pool(history, pool)
    state = PoolState(history, pool, at).as_of_queues()
    queues = state.queues
    if not (queues.queues or queues.notes):
        first = next(iter(history.queue_times(pool)), None)
        if first is None:
            raise InputError(f"{pool} {NO_QUEUE}")
        raise InputError(f"the first queue of {pool} is of {format_time(first)}", option="at")
    subject, notes = subject.strip(), list(queues.notes)
    chosen = [(queue, group) for queue in queues.queues for group in queue.groups]
    if name := _JOB_NAME.fullmatch(subject):
        chosen = _of_job(history, pool, queues, name, notes)
    elif subject:
        chosen = _of_submitter(history, pool, chosen, subject)
    waiting = [(queue, group) for queue, group in chosen if group.status != "running"]
    explainer = Explainer(state)
    explanations = [explainer.explain(queue, group) for queue, group in waiting]
    explanations.sort(key=lambda each: each.group.submitter)
    if any(each.cause != "held" for each in explanations):
        notes += explainer.notes()
    if name and chosen and not waiting:
        notes.append(f"{subject} is running")
    elif not name and not waiting:
        notes.append(f"no job{f' of {subject}' if subject else ''} waits")
    return WhyReport(queues.read, explanations, notes)


def _of_job(
    history: History, pool: str, queues: CurrentQueues, name: re.Match[str], notes: list[str]
) -> _Chosen:
    cluster, proc, schedd = int(name[1]), name[2] and int(name[2]), name[3]
    groups = [(q, g) for q in queues.queues if schedd in (None, q.schedd) for g in q.groups]
    if proc is None:
        prefix = f"{cluster}."
        named = [(q, g) for q, g in groups if any(job.startswith(prefix) for job in g.jobs)]
    else:
        job = f"{cluster}.{proc}"
        named = [(q, _naming_first(g, job)) for q, g in groups if job in g.jobs]
    if named:
        return named
    possible = [(q, g) for q, g in groups if _may_hold(g, cluster, int(proc or 0))]
    if possible:
        notes.append(f"the schedd does not name each job; {name[0]} may be among these")
        return possible
    where = JobFilter(cluster=cluster, proc=None if proc is None else int(proc), schedd=schedd)
    known = [job.record for job in history.jobs(pool, where, limit=100, with_ads=False)]
    absent = f"{name[0]} is not in the queue of {format_time(queues.read)}"
    if not known:
        raise InputError(absent)
    notes.append(f"{absent}; it was last seen {joined(sorted({job.status for job in known}))}")
    return []


def _naming_first(group: QueueGroup, job: str) -> QueueGroup:
    return group._replace(jobs=(job, *(each for each in group.jobs if each != job)))


def _may_hold(group: QueueGroup, cluster: int, proc: int) -> bool:
    """Whether the job lies among those that the group does not name, or has yet to be made."""
    if not group.jobs:
        return False
    first, last = job_numbers(group.jobs[0]), job_numbers(group.jobs[-1])
    is_unnamed = len(group.jobs) < group.size and first < (cluster, proc) < last
    return is_unnamed or (cluster == last[0] and 0 < proc - last[1] <= group.to_come)


def _of_submitter(history: History, pool: str, groups: _Chosen, subject: str) -> _Chosen:
    queued = {group.submitter for _, group in groups}
    names = submitters_meant(subject, queued)
    if not names and (owned := [each for each in groups if each[1].ad.get("Owner") == subject]):
        return owned
    if not names:
        others = {name.partition("/")[0] for name in history.names(pool, "submitter")}
        if not submitters_meant(subject, others):
            raise unknown("submitter", subject, sorted(queued | others))
    return [(queue, group) for queue, group in groups if group.submitter in names]


def submitters_meant(subject: str, submitters: set[str]) -> set[str]:
    """`physics.alice@example.org` is also meant by physics.alice, by alice and by physics."""
    if subject in submitters:
        return {subject}
    user, _, domain = subject.lower().partition("@")
    return {
        name
        for name in submitters
        for own_user, _, own_domain in [name.lower().partition("@")]
        if domain in ("", own_domain)
        and (own_user == user or own_user.endswith(f".{user}") or own_user.startswith(f"{user}."))
    }
