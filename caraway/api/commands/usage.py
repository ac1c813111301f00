"""`caraway usage`: who used a pool."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from caraway.api.arguments import File, Names, Pairs, listed, period
from caraway.api.command import Command, Context, Rows
from caraway.api.options import End, Month, Option, Pool, Start
from caraway.api.site_files import ACCOUNTS, PRICE, load_billing
from caraway.text.times import format_time

BY = Option(
    "submitter, group, owner, schedd, machine, a column of the accounts, or any job attribute.",
    "A,B",
    repeats=True,
)
_COMPARE = "Append each name's share, and its core-hours in the same period a year before."


@dataclass(frozen=True)
class Usage(Command):
    """Print who used a pool, as CSV.

    It is by submitter, unless told otherwise. A run across an edge of the range counts for its
    part inside.
    """

    NAME, ACCESS = "usage", "jobs"

    pool: Pool
    by: Annotated[Names, BY] = ()
    _: KW_ONLY
    start: Start = None
    end: End = None
    month: Month = None
    accounts: Annotated[File | None, ACCOUNTS] = None
    price: Annotated[Pairs, PRICE] = ()
    compare: Annotated[bool, Option(_COMPARE, type="flag")] = False

    def rows(self, context: Context) -> Rows:
        from caraway.analysis.usage.report import usage_report
        from caraway.analysis.usage.year_before import with_year_before

        start, end = period(context.now, self.start, self.end, self.month)
        billing = load_billing(self.accounts, self.price, context.billing)
        store, pool, most = context.store, str(self.pool), context.most_jobs
        asked = store, pool, ",".join(listed(self.by)), start, end
        report = usage_report(*asked, billing=billing, most_jobs=most, is_charted=False)
        if self.compare:
            first, last = store.usage_span(pool) or (0, 0)
            ends = first if start is None else start, min(end or last, int(context.now))
            report = with_year_before(store, pool, report, *ends, most_jobs=most)
        notes = list(report.notes)
        if report.running_until:
            notes.append(f"jobs that still run count up to {format_time(report.running_until)}")
        return Rows.of(report.frame(), notes)
