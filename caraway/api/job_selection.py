"""Which jobs were asked for: the options of `jobs` and `usage`, as commands or methods."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo

from caraway.analysis.jobs.listing import JobQuery
from caraway.api.arguments import Moment, Names, split_metrics
from caraway.errors import InputError
from caraway.text.times import parse_range

_MONTH = re.compile(r"([0-9]{4})[-/.]([0-9]{1,2})")


def parse_job_query(
    pool: str,
    now: float,
    *,
    constraint: str | None = None,
    attributes: Names | None = None,
    start: Moment | None = None,
    end: Moment | None = None,
) -> JobQuery:
    period = parse_period(now, start=start, end=end)
    return JobQuery(str(pool), str(constraint or ""), split_metrics(attributes), *period)


def parse_period(
    now: float,
    *,
    start: Moment | None = None,
    end: Moment | None = None,
    month: str | None = None,
    zone: tzinfo = UTC,
) -> tuple[int | None, int | None]:
    """An option that is None or empty text is not given."""
    first, last = parse_range(_text(start), _text(end), now, zone)
    if month and (first is not None or last is not None):
        raise InputError("give a month or a range, not both", option="month")
    if first is not None and last is not None and first > last:
        raise InputError("the range ends before it begins", option="to")
    if month in ("this", "last"):
        today = datetime.fromtimestamp(now, zone)
        month = f"{today - timedelta(days=today.day if month == 'last' else 0):%Y-%m}"
    return month_range(str(month), zone) if month else (first, last)


def month_range(text: str, zone: tzinfo = UTC) -> tuple[int, int]:
    """The beginning of a month such as 2026-03, and that of the next."""
    if match := _MONTH.fullmatch(text.strip()):
        year, month = map(int, match.groups())
        with suppress(ValueError, OverflowError):
            first = datetime(year, month, 1, tzinfo=zone)
            following = datetime(year + month // 12, month % 12 + 1, 1, tzinfo=zone)
            return int(first.timestamp()), int(following.timestamp())
    raise InputError(f"{text!r:.40} is not a month; give one such as 2026-03", option="month")


def _text(moment: Moment | None) -> str | None:
    if moment is None:
        return None
    return moment.isoformat() if isinstance(moment, date) else str(moment)
