"""The record of a job, from its ad in a queue, a history or an epoch file."""

import re

from caraway.condor.ads.ad import Value
from caraway.model.jobs.ad_runs import ON_A_SLOT, epoch_run, runs_of
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.events import job_event
from caraway.model.jobs.record import (
    JobEvent,
    JobId,
    JobRecord,
    JobRole,
    JobSource,
    JobStatus,
    Resources,
)
from caraway.model.jobs.user import ownership

_STATUSES: dict[Value, JobStatus] = {1: "idle", 3: "removed", 4: "completed", 5: "held"}
_STATUSES.update(dict.fromkeys(ON_A_SLOT, "running"))
_SLOTLESS_UNIVERSES: dict[Value, JobRole] = {7: "scheduler", 9: "grid", 12: "local"}
_PARALLEL_UNIVERSE = 11
_NUMBERS = re.compile(r"#([0-9]{1,10})\.([0-9]{1,10})")
_VACATED_FOR_REMOVAL = 1023


def is_job_ad(ad: JobAttributes) -> bool:
    """An epoch file also has records of transfers, and of each run's start."""
    return (
        ad.text("mytype").lower() in ("job", "")
        and ad.text("epochadtype").upper() in ("EPOCH", "")
        and "qdate" in ad
    )


def job_from_ad(ad: JobAttributes, seen: int | None = None) -> JobRecord:
    """`seen` is when the ad was obtained, for a queued job whose ad has no ServerTime."""
    written = ad.date("epochwritedate")
    status = _epoch_status(ad) if written else _status(ad)
    submitted = ad.date("qdate")
    changed = ad.date("enteredcurrentstatus")
    source: JobSource
    if written:
        source, as_of = "epoch", written
    elif status in ("completed", "removed"):
        source, as_of = "history", ad.date("completiondate") or changed or submitted or 0
    else:
        source, as_of = "queue", ad.date("servertime") or seen or changed or submitted or 0

    requested, given = _resources(ad)
    hosts = 1
    if ad.value("jobuniverse") == _PARALLEL_UNIVERSE:
        hosts = max(1, ad.whole("maxhosts") or ad.whole("minhosts") or 1)
        given = Resources(
            given.cpus * hosts, given.memory and given.memory * hosts, given.gpus * hosts
        )
    runs = (epoch_run if written else runs_of)(ad, status, as_of, given)

    # An evicted job keeps the signal that ended its run.
    signalled = ad.value("exitbysignal") is True
    completed, held = status == "completed", status == "held"
    return JobRecord(
        _job_id(ad, submitted),
        source,
        status,
        as_of,
        *ownership(ad),
        requested,
        runs,
        _role(ad),
        hosts,
        ended=as_of if completed or status == "removed" else None,
        exit_code=ad.whole("exitcode") if completed and not signalled else None,
        exit_signal=ad.whole("exitsignal") if completed and signalled else None,
        hold_code=ad.whole("holdreasoncode") if held else None,
        hold_subcode=ad.whole("holdreasonsubcode") if held else None,
        memory_used=_memory_used(ad) if runs else None,
        to_come=_to_come(ad) if source == "queue" else 0,
        events=_hold_events(ad, status, changed) if source == "queue" and changed else (),
    )


def _hold_events(ad: JobAttributes, status: JobStatus, changed: int) -> tuple[JobEvent, ...]:
    """Only while it lasts does an ad say when a hold began, or ended."""
    if status == "held":
        return (job_event(changed, "held", ad.text("holdreason")),)
    if status == "idle" and ad.value("lastjobstatus") == 5:
        return (job_event(changed, "released", ad.text("releasereason")),)
    return ()


def _job_id(ad: JobAttributes, submitted: int | None) -> JobId:
    """An ad that was cut down to a few attributes may have its numbers only in GlobalJobId."""
    global_id = ad.text("globaljobid")
    cluster, proc = ad.whole("clusterid"), ad.whole("procid")
    if (cluster is None or proc is None) and (numbers := _NUMBERS.search(global_id)):
        cluster, proc = int(numbers[1]), int(numbers[2])
    if cluster is None or proc is None:
        proc = -1
    return JobId(global_id.partition("#")[0], cluster or 0, proc, submitted)


def _status(ad: JobAttributes) -> JobStatus:
    # A spooled job stays in the queue when it completes, until it is removed.
    if ad.value("jobstatus") == 3 and ad.value("lastjobstatus") == 4:
        return "completed"
    if "jobstatus" in ad:
        return _STATUSES.get(ad.value("jobstatus"), "unknown")
    ran = ad.date("completiondate") or ad.seconds("remotewallclocktime")
    return "completed" if ran else "unknown"


def _epoch_status(ad: JobAttributes) -> JobStatus:
    """The shadow's copy of the ad says "running" to the last, but tells how the run ended."""
    if ad.value("vacatereasoncode") == _VACATED_FOR_REMOVAL:
        return "removed"
    start = ad.date("jobcurrentstartdate") or 0
    vacated = "vacatereasoncode" in ad or (ad.date("lastvacatetime") or 0) > start
    return "completed" if ad.positive("numjobcompletions") and not vacated else "unknown"


def _resources(ad: JobAttributes) -> tuple[Resources, Resources]:
    """What the job asked for, and what it was given."""
    cpus, cpus_given = _amounts(ad, "requestcpus", "cpusprovisioned")
    memory, memory_given = _amounts(ad, "requestmemory", "memoryprovisioned")
    gpus, gpus_given = _amounts(ad, "requestgpus", "gpusprovisioned")
    if ad.number("gpusprovisioned") == 0:
        gpus_given = 0
    return (
        Resources(cpus or 1, memory, gpus or 0),
        Resources(cpus_given or 1, memory_given, gpus_given or 0),
    )


def _amounts(ad: JobAttributes, request: str, provision: str) -> tuple[float | None, float | None]:
    given = ad.positive(provision)
    # An expression may refer to the slot, or to usage that was measured only after the match.
    if given is not None and ad.is_expression(request):
        return given, given
    asked = ad.positive(request)
    return asked, given or asked


def _role(ad: JobAttributes) -> JobRole:
    if ad.text("routedtojobid"):
        return "routed"
    if "procid" not in ad and "jobmaterializenextprocid" in ad:
        return "factory"
    return _SLOTLESS_UNIVERSES.get(ad.value("jobuniverse"), "slot")


def _memory_used(ad: JobAttributes) -> float | None:
    """MemoryUsage is as a rule an expression of the resident size after it was rounded up."""
    resident = ad.positive("residentsetsize")
    if resident and (ad.is_expression("memoryusage") or "memoryusage" not in ad):
        return resident / 1024
    return ad.positive("memoryusage")


def _to_come(ad: JobAttributes) -> int:
    made = ad.whole("jobmaterializenextprocid")
    if made is None:
        return 0
    return max(0, (ad.whole("totalsubmitprocs") or 0) - made)
