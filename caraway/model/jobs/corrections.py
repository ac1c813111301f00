"""Where a job's record knows better than its ad, for a constraint, a column or a grouping."""

from caraway.condor.ads.ad import Ad
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.job import Job, first_start, last_machine
from caraway.model.jobs.record import JobRecord

STATUS_CODES = {"idle": 1, "running": 2, "removed": 3, "completed": 4, "held": 5}

_REQUESTS = ("RequestCpus", "RequestMemory", "RequestGPUs")


def corrections(job: Job) -> Ad:
    record = job.record
    if record.source in ("event-log", "epoch"):
        told = _as_ad(record)
        if str(job.ad.get("LastRemoteHost")).endswith(f"@{last_machine(record)}"):
            told["LastRemoteHost"] = job.ad["LastRemoteHost"]
        return told
    if not record.runs:
        return {}
    ad = JobAttributes(job.ad)
    # After the run, a request that is an expression no longer gives what was provisioned.
    found: Ad = {
        name: amount
        for name, amount in zip(_REQUESTS, record.requested, strict=True)
        if ad.is_expression(name.lower())
    }
    if not ad.value("remotewallclocktime") and (seconds := _wall_seconds(record)):
        found["RemoteWallClockTime"] = seconds
    return found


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
        "GPUsAverageUsage": job.runs[-1].gpus_busy if job.runs else None,
        "ExitCode": job.exit_code,
        "ExitSignal": job.exit_signal,
        "HoldReasonCode": job.hold_code,
        "HoldReasonSubCode": job.hold_subcode,
    }
    # A log states the requests only once the job has run.
    if memory is not None:
        ad.update(zip(_REQUESTS, (cpus, memory, gpus or None), strict=True))
    return {name: value for name, value in ad.items() if value is not None}
