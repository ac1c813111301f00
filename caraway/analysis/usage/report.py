"""Who used a pool in a period, as `caraway usage` prints it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from caraway.analysis.jobs.attributes import as_text
from caraway.analysis.jobs.coverage import (
    NO_JOB_RECORDS,
    expiry_notes,
    gap_notes,
    running_counted_until,
)
from caraway.analysis.jobs.evaluation import Evaluator
from caraway.analysis.pool.shares import Accounts, negotiators
from caraway.analysis.series.lookup import find_pool
from caraway.analysis.usage.billing import NO_BILLING, Billing, Prices
from caraway.analysis.usage.grouping import Grouping, shown_name
from caraway.errors import InputError
from caraway.limits import MAX_USAGE_NAMES
from caraway.model.columns.runs import Key, RunTable
from caraway.model.history import History
from caraway.model.jobs.job import JobFilter
from caraway.model.jobs.privacy import is_private
from caraway.model.usage.table import (
    DAY,
    HOUR,
    NO_USAGE,
    PERIODS,
    SEPARATOR,
    Usage,
    UsageTable,
    join_usage,
    total_usage,
    widened,
)
from caraway.state.rounds import own_name
from caraway.store.schema import LATEST_TIME
from caraway.text.counts import some_of
from caraway.text.times import format_time

# What a row says of jobs. The accountant knows only the core-hours.
_FIGURES: dict[str, Callable[[Usage], float | None]] = {
    "jobs": lambda usage: usage.jobs,
    "core_hours": lambda usage: usage.core_seconds / HOUR,
    "goodput_core_hours": lambda usage: usage.goodput_core_seconds / HOUR,
    "gpu_hours": lambda usage: usage.gpu_seconds / HOUR,
    "cpu_efficiency": lambda usage: usage.cpu_efficiency,
    "memory_efficiency": lambda usage: usage.memory_efficiency,
    "median_wait": lambda usage: usage.median_wait,
    "gpu_efficiency": lambda usage: usage.gpu_efficiency,
    "failed_jobs": lambda usage: usage.failed,
    "failed_core_hours": lambda usage: usage.failed_core_hours,
}

MAX_POOLS_NAMED = 5

# Usage by this attribute is of every pool that the jobs ran in.
_REMOTE_POOL = "lastremotepool"


class UsageReport(NamedTuple):
    grouping: Grouping
    # By name, most core-hours first. Jobs that have no such name are under the empty one.
    rows: dict[str, Usage]
    notes: list[str]
    # The same by period, for charts. None if the rows are the accountant's: only core time then.
    table: UsageTable | None
    of: Mapping[str, str] = {}
    prices: Prices | None = None
    # Whether `year_before` was asked for. It has core-hours by name, if that time is on record.
    is_compared: bool = False
    year_before: dict[str, float] | None = None
    # From this time on, the range has only the jobs that have ended.
    running_until: int | None = None

    @property
    def by(self) -> str:
        return str(self.grouping)

    @property
    def total(self) -> Usage:
        return total_usage(self.rows.values())

    def figures(self, usage: Usage) -> dict[str, float | None]:
        """By column, where None is a gap."""
        found = {column: figure(usage) for column, figure in _FIGURES.items()}
        hours = usage.core_seconds / HOUR
        if self.table is None:
            found = dict.fromkeys(found) | {"core_hours": hours}
        if self.prices:
            found["cost"] = self.prices.cost(hours, found["gpu_hours"])
        return found

    def records(self) -> Iterator[tuple[str, dict[str, float | None]]]:
        """Each name with its figures."""
        total, before = self.total.core_seconds, self.year_before
        for name, usage in self.rows.items():
            figures = self.figures(usage)
            if self.is_compared:
                figures["share"] = usage.core_seconds / total if total else None
                figures["core_hours_year_before"] = None if before is None else before.get(name, 0)
            yield name, figures

    def frame(self) -> pd.DataFrame:
        """With several keys, `name` has them all, and each has a column at the end too."""
        numbers = [*self.figures(Usage()), *["share", "core_hours_year_before"] * self.is_compared]
        rows = [[shown_name(name), *figures.values()] for name, figures in self.records()]
        frame = pd.DataFrame(rows, columns=["name", *numbers]).astype(dict.fromkeys(numbers, float))
        keys = self.grouping.keys
        for place, key in enumerate(keys if len(keys) > 1 else ()):
            parts = [name.split(SEPARATOR)[place] for name in self.rows]
            frame[f"by_{key}" if key in frame else key] = parts
        return frame


def usage_report(
    history: History,
    pool: str,
    by: str = "submitter",
    start: int | None = None,
    end: int | None = None,
    of: Mapping[str, str] = {},
    *,
    billing: Billing = NO_BILLING,
    most_jobs: int | None = None,
    is_charted: bool = True,
) -> UsageReport:
    """By keys of PERIODS, job attributes and columns of the accounts, with commas between them.

    It is of the whole pool, or of the jobs whose submitter, owner or schedd is as in `of`. A report
    that would have to read more than `most_jobs` single jobs is refused. Unless it `is_charted`,
    its table may have no periods, which is quicker.
    """
    find_pool(history, pool)
    grouping = Grouping.named(by, billing.accounts)
    if grouping.is_summed(history, of):
        table = history.usage(pool, grouping.job_keys, start, end, of)
        notes = _rounding_notes(history, pool, grouping.period, start, end)
    else:
        ended = JobFilter(start, end)._replace(**of)  # type: ignore[arg-type]
        if most_jobs is not None and history.count_jobs(pool, ended) > most_jobs:
            message = f"usage by {grouping} reads every job, and this range has over {most_jobs:,}"
            raise InputError(f"{message}; give a shorter one", option="by")
        period = HOUR if is_charted else LATEST_TIME
        table = usage_of_single_jobs(history, pool, grouping, ended, period)
        notes = expiry_notes(history, pool, start)
    if grouping.columns:
        unwaited = table._replace(waits=NO_USAGE.waits).totals()
        notes += grouping.notes({name: usage.core_seconds for name, usage in unwaited.items()})
    table = grouping.apply(table)
    rows = table.totals()
    if rows or table.elsewhere:
        notes += _notes(history, pool, rows, start) + _flocking_notes(table)
        until = running_counted_until(history, pool, end)
        report = UsageReport(grouping, _ranked(rows), notes, table, running_until=until)
    else:
        report = _without_jobs(history, pool, grouping, start, end, of)
    notes = report.notes + gap_notes(history, pool, start, end)
    return report._replace(notes=notes, of=of, prices=billing.prices)


def usage_of_single_jobs(
    history: History, pool: str, grouping: Grouping, where: JobFilter, period: int = HOUR
) -> UsageTable:
    """By the grouping's `job_keys`, from `where.start` to just before `where.end`."""
    by, start, end = grouping.job_keys, where.start, where.end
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
            columns = grouping.accounts.columns if grouping.accounts else ()
            known = ", ".join(PERIODS) + ", a job attribute, or a column of an accounts file"
            listed = f": {some_of(columns, 20)}" if columns else ""
            raise InputError(f"{fault}; give {known}{listed}", option="by")
    table = join_usage(tables)
    if _REMOTE_POOL in map(str.lower, by):
        names = {*table.sums.names, *table.waits.names}
        table = table.renamed({n: n.rpartition(SEPARATOR)[0] + SEPARATOR for n in names})
    return table.regrouped(by, by, {})


def _key(runs: RunTable, attribute: str, evaluator: Evaluator, seen: set[str]) -> Key:
    places, values = evaluator.values(runs.jobs.ads, attribute, runs.jobs.times)
    names = list(map(as_text, values))
    seen.update(names)
    if len(seen) > MAX_USAGE_NAMES:
        message = f"{attribute} has over the limit of {MAX_USAGE_NAMES:,} values"
        raise InputError(f"{message}; give a shorter range", option="by")
    return pa.array(names, pa.string()).take(places)


def _without_jobs(
    history: History,
    pool: str,
    grouping: Grouping,
    start: int | None,
    end: int | None,
    of: Mapping[str, str],
) -> UsageReport:
    """The accountant's counters, if they can stand in."""
    is_by_group = grouping.job_keys == ["group"] and not of
    is_by_user = {*grouping.keys} <= {"submitter", *grouping.columns} and {*of} <= {"submitter"}
    if (is_by_group or is_by_user) and (span := history.span(pool, "accounting")):
        # A single snapshot shows no increase, so it counts from when usage began.
        first = (span[0] if span[1] - span[0] > 0 else 0) if start is None else start
        accounted = _accounted(history, pool, is_by_group, first, span[1] if end is None else end)
        unknown = SEPARATOR * (len(grouping.job_keys) - 1)
        used = {n + unknown: s for n, s in accounted.items() if s and of.get("submitter", n) == n}
        summed: defaultdict[str, float] = defaultdict(float)
        for name, seconds in used.items():
            summed[grouping.name(grouping.parts(name))] += seconds
        if summed:
            since = "" if first else ", since each one's usage was last reset"
            source = f"with no job records for this range, core-hours are the accountant's{since}"
            notes = [source, *(grouping.notes(used) if grouping.columns else ())]
            rows = {name: Usage(core_seconds=seconds) for name, seconds in summed.items()}
            return UsageReport(grouping, _ranked(rows), notes, None)
    recorded = history.usage_span(pool)
    if recorded:
        first_day, last_day = (format_time(day)[:10] for day in (recorded[0], recorded[1] - 1))
        days = f"on {last_day}" if first_day == last_day else f"from {first_day} to {last_day}"
        whose = f" whose Owner is {of['owner']}" if "owner" in of else ""
        why = f"no job{whose} ran in this range; {pool} has usage {days}"
        charged = history.usage(pool, "submitter", start, end).totals() if whose else ()
        if any(name.partition("@")[0] == of["owner"] for name in charged):
            why = f"jobs were charged to {of['owner']} in this range, but none{whose} ran"
    elif history.job_span(pool):
        why = f"no job of {pool} has yet run on a slot"
    else:
        why = f"{pool} {NO_JOB_RECORDS}"
    return UsageReport(grouping, {}, [why], NO_USAGE)


def _accounted(
    history: History, pool: str, by_group: bool, start: int, end: int
) -> dict[str, float]:
    used: defaultdict[str, float] = defaultdict(float)
    for negotiator in negotiators(history, pool):
        accounts = Accounts(history, pool, negotiator, start, end)
        names = accounts.groups if by_group else accounts.submitters
        for name, seconds in accounts.usage_in_range(names).items():
            used[own_name(name)] += seconds or 0
    return used


def _ranked(rows: dict[str, Usage]) -> dict[str, Usage]:
    return dict(sorted(rows.items(), key=lambda row: (-row[1].core_seconds, row[0])))


def _rounding_notes(
    history: History, pool: str, period: int, start: int | None, end: int | None
) -> list[str]:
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
