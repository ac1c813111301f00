"""A queue and a pool's machines at one time, with what matching needs said once for like ones.

A store keeps these by the position of their fields, so a new field goes last and has a default.
"""

from typing import NamedTuple

from caraway.condor.ads.ad import Ad
from caraway.model.jobs.membership import WorkflowType
from caraway.model.jobs.record import JobStatus

# The caveat of a queue that is known only from condor_q -autocluster or -factory.
SUMMARY_CAVEAT = (
    "only autoclusters or factories were imported, which do not say whether a job is idle, "
    "running or held; import the jobs' own ads for a sure answer"
)

# Of snapshots that are older than this, a sampled pool keeps the last in each so many seconds.
THINNED_AFTER, THINNED_SECONDS = 7 * 86_400, 2700


class QueueGroup(NamedTuple):
    """Jobs of one submitter and status that match the same slots."""

    submitter: str
    status: JobStatus
    size: int
    # Names such as 12.0: of all of the jobs, or of those that the schedd named.
    jobs: tuple[str, ...]
    # The attributes that the jobs share. A history drops the private ones.
    ad: Ad
    # How many more of them late materialization has yet to make.
    to_come: int = 0
    # In lower case, the attributes that `ad` lacks because they are private or differ by job.
    omitted: tuple[str, ...] = ()
    # Since when the oldest of the jobs has had this status.
    since: int | None = None
    # The negotiator's latest reason for refusing one of the jobs, and its time.
    rejection: str = ""
    rejected: int | None = None


class NamedJob(NamedTuple):
    name: str
    # Its name in its DAG.
    node: str
    status: JobStatus
    since: int | None
    # Why it is held, or how it failed.
    reason: str = ""


class QueuedWorkflow(NamedTuple):
    """What a queue holds of a DAG, a factory or a batch."""

    type: WorkflowType
    # That of the DAGMan job, of the factory or of the batch's first.
    cluster: int
    submitter: str
    owner: str
    # Its JobBatchName.
    label: str
    submitted: int | None
    running: int
    idle: int
    held: int
    # The jobs that were submitted in `clusters`. For a DAG, its nodes that are in the queue.
    total: int
    clusters: tuple[int, ...]
    # The figures of the DAGMan job or of the factory.
    ad: Ad
    # Some of those that are held or idle.
    jobs: tuple[NamedJob, ...]


class QueueSnapshot(NamedTuple):
    schedd: str
    time: int
    groups: tuple[QueueGroup, ...]
    # Why this may not be the whole queue. Empty if it is.
    caveat: str = ""
    # The number and QDate of each cluster, where the schedd's groups gave them.
    submitted: tuple[tuple[int, int], ...] = ()
    workflows: tuple[QueuedWorkflow, ...] = ()


class MachineClass(NamedTuple):
    """The slots of machines that have one size, system and policy."""

    # The attributes that the machines share.
    ad: Ad
    # The rest of each slot's attributes. A dynamic slot repeats none of its parent's description.
    slots: tuple[Ad, ...]


class MachineSnapshot(NamedTuple):
    time: int
    classes: tuple[MachineClass, ...]
    # In lower case, the attributes that some slot had and that were dropped as private.
    omitted: tuple[str, ...] = ()
    # The caps of concurrency limits, by lower-case name, as far as they are known.
    caps: tuple[tuple[str, float], ...] = ()


def job_numbers(name: str) -> tuple[int, int]:
    cluster, _, proc = name.partition(".")
    return int(cluster), int(proc)
