"""Usage step by step through a range, for charts."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

import numpy as np

from caraway.analysis.jobs.attributes import as_text
from caraway.analysis.series.csv_writer import csv_text_row
from caraway.analysis.usage.grouping import shown_name
from caraway.analysis.usage.report import UsageReport, usage_of_single_jobs
from caraway.model.history import History
from caraway.model.jobs.job import JobFilter
from caraway.model.samples import Values
from caraway.model.usage.table import DAY, GIB_HOUR, HOUR, NO_USAGE
from caraway.text.times import format_time

MAX_STEPS = 62
# Steps shorter than the sums that a history keeps are worked out from up to this many jobs.
MAX_JOBS_FOR_SHORT_STEPS = 100_000

_STEPS = (10, 60, 300, 900, HOUR, 3 * HOUR, 6 * HOUR, DAY, 7 * DAY)
# Each column's figure in Usage, and what that is divided by.
COLUMNS = {
    "core_hours": ("core_seconds", HOUR),
    "goodput_core_hours": ("goodput_core_seconds", HOUR),
    "gpu_hours": ("gpu_seconds", HOUR),
    "provisioned_gib_hours": ("memory_provisioned", GIB_HOUR),
    "used_gib_hours": ("memory_used", GIB_HOUR),
    "failed_jobs": ("failed", 1),
    "unused_gib_hours": ("unused_memory", GIB_HOUR),
    "running_core_hours": ("running_core_seconds", HOUR),
}


class UsageTimeline(NamedTuple):
    # A step lies between each two.
    edges: list[int]
    step: int
    names: list[str]
    # For each of COLUMNS, a row for each name and a column for each step.
    figures: dict[str, Values]

    def by_name(self, column: str) -> dict[str, Values]:
        """One of COLUMNS in each step, for the names that have any."""
        found = self.figures[column]
        return {self.names[at]: found[at] for at in np.flatnonzero(found.any(axis=1)).tolist()}

    def total(self, column: str) -> Values:
        total: Values = self.figures[column].sum(axis=0)
        return total

    def csv(self) -> Iterator[bytes]:
        """A row for each step and name that used anything, at the step's start."""
        columns = [self.by_name(column) for column in COLUMNS]
        names = sorted(set().union(*columns))
        yield csv_text_row(["time", "name", *COLUMNS])
        for index, time in enumerate(self.edges[:-1]):
            for name in names:
                figures = [float(each[name][index]) if name in each else 0.0 for each in columns]
                if any(figures):
                    yield csv_text_row(
                        [format_time(time), shown_name(name), *map(as_text, figures)]
                    )


def usage_timeline(
    history: History, pool: str, report: UsageReport, start: int, end: int, zone: tzinfo = UTC
) -> UsageTimeline:
    """The report's usage in steps that suit its range. Days are those of `zone`."""
    table, period = report.table or NO_USAGE, report.grouping.period
    shortest = (end - start) / MAX_STEPS
    step = next((s for s in _STEPS if s >= shortest), 7 * DAY * int(shortest // (7 * DAY) + 1))
    where = JobFilter(start, end)._replace(**report.of)  # type: ignore[arg-type]
    if step < period and report.rows and _has_few_jobs(history, pool, start, end):
        period = min(step, HOUR)
        table = report.grouping.apply(
            usage_of_single_jobs(history, pool, report.grouping, where, period)
        )
    step = max(step, period)
    # Sums by machine are of days in UTC.
    edges = _edges(start, end, step, period, zone if period < DAY else UTC)
    figures, units = zip(*COLUMNS.values(), strict=True)
    found = table.by_step(figures, edges) / np.reshape(units, (-1, 1, 1))
    return UsageTimeline(edges, step, table.sums.names, dict(zip(COLUMNS, found, strict=True)))


def _has_few_jobs(history: History, pool: str, start: int, end: int) -> bool:
    if (history.jobs_expired_until(pool) or -1) >= start:
        return False
    return history.count_jobs(pool, JobFilter(start, end)) <= MAX_JOBS_FOR_SHORT_STEPS


def _edges(start: int, end: int, step: int, period: int, zone: tzinfo) -> list[int]:
    """Round readings of the zone's clocks, each moved back to where a period begins."""
    if step <= HOUR:
        return list(range(start // step * step, end + step, step))
    first = datetime.fromtimestamp(start, zone)
    reading = first.replace(hour=first.hour * HOUR // step * step // HOUR, minute=0, second=0)
    times = [int(reading.timestamp())]
    while times[-1] < end:
        reading += timedelta(seconds=step)
        times.append(int(reading.timestamp()))
    # The last period may begin before the last reading and reach past it.
    return [*(time // period * period for time in times[:-1]), times[-1]]
