"""One schedd's queue, in replies that grow with its groups of like jobs and not with its jobs."""

from collections.abc import Iterator, Sequence
from functools import partial
from heapq import nlargest

from caraway.condor.ads.ad import Ad
from caraway.ingest.queue_groups import DAG_ATTRIBUTES, FACTORY_ATTRIBUTES, QueueGrouper
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.from_ad import job_from_ad
from caraway.model.jobs.job import Job
from caraway.model.jobs.privacy import is_private, without_private
from caraway.model.snapshots import QueueGroup, QueueSnapshot
from collectors.live.jobs.questions import (
    OWNERSHIP,
    REQUESTS,
    Ask,
    QueueQuery,
    ScheddAddress,
    projection,
)
from collectors.live.jobs.workflows import Query, read_workflows

MAX_QUEUE_QUERY_SECONDS = 60.0
MAX_COUNT_QUERY_SECONDS = 20.0
# Of each reply: idle jobs, other jobs, and factories.
MAX_QUEUE_GROUPS = 10_000
MAX_STARTED_JOBS = 100_000
# A queue of up to this many jobs is parted by cluster and date too, which names more of its jobs.
MAX_JOBS_BY_CLUSTER = 2000
# In a longer one, this many of the held groups have one job asked for its reason.
MAX_HOLDS_QUOTED = 200

# Jobs start and leave between two replies, so the counts need not agree exactly.
_LEAST_SHARE_SHOWN = 0.95
_BY_CLUSTER = ("ClusterId", "QDate", "EnteredCurrentStatus", "JobPrio", "VacateReasonCode")
_OF_HELD = ("HoldReason", "MemoryUsage", "MemoryProvisioned")
# What matching needs would part running jobs one from another. So would HoldReason held ones.
_NOT_IDLE = (
    *OWNERSHIP,
    *REQUESTS,
    *("JobStatus", "JobUniverse", "ConcurrencyLimits", "HoldReasonCode", "HoldReasonSubCode"),
    "NumHolds",
)
_JOB_NAME = 'strcat(ClusterId, ".", ProcId)'
_IS_FACTORY = "ProcId is undefined && JobMaterializeNextProcId isnt undefined"


def put_query(
    ask: Ask, schedd: ScheddAddress, constraint: str, option: str, names: Sequence[str], limit: int
) -> list[Ad]:
    query = QueueQuery(schedd, constraint, projection(names), limit, option)
    reply = ask(query, MAX_QUEUE_QUERY_SECONDS)
    # A schedd sends a group again when its socket was full. `Id` numbers the groups.
    return list({ad["Id"]: ad for ad in reply}.values()) if option == "GroupBy" else reply


def read_queue(
    ask: Ask, name: str, schedd: ScheddAddress, matching: Sequence[str], time: int
) -> QueueSnapshot:
    """`matching` names the attributes of a job that decide where it can run."""

    query = partial(put_query, ask, schedd)

    def ads(constraint: str, option: str, *names: Sequence[str]) -> list[Ad]:
        return query(constraint, option, projection(*names), MAX_QUEUE_GROUPS)

    total = _count_jobs(ask, schedd)
    finer = _BY_CLUSTER if total is not None and total <= MAX_JOBS_BY_CLUSTER else ()
    # A schedd tests the constraint on each group too, so JobStatus must be among its attributes.
    idle = ads("JobStatus == 1", "GroupBy", _NOT_IDLE, matching, finer)
    others = ads("JobStatus != 1", "GroupBy", _NOT_IDLE, DAG_ATTRIBUTES, finer and finer + _OF_HELD)
    factories = ads(_IS_FACTORY, "IncludeClusterAd", _NOT_IDLE, matching, FACTORY_ATTRIBUTES)
    workflows, has_all = read_workflows(query, MAX_QUEUE_GROUPS) if total != 0 else ((), True)

    shown = sum(JobAttributes(ad).whole("jobcount") or 0 for ad in (*idle, *others))
    caveat = ""
    if MAX_QUEUE_GROUPS in (len(idle), len(others), len(factories)):
        caveat = f"only {MAX_QUEUE_GROUPS:,} groups of like jobs were read, with {shown:,} jobs"
    elif not has_all:
        caveat = f"only the first {MAX_QUEUE_GROUPS:,} DAGs, factories and batches were read"
    elif shown < _LEAST_SHARE_SHOWN * (total or 0):
        total = min(total or 0, _count_jobs(ask, schedd) or 0)
        if shown < _LEAST_SHARE_SHOWN * total:
            caveat = f"the schedd showed only {shown:,} of its {total:,} jobs to Caraway's user"

    grouper = QueueGrouper()
    for ad in (*idle, *others):
        grouper.add_group(ad)
    for ad in factories:
        grouper.add_factory(ad)
    snapshot = grouper.snapshot(name, time, caveat)._replace(workflows=workflows)
    unasked = {each.lower() for each in matching if is_private(each)}
    groups = snapshot.groups if finer else _with_hold_reasons(query, snapshot.groups)
    return snapshot._replace(groups=tuple(_omitting(each, unasked) for each in groups))


def _with_hold_reasons(query: Query, groups: Sequence[QueueGroup]) -> Iterator[QueueGroup]:
    """The largest held groups get the reason and the memory of their first job."""
    held = [each for each in groups if each.status == "held" and each.jobs]
    names = [each.jobs[0] for each in nlargest(MAX_HOLDS_QUOTED, held, lambda each: each.size)]
    constraint = f'JobStatus == 5 && stringListMember({_JOB_NAME}, "{",".join(names)}")'
    ads = (
        query(constraint, "Default", ("ClusterId", "ProcId", *_OF_HELD), len(names)) if held else []
    )
    by_name = {f"{ad['ClusterId']}.{ad['ProcId']}": without_private(ad) for ad in ads}
    for group in groups:
        ad = by_name.get(group.jobs[0], {}) if group.status == "held" and group.jobs else {}
        own = {name: ad[name] for name in _OF_HELD if name in ad}
        omitted = {*group.omitted, *map(str.lower, own if group.size > 1 else ())}
        yield group._replace(ad=group.ad | own, omitted=tuple(sorted(omitted)))


def read_started(query: Query, names: Sequence[str], time: int) -> list[Job]:
    """The queued jobs that have used a slot. Usage needs them one by one."""
    ads = query("JobStartDate isnt undefined", "Default", (*names, "ServerTime"), MAX_STARTED_JOBS)
    return [Job(job_from_ad(JobAttributes(ad), time), without_private(ad)) for ad in ads]


def _count_jobs(ask: Ask, schedd: ScheddAddress) -> int | None:
    """Everyone's jobs, whoever asks. With a limit of 0 the schedd only reads out its counters."""
    query = QueueQuery(schedd, "false", ("JobStatus",), 0, "SummaryOnly")
    for summary in map(JobAttributes, ask(query, MAX_COUNT_QUERY_SECONDS)):
        if (jobs := summary.whole("allusersjobs")) is not None:
            return jobs + (summary.whole("allusersschedulerjobs") or 0)
    return None


def _omitting(group: QueueGroup, names: set[str]) -> QueueGroup:
    """An attribute that was not asked for is unknown, which is not the same as undefined."""
    if group.status != "idle":
        return group
    return group._replace(omitted=tuple(sorted(names.union(group.omitted))))
