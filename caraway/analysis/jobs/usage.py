"""Who used a pool in a period, as `caraway usage` prints it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from caraway.analysis.jobs.attributes import as_text, check_attribute_name
from caraway.analysis.jobs.coverage import NO_JOB_RECORDS, expiry_notes, gap_notes
from caraway.analysis.jobs.evaluation import Evaluator
from caraway.analysis.pool.shares import Accounts, negotiators
from caraway.analysis.series.csv_writer import csv_text_row
from caraway.analysis.series.lookup import find_pool
from caraway.errors import InputError
from caraway.limits import MAX_USAGE_NAMES
from caraway.model.columns.runs import Key, RunTable
from caraway.model.history import History
from caraway.model.jobs.job import JobFilter
from caraway.model.jobs.privacy import is_private
from caraway.model.usage.table import (
    ACCOUNT_KEYS,
    DAY,
    HOUR,
    NO_USAGE,
    PERIODS,
    SEPARATOR,
    Usage,
    UsageTable,
    join_usage,
    widened,
)
from caraway.state.rounds import ROOT_GROUP, own_name
from caraway.store.schema import LATEST_TIME
from caraway.text.times import format_time

COLUMNS = (
    *("name", "jobs", "core_hours", "goodput_core_hours", "gpu_hours"),
    *("cpu_efficiency", "memory_efficiency", "median_wait"),
)

MAX_POOLS_NAMED = 5

# Usage by this attribute is of every pool that the jobs ran in.
_REMOTE_POOL = "lastremotepool"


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
    of: Mapping[str, str] = {},
    *,
    most_jobs: int | None = None,
    is_charted: bool = True,
) -> UsageReport:
    """By a key of PERIODS or by any job attribute.

    It is of the whole pool, or of the jobs whose submitter, owner or schedd is as in `of`. A report
    that would have to read more than `most_jobs` single jobs is refused. Unless it `is_charted`,
    its table may have no periods, which is quicker.
    """
    find_pool(history, pool)
    by = grouping(by)
    if by in ACCOUNT_KEYS or (by == "machine" and not of):
        table = _named(history.usage(pool, by, start, end, of), by)
        notes = _rounding_notes(history, pool, by, start, end)
    else:
        ended = JobFilter(start, end)._replace(**of)  # type: ignore[arg-type]
        if most_jobs is not None and history.count_jobs(pool, ended) > most_jobs:
            message = f"usage by {by} reads every job, and this range has over {most_jobs:,}"
            raise InputError(f"{message}; give a shorter one", option="by")
        period = HOUR if is_charted else LATEST_TIME
        table = usage_of_single_jobs(history, pool, [by], ended, period)
        notes = expiry_notes(history, pool, start)
    rows = table.totals()
    if not rows and not table.elsewhere:
        return _without_jobs(history, pool, by, start, end, of)
    notes += _notes(history, pool, rows, start) + _flocking_notes(table)
    return UsageReport(by, _ranked(rows), notes + gap_notes(history, pool, start, end), table)


def grouping(text: str) -> str:
    """A key of PERIODS, or else the name of an attribute."""
    by = text.strip()
    return by.lower() if by.lower() in PERIODS else check_attribute_name(by, "by")


def usage_of_single_jobs(
    history: History, pool: str, by: Sequence[str], where: JobFilter, period: int = HOUR
) -> UsageTable:
    """By keys of PERIODS and attributes, from `where.start` to just before `where.end`."""
    start, end = where.start, where.end
    running = where._replace(end=None, started_by=end)
    values: dict[str, set[str]] = {name: set() for name in by if name not in PERIODS}
    evaluator, tables = Evaluator("by"), []
    for runs in history.runs(pool, running, with_ads=bool(values)):
        keys = [
            _key(runs, name, evaluator, values[name]) if name in values else name for name in by
        ]
        tables.append(runs.usage(keys, period, start, end))
    for name, seen in values.items():
        if seen == {""}:
            fault = (
                f"{name} is never stored" if is_private(name) else f"no job in the range has {name}"
            )
            raise InputError(f"{fault}; give {', '.join(PERIODS)} or a job attribute", option="by")
    table = join_usage(tables)
    if _REMOTE_POOL in map(str.lower, by):
        names = {*table.sums.names, *table.waits.names}
        table = table.renamed({n: n.rpartition(SEPARATOR)[0] + SEPARATOR for n in names})
    table = table.regrouped(by, by, {})
    return _named(table, by[0]) if len(by) == 1 else table


def _key(runs: RunTable, attribute: str, evaluator: Evaluator, seen: set[str]) -> Key:
    places, values = evaluator.values(runs.jobs.ads, attribute, runs.jobs.times)
    names = list(map(as_text, values))
    seen.update(names)
    if len(seen) > MAX_USAGE_NAMES:
        message = f"{attribute} has over the limit of {MAX_USAGE_NAMES:,} values"
        raise InputError(f"{message}; give a shorter range", option="by")
    return pa.array(names, pa.string()).take(places)


def _named(table: UsageTable, by: str) -> UsageTable:
    return table.renamed({"": ROOT_GROUP}) if by == "group" else table


def _without_jobs(
    history: History, pool: str, by: str, start: int | None, end: int | None, of: Mapping[str, str]
) -> UsageReport:
    """The accountant's counters, if they can stand in."""
    notes = gap_notes(history, pool, start, end)
    submitter = of.get("submitter")
    can_stand_in = (by == "submitter" and of.keys() <= {"submitter"}) or (by == "group" and not of)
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
        first_day, last_day = (format_time(day)[:10] for day in (recorded[0], recorded[1] - 1))
        days = f"on {last_day}" if first_day == last_day else f"from {first_day} to {last_day}"
        why = f"no job ran in this range; {pool} has usage {days}"
    elif history.job_span(pool):
        why = f"no job of {pool} has yet run on a slot"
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
    period = PERIODS[by]
    asked = start or 0, (LATEST_TIME + 1) if end is None else end
    if widened(*asked, period, history.jobs_expired_until(pool)) == asked:
        return []
    unit = "hours" if period == HOUR else "days in UTC"
    return [f"single jobs of that time have expired, so the range is widened to whole {unit}"]


def _flocking_notes(table: UsageTable) -> list[str]:
    ranked = sorted(table.elsewhere.items(), key=lambda each: -each[1])[:MAX_POOLS_NAMED]
    return [
        f"{round(seconds / HOUR, 2):,.10g} core-hours were used in {name}, and are left out"
        for name, seconds in ranked
    ]


def _notes(history: History, pool: str, rows: dict[str, Usage], start: int | None) -> list[str]:
    notes = []
    if invalid := round(sum(usage.invalid for usage in rows.values())):
        notes += [
            f"runs with an impossible CPU time, length or size, which is left out: {invalid:,}"
        ]
    recorded, sampled = history.usage_span(pool), history.span(pool, "accounting")
    if recorded and sampled and max(sampled[0], start or 0) < recorded[0] - DAY:
        notes.append(f"job records begin on {format_time(recorded[0])[:10]}")
    return notes
