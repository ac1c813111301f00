"""Who used a pool in a period, as `caraway usage` prints it."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import pandas as pd

from caraway.analysis.jobs.attributes import as_text, check_attribute_name, job_attributes, value_of
from caraway.analysis.jobs.coverage import NO_JOB_RECORDS, expiry_notes, gap_notes
from caraway.analysis.pool.shares import Accounts, negotiators
from caraway.analysis.series.csv_writer import csv_text_row
from caraway.analysis.series.lookup import find_pool
from caraway.errors import InputError
from caraway.limits import MAX_USAGE_NAMES
from caraway.model.history import History
from caraway.model.jobs.job import JobFilter, job_time
from caraway.model.jobs.privacy import is_private
from caraway.model.usage.runs import RunTable
from caraway.model.usage.table import DAY, HOUR, NO_USAGE, PERIODS, Usage, UsageTable, join_usage
from caraway.state.rounds import ROOT_GROUP, own_name
from caraway.store.schema import LATEST_TIME
from caraway.text.times import format_time

COLUMNS = (
    *("name", "jobs", "core_hours", "goodput_core_hours", "gpu_hours"),
    *("cpu_efficiency", "memory_efficiency", "median_wait"),
)

_JOBS_AT_A_TIME = 10_000
_FEW_JOBS = 1000


class UsageReport(NamedTuple):
    by: str
    # By name, most core-hours first. Jobs that have no such name are under the empty one.
    rows: dict[str, Usage]
    notes: list[str]
    # The same by period, for charts. None if the rows are the accountant's: only core time then.
    table: UsageTable | None

    def cells(self) -> Iterator[tuple[str, list[float | None]]]:
        """Each name with the figures of COLUMNS, where None is a gap."""
        for name, usage in self.rows.items():
            hours = usage.core_seconds / HOUR
            if self.table is None:
                yield name, [None, hours, None, None, None, None, None]
            else:
                other_hours = usage.goodput_core_seconds / HOUR, usage.gpu_seconds / HOUR
                efficiencies = usage.cpu_efficiency, usage.memory_efficiency
                yield name, [usage.jobs, hours, *other_hours, *efficiencies, usage.median_wait]

    def csv(self) -> Iterator[bytes]:
        yield csv_text_row(COLUMNS)
        for name, figures in self.cells():
            yield csv_text_row([name, *map(as_text, figures)])

    def frame(self) -> pd.DataFrame:
        frame = pd.DataFrame([[name, *figures] for name, figures in self.cells()], columns=COLUMNS)
        return frame.astype(dict.fromkeys(COLUMNS[1:], float))


def usage_report(
    history: History,
    pool: str,
    by: str = "submitter",
    start: int | None = None,
    end: int | None = None,
    submitter: str | None = None,
    *,
    most_jobs: int | None = None,
) -> UsageReport:
    """By a key of PERIODS or by any job attribute; of the whole pool, or of one submitter.

    A report that would have to read more than `most_jobs` jobs one by one is refused.
    """
    find_pool(history, pool)
    by = grouping(by)
    if by in PERIODS and (submitter is None or by == "submitter"):
        table = _named(history.usage(pool, by, start, end, submitter), by)
        notes = _rounding_notes(history, pool, by, start, end)
    else:
        where = JobFilter(start, None, submitter, started_by=end)
        if most_jobs is not None and history.count_jobs(pool, where) > most_jobs:
            message = f"usage by {by} reads every job, and this range has over {most_jobs:,}"
            raise InputError(f"{message}; give a shorter one", option="by")
        table = usage_of_single_jobs(history, pool, by, where, end)
        notes = expiry_notes(history, pool, start)
    rows = table.totals()
    if not rows:
        return _without_jobs(history, pool, by, start, end, submitter)
    latest = LATEST_TIME if end is None else end
    notes += _notes(history, pool, rows, JobFilter(start, None, submitter, started_by=latest))
    return UsageReport(by, _ranked(rows), notes + gap_notes(history, pool, start, end), table)


def grouping(text: str) -> str:
    """A key of PERIODS, or else the name of an attribute."""
    by = text.strip()
    return by.lower() if by.lower() in PERIODS else check_attribute_name(by, "by")


def whole_range(history: History, pool: str) -> tuple[int, int] | None:
    """A range that holds all of a pool's usage: closely, unless it has many jobs."""
    days, jobs = history.usage_span(pool), history.job_span(pool)
    if days is None or jobs is None:
        return days
    start = days[0]
    if history.jobs_expired_until(pool) is None:
        some = list(history.jobs(pool, limit=_FEW_JOBS + 1, with_ads=False))
        starts = [run.start for job in some for run in job.record.runs]
        start = max(start, min(starts, default=start)) if len(some) <= _FEW_JOBS else start
    return start, jobs[1] + 1


def usage_of_single_jobs(
    history: History, pool: str, by: str, where: JobFilter, end: int | None, period: int = HOUR
) -> UsageTable:
    """From `where.start` to `end`, in periods of any length."""
    is_attribute = by not in PERIODS
    jobs = history.jobs(pool, where._replace(started_by=end), with_ads=is_attribute)
    tables, seen = [], set[str]()
    while some := list(islice(jobs, _JOBS_AT_A_TIME)):
        runs = RunTable([job.record for job in some])
        if not is_attribute:
            tables.append(runs.usage_by(by, where.start, end, period=period))
            continue
        names = [as_text(value_of(job_attributes(job), by, job_time(job.record))) for job in some]
        seen.update(names)
        if len(seen) > MAX_USAGE_NAMES:
            raise InputError(
                f"{by} has over the limit of {MAX_USAGE_NAMES:,} values; give a shorter range",
                option="by",
            )
        tables.append(runs.usage_named(names, where.start, end, period))
    if seen == {""}:
        fault = f"{by} is never stored" if is_private(by) else f"no job in the range has {by}"
        raise InputError(f"{fault}; give {', '.join(PERIODS)} or a job attribute", option="by")
    return _named(join_usage(tables), by)


def _named(table: UsageTable, by: str) -> UsageTable:
    return table.renamed("", ROOT_GROUP) if by == "group" else table


def _without_jobs(
    history: History, pool: str, by: str, start: int | None, end: int | None, submitter: str | None
) -> UsageReport:
    """The accountant's counters, if they can stand in."""
    notes = gap_notes(history, pool, start, end)
    can_stand_in = by == "submitter" or (by == "group" and submitter is None)
    if can_stand_in and (span := history.span(pool, "accounting")):
        # A single snapshot shows no increase, so it counts from when usage began.
        first = (span[0] if span[1] - span[0] > 0 else 0) if start is None else start
        used = _accounted(history, pool, by, first, span[1] if end is None else end)
        rows = {n: Usage(core_seconds=s) for n, s in used.items() if s and submitter in (None, n)}
        if rows:
            since = "" if first else ", since each one's usage was last reset"
            source = f"with no job records for this range, core-hours are the accountant's{since}"
            return UsageReport(by, _ranked(rows), [source, *notes], None)
    recorded = history.usage_span(pool)
    if recorded:
        first_day, last_day = (format_time(day)[:10] for day in (recorded[0], recorded[1] - DAY))
        days = f"on {last_day}" if first_day == last_day else f"from {first_day} to {last_day}"
        why = f"no job ran in this range; {pool} has usage {days}"
    elif history.job_span(pool):
        why = f"no job of {pool} has yet run on a slot and left the queue"
    else:
        why = f"{pool} {NO_JOB_RECORDS}"
    return UsageReport(by, {}, [why, *notes], NO_USAGE)


def _accounted(history: History, pool: str, by: str, start: int, end: int) -> dict[str, float]:
    used: defaultdict[str, float] = defaultdict(float)
    for negotiator in negotiators(history, pool):
        accounts = Accounts(history, pool, negotiator, start, end)
        for name in accounts.groups if by == "group" else accounts.submitters:
            used[own_name(name)] += accounts.usage_in_range(name) or 0
    return used


def _ranked(rows: dict[str, Usage]) -> dict[str, Usage]:
    return dict(sorted(rows.items(), key=lambda row: (-row[1].core_seconds, row[0])))


def _rounding_notes(
    history: History, pool: str, by: str, start: int | None, end: int | None
) -> list[str]:
    expired, period = history.jobs_expired_until(pool) or 0, PERIODS[by]
    if not any(
        edge and edge % period and edge // period * period <= expired for edge in (start, end)
    ):
        return []
    unit = "hours" if period == HOUR else "days in UTC"
    return [f"single jobs of that time have expired, so the range is widened to whole {unit}"]


def _notes(history: History, pool: str, rows: dict[str, Usage], where: JobFilter) -> list[str]:
    invalid = round(sum(usage.invalid for usage in rows.values()))
    # A job that only its epochs tell of has no known status, and counts already.
    queued = history.count_jobs(pool, where._replace(finished=False))
    queued -= history.count_jobs(pool, where._replace(status="unknown"))
    counts = {
        "runs with an impossible CPU time, length or size, which is left out": invalid,
        "jobs that have run but are still in the queue, and count once they leave it": queued,
    }
    notes = [f"{text}: {count:,}" for text, count in counts.items() if count]
    recorded, sampled = history.usage_span(pool), history.span(pool, "accounting")
    if recorded and sampled and max(sampled[0], where.start or 0) < recorded[0] - DAY:
        notes.append(f"job records begin on {format_time(recorded[0])[:10]}")
    return notes
