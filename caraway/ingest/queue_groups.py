"""A schedd's queue as groups of like jobs, from the ads of jobs or of a grouped query."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import cast

from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.classad import attributes_used
from caraway.condor.config import Config
from caraway.ingest.queue_workflows import WorkflowGrouper
from caraway.model.jobs.attempts import ATTEMPT_ATTRIBUTES, failed_starts
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.from_ad import job_from_ad
from caraway.model.jobs.membership import OF_A_FACTORY
from caraway.model.jobs.privacy import without_private
from caraway.model.jobs.record import JobRecord, JobStatus
from caraway.model.machines.attributes import names_behind, names_in
from caraway.model.snapshots import MachineSnapshot, QueueGroup, QueueSnapshot, job_numbers

# A range of job ids is written out up to this many.
MAX_IDS_OF_A_RANGE = 100

# What tells groups apart in any status.
_ALWAYS = (
    *("JobUniverse", "HoldReasonCode", "HoldReasonSubCode", "ConcurrencyLimits"),
    *("RequestCpus", "RequestGPUs", "RequestMemory"),
)
_OWNERSHIP = ("JobStatus", "User", "Owner", "AccountingGroup", "AcctGroup", "AcctGroupUser")
_MATCHING = ("Requirements", "Rank", "RequestDisk")
# What else keeps an idle job from being offered or matched, or sets its place in the line.
_WAITING = (
    *("Managed", "FlockTo", "GridJobStatus", "JobPrio"),
    *("MinHosts", "WantParallelScheduling", "Scheduler"),
)
_COOL_DOWN = "JobCoolDownExpiration"
# Of a DAGMan job, what says whether it holds nodes back.
DAG_ATTRIBUTES = (
    *("DAG_NodesReady", "DAG_NodesQueued", "DAG_JobsIdle", "DAGMan_MaxJobs", "DAGMan_MaxIdle"),
    "DAG_Status",
)
FACTORY_ATTRIBUTES = ("ClusterId", *OF_A_FACTORY)
# A group has the largest of its jobs' values of these. Those of memory are kept for held jobs.
_LARGEST = ("NumHolds", _COOL_DOWN)
_LARGEST_OF_HELD = (*_LARGEST, "MemoryUsage", "MemoryProvisioned")
# Two holds have one reason if they differ only in such words: names of files, slots and numbers.
_PARTICULARS = re.compile(r"\S*[0-9/@]\S*")
_REJECTION = ("LastRejMatchReason", "LastRejMatchTime")
# A job's number, dates and counters. They part no groups unless matching is known to use them.
_OF_ONE_JOB = re.compile(
    r"""
    (last|num|total|cumulative|committed|remote|recent|dag|jobbatch|autocluster|job\w*date$
      |jobmaterialize|jobfactory|bytes|block|transfer|submit|exit|vacate|\w*_raw$)
    | (id|jobcount|jobids|clusterid|procid|globaljobid|qdate|servertime|enteredcurrentstatus
      |jobprio|jobruncount|imagesize|executablesize|diskusage|residentsetsize|cpususage
      |jobcooldownexpiration|holdreason|releasereason|shadowbday|mytype|targettype)$
    """,
    re.VERBOSE,
)
_JOB_ID = re.compile(r"([0-9]{1,10})\.([0-9]{1,10})")


@dataclass(slots=True)
class _Group:
    ad: Ad
    size: int = 0
    jobs: list[str] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    since: int | None = None
    rejection: tuple[int, str] = (0, "")
    # What is true of some of the jobs, and is kept all the same.
    some: Ad = field(default_factory=dict)


class QueueGrouper:
    """Gathers one schedd's queue. Jobs that have finished or been removed are left out."""

    def __init__(self) -> None:
        self._groups: dict[tuple[str, JobStatus, object], _Group] = {}
        # By cluster that has more jobs to make: its own ad, or that of one of its jobs.
        self._factories: dict[int, tuple[JobRecord, Ad]] = {}
        self._submitted: dict[int, int] = {}
        self._workflows = WorkflowGrouper()

    def add_job(self, ad: Ad, record: JobRecord | None = None) -> None:
        """A job's whole ad, with its record if that is at hand."""
        job = JobAttributes(ad)
        record = record or job_from_ad(job)
        if record.finished:
            return
        group = self._add(ad, job, record.submitter, record.status)
        group.size += 1
        group.jobs.append(record.name)
        self._workflows.add_job(ad, record)
        if record.to_come:
            self._factories.setdefault(record.id.cluster, (record, ad))

    def add_group(self, ad: Ad) -> None:
        """An ad with a JobCount, as from condor_q -autocluster or a query with GroupBy."""
        job = JobAttributes(ad)
        record = job_from_ad(job)
        size = max(job.whole("jobcount") or 0, 0)
        if size and not record.finished:
            submitter = record.submitter or job.text("acctgroupuser")
            group = self._add(ad, job, submitter, record.status)
            group.size += size
            group.jobs += _job_ids(job.text("jobids"), size)
            if "clusterid" in job and ("totalsubmitprocs" in job or "dagmanjobid" in job):
                self._workflows.add_job(ad, record)
            if (cluster := job.whole("clusterid")) and (date := job.date("qdate")):
                self._submitted[cluster] = min(date, self._submitted.get(cluster, date))

    def add_factory(self, ad: Ad) -> None:
        """A cluster's ad from condor_q -factory."""
        record = job_from_ad(JobAttributes(ad))
        self._factories[record.id.cluster] = record, ad
        self._workflows.add_cluster(ad)

    def snapshot(self, schedd: str, time: int, caveat: str = "") -> QueueSnapshot:
        groups = list(self._finish())
        groups.sort(key=lambda group: (group.submitter, [*map(job_numbers, group.jobs[:1])]))
        submitted = tuple(sorted(self._submitted.items()))
        workflows = self._workflows.workflows()
        return QueueSnapshot(schedd, time, tuple(groups), caveat, submitted, workflows)

    def _finish(self) -> Iterator[QueueGroup]:
        """Jobs that are yet to be made join their cluster's idle group, or else are one."""
        factories = dict(self._factories)
        named: set[int] = set()
        for (submitter, status, _), group in self._groups.items():
            done = _finished(submitter, status, group)
            clusters = {job_numbers(name)[0] for name in (*done.jobs[:1], *done.jobs[-1:])}
            named |= {job_numbers(name)[0] for name in done.jobs} if factories else set()
            is_waiting = status not in ("running", "held") and len(clusters) == 1
            if is_waiting and (factory := factories.pop(clusters.pop(), None)):
                record, ad = factory[0], without_private(factory[1])
                own = {name: ad[name] for name in FACTORY_ATTRIBUTES if name in ad}
                done = done._replace(ad=done.ad | own, to_come=record.to_come)
            yield done
        for cluster, (record, ad) in factories.items():
            idle = 0 if cluster in named else JobAttributes(ad).whole("jobsidle") or 0
            done = _finished(record.submitter, "idle", _Group(ad, max(idle, 0)))
            yield done._replace(to_come=record.to_come)

    def _add(self, ad: Ad, job: JobAttributes, submitter: str, status: JobStatus) -> _Group:
        # Several people may be charged as one submitter, and each is shown only their own jobs.
        key = submitter, status, (job.text("owner"), _likeness(ad, job, status))
        group = self._groups.get(key)
        if group is None:
            group = self._groups[key] = _Group(ad)
        elif not group.ad.items() <= ad.items():
            theirs = {name.lower(): value for name, value in ad.items()}
            group.names.update(theirs, map(str.lower, group.ad))
            group.ad = {n: v for n, v in group.ad.items() if theirs.get(n.lower()) == v}
        elif len(ad) > len(group.ad):
            group.names.update(_lower(tuple(ad)))
        for name in _LARGEST_OF_HELD if status == "held" else _LARGEST:
            if figure := job.positive(name.lower()):
                group.some[name] = max(figure, cast(float, group.some.get(name, 0)))
        if status == "held" and "holdreason" in job:
            group.some.setdefault("HoldReason", job.text("holdreason"))
        if since := job.date("enteredcurrentstatus") or job.date("qdate"):
            group.since = min(since, group.since or since)
        # A job that runs or is held keeps the reason for which it once waited.
        if status == "idle" and (reason := job.text("lastrejmatchreason").strip()):
            group.rejection = max(group.rejection, (job.date("lastrejmatchtime") or 0, reason))
        return group


def grouping_attributes(
    machines: MachineSnapshot | None, config: Config | None = None
) -> tuple[str, ...]:
    """What a schedd should group its jobs by, so that they can be matched with these machines."""
    of_waiting = (
        *(name for name in _WAITING if name != "JobPrio"),
        *ATTEMPT_ATTRIBUTES,
        _COOL_DOWN,
    )
    stock = (*_OWNERSHIP, "NiceUser", *_ALWAYS, *_MATCHING, *_REJECTION, *of_waiting)
    wanted = {name.lower(): name for name in (*_named_in_config(config), *stock)}
    for shared, slots in policies_of(machines).classes if machines else ():
        for own in slots:
            used = attributes_used("MY.Start && MY.Rank && MY.Requirements", shared | own)
            wanted = used.target | wanted
    never = ("my", "target", "currenttime", "holdreason", "globaljobid", "procid")
    return tuple(name for key, name in sorted(wanted.items()) if key not in never)


def policies_of(machines: MachineSnapshot) -> MachineSnapshot:
    """With one slot for each policy of a class, which is all that `grouping_attributes` reads."""

    def examples(slots: Iterable[Ad]) -> tuple[Ad, ...]:
        return tuple({_policy(own): own for own in slots if own["SlotType"] != "Dynamic"}.values())

    classes = (each._replace(slots=examples(each.slots)) for each in machines.classes)
    return machines._replace(classes=tuple(classes))


def _named_in_config(config: Config | None) -> Iterator[str]:
    """The attributes by which the negotiator or the schedd may leave a job out."""
    if config:
        yield from names_in(
            Expression(config.text("NEGOTIATOR_JOB_CONSTRAINT", "NEGOTIATOR") or "")
        )
        yield from re.findall(
            r"(?i)\bjob\.(\w+)", config.text("START_VANILLA_UNIVERSE", "SCHEDD") or ""
        )


def _policy(slot: Ad) -> tuple[Value, ...]:
    return tuple(v for n, v in slot.items() if type(v) is Expression and "GPUs" not in n)


def _likeness(ad: Ad, job: JobAttributes, status: JobStatus) -> object:
    """Equal for jobs that match the same slots or, if they are not idle, that are of one size."""
    if status in ("running", "held"):
        of_dag = ("ClusterId", *DAG_ATTRIBUTES) if "dag_nodesready" in job else ()
        reason = _PARTICULARS.sub("", job.text("holdreason")[:1000]) if status == "held" else ""
        return reason, *(job.value(name.lower()) for name in (*_ALWAYS, *of_dag))
    names = _lower(tuple(ad))
    values = dict(zip(names, ad.values(), strict=True))
    if significant := job.text("autoclusterattrs"):
        wanted = _significant(significant)
    else:
        wanted = _shared_names(tuple(without_private(ad)))
    if (job.date(_COOL_DOWN.lower()) or 0) > (job.date("servertime") or 0):
        wanted |= {_COOL_DOWN.lower()}
    if failed_starts(job):
        wanted |= {*map(str.lower, ATTEMPT_ATTRIBUTES), "vacatereasoncode"}
    wanted |= _significant("")
    wanted |= names_behind(map(values.get, wanted), values.get)
    return frozenset((name, values[name]) for name in wanted if name in values)


@lru_cache(maxsize=256)
def _significant(listed: str) -> frozenset[str]:
    names = (*re.split(r"[,\s]+", listed), *_ALWAYS, *_MATCHING, *_WAITING)
    return frozenset(map(str.lower, names))


@lru_cache(maxsize=1024)
def _shared_names(names: tuple[str, ...]) -> frozenset[str]:
    """Until the negotiator has told the schedd what matters, any of these may."""
    return frozenset(name for name in _lower(names) if not _OF_ONE_JOB.match(name))


@lru_cache(maxsize=1024)
def _lower(names: tuple[str, ...]) -> list[str]:
    return [name.lower() for name in names]


def _finished(submitter: str, status: JobStatus, group: _Group) -> QueueGroup:
    ad = without_private(group.ad)
    omitted = (group.names | set(map(str.lower, group.ad))) - set(map(str.lower, ad))
    if status == "running":
        kept = _significant(",".join(("Owner", *DAG_ATTRIBUTES)))
        ad = {name: value for name, value in ad.items() if name.lower() in kept}
        omitted = set()
    rejected, rejection = group.rejection
    jobs = tuple(sorted(group.jobs, key=job_numbers))
    details = tuple(sorted(omitted)), group.since, rejection, rejected or None
    return QueueGroup(
        submitter, status, group.size, jobs, ad | without_private(group.some), 0, *details
    )


def _job_ids(text: str, size: int) -> list[str]:
    """The schedd names a large group's first and last job, as in `17.0 ... 17.9`."""
    ids = [(int(cluster), int(proc)) for cluster, proc in _JOB_ID.findall(text)]
    if ids and ids[0][0] == ids[-1][0] and ids[-1][1] - ids[0][1] + 1 == size:
        cluster, first = ids[0]
        run = [(cluster, first + each) for each in range(min(size, MAX_IDS_OF_A_RANGE))]
        ids = sorted({*run, *ids})
    return [f"{cluster}.{proc}" for cluster, proc in ids]
