"""A schedd's queue as groups of like jobs, from the ads of jobs or of a grouped query."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.classad import attributes_used
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.from_ad import job_from_ad
from caraway.model.jobs.privacy import without_private
from caraway.model.jobs.record import JobRecord, JobStatus
from caraway.model.machines.attributes import names_in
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
_REJECTION = ("LastRejMatchReason", "LastRejMatchTime")
# A job's number, dates and counters. They part no groups unless matching is known to use them.
_OF_ONE_JOB = re.compile(
    r"""
    (last|num|total|cumulative|committed|remote|recent|dag|jobbatch|autocluster|job\w*date$
      |jobmaterialize|jobfactory|bytes|block|transfer|submit|exit|vacate|\w*_raw$)
    | (id|jobcount|jobids|clusterid|procid|globaljobid|qdate|servertime|enteredcurrentstatus
      |jobprio|jobruncount|imagesize|executablesize|diskusage|residentsetsize|cpususage
      |holdreason|releasereason|shadowbday|mytype|targettype)$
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


class QueueGrouper:
    """Gathers one schedd's queue. Jobs that have finished or been removed are left out."""

    def __init__(self) -> None:
        self._groups: dict[tuple[str, JobStatus, object], _Group] = {}
        # By cluster: the jobs that it has yet to make, and the group that they would join.
        self._to_come: dict[int, tuple[int, _Group]] = {}
        self._submitted: dict[int, int] = {}

    def add_job(self, ad: Ad, record: JobRecord | None = None) -> None:
        """A job's whole ad, with its record if that is at hand."""
        job = JobAttributes(ad)
        record = record or job_from_ad(job)
        if record.finished:
            return
        group = self._add(ad, job, record.submitter, record.status)
        group.size += 1
        group.jobs.append(record.name)
        if record.to_come and (record.status == "idle" or record.id.cluster not in self._to_come):
            self._to_come[record.id.cluster] = record.to_come, group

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
            if (cluster := job.whole("clusterid")) and (date := job.date("qdate")):
                self._submitted[cluster] = min(date, self._submitted.get(cluster, date))

    def add_factory(self, ad: Ad) -> None:
        """A cluster's ad from condor_q -factory. Give it after the jobs or groups of its queue."""
        job = JobAttributes(ad)
        record = job_from_ad(job)
        prefix = f"{record.id.cluster}."
        groups = sorted(self._groups.items(), key=lambda item: item[0][1] != "idle")
        own = (group for _, group in groups if any(name.startswith(prefix) for name in group.jobs))
        group = next(own, None)
        if group is None:
            group = self._add(ad, job, record.submitter, "idle")
            group.size += max(job.whole("jobsidle") or 0, 0)
        self._to_come[record.id.cluster] = record.to_come, group

    def snapshot(self, schedd: str, time: int, caveat: str = "") -> QueueSnapshot:
        to_come = dict.fromkeys(map(id, self._groups.values()), 0)
        for count, group in self._to_come.values():
            to_come[id(group)] += count
        groups = [
            _finished(submitter, status, group, to_come[id(group)])
            for (submitter, status, _), group in self._groups.items()
        ]
        groups.sort(key=lambda group: (group.submitter, [*map(job_numbers, group.jobs[:1])]))
        submitted = tuple(sorted(self._submitted.items()))
        return QueueSnapshot(schedd, time, tuple(groups), caveat, submitted)

    def _add(self, ad: Ad, job: JobAttributes, submitter: str, status: JobStatus) -> _Group:
        key = submitter, status, _likeness(ad, job, status)
        group = self._groups.get(key)
        if group is None:
            group = self._groups[key] = _Group(ad)
        elif not group.ad.items() <= ad.items():
            theirs = {name.lower(): value for name, value in ad.items()}
            group.names.update(theirs, map(str.lower, group.ad))
            group.ad = {n: v for n, v in group.ad.items() if theirs.get(n.lower()) == v}
        elif len(ad) > len(group.ad):
            group.names.update(_lower(tuple(ad)))
        if since := job.date("enteredcurrentstatus") or job.date("qdate"):
            group.since = min(since, group.since or since)
        # A job that runs or is held keeps the reason for which it once waited.
        if status == "idle" and (reason := job.text("lastrejmatchreason").strip()):
            group.rejection = max(group.rejection, (job.date("lastrejmatchtime") or 0, reason))
        return group


def grouping_attributes(machines: MachineSnapshot | None) -> tuple[str, ...]:
    """What a schedd should group its jobs by, so that they can be matched with these machines."""
    wanted = {n.lower(): n for n in (*_OWNERSHIP, "NiceUser", *_ALWAYS, *_MATCHING, *_REJECTION)}
    for shared, slots in machines.classes if machines else ():
        for own in {_policy(own): own for own in slots if own["SlotType"] != "Dynamic"}.values():
            wanted = attributes_used("MY.Start && MY.Rank", shared | own).target | wanted
    never = ("my", "target", "currenttime", "holdreason", "globaljobid", "procid")
    return tuple(name for key, name in sorted(wanted.items()) if key not in never)


def _policy(slot: Ad) -> tuple[Value, ...]:
    return tuple(v for n, v in slot.items() if type(v) is Expression and "GPUs" not in n)


def _likeness(ad: Ad, job: JobAttributes, status: JobStatus) -> object:
    """Equal for jobs that match the same slots or, if they are not idle, that are of one size."""
    if status in ("running", "held"):
        return tuple(job.value(name.lower()) for name in _ALWAYS)
    names = _lower(tuple(ad))
    values = dict(zip(names, ad.values(), strict=True))
    if significant := job.text("autoclusterattrs"):
        wanted = _significant(significant)
    else:
        wanted = _shared_names(tuple(without_private(ad)))
    return frozenset((n, values[n]) for n in _closure(set(wanted), values) if n in values)


def _closure(names: set[str], values: dict[str, Value]) -> set[str]:
    """The names, and those that their expressions name in turn."""
    pending = list(names)
    while pending:
        if type(value := values.get(pending.pop())) is Expression:
            new = names_in(value) - names
            names |= new
            pending += new
    return names


@lru_cache(maxsize=256)
def _significant(listed: str) -> frozenset[str]:
    names = (*re.split(r"[,\s]+", listed), *_ALWAYS, *_MATCHING)
    return frozenset(map(str.lower, names))


@lru_cache(maxsize=1024)
def _shared_names(names: tuple[str, ...]) -> frozenset[str]:
    """Until the negotiator has told the schedd what matters, any of these may."""
    return frozenset(name for name in _lower(names) if not _OF_ONE_JOB.match(name))


@lru_cache(maxsize=1024)
def _lower(names: tuple[str, ...]) -> list[str]:
    return [name.lower() for name in names]


def _finished(submitter: str, status: JobStatus, group: _Group, to_come: int) -> QueueGroup:
    ad = without_private(group.ad)
    omitted = (group.names | set(map(str.lower, group.ad))) - set(map(str.lower, ad))
    if status == "running":
        ad = {name: value for name, value in ad.items() if name.lower() in _significant("")}
        omitted = set()
    rejected, rejection = group.rejection
    jobs = tuple(sorted(group.jobs, key=job_numbers))
    details = tuple(sorted(omitted)), group.since, rejection, rejected or None
    return QueueGroup(submitter, status, group.size, jobs, ad, to_come, *details)


def _job_ids(text: str, size: int) -> list[str]:
    """The schedd names a large group's first and last job, as in `17.0 ... 17.9`."""
    ids = [(int(cluster), int(proc)) for cluster, proc in _JOB_ID.findall(text)]
    if ids and ids[0][0] == ids[-1][0] and ids[-1][1] - ids[0][1] + 1 == size:
        cluster, first = ids[0]
        run = [(cluster, first + each) for each in range(min(size, MAX_IDS_OF_A_RANGE))]
        ids = sorted({*run, *ids})
    return [f"{cluster}.{proc}" for cluster, proc in ids]
