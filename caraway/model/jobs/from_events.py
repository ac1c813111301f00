"""The records of jobs, from the events of a job event log."""

from collections.abc import Iterable, Iterator

from caraway.condor.ads.ad import Ad
from caraway.errors import InputError
from caraway.model.jobs.ad_runs import gpus_busy
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.event_log import EventCode, LogEvent, cpu_seconds
from caraway.model.jobs.events import MAX_JOB_EVENTS, job_event
from caraway.model.jobs.record import EventKind, JobId, JobRecord, JobRole, JobRun, Resources
from caraway.model.jobs.user import ownership

MAX_UNFINISHED_JOBS = 1_000_000

_BACK_TO_IDLE = (
    EventCode.EXECUTABLE_ERROR,
    EventCode.EVICTED,
    EventCode.SHADOW_EXCEPTION,
    EventCode.RELEASED,
    EventCode.RECONNECT_FAILED,
)
_EVENT_KINDS: dict[int, EventKind] = {
    **dict.fromkeys(_BACK_TO_IDLE, "evicted"),
    EventCode.HELD: "held",
    EventCode.RELEASED: "released",
    EventCode.ABORTED: "removed",
}
# A job's last event may be followed by one with attributes of its ad, so it is held back a while.
_JOBS_HELD_BACK = 100
# What an event with attributes of the job's ad says of itself.
_OF_THE_EVENT = ("mytype", "targettype", "cluster", "proc", "subproc", "currenttime")
_PARALLEL_HOST = "MPI_job"

# With the line of its first event, and the attributes that events gave of its ad.
LoggedJob = tuple[JobRecord, int, Ad]


def jobs_from_events(name: str, events: Iterable[LogEvent]) -> Iterator[LoggedJob]:
    """Each job, soon after it ends, or else when the log does."""
    unfinished: dict[tuple[int, int], _JobFollower] = {}
    finished: dict[tuple[int, int], _JobFollower] = {}
    now = 0
    names_slots = False
    for event in events:
        now = max(now, event.time)
        names_slots = names_slots or "SlotName" in event.attributes
        key = event.cluster, event.proc
        if event.proc < 0 or event.cluster < 0:
            continue
        if event.code == EventCode.SUBMIT:
            # The job's number has come round again, or belongs to another schedd.
            for jobs in (finished, unfinished):
                if key in jobs:
                    yield jobs.pop(key).result(now)
        if key in finished:
            finished[key].note_attributes(event)
            continue
        if key not in unfinished:
            if event.code == EventCode.POST_SCRIPT:
                continue
            if len(unfinished) >= MAX_UNFINISHED_JOBS:
                raise InputError(
                    f"{name}:{event.line}: over the limit of {MAX_UNFINISHED_JOBS:,} jobs at a time"
                )
            unfinished[key] = _JobFollower(event)
        if unfinished[key].follow(event, names_slots).finished:
            finished[key] = unfinished.pop(key)
            if len(finished) > _JOBS_HELD_BACK:
                yield finished.pop(next(iter(finished))).result(now)
    for job in (*finished.values(), *unfinished.values()):
        yield job.result(now)


class _JobFollower:
    __slots__ = ("_ad", "_job", "_line", "_nodes", "_run", "_schedd_address")

    def __init__(self, first: LogEvent) -> None:
        submitted = first.time if first.code == EventCode.SUBMIT else None
        job_id = JobId("", first.cluster, first.proc, submitted)
        self._job = JobRecord(job_id, "event-log", "idle", 0, "", "", "", Resources(1, None, 0))
        self._line = first.line
        self._ad: Ad = {}
        self._run: JobRun | None = None
        # The machine and resources of each node of a parallel job's present run.
        self._nodes: list[tuple[str, Resources]] = []
        self._schedd_address = first.attributes.get("SubmitHost")

    def follow(self, event: LogEvent, names_slots: bool) -> JobRecord:
        """The job after the event. `names_slots` says that this log names the slot of a run."""
        ad = JobAttributes(event.attributes)
        self.note_attributes(event)
        if (used := ad.positive("memoryusage")) and used > (self._job.memory_used or 0):
            self._job = self._job._replace(memory_used=used)
        if what := _EVENT_KINDS.get(event.code):
            reason = ad.text("holdreason") or ad.text("reason") or ad.text("message")
            events = (*self._job.events[1 - MAX_JOB_EVENTS :], job_event(event.time, what, reason))
            self._job = self._job._replace(events=events)
        if event.code == EventCode.EXECUTE:
            self._start_run(event.time, ad, names_slots)
        elif event.code == EventCode.NODE_EXECUTE:
            self._nodes.append((_machine(ad), _resources(ad, "", self._job.requested)))
        elif event.code == EventCode.TERMINATED:
            self._end_run(event.time, ad, completed=True)
            self._job = self._job._replace(
                status="completed",
                ended=event.time,
                exit_code=ad.whole("returnvalue"),
                exit_signal=ad.whole("terminatedbysignal"),
            )
        elif event.code == EventCode.ABORTED:
            self._end_run(event.time, ad)
            self._job = self._job._replace(status="removed", ended=event.time)
        elif event.code == EventCode.HELD:
            self._end_run(event.time, ad)
            self._job = self._job._replace(
                status="held",
                hold_code=ad.whole("holdreasoncode"),
                hold_subcode=ad.whole("holdreasonsubcode"),
            )
        elif event.code in _BACK_TO_IDLE:
            self._end_run(event.time, ad)
            if self._job.status != "held" or event.code == EventCode.RELEASED:
                self._job = self._job._replace(status="idle")
        return self._job

    def note_attributes(self, event: LogEvent) -> None:
        if event.code == EventCode.JOB_AD:
            self._ad |= {n: v for n, v in event.attributes.items() if _is_of_the_job(n)}
        ad = JobAttributes(event.attributes)
        if "owner" in ad or "user" in ad or "accountinggroup" in ad:
            submitter, owner, group = ownership(ad)
            self._job = self._job._replace(submitter=submitter, owner=owner, group=group)

    def result(self, now: int) -> LoggedJob:
        job = self._job._replace(as_of=self._job.ended or now)
        if job.status != "held":
            job = job._replace(hold_code=None, hold_subcode=None)
        if self._run:
            run = self._on_nodes(self._run._replace(end=max(now, self._run.start)))
            job = job._replace(runs=(*job.runs, run))
        # A run that was lost states no resources, but a later one tells what the job asks for.
        runs = (
            run if run.resources.memory or run.nodes else run._replace(resources=job.requested)
            for run in job.runs
        )
        hosts = len(job.runs[-1].nodes) if job.runs else 0
        return job._replace(runs=tuple(runs), hosts=hosts or 1), self._line, self._ad

    def _start_run(self, time: int, ad: JobAttributes, names_slots: bool) -> None:
        # A schedd that crashed logged no end to the run before.
        self._end_run(time, JobAttributes({}))
        slot, address = ad.text("slotname"), ad.text("executehost")
        machine = "" if address == _PARALLEL_HOST else _machine(ad)
        self._run = JobRun(time, time, _resources(ad, "", self._job.requested), machine, over=False)
        role: JobRole = "slot"
        if not slot and address == self._schedd_address:
            role = "scheduler"
        elif not slot and names_slots and address.startswith("<"):
            role = "local"
        # In place of an address, a grid job has its GridResource: a type and then a name.
        elif not slot and " " in address and not address.startswith("<"):
            role = "grid"
        self._job = self._job._replace(status="running", role=role)

    def _end_run(self, time: int, ad: JobAttributes, completed: bool = False) -> None:
        job = self._job._replace(requested=_resources(ad, "request", self._job.requested))
        if self._run:
            seconds = max(0, time - self._run.start)
            run = self._run._replace(
                end=self._run.start + seconds,
                resources=_resources(ad, "", self._run.resources),
                committed=seconds if completed or ad.value("checkpointed") is True else 0,
                cpu_seconds=cpu_seconds(ad.text("runremoteusage")),
                over=True,
                gpus_busy=gpus_busy(ad),
            )
            job = job._replace(runs=(*job.runs, self._on_nodes(run)))
            self._nodes = []
        self._job, self._run = job, None

    def _on_nodes(self, run: JobRun) -> JobRun:
        """A parallel job's run, with the resources of all its nodes."""
        if not self._nodes:
            return run
        machines, sizes = zip(*self._nodes, strict=True)
        cpus, memory, gpus = (sum(filter(None, each)) for each in zip(*sizes, strict=True))
        resources = Resources(cpus, memory or None, gpus)
        return run._replace(resources=resources, machine=machines[0], nodes=machines)


def _is_of_the_job(name: str) -> bool:
    return name.lower() not in _OF_THE_EVENT and not name.startswith(("Event", "TriggerEvent"))


def _machine(ad: JobAttributes) -> str:
    return ad.text("slotname").rpartition("@")[2] or _host(ad.text("executehost"))


def _resources(ad: JobAttributes, prefix: str, known: Resources) -> Resources:
    return Resources(
        ad.positive(f"{prefix}cpus") or known.cpus,
        ad.positive(f"{prefix}memory") or known.memory,
        ad.positive(f"{prefix}gpus") or known.gpus,
    )


def _host(address: str) -> str:
    """The name in an address such as <192.0.2.7:9618?alias=node7>, else its IP address."""
    place, _, options = address.strip("<>").partition("?")
    return options.partition("alias=")[2].partition("&")[0] or place.rpartition(":")[0] or place
