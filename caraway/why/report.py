"""Why a job, a submitter's jobs or all jobs wait."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from caraway.analysis.jobs.listing import JOB_NAME
from caraway.analysis.series.lookup import find_pool, unknown
from caraway.condor.ads.ad import figure
from caraway.condor.config import Config
from caraway.errors import InputError
from caraway.model.history import History
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.job import JobFilter
from caraway.model.machines.slots import machine_name
from caraway.model.records import AD_LIFETIME
from caraway.model.snapshots import MachineClass, QueueGroup, job_numbers
from caraway.state import PoolState
from caraway.state.queues import NO_QUEUE
from caraway.text.counts import count_of
from caraway.text.times import format_time
from caraway.why.causes import held
from caraway.why.explainer import Explainer
from caraway.why.explanation import Explanation
from caraway.why.matching.slots import Slots
from caraway.why.remembered import explainer_of
from caraway.why.selection import groups_of_job, groups_of_submitter, may_hold, names_job
from caraway.why.waiting import Pool

if TYPE_CHECKING:
    from caraway.store.users import UsersStore

# A schedd's ad may be minutes older than its saved queue.
_LEAST_SHARE_SAVED, _LEAST_JOBS_MISSING = 0.5, 10


class WhyReport(NamedTuple):
    time: int
    # One for each group of like jobs that wait for one reason, by submitter and then by job.
    explanations: list[Explanation]
    notes: list[str]


def why_idle(
    history: History,
    pool: str,
    subject: str = "",
    at: int | None = None,
    *,
    config: Config | None = None,
    machine: str = "",
) -> WhyReport:
    """`subject` is a job such as 12.0, a cluster, a submitter, a group, or empty for all jobs.

    Raises InputError if no queue was stored by that time, or if the subject or machine is unknown.
    """
    # The room is dealt among everybody's jobs, whoever asks.
    # A what-if's workers load this package, and need no database.
    from caraway.store.users import UsersStore

    whole = history.whole if isinstance(history, UsersStore) else history
    with explainer_of(state_of(whole, pool, at, config)) as explainer:
        state = explainer.pool.state
        if isinstance(history, UsersStore):
            state = _as_seen_in(history, state)
        return _report(explainer, state, subject, machine)


def _as_seen_in(history: "UsersStore", state: PoolState) -> PoolState:
    """The state from which a user's jobs are chosen, and which alone an answer may name."""
    own = PoolState(history, state.pool, state.at)
    own.queues = state.queues._replace(queues=list(map(history.own_part, state.queues.queues)))
    return own


def _report(explainer: Explainer, state: PoolState, subject: str, machine: str) -> WhyReport:
    history, pool, queues = state.history, state.pool, state.queues
    if not (queues.queues or queues.notes):
        first = next(iter(history.queue_times(pool)), None)
        if first is None:
            raise InputError(f"{pool} {NO_QUEUE}")
        raise InputError(f"the first queue of {pool} is of {format_time(first)}", option="at")
    subject, notes = subject.strip(), [*queues.notes, *_partial_queues(explainer.pool.state)]
    if name := JOB_NAME.fullmatch(subject):
        groups = groups_of_job(state, name, notes)
    elif subject:
        groups = groups_of_submitter(state, subject)
    else:
        groups = queues.groups
    found = explain_groups(explainer, groups, machine)
    if name and name[2] is not None:
        found = _of_one_job(explainer, found, name)
    found.sort(key=lambda each: each.group.submitter)
    if any(each.cause not in ("held", "throttle") for each in found):
        notes += what_is_lacking(explainer.pool.state)
    if name and groups and not found:
        notes.append(f"{subject} is running")
    elif not name and not found:
        notes.append(f"no job{f' of {subject}' if subject else ''} waits")
    return WhyReport(queues.read, found, notes)


def state_of(history: History, pool: str, at: int | None, config: Config | None) -> PoolState:
    find_pool(history, pool)
    state = PoolState(history, pool, at)
    state.given_config = config
    return state.as_of_queues()


def explain_groups(
    explainer: Explainer, groups: list[QueueGroup], machine: str
) -> list[Explanation]:
    if not machine.strip():
        return [each for group in groups for each in explainer.explain(group)]
    alone = _one_machine(explainer.pool, machine.strip())
    waiting = (group for group in groups if group.status != "running" and group.size)
    return [each for group in waiting for each in explainer.on_machine(group, alone)]


def what_is_lacking(state: PoolState) -> Iterator[str]:
    machines, read = state.queue_machines, state.queues.read
    if machines and abs(machines.time - read) > AD_LIFETIME:
        yield f"the slots are of {format_time(machines.time)}, and the queue of {format_time(read)}"
    if machines and not state.accounts and not state.negotiator_stop:
        yield "there are no accounting ads, so quotas and ceilings were not checked"


def _partial_queues(state: PoolState) -> Iterator[str]:
    """Plain condor_q lists only its user's jobs."""
    for queue in () if state.is_polled else state.queues.queues:
        saved = sum(group.size for group in queue.groups)
        counted = figure(state.schedd_of(queue).ad, "TotalJobAds") or 0
        if saved < min(_LEAST_SHARE_SAVED * counted, counted - _LEAST_JOBS_MISSING):
            yield (
                f"the saved queue has only {count_of(saved, 'job')} of the {counted:,.0f} that its "
                "schedd counts, and the rest may come first; save it with condor_q -allusers -l"
            )


def _of_one_job(
    explainer: Explainer, found: list[Explanation], name: re.Match[str]
) -> list[Explanation]:
    """Of a group's parts, that which has the job. The job is named first."""
    cluster, proc = int(name[1]), int(name[2])
    job = f"{cluster}.{proc}"
    if named := [each for each in found if job in each.group.jobs]:
        return [_with_own_hold(explainer, each.naming_first(job)) for each in named]
    if unmade := [e for e in found if e.cause == "throttle" and may_hold(e.group, cluster, proc)]:
        return [each.naming_first(job) for each in unmade]
    if following := [each for each in found if names_job(each.group, cluster, proc)]:
        return following
    return [each for each in found if each.cause != "throttle"]


def _with_own_hold(explainer: Explainer, found: Explanation) -> Explanation:
    """A group keeps the HoldReason of only one of its jobs."""
    if found.cause != "held" or found.group.size == 1:
        return found
    state, (cluster, proc) = explainer.pool.state, job_numbers(found.group.jobs[0])
    where = JobFilter(cluster=cluster, proc=proc, schedd=found.schedd or None)
    where = where._replace(submitter=found.group.submitter)
    for job in state.history.jobs(state.pool, where, limit=1):
        if job.record.status == "held" and job.record.hold_code == found.evidence.get("hold_code"):
            own = found.group._replace(ad=job.ad, omitted=(), size=1)
            reason = held.of_group(own, explainer.pool.slots.empty)
            evidence = found.evidence | held.evidence(JobAttributes(job.ad))
            return found._replace(summary=reason.summary, remedy=reason.remedy, evidence=evidence)
    return found


def _one_machine(pool: Pool, typed: str) -> Pool:
    """A machine is meant by its name, the first part of that, or the name of one of its slots."""
    snapshot, host = pool.slots.snapshot, typed.rpartition("@")[2].lower()
    names = {machine_name(slot) for each in snapshot.classes for slot in each.slots}
    everyone = sorted(names.union(pool.state.gone))
    meant = [name for name in everyone if name.lower() == host]
    meant = meant or [name for name in everyone if name.lower().startswith(f"{host}.")]
    if len(meant) > 1:
        raise InputError(f"{typed} may be {meant[0]} or {meant[1]}", option="machine")
    if not meant:
        raise unknown("machine", typed, everyone)
    classes = tuple(
        MachineClass(shared, tuple(slot for slot in slots if machine_name(slot) == meant[0]))
        for shared, slots in snapshot.classes
    )
    alone = snapshot._replace(classes=classes)
    gone = [pool.state.gone[name] for name in meant if name not in names]
    return pool._replace(slots=Slots(alone, lambda: gone), machine=meant[0])
