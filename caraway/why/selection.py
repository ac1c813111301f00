"""Which of a queue's groups a job's id or a submitter's name means."""

import re

from caraway.analysis.series.lookup import unknown
from caraway.errors import InputError
from caraway.model.jobs.job import JobFilter
from caraway.model.snapshots import QueueGroup, job_numbers
from caraway.state import PoolState
from caraway.text.times import format_time
from caraway.why.causes.throttle import procs_to_come, submitter_behind
from caraway.why.wording import joined


def groups_of_job(state: PoolState, name: re.Match[str], notes: list[str]) -> list[QueueGroup]:
    """Those that hold the job or cluster, or will once their factory has made it."""
    cluster, proc, schedd = int(name[1]), None if name[2] is None else int(name[2]), name[3]
    groups = [g for q in state.queues.queues if schedd in (None, q.schedd) for g in q.groups]
    if named := [group for group in groups if names_job(group, cluster, proc)]:
        return named
    if possible := [group for group in groups if may_hold(group, cluster, proc or 0)]:
        notes.append(f"the schedd does not name each job; {name[0]} may be among these")
        return possible
    where = JobFilter(cluster=cluster, proc=proc, schedd=schedd)
    known = [job.record for job in state.history.jobs(state.pool, where, limit=100, with_ads=False)]
    absent = f"{name[0]} is not in the queue of {format_time(state.queues.read)}"
    if not known:
        raise InputError(absent)
    notes.append(f"{absent}; it was last seen {joined(sorted({job.status for job in known}))}")
    return []


def names_job(group: QueueGroup, cluster: int, proc: int | None) -> bool:
    made, to_come = procs_to_come(group)
    if made == cluster and to_come and (proc is None or proc in to_come):
        return True
    if proc is None:
        return any(job.startswith(f"{cluster}.") for job in group.jobs)
    return f"{cluster}.{proc}" in group.jobs


def may_hold(group: QueueGroup, cluster: int, proc: int) -> bool:
    """Whether the job lies among those that the group does not name."""
    if not 0 < len(group.jobs) < group.size:
        return False
    return job_numbers(group.jobs[0]) < (cluster, proc) < job_numbers(group.jobs[-1])


def groups_of_submitter(state: PoolState, subject: str) -> list[QueueGroup]:
    groups = state.queues.groups
    queued = {group.submitter for group in groups}
    names = submitters_meant(subject, queued)
    if not names and (owned := [group for group in groups if group.ad.get("Owner") == subject]):
        return owned
    if not names:
        others = {name.partition("/")[0] for name in state.history.names(state.pool, "submitter")}
        if not submitters_meant(subject, others):
            raise unknown("submitter", subject, sorted(queued | others))
    return [
        group
        for queue in state.queues.queues
        for group in queue.groups
        if group.submitter in names or submitter_behind(state, queue.schedd, group) in names
    ]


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
