"""The stored jobs of workflows, found by reading a pool's jobs from the newest back."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.job import Job, job_time
from caraway.model.jobs.membership import (
    OF_A_DAG,
    OF_A_FACTORY,
    OF_A_MEMBER,
    WorkflowKey,
    is_dagman,
    own_workflow,
)
from caraway.model.jobs.record import JobRecord
from caraway.state.workflows import Workflow

_OF_A_JOB = ("JobMaterializeDate", "HoldReasonCode", "LastHoldReasonCode")
# All that is read of a stored job's ad.
ATTRIBUTES = frozenset(map(str.lower, (*OF_A_DAG, *OF_A_FACTORY, *OF_A_MEMBER, *_OF_A_JOB)))

# A batch's name may be used again. After a pause this long, that is another batch.
_BATCH_PAUSE = 3600


class Member(NamedTuple):
    record: JobRecord
    node: str
    # When it became a job, which in a factory is after its submission.
    made: int
    # How many jobs were submitted in its cluster.
    cluster_size: int
    # The code of its last hold, if it has had one.
    hold_code: int | None

    @classmethod
    def of(cls, record: JobRecord, ad: JobAttributes) -> "Member":
        made = ad.date("jobmaterializedate") or record.id.submitted or job_time(record)
        hold = ad.whole("holdreasoncode") or ad.whole("lastholdreasoncode")
        return cls(record, ad.text("dagnodename"), made, ad.whole("totalsubmitprocs") or 0, hold)


@dataclass(slots=True)
class Members:
    schedd: str
    key: WorkflowKey
    # The earliest submission that is known of it.
    start: int
    queued: Workflow | None = None
    # A DAG's DAGMan job, and the newest of the jobs.
    dagman: Job | None = None
    newest: Job | None = None
    # The newest first.
    jobs: list[Member] = field(default_factory=list)
    # False if reading stopped before its start.
    is_whole: bool = True


def gather(
    jobs: Iterable[Job], queued: Iterable[Workflow], since: int, most: int
) -> tuple[list[Members], bool]:
    """The queued workflows and those with a job from `since` on; and whether all were found.

    `jobs` come newest first, and are read up to `most`, as far back as these workflows go.
    """
    found = [Members(w.schedd, w.key, w.submitted or w.time, queued=w) for w in queued]
    current = {(each.schedd, each.key): each for each in found}
    horizon = min([since, *(each.start for each in found)])
    for count, job in enumerate(jobs):
        record, ad, time = job.record, JobAttributes(job.ad), job_time(job.record)
        if time < horizon - _BATCH_PAUSE:
            break
        if count == most:
            for each in found:
                each.is_whole = each.start > time and (each.key.type != "dag" or _has_head(each))
            return found, time < since
        led = WorkflowKey("dag", record.id.cluster) if is_dagman(ad) else None
        for key in filter(None, (led, own_workflow(ad, record))):
            members = current.get((record.id.schedd, key))
            if members is None or _is_of_an_earlier(members, record):
                if time < since:
                    continue
                members = current[record.id.schedd, key] = Members(record.id.schedd, key, time)
                found.append(members)
            if key is led:
                members.dagman = job
            else:
                members.newest = members.newest or job
                members.jobs.append(Member.of(record, ad))
            members.start = min(members.start, record.id.submitted or time)
            if key is led or key.label or len(members.jobs) > 1 or members.jobs[0].cluster_size > 1:
                horizon = min(horizon, members.start)
    return found, True


def _has_head(members: Members) -> bool:
    return bool(members.dagman or (members.queued and members.queued.submitted))


def _is_of_an_earlier(members: Members, job: JobRecord) -> bool:
    """Names are used again, and cluster numbers come round."""
    if members.key.type == "dag" and not _has_head(members):
        return False
    return job_time(job) < members.start - _BATCH_PAUSE
