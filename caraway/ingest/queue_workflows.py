"""The DAGs, factories and batches of a schedd's queue, from the ads of jobs, groups or clusters."""

from collections import Counter
from dataclasses import dataclass, field

from caraway.condor.ads.ad import Ad
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.from_ad import job_from_ad
from caraway.model.jobs.membership import (
    OF_A_DAG,
    OF_A_FACTORY,
    WorkflowKey,
    batch_label,
    is_dagman,
    own_workflow,
)
from caraway.model.jobs.privacy import without_private
from caraway.model.jobs.record import JobRecord, JobStatus
from caraway.model.snapshots import NamedJob, QueuedWorkflow, job_numbers

# Of each workflow: held jobs, and idle ones.
MAX_JOBS_NAMED = 20

_STATUSES: tuple[JobStatus, ...] = ("running", "idle", "held")
_OF_DAGMAN = (*OF_A_DAG, "DAGManJobId", "JobStatus", "EnteredCurrentStatus", "HoldReason")


@dataclass(slots=True)
class _Tally:
    first: JobRecord
    label: str
    # Who is charged for its jobs, which need not be who is for its DAGMan job.
    submitter: str = ""
    counts: Counter[JobStatus] = field(default_factory=Counter)
    # By cluster, the jobs that were submitted in it.
    sizes: dict[int, int] = field(default_factory=dict)
    # Jobs that are a cluster each, and came in a group that does not name them.
    unnamed: int = 0
    # A node is a cluster.
    nodes: float = 0
    ad: Ad = field(default_factory=dict)
    named: dict[JobStatus, dict[str, NamedJob]] = field(default_factory=dict)


class WorkflowGrouper:
    """Give each job once: by itself, in a group or as one of its cluster's."""

    def __init__(self) -> None:
        self._tallies: dict[WorkflowKey, _Tally] = {}

    def add_job(self, ad: Ad, record: JobRecord | None = None) -> None:
        """A job's ad, or one with a JobCount that stands for several."""
        job = JobAttributes(ad)
        record = record or job_from_ad(job)
        if record.status not in _STATUSES:
            return
        if first := job.text("jobids").partition(" ")[0]:
            cluster, proc = job_numbers(first)
            record = record._replace(id=record.id._replace(cluster=cluster, proc=proc))
        self.add_dagman(ad, record)
        if (tally := self._tally_of(job, record)) is None:
            return
        count, size = job.whole("jobcount") or 1, job.whole("totalsubmitprocs") or 1
        tally.counts[record.status] += count
        tally.nodes += count / size
        tally.unnamed += count - 1 if size == 1 and "clusterid" not in job else 0
        tally.sizes[record.id.cluster] = max(size, tally.sizes.get(record.id.cluster, 0))
        self._name(tally, job, record)

    def add_dagman(self, ad: Ad, record: JobRecord | None = None) -> None:
        """Notes a DAGMan job's figures, without counting it as a node of a DAG above it."""
        job = JobAttributes(ad)
        if is_dagman(job) and not (record := record or job_from_ad(job)).finished:
            key = WorkflowKey("dag", record.id.cluster)
            tally = self._tallies.setdefault(key, _Tally(record, ""))
            tally.first, tally.label = record, batch_label(job)
            tally.ad = _figures(job, _OF_DAGMAN)

    def add_cluster(self, ad: Ad) -> None:
        """As from condor_q -factory. Its counts stand unless its jobs have been given."""
        job = JobAttributes(ad)
        record = job_from_ad(job)
        if (tally := self._tally_of(job, record)) and record.id.cluster not in tally.sizes:
            tally.sizes[record.id.cluster] = job.whole("totalsubmitprocs") or 0
            tally.counts.update({status: job.whole(f"jobs{status}") or 0 for status in _STATUSES})

    def name_job(self, ad: Ad) -> None:
        """Tells more of a job that has been counted."""
        job = JobAttributes(ad)
        record = job_from_ad(job)
        if (key := own_workflow(job, record)) in self._tallies:
            self._name(self._tallies[key], job, record)

    def workflows(self) -> tuple[QueuedWorkflow, ...]:
        """A job that is alone in its cluster, and has no batch's name, is none."""
        found = (_workflow(key, tally) for key, tally in self._tallies.items())
        kept = (each for each in found if each.type != "batch" or each.label or each.total > 1)
        return tuple(sorted(kept, key=lambda each: each.cluster))

    def _tally_of(self, job: JobAttributes, record: JobRecord) -> _Tally | None:
        if (key := own_workflow(job, record)) is None:
            return None
        tally = self._tallies.get(key)
        if tally is None:
            tally = self._tallies[key] = _Tally(record, batch_label(job))
        elif key.type == "batch" and record.id.cluster < tally.first.id.cluster:
            tally.first = record
        tally.submitter = record.submitter
        if key.type == "factory" and (not tally.ad or record.role == "factory"):
            tally.ad = _figures(job, OF_A_FACTORY)
        return tally

    def _name(self, tally: _Tally, job: JobAttributes, record: JobRecord) -> None:
        named = tally.named.setdefault(record.status, {})
        if record.status != "running" and (len(named) < MAX_JOBS_NAMED or record.name in named):
            reason = record.events[0].reason if record.status == "held" and record.events else ""
            node, since = job.text("dagnodename"), job.date("enteredcurrentstatus")
            named[record.name] = NamedJob(record.name, node, record.status, since, reason)


def _figures(job: JobAttributes, names: tuple[str, ...]) -> Ad:
    return without_private({name: job.value(name.lower()) for name in names if name.lower() in job})


def _workflow(key: WorkflowKey, tally: _Tally) -> QueuedWorkflow:
    first, is_dag = tally.first, key.type == "dag"
    return QueuedWorkflow(
        key.type,
        key.cluster or first.id.cluster,
        tally.submitter or first.submitter,
        first.owner,
        tally.label,
        first.id.submitted if tally.ad or not is_dag else None,
        tally.counts["running"],
        tally.counts["idle"],
        tally.counts["held"],
        total=round(tally.nodes)
        if is_dag
        else max(sum(tally.sizes.values()) + tally.unnamed, tally.counts.total()),
        clusters=() if is_dag else tuple(sorted(tally.sizes)),
        ad=tally.ad,
        jobs=tuple(job for _, named in sorted(tally.named.items()) for job in named.values()),
    )
