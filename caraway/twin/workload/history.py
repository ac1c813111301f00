"""Replay the jobs of a history, an epoch file or a job event log."""

import io
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from caraway.condor.ads.ad import Value
from caraway.errors import located
from caraway.limits import MAX_JOBS_IN_ROW
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.membership import is_dagman
from caraway.model.jobs.merging import merge_jobs
from caraway.model.jobs.reader import read_jobs
from caraway.model.jobs.record import JobId, JobRecord
from caraway.text.source import Source
from caraway.twin.workload import fields
from caraway.twin.workload.as_submitted import (
    AsSubmitted,
    as_submitted,
    in_workflow,
    seconds_asleep,
)
from caraway.twin.workload.listing import Listing
from caraway.twin.workload.membership import DagmanJob, dagman_of
from caraway.twin.workload.model import Replay, Submission
from caraway.twin.workload.recorded_workflows import (
    RecordedJob,
    Watch,
    find_workflows,
    scan_interval,
)

# A replay uses only the distances between times, so any year will do for a log that names none.
_END_OF_2025 = 1_767_139_199
_HEAD_BYTES = 2**16
_CARRIED = (
    "ImageSize",
    "ExecutableSize",
    "DiskUsage",
    "ResidentSetSize",
    "ProportionalSetSizeKb",
    "RequestDisk",
    "RequestGPUs",
    "JobPrio",
    "KeepClaimIdle",
)
_SLOTLESS = "of a universe that takes no slot"
_DROPPED_ROLES = {
    "scheduler": _SLOTLESS,
    "local": _SLOTLESS,
    "grid": _SLOTLESS,
    "routed": "that the job router copied to run as another",
    "factory": "that had not finished",
}


class _Listed(NamedTuple):
    job: JobRecord
    line: int
    attributes: dict[str, Value]
    submitted: AsSubmitted
    dagman: DagmanJob | None


def read_history(source: Source) -> Replay:
    listing = Listing(source.name)
    counts: Counter[str] = Counter()
    dagmen: dict[tuple[str, int], DagmanJob] = {}
    recorded: list[tuple[RecordedJob, Submission]] = []
    for listed in _jobs(source, listing):
        job, line = listed.job, listed.line
        if listed.dagman:
            dagmen[job.id[:2]] = listed.dagman
            continue
        if reason := _reason_to_drop(job):
            listing.drop(line, reason)
            continue
        origin = f"{source.name}:{line}"
        with located(origin):
            submissions = list(_submissions(listed, origin))
        if (member := listed.submitted.member) and len(submissions) == 1:
            times = job.runs[0].start, job.runs[-1].end
            own = RecordedJob(job.id.submitted or 0, *job.id[:2], *times, member)
            recorded.append((own, submissions.pop()))
        for submission in submissions:
            listing.add(submission)
        counts["apart"] += bool(listed.submitted.apart)
        counts[job.status] += 1
        counts["parallel"] += job.hosts > 1
        counts["rerun"] += len(submissions) > 1
    _add_workflows(listing, sorted(recorded, key=_order), dagmen, source.name)
    listing.notes.extend(f"{source.name}: {note}" for note in _assumptions(counts))
    return listing.replay()


def _order(pair: tuple[RecordedJob, Submission]) -> tuple[object, ...]:
    return *pair[0][:3], pair[1].attributes.get("HistoryProcId", 0)


def _add_workflows(
    listing: Listing,
    recorded: list[tuple[RecordedJob, Submission]],
    dagmen: dict[tuple[str, int], DagmanJob],
    name: str,
) -> None:
    watch = Watch(scan=scan_interval(dagmen.values()) or Watch().scan)
    found = find_workflows([job for job, _ in recorded], dagmen, watch)
    listing.notes.extend(f"{name}: {basis}: {text}" for basis, text in found.notes)
    for (_, submission), place in zip(recorded, found.places, strict=True):
        assert place
        workflow = place.workflow._replace(key=f"{name} {place.workflow.key}")
        listing.add(in_workflow(submission, place._replace(workflow=workflow), place.submitted))


def _jobs(source: Source, listing: Listing) -> list[_Listed]:
    """Each job once. An epoch file has a record for each of its runs."""
    data = io.BytesIO(source.text.encode(errors="replace"))
    file = io.BufferedReader(data, _HEAD_BYTES)
    jobs: dict[JobId | int, _Listed] = {}
    for job, line, ad in read_jobs(source.name, file, listing.notes, _END_OF_2025):
        key = job.id if job.id.schedd or job.source == "epoch" else line
        if key not in jobs:
            own = JobAttributes(ad)
            dagman = dagman_of(job.id.submitted or 0, job.as_of, ad) if is_dagman(own) else None
            jobs[key] = _Listed(job, line, _carried(job, own), as_submitted(job, ad, own), dagman)
            continue
        known = jobs[key]
        if job.source == known.job.source != "epoch":
            listing.drop(line, "listed twice")
        jobs[key] = known._replace(job=merge_jobs(known.job, job))
    return list(jobs.values())


def _carried(job: JobRecord, ad: JobAttributes) -> dict[str, Value]:
    numbers = {name: ad.number(name.lower()) for name in _CARRIED}
    if job.requested.gpus:
        numbers["RequestGPUs"] = job.requested.gpus
    numbers["HistoryClusterId"] = job.id.cluster or None
    numbers["HistoryProcId"] = job.id.proc if job.id.proc >= 0 else None
    return {name: number for name, number in numbers.items() if number is not None}


def _reason_to_drop(job: JobRecord) -> str | None:
    logged = job.source == "event-log"
    if job.id.submitted is None and logged:
        return "submitted before the job event log begins"
    if job.id.submitted is None or not (job.submitter or logged):
        return "with no QDate or no Owner"
    if job.role != "slot":
        return _DROPPED_ROLES[job.role]
    if not job.finished and job.status != "unknown":
        return "that had not finished" + (" where the job event log ends" if logged else "")
    ran = job.runs and (job.status == "completed" or any(run.seconds for run in job.runs))
    return None if ran else "that never ran"


def _submissions(listed: _Listed, origin: str) -> Iterator[Submission]:
    """One for each run that is known singly, queued again as the one before it ended."""
    job, _, attributes, (cpus, memory, released, deferral, apart, _), _ = listed
    submitter = fields.submitter(job.submitter.rpartition("@")[0] or job.submitter or "unknown")
    runs = [run for run in job.runs if not run.summed]
    # Of the runs that an ad only sums up, the work that a checkpoint kept is still to be done.
    kept = sum(run.committed for run in job.runs if run.summed)
    queued = job.id.submitted or 0
    for run in runs:
        is_last = run is runs[-1]
        asleep = seconds_asleep(deferral, run.start, run.end)
        yield Submission(
            time=fields.seconds("QDate", queued),
            submitter=submitter,
            runtime=fields.seconds("the run time", run.seconds - asleep + (kept if is_last else 0)),
            count=fields.whole("MaxHosts", job.hosts, 1, MAX_JOBS_IN_ROW),
            cpus=fields.whole("RequestCpus", cpus, 1, fields.MAX_CPUS),
            memory=None if memory is None else fields.memory(memory),
            attributes=attributes,
            origin=origin,
            removed=job.status == "removed" or not is_last,
            held=max(released - queued, 0),
            deferral=max(deferral - queued, 0),
            apart=apart,
        )
        queued = run.end


def _assumptions(counts: Counter[str]) -> Iterator[str]:
    if counts["removed"]:
        yield (
            f"{counts['completed']:,} jobs completed and {counts['removed']:,} were removed; "
            "a removed job runs for as long as it did then"
        )
    if counts["apart"]:
        yield (
            f"jobs that were held for an unknown time: {counts['apart']:,}; each is released as it "
            "really started, and comparisons leave it out"
        )
    if counts["rerun"]:
        yield (
            f"jobs that ran more than once: {counts['rerun']:,}; each run is replayed as a job, "
            "and all but the last end by removal"
        )
    if counts["parallel"]:
        yield (
            f"parallel jobs: {counts['parallel']:,}; each is replayed as a job for each of its "
            "hosts, and those need not start together"
        )
