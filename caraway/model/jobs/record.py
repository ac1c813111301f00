"""One job and its runs. Times are whole epoch seconds, and None is a value that is not known."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

# An epoch record tells of one run, and may not say what became of the job: that is "unknown".
JobStatus = Literal["idle", "running", "held", "removed", "completed", "unknown"]
JobSource = Literal["queue", "history", "epoch", "event-log"]
# Only a "slot" job uses the pool. Three universes take no slot, the job router's copy runs in
# place of a "routed" job, and a "factory" is a cluster that makes its jobs late.
JobRole = Literal["slot", "scheduler", "local", "grid", "routed", "factory"]

EventKind = Literal["evicted", "held", "released", "removed"]

# No slot has this many cores, so more CPU time than they could give is a faulty report.
MAX_SLOT_CORES = 2048


class Resources(NamedTuple):
    cpus: float
    # In MiB.
    memory: float | None
    gpus: float


class JobId(NamedTuple):
    """Cluster numbers come round again, so the time is part of it. An event log names no schedd."""

    schedd: str
    cluster: int
    proc: int
    submitted: int | None


class JobRun(NamedTuple):
    start: int
    # For a run that is not over, when it was last seen.
    end: int
    # What was provisioned, else what was requested; for a parallel job, on all of its hosts.
    resources: Resources
    machine: str = ""
    # The seconds whose work was kept: all of a run that completed, or those up to a checkpoint.
    committed: int = 0
    # As reported, even if that is impossible. Sums take `valid_cpu_seconds`.
    cpu_seconds: float | None = None
    over: bool = True
    # Whether it stands for all of a job's earlier runs. An ad gives only their total length.
    summed: bool = False
    # How many of its GPUs were busy, on average.
    gpus_busy: float | None = None
    # The pool that its schedd flocked to. Empty for the schedd's own.
    remote_pool: str = ""
    # For a parallel job, the machine of each node.
    nodes: tuple[str, ...] = ()

    @property
    def seconds(self) -> int:
        return self.end - self.start

    @property
    def valid_cpu_seconds(self) -> float | None:
        most = (self.seconds + 1) * max(MAX_SLOT_CORES, self.resources.cpus)
        return self.cpu_seconds if 0 <= (self.cpu_seconds or 0) <= most else None


class JobEvent(NamedTuple):
    """A turn in a job's life that its final ad does not date."""

    time: int
    what: EventKind
    # In HTCondor's words, less what is private.
    reason: str = ""


class JobRecord(NamedTuple):
    id: JobId
    source: JobSource
    status: JobStatus
    # The latest time of which this account of the job tells.
    as_of: int
    # As the accountant names it, such as physics.alice@example.org. Event logs seldom say.
    submitter: str
    owner: str
    group: str
    # For each host. A request that is an expression counts as what it was given, once it has run.
    requested: Resources
    # Oldest first.
    runs: tuple[JobRun, ...] = ()
    role: JobRole = "slot"
    hosts: int = 1
    # When it completed or was removed.
    ended: int | None = None
    exit_code: int | None = None
    exit_signal: int | None = None
    hold_code: int | None = None
    hold_subcode: int | None = None
    # The peak, in MiB.
    memory_used: float | None = None
    # The jobs that its cluster has yet to materialize. Every job of the cluster repeats it.
    to_come: int = 0
    # Oldest first, as far as an event log or a look at the queue has told of them.
    events: tuple[JobEvent, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.id.cluster}.{self.id.proc}"

    @property
    def finished(self) -> bool:
        return self.status in ("completed", "removed")

    @property
    def failed(self) -> bool:
        return self.status == "completed" and bool(self.exit_code or self.exit_signal)

    @property
    def counted_runs(self) -> tuple[JobRun, ...]:
        """The runs that used the pool. A job with none counts in no figure of usage."""
        return self.runs if self.role == "slot" else ()

    @property
    def wait(self) -> int | None:
        """Seconds from submission to the first run."""
        if not self.runs or self.id.submitted is None:
            return None
        return max(0, self.runs[0].start - self.id.submitted)

    @property
    def cpu_efficiency(self) -> float | None:
        """CPU time over core time, in the runs for which both are known. It may exceed 1."""
        known = [run for run in self.counted_runs if run.valid_cpu_seconds is not None]
        held = sum(run.seconds * run.resources.cpus for run in known)
        return sum(run.cpu_seconds or 0 for run in known) / held if held else None


def jobs_to_come(queue: Iterable[JobRecord]) -> int:
    """How many jobs the clusters of a queue have yet to materialize."""
    clusters = {(job.id.schedd, job.id.cluster): job.to_come for job in queue if not job.finished}
    return sum(clusters.values())
