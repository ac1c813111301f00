"""A stored job's attributes, as a constraint, a column or a grouping sees them."""

from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.ads.lines import ATTRIBUTE_NAME
from caraway.condor.ads.values import format_value
from caraway.condor.classad import ClassAd, evaluate
from caraway.condor.classad.values import ABSENT
from caraway.errors import InputError
from caraway.model.jobs.job import Job, first_start, last_machine
from caraway.model.jobs.record import JobRecord

STATUS_CODES = {"idle": 1, "running": 2, "removed": 3, "completed": 4, "held": 5}

_REQUESTS = ("RequestCpus", "RequestMemory", "RequestGPUs")


def job_attributes(job: Job) -> ClassAd:
    """The job's ad, put right and filled in from its record."""
    record = job.record
    if record.source in ("event-log", "epoch"):
        told = _as_ad(record)
        if str(job.ad.get("LastRemoteHost")).endswith(f"@{last_machine(record)}"):
            told["LastRemoteHost"] = job.ad["LastRemoteHost"]
        return ClassAd(job.ad | told)
    stored = ClassAd(job.ad)
    # After the run, a request that is an expression no longer gives what was provisioned.
    corrections: Ad = {
        name: amount
        for name, amount in zip(_REQUESTS, record.requested, strict=True)
        if record.runs and isinstance(stored[name.lower()], Expression)
    }
    if stored["remotewallclocktime"] in (ABSENT, 0) and (seconds := _wall_seconds(record)):
        corrections["RemoteWallClockTime"] = seconds
    return ClassAd(job.ad | corrections) if corrections else stored


def value_of(ad: ClassAd, name: str, now: int) -> Value:
    """An attribute's value or, for an expression that needs a slot to have one, its text."""
    found = ad[name.lower()]
    if not isinstance(found, Expression):
        return None if found is ABSENT else found
    try:
        value = evaluate(found.text, ad, now=now)
    except InputError:
        return found
    return found if value is None else value


def as_text(value: Value) -> str:
    """As in a CSV cell: no quotes around text, 5 for 5.0, and nothing for what is undefined."""
    if value is None or isinstance(value, str):
        return value or ""
    return format_value(value).removesuffix(".0") if type(value) is float else format_value(value)


def check_attribute_name(name: str, option: str) -> str:
    if not ATTRIBUTE_NAME.fullmatch(name):
        raise InputError(f"{name!r:.60} is not the name of a job attribute", option=option)
    return name


def _wall_seconds(job: JobRecord) -> int:
    return sum(run.seconds for run in job.runs if run.over)


def _as_ad(job: JobRecord) -> Ad:
    cpus, memory, gpus = job.requested
    ad: Ad = {
        "ClusterId": job.id.cluster,
        "ProcId": job.id.proc,
        "Owner": job.owner or None,
        "JobStatus": STATUS_CODES.get(job.status),
        "QDate": job.id.submitted,
        "JobStartDate": first_start(job),
        "JobCurrentStartDate": job.runs[-1].start if job.runs else None,
        "CompletionDate": job.ended if job.status == "completed" else None,
        "NumJobStarts": len(job.runs),
        "RemoteWallClockTime": _wall_seconds(job),
        "CommittedTime": sum(run.committed for run in job.runs),
        "LastRemoteHost": last_machine(job) or None,
        "MemoryUsage": job.memory_used,
        "ExitCode": job.exit_code,
        "ExitSignal": job.exit_signal,
        "HoldReasonCode": job.hold_code,
        "HoldReasonSubCode": job.hold_subcode,
    }
    # A log states the requests only once the job has run.
    if memory is not None:
        ad.update(zip(_REQUESTS, (cpus, memory, gpus or None), strict=True))
    return {name: value for name, value in ad.items() if value is not None}
