"""Usage beside that of the same period a year before."""

from datetime import UTC, datetime, tzinfo

from dateutil.relativedelta import relativedelta

from caraway.analysis.usage.billing import Billing
from caraway.analysis.usage.report import UsageReport, usage_report
from caraway.errors import InputError
from caraway.model.history import History
from caraway.model.usage.table import DAY, HOUR, Usage
from caraway.text.times import format_time


def months_before(time: int, months: int, zone: tzinfo = UTC) -> int:
    return int((datetime.fromtimestamp(time, zone) - relativedelta(months=months)).timestamp())


def leeway(start: int, end: int) -> float:
    """How far from a range's end job records may stop and still cover it: a day, for a month."""
    return min(DAY, (end - start) / 28)


def is_on_record(history: History, pool: str, start: int, end: int) -> bool:
    """Whether job records reach both ends of the range, and lack no history."""
    span, spare = history.usage_span(pool), leeway(start, end)
    if not span or span[0] >= start + spare or span[1] <= end - spare:
        return False
    return not any(gap.start < end and gap.end >= start for gap in history.history_gaps(pool))


def with_year_before(
    history: History,
    pool: str,
    report: UsageReport,
    start: int,
    end: int,
    zone: tzinfo = UTC,
    most_jobs: int | None = None,
) -> UsageReport:
    """`end` is no later than now. Whoever used the pool only then gets a row too."""
    report = report._replace(is_compared=True)
    span = history.usage_span(pool)
    # A period of over a year would be held against a part of itself.
    if not span or not 0 < end - start <= 366 * DAY or end - 365 * DAY <= span[0]:
        return report
    first, last = (months_before(max(time, 366 * DAY), 12, zone) for time in (start, end))
    grouping = report.grouping
    has_expired = (history.jobs_expired_until(pool) or -1) >= first
    if has_expired and not grouping.is_summed(history, report.of):
        return _noted(report, f"usage by {grouping} a year before has expired with its jobs")
    asked = history, pool, report.by, first, last, report.of
    try:
        then = usage_report(
            *asked, billing=Billing(grouping.accounts), most_jobs=most_jobs, is_charted=False
        )
    except InputError as error:
        return _noted(report, f"the year before is left out: {error}")
    if not is_on_record(history, pool, first, last):
        began = f": job records begin on {format_time(span[0])[:10]}" if span[0] > first else ""
        report = _noted(report, f"the period a year before is only partly on record{began}")
    return report._replace(
        rows=report.rows | {name: Usage() for name in then.rows if name not in report.rows},
        year_before={name: usage.core_seconds / HOUR for name, usage in then.rows.items()},
    )


def _noted(report: UsageReport, note: str) -> UsageReport:
    return report._replace(notes=[*report.notes, note])
