"""All that a report tells of, read from the store."""

from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from caraway.analysis.series.lookup import find_pool
from caraway.analysis.usage.billing import NO_BILLING, Billing
from caraway.analysis.usage.report import UsageReport, usage_report
from caraway.analysis.usage.timeline import UsageTimeline, usage_timeline
from caraway.analysis.usage.year_before import is_on_record, months_before, with_year_before
from caraway.errors import InputError
from caraway.model.jobs.user import User
from caraway.model.records import PoolInfo
from caraway.model.usage.table import HOUR, NO_USAGE, WAIT
from caraway.model.usage.tally import Integers
from caraway.reports.outages import Outage, outages
from caraway.reports.utilisation import Utilisation, utilisation
from caraway.state.rounds import ROOT_GROUP
from caraway.store import Store


class Subject(NamedTuple):
    """What a report is of: from `start` to just before `end`, with the days of `zone`."""

    pool: str
    start: int
    end: int
    by: str = ""
    user: str = ""
    zone: tzinfo = UTC

    @property
    def is_month(self) -> bool:
        first = datetime.fromtimestamp(self.start, self.zone)
        is_first = (first.day, first.hour, first.minute, first.second) == (1, 0, 0, 0)
        return is_first and months_before(self.start, -1, self.zone) == self.end

    @property
    def of(self) -> dict[str, str]:
        whose = User.named(self.user)._asdict() if self.user else {}
        return {key: text for key, text in whose.items() if text is not None}


class Period(NamedTuple):
    start: int
    # None where no job record reaches it.
    core_hours: float | None
    # Whether it is over and all on record, so that it can be held against another.
    is_whole: bool


class Figures(NamedTuple):
    subject: Subject
    pool: PoolInfo
    now: int
    # The first and last time of which the pool has job records.
    recorded: tuple[int, int] | None
    usage: UsageReport
    by_submitter: UsageReport
    timeline: UsageTimeline
    # Of each job that first started in the period, in order.
    waits: Integers
    period: Period
    year_before: Period
    # For a month, the twelve before it too. Otherwise the period and one as long before it.
    trend: list[Period]
    utilisation: Utilisation | None
    # None if nothing was watching for them.
    outages: list[Outage] | None

    @property
    def end(self) -> int:
        return min(self.subject.end, self.now)

    @property
    def median_wait(self) -> float | None:
        return float(np.median(self.waits)) if len(self.waits) else None


def read_figures(
    store: Store,
    subject: Subject,
    now: float,
    billing: Billing = NO_BILLING,
    most_jobs: int | None = None,
) -> Figures:
    """A user's report has nothing of the rest of the pool."""
    pool, start, _, _, user, zone = subject
    info, end = find_pool(store, pool), min(subject.end, int(now))
    if start < 0:
        raise InputError("the period begins before 1970; give a later one")
    if start >= end:
        raise InputError("the period is empty or has not begun; give an earlier start")

    def usage_by(by: str, billing: Billing) -> UsageReport:
        asked = store, pool, by, start, end, subject.of
        return usage_report(*asked, billing=billing, most_jobs=most_jobs)

    by_submitter = usage_by("submitter", billing._replace(accounts=None))
    usage = usage_by(subject.by or _usual_key(billing), billing)
    if not (subject.by or billing.accounts) and (user or usage.rows.keys() <= {ROOT_GROUP}):
        usage = by_submitter
    waits = (by_submitter.table or NO_USAGE).waits
    earlier = [_period(store, subject, *ends) for ends in _earlier(subject)]
    period = Period(start, usage.total.core_seconds / HOUR, is_on_record(store, pool, start, end))
    a_year_ago = (months_before(time, 12, zone) for time in (start, end))
    sampled = store.span(pool) if info.origin != "imported" and not user else None
    return Figures(
        subject,
        info,
        int(now),
        store.usage_span(pool),
        with_year_before(store, pool, usage, start, end, zone, most_jobs),
        by_submitter,
        usage_timeline(store, pool, usage, start, end, zone),
        np.sort(np.repeat(waits.keys[WAIT], waits.values[0].clip(0))),
        period,
        _period(store, subject, *a_year_ago),
        [*earlier, period._replace(is_whole=period.is_whole and subject.end <= now)],
        None if user else utilisation(store, pool, start, end),
        outages(store, pool, start, end)
        if sampled and sampled[0] < end and sampled[1] >= start
        else None,
    )


def _usual_key(billing: Billing) -> str:
    accounts = billing.accounts
    return (accounts.column("department") or accounts.columns[0]) if accounts else "group"


def _earlier(subject: Subject) -> Iterator[tuple[int, int]]:
    start, zone = subject.start, subject.zone
    if subject.is_month:
        return pairwise(months_before(start, months, zone) for months in range(12, -1, -1))
    return iter([(2 * start - subject.end, start)])


def _period(store: Store, subject: Subject, start: int, end: int) -> Period:
    span = store.usage_span(subject.pool)
    if not span or span[0] >= end or span[1] <= start:
        return Period(start, None, False)
    table = store.usage(subject.pool, "owner", start, end, subject.of)
    seconds = sum(
        each.core_seconds for each in table._replace(waits=NO_USAGE.waits).totals().values()
    )
    return Period(start, seconds / HOUR, is_on_record(store, subject.pool, start, end))
