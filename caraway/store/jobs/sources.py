"""Each job exactly once, whatever tells of it and in whatever order.

A report is what one source says of a job: the queue, the history, the epochs or an event log.
A job keeps a report for each source, and its record is always made afresh from them.
"""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import chain
from typing import NamedTuple

from caraway.model.jobs.events import join_events
from caraway.model.jobs.job import first_start
from caraway.model.jobs.merging import merge_jobs
from caraway.model.jobs.record import JobRecord, JobRun

# An event log names no schedd, and as a rule no time zone or even year.
_DAY, _YEAR = 86_400, 31_557_600
# Zones lie whole quarters of an hour from UTC.
_ZONE_STEP, _FURTHEST_ZONE = 900, 14 * 3600
# How long after something happened its event may be written.
_LOG_DELAY = 60
# The first of these that tells of a job gives its ad.
_SOURCES = ("history", "queue", "epoch", "event-log")


class Report(NamedTuple):
    record: JobRecord
    attribute_count: int
    # Where its ad is, as the place of a table and of a row. Only a job's first report keeps one.
    ad: tuple[int, int] | None = None


# One job's reports, in the order of _SOURCES.
Reports = tuple[Report, ...]


def add_reports(jobs: Iterable[Reports], new: Iterable[Report]) -> list[Reports]:
    """The jobs of one cluster and proc, once more is known of them."""
    reports = [*chain.from_iterable(jobs), *new]
    if len(reports) == 1:
        return [(reports[0],)]
    # Logs come last, so that each can choose among all the jobs that ads tell of.
    reports.sort(key=lambda report: _placing_order(report.record))
    groups: list[dict[str, Report]] = []
    for report in reports:
        group = _group_for(report.record, groups)
        source = report.record.source
        group[source] = _merge(group[source], report) if source in group else report
    return [tuple(group[source] for source in _SOURCES if source in group) for group in groups]


def record_of(reports: Reports) -> JobRecord:
    """A history's figures stand, so that no other form of the same job can change its usage."""
    best = reports[0].record
    if len(reports) == 1:
        return best
    merged = _merge_all(reports)
    if best.source != "history":
        return merged
    best = best._replace(events=reduce(join_events, (e.events for e in _aligned(reports))))
    return best._replace(runs=merged.runs) if _sums(merged.runs) == _sums(best.runs) else best


def runs_of(reports: Reports) -> tuple[JobRun, ...]:
    return _merge_all(reports).runs


def log_offset(logged: int, true: int) -> int | None:
    """By how much a log's zone and year were guessed wrong, if these times can be one moment."""
    offset = round((logged - true) / _ZONE_STEP) * _ZONE_STEP
    years = round(offset / _YEAR)
    # Leap days put a date up to a day from where whole years would.
    slack = _FURTHEST_ZONE + (_DAY if years else 0)
    fits = abs(offset - years * _YEAR) <= slack and abs(logged - true - offset) <= _LOG_DELAY
    return offset if fits else None


def _placing_order(job: JobRecord) -> tuple[bool, bool, bool, int, str]:
    submitted = job.id.submitted
    logged = job.source == "event-log"
    return logged, not job.id.schedd, submitted is None, submitted or 0, job.id.schedd


def _group_for(job: JobRecord, groups: list[dict[str, Report]]) -> dict[str, Report]:
    """The reports that tell of the same job. If there are none, a group is added."""
    distances = [
        (distance, place)
        for place, group in enumerate(groups)
        for report in group.values()
        if (distance := _distance(job, report.record)) is not None
    ]
    if not distances:
        groups.append({})
        return groups[-1]
    return groups[min(distances)[1]]


def _distance(job: JobRecord, other: JobRecord) -> int | None:
    """Seconds by which two reports disagree, or None if they are of different jobs."""
    if job.source != "event-log":
        same_schedd = job.id.schedd in ("", other.id.schedd)
        return 0 if same_schedd and job.id.submitted == other.id.submitted else None
    if fitting := [abs(a - b) for a, b in _moments(job, other) if log_offset(a, b) is not None]:
        return min(fitting)
    # A log that was rotated lacks the job's beginning.
    began = other.id.submitted or other.as_of
    if job.id.submitted is None and not other.finished and job.as_of >= began - _FURTHEST_ZONE:
        return _FURTHEST_ZONE + abs(job.as_of - began)
    return None


def _moments(one: JobRecord, other: JobRecord) -> Iterator[tuple[int, int]]:
    """The times of submission, of the end and of the first start, where both reports have them."""
    pairs = (
        (one.id.submitted, other.id.submitted),
        (one.ended, other.ended),
        (first_start(one), first_start(other)),
    )
    return ((a, b) for a, b in pairs if a is not None and b is not None)


def _merge(old: Report, new: Report) -> Report:
    """Two reports from one source. The ad is the newer, else the fuller, else the old one."""
    if old.record == new.record:
        return new if new.attribute_count > old.attribute_count else old
    best, other = sorted((old, new), key=_fullness, reverse=True)
    if best.record.source == "history":
        return best
    record = merge_jobs(_with_times_of(best.record, other.record), best.record)
    known = best.record.id if best.record.id.submitted else other.record.id
    schedd = best.record.id.schedd or other.record.id.schedd
    return best._replace(record=record._replace(id=known._replace(schedd=schedd)))


def _fullness(report: Report) -> tuple[bool, int, int]:
    return report.record.finished, report.record.as_of, report.attribute_count


def _aligned(reports: Reports) -> Iterator[JobRecord]:
    return (_with_times_of(reports[0].record, report.record) for report in reports)


def _merge_all(reports: Reports) -> JobRecord:
    best = reports[0].record
    if len(reports) == 1:
        return best
    by_source = {record.source: record for record in _aligned(reports)}
    # A queue may have seen only the beginning of a run, so it yields to all that tell of the end.
    queued = by_source.pop("queue", None)
    last = [queued] if queued and "history" not in by_source else []
    return reduce(merge_jobs, [*by_source.values(), *last])


def _with_times_of(other: JobRecord, job: JobRecord) -> JobRecord:
    """The job with an event log's times set right by what another report says."""
    offsets = (log_offset(*pair) for pair in _moments(job, other))
    offset = next((found for found in offsets if found is not None), 0)
    if job.source != "event-log" or not offset:
        return job
    submitted = job.id.submitted
    return job._replace(
        id=job.id._replace(submitted=submitted and submitted - offset),
        as_of=job.as_of - offset,
        ended=job.ended and job.ended - offset,
        runs=tuple(r._replace(start=r.start - offset, end=r.end - offset) for r in job.runs),
        events=tuple(event._replace(time=event.time - offset) for event in job.events),
    )


def _sums(runs: tuple[JobRun, ...]) -> list[float]:
    figures = (
        (
            run.seconds,
            run.committed,
            run.cpu_seconds or 0,
            0 if run.cpu_seconds is None else run.seconds,
            *(run.seconds * (amount or 0) for amount in run.resources),
        )
        for run in runs
    )
    return [*(run.start for run in runs[:1]), *map(sum, zip(*figures, strict=True))]
