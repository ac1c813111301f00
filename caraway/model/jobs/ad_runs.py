"""A job's runs, out of the dates and totals in its ad."""

from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.record import JobRun, JobStatus, Resources

# JobStatus while a job holds a slot: running, transferring output and suspended.
ON_A_SLOT = (2, 6, 7)
# The shadow and the schedd each time a run, in whole seconds.
_CLOCK_SLACK = 2
# How far back an ad's MachineAttrCpus<N> are read.
_MOST_SIZES = 100


def runs_of(
    ad: JobAttributes, status: JobStatus, as_of: int, resources: Resources
) -> tuple[JobRun, ...]:
    """The latest run, after one that sums up any earlier ones."""
    first = ad.date("jobstartdate")
    start = ad.date("jobcurrentstartdate") or first
    total = ad.seconds("remotewallclocktime") or 0
    if start is None:
        return _undated_run(ad, status, as_of, resources)
    reran = start > first if first else (ad.number("numjobstarts") or 0) > 1
    # The schedd adds a run to the total only once its shadow has gone.
    pending = status == "running" or not total or (status != "completed" and "shadowbday" in ad)
    seconds = max(0, _latest_seconds(ad, status, as_of, start, reran, pending))
    latest = _run(ad, start, seconds, resources, status)
    saved = ad.seconds("committedtime") or 0
    # Old shadows left it at 0 for a job that completed.
    if saved or ("committedtime" in ad and seconds <= _CLOCK_SLACK):
        latest = latest._replace(committed=min(latest.committed, saved))
    earlier_seconds = (total if pending else total - seconds) if reran else 0
    if first:
        # Rounding inflates the total at each run, but the earlier runs cannot overlap the latest.
        earlier_seconds = min(earlier_seconds, start - first)
    if earlier_seconds <= 0:
        if status != "completed":
            latest = latest._replace(committed=min(saved, seconds))
        return (latest,)

    saved -= latest.committed
    earlier_start = first or start - earlier_seconds
    all_cpu = _cpu_seconds(ad, "cumulativeremote")
    earlier = JobRun(
        earlier_start,
        earlier_start + earlier_seconds,
        resources._replace(cpus=_earlier_cpus(ad, resources.cpus, earlier_seconds)),
        committed=min(saved, earlier_seconds) if saved > _CLOCK_SLACK else 0,
        cpu_seconds=None if all_cpu is None else max(0, all_cpu - (latest.cpu_seconds or 0)),
        summed=True,
        remote_pool=latest.remote_pool,
    )
    if status != "completed" and saved > earlier_seconds:
        latest = latest._replace(committed=min(saved - earlier_seconds, seconds))
    return earlier, latest


def epoch_run(
    ad: JobAttributes, status: JobStatus, written: int, resources: Resources
) -> tuple[JobRun, ...]:
    """The one run at whose end a shadow wrote this record."""
    start = ad.date("jobcurrentstartdate") or ad.date("shadowbday")
    if start is None:
        return ()
    run = _run(ad, start, max(0, written - start), resources, status)
    checkpoint = ad.date("joblastcheckpointtime") or 0
    if status != "completed" and checkpoint > start:
        run = run._replace(committed=min(checkpoint - start, run.seconds))
    return (run,)


def gpus_busy(ad: JobAttributes) -> float | None:
    """HTCondor sums a job's use over its GPUs."""
    busy = ad.number("gpusaverageusage")
    busy = ad.number("gpususage") if busy is None else busy
    return busy if busy is not None and busy >= 0 else None


def _latest_seconds(
    ad: JobAttributes, status: JobStatus, as_of: int, start: int, reran: bool, pending: bool
) -> int:
    """Dates come first where they mark the end of the run, since rounding corrupts the totals."""
    if status == "running":
        return as_of - start
    if (completed := ad.date("completiondate")) and completed >= start:
        return completed - start
    timed = None if pending else ad.seconds("lastremotewallclocktime")
    total = None if pending or reran else ad.seconds("remotewallclocktime")
    # A shadow that reconnects times the run afresh.
    if ad.positive("numjobreconnects"):
        timed = total or timed
    elif timed is not None or total is not None:
        return timed if timed is not None else total or 0
    left = ad.date("enteredcurrentstatus")
    if left and (status == "completed" or ad.value("lastjobstatus") in ON_A_SLOT):
        return left - start
    if (vacated := ad.date("lastvacatetime")) and vacated >= start:
        return vacated - start
    return timed or 0


def _earlier_cpus(ad: JobAttributes, latest: float, earlier_seconds: int) -> float:
    """The mean cores of the runs before the latest. A job may take what each slot has."""
    count = (ad.whole("numjobstarts") or 2) - 1
    sizes = {ad.positive(f"machineattrcpus{n}") for n in range(1, min(count, _MOST_SIZES) + 1)}
    if ad.value("machineattrcpus0") != latest:
        return latest
    if len(sizes) == 1 and (size := sizes.pop()):
        return size
    # The schedd sums each run's time by its slot's weight, which as a rule is its cores.
    slot_time, total = ad.positive("cumulativeslottime"), ad.positive("remotewallclocktime")
    weight = ad.number("machineattrslotweight0") or (latest if any(sizes) else None)
    if not slot_time or not total or weight != latest:
        return latest
    mean = latest + (slot_time - total * latest) / earlier_seconds
    return mean if mean >= 1 else latest


def _undated_run(
    ad: JobAttributes, status: JobStatus, as_of: int, resources: Resources
) -> tuple[JobRun, ...]:
    """An ad that was cut down to a few attributes may say only for how long the job ran."""
    seconds = ad.seconds("remotewallclocktime") or ad.seconds("lastremotewallclocktime")
    if not seconds:
        return ()
    start = max(as_of - seconds, ad.date("qdate") or 0)
    return (_run(ad, start, seconds, resources, status),)


def _run(
    ad: JobAttributes, start: int, seconds: int, resources: Resources, status: JobStatus
) -> JobRun:
    slot = ad.text("remotehost") or ad.text("lastremotehost")
    is_running = status == "running"
    nodes = (ad.text("allremotehosts") or ad.text("remotehosts")).replace(",", " ").split()
    return JobRun(
        start,
        start + seconds,
        resources,
        machine=slot.rpartition("@")[2],
        committed=seconds if status == "completed" else 0,
        cpu_seconds=_cpu_seconds(ad, "remote"),
        over=not is_running,
        gpus_busy=gpus_busy(ad) if resources.gpus else None,
        # LastRemotePool stays from the run before for as long as this one lasts.
        remote_pool=ad.text("remotepool" if "remotehost" in ad else "lastremotepool"),
        nodes=tuple(node.rpartition("@")[2] for node in nodes) if len(nodes) > 1 else (),
    )


def _cpu_seconds(ad: JobAttributes, prefix: str) -> float | None:
    user = ad.number(f"{prefix}usercpu")
    return None if user is None else user + (ad.number(f"{prefix}syscpu") or 0)
