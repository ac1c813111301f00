"""A job's ClassAd, as condor_q or condor_history would show it."""

from collections.abc import Iterator
from functools import lru_cache

from caraway.condor.ads.ad import Ad, Expression
from caraway.twin.expressions import as_number
from caraway.twin.schedd.behaviour import MEASURED
from caraway.twin.schedd.jobs import COMPLETED, RUNNING, Job
from caraway.twin.schedd.requests import SUBMIT_DEFAULTS, Request, expression_text
from caraway.twin.schedd.rounding import Rounding
from caraway.twin.startd.slot import Slot

_PER_JOB = ("ProcId", "GlobalJobId")
_REJECTION = ("LastRejMatchTime", "LastRejMatchReason")  # only the first job is told


class JobAds:
    """One schedd's. A `Job` may stand for several, so `brief` and `whole` give an ad for each."""

    def __init__(self, schedd: str, rounding: Rounding, asset_names: tuple[str, ...]) -> None:
        self.schedd = schedd
        self._rounding = rounding
        self._asset_names = asset_names
        self.as_submitted = lru_cache(maxsize=256)(self._as_submitted)

    def brief(self, job: Job) -> Iterator[Ad]:
        """What the workload gave, the job's times and counts, and what policies did to it."""
        own = _status_attributes(job) | (job.remarks or {})
        own |= job.manager.attributes(job) if job.manager else {}
        own["Owner"] = job.submitter.ad["Owner"]
        own["AccountingGroup"] = job.submitter.ad["AccountingGroup"]
        taken = {name.lower() for name in (*own, *_PER_JOB)}
        given = {k: v for k, v in job.request.written.items() if k.lower() not in taken}
        common = self._written(given | own)
        return (common | self.ids(job, proc) for proc in range(job.proc, job.proc + job.count))

    def whole(self, job: Job, now: int) -> Iterator[Ad]:
        yield (first := self._listed(job, now))
        common = {k: v for k, v in first.items() if k not in _REJECTION} if job.count > 1 else {}
        for proc in range(job.proc + 1, job.proc + job.count):
            yield common | self.ids(job, proc)

    def grouped(self, job: Job, now: int) -> Ad:
        """One ad for all that the job stands for, as `condor_q -autocluster` lists them."""
        ad = self._listed(job, now)
        if job.count > 1:
            ad["JobCount"] = job.count
            ad["JobIds"] = f"{job.cluster}.{job.proc} ... {job.cluster}.{job.proc + job.count - 1}"
        return ad

    def first(self, job: Job, now: int) -> Ad:
        """The ad of the first of them, at an epoch second that may lie ahead."""
        own = _status_attributes(job) | self.ids(job, job.proc)
        own["JobRunCount"] = own["NumShadowStarts"] = job.runs
        own["TotalSubmitProcs"] = job.submission.count
        if job.manager:
            own |= job.manager.attributes(job)
        if job.slot:
            own |= self._run_attributes(job, job.slot, now)
        if job.status == COMPLETED:
            own |= {"ExitCode": job.request.behaviour.exit_code, "ExitBySignal": False}
        own |= job.remarks or {}
        return job.submitter.ad | self.as_submitted(job.request) | self._written(own)

    def ids(self, job: Job, proc: int) -> Ad:
        return {"ProcId": proc, "GlobalJobId": f"{self.schedd}#{job.cluster}.{proc}#{job.queued}"}

    def _listed(self, job: Job, now: int) -> Ad:
        ad = self.first(job, now)
        ad["AutoClusterId"] = job.autocluster.number
        ad.update(zip(_REJECTION, job.rejection or (), strict=False))
        return ad

    def _as_submitted(self, request: Request) -> Ad:
        ad = {k: v for k, v in SUBMIT_DEFAULTS.items() if k.lower() not in request.matching_ad}
        hidden = MEASURED | {"requirements"}
        ad |= {name: value for name, value in request.written.items() if name.lower() not in hidden}
        own = expression_text(request.matching_ad.get("requirements"))
        wanted = zip(self._asset_names, request.assets, strict=False)
        resources = ("Memory", "Cpus", *(name for name, amount in wanted if amount))
        clauses = [own, *(f"TARGET.{name} >= Request{name}" for name in resources)]
        ad["Requirements"] = Expression(" && ".join(f"({clause})" for clause in clauses if clause))
        return self._written(ad)

    def _run_attributes(self, job: Job, slot: Slot, now: int) -> Ad:
        running, kind, behaviour = job.status == RUNNING, slot.kind, job.request.behaviour
        ad = behaviour.usage(now - job.current_start if running else job.last_run, not running)
        ad["RemoteHost" if running else "LastRemoteHost"] = slot.name
        ad["JobCurrentStartExecutingDate"] = job.current_start
        ad["MachineAttrMachine0"] = slot.machine.name
        ad["MachineAttrSlotWeight0"] = slot.weight
        ad["CpusProvisioned"] = ad["MachineAttrCpus0"] = kind.cpus
        ad["MemoryProvisioned"] = kind.memory
        for name, amount in zip(self._asset_names, kind.assets, strict=False):
            ad[f"{name}Provisioned"] = amount
        ad["CumulativeSlotTime"] = job.wall_clock * slot.weight
        ad["CommittedSlotTime"] = job.committed * slot.weight
        if behaviour.busy_cores is not None:
            this_run = as_number(ad.get("RemoteUserCpu")) if running else 0.0
            ad["CumulativeRemoteUserCpu"] = int(behaviour.busy_cores * job.wall_clock) + this_run
            ad["CumulativeRemoteSysCpu"] = 0.0
        if not running:
            ad["LastRemoteWallClockTime"] = float(job.last_run)
        return ad

    def _written(self, attributes: Ad) -> Ad:
        ad = attributes.copy()
        for name in filter(self._rounding.has_rule, attributes):
            self._rounding.write(ad, name, attributes[name])
        return ad


def _status_attributes(job: Job) -> Ad:
    ad: Ad = {
        "MyType": "Job",
        "ClusterId": job.cluster,
        "QDate": job.queued,
        "JobStatus": job.status,
        "EnteredCurrentStatus": job.entered_status,
        "NumJobStarts": job.runs,
        "NumCkpts": job.checkpoints,  # the one sum that the shadow reads back unrounded
        "CommittedTime": job.committed,
        "RemoteWallClockTime": job.wall_clock,
    }
    if job.runs:
        ad["JobStartDate"], ad["JobCurrentStartDate"] = job.first_start, job.current_start
    if job.status == COMPLETED:
        ad["CompletionDate"] = job.entered_status
    return ad
