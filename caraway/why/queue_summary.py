"""A queue added up: by submitter, by the reason for waiting, and over time."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from caraway.analysis.jobs.holds import Hold, describe_hold
from caraway.analysis.pool.shares import submitter_jobs
from caraway.analysis.series.derived import SeriesReader
from caraway.condor.ads.ad import figure
from caraway.model.history import History
from caraway.model.jobs.job import JobFilter
from caraway.state.queues import CurrentQueues
from caraway.state.rounds import own_name
from caraway.text.spelling import near
from caraway.why import Cause, Explanation, submitters_meant

_JOBS_SEARCHED_FOR_OWNER = 10_000


class JobCounts(NamedTuple):
    running: float = 0
    idle: float = 0
    held: float = 0
    to_come: float = 0


class Waiting(NamedTuple):
    """Groups of one submitter's jobs that have one explanation. `example` is the largest's."""

    example: Explanation
    size: int
    jobs: list[str]


class HoldCount(NamedTuple):
    hold: Hold
    code: int | None
    size: int
    # Most held jobs first.
    submitters: list[str]


def counts_by_submitter(
    history: History, pool: str, queues: CurrentQueues | None, at: int | None
) -> dict[str, JobCounts]:
    """From the queues where they are stored, else from the submitter ads. Most waiting first."""
    counts: defaultdict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    if queues is None:
        for row in submitter_jobs(history, pool, at):
            for status in ("running", "idle", "held"):
                counts[row.name][status] += getattr(row, status) or 0
    for group in queues.groups if queues else ():
        if group.status in JobCounts._fields:
            counts[group.submitter][group.status] += group.size
            counts[group.submitter]["to_come"] += group.to_come
    found = {name: JobCounts(**each) for name, each in counts.items()}
    return dict(sorted(found.items(), key=lambda item: (-item[1].idle - item[1].held, item[0])))


def total_counts(counts: Iterable[JobCounts]) -> JobCounts:
    return JobCounts(*map(sum, zip(*counts, strict=True)))


def merge_alike(explanations: Iterable[Explanation]) -> list[Waiting]:
    """Those that need a change to ever run come first, and then the most jobs."""
    alike = defaultdict(list)
    for each in sorted(explanations, key=lambda each: -each.group.size):
        alike[each.group.submitter, each.cause, each.summary].append(each)
    merged = [
        Waiting(same[0], sum(e.group.size for e in same), [job for e in same for job in e.jobs])
        for same in alike.values()
    ]
    return sorted(merged, key=lambda each: (each.example.outlook != "never", -each.size))


def main_causes(explanations: Iterable[Explanation]) -> dict[str, list[Cause]]:
    """Each submitter's causes, that of the most jobs first."""
    causes: defaultdict[str, Counter[Cause]] = defaultdict(Counter)
    for each in explanations:
        causes[each.group.submitter][each.cause] += each.group.size
    return {name: [cause for cause, _ in each.most_common()] for name, each in causes.items()}


def holds_by_cause(queues: CurrentQueues) -> list[HoldCount]:
    held: defaultdict[tuple[Hold, int | None], Counter[str]] = defaultdict(Counter)
    for group in queues.groups:
        if group.status == "held":
            numbers = (figure(group.ad, name) for name in ("HoldReasonCode", "HoldReasonSubCode"))
            code, subcode = (None if number is None else int(number) for number in numbers)
            held[describe_hold(code, subcode), code][group.submitter] += group.size
    counts = [
        HoldCount(hold, code, jobs.total(), [name for name, _ in jobs.most_common()])
        for (hold, code), jobs in held.items()
    ]
    return sorted(counts, key=lambda each: -each.size)


def find_submitters(history: History, pool: str, typed: str) -> list[str]:
    """The submitters that a name may mean, among all who have queued, advertised or run jobs."""
    meant = submitters_meant(typed, _known_submitters(history, pool, typed))
    return sorted(meant or _charged_for(history, pool, typed))


def _charged_for(history: History, pool: str, owner: str) -> set[str]:
    """The submitters under whose names an Owner's jobs are queued, or else have lately run."""
    groups = (group for queue in history.queues(pool) for group in queue.groups)
    queued = {group.submitter for group in groups if group.ad.get("Owner") == owner}
    if queued:
        return queued
    jobs = history.jobs(pool, newest_first=True, limit=_JOBS_SEARCHED_FOR_OWNER, with_ads=False)
    return {job.record.submitter for job in jobs if job.record.owner == owner}


def near_submitters(history: History, pool: str, typed: str) -> list[str]:
    """Those to suggest for a name that means nobody."""
    return near(typed, _known_submitters(history, pool, typed))


def _known_submitters(history: History, pool: str, typed: str) -> set[str]:
    known = {group.submitter for queue in history.queues(pool) for group in queue.groups}
    known.update(map(own_name, history.names(pool, "submitter")))
    # The usage of all time is slow to read, and a whole name does not need it.
    if typed not in known:
        jobs = history.jobs(pool, JobFilter(submitter=typed), limit=1, with_ads=False)
        known.update(job.record.submitter for job in jobs)
    if typed not in known:
        known.update(history.usage(pool, "submitter", None, None).sums.names)
    return known - {""}


def submitter_series(history: History, pool: str, submitter: str) -> list[str]:
    """The names under which a submitter's ads are stored: one for each schedd."""
    return [name for name in history.names(pool, "submitter") if own_name(name) == submitter]


def series_by_peak(history: History, pool: str, metric: str, start: int, end: int) -> list[str]:
    """The submitter series that rose above 0 in the range, the highest first."""
    reader, peaks = SeriesReader(history, pool, "submitter"), {}
    for name in history.names(pool, "submitter", start, end):
        values = reader.read(name, [metric], start, end)[metric]
        peaks[name] = np.nan_to_num(values).max(initial=0)
    return sorted(filter(peaks.get, peaks), key=lambda name: -peaks[name])
