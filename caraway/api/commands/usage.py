"""`caraway usage`: who used a pool."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from caraway.api.arguments import period
from caraway.api.command import Command, Context, Rows
from caraway.api.options import End, Option, Pool, Start


@dataclass(frozen=True)
class Usage(Command):
    """Print who used a pool, as CSV.

    A run across an edge of the range counts for its part inside.
    """

    NAME, ACCESS = "usage", "jobs"

    pool: Pool
    by: Annotated[
        str, Option("submitter, group, owner, schedd, machine, or any job attribute.", "WHAT")
    ] = "submitter"
    _: KW_ONLY
    start: Start = None
    end: End = None
    month: Annotated[
        str | None, Option("A month in UTC, or last or this, in place of a range.", "YYYY-MM")
    ] = None

    def rows(self, context: Context) -> Rows:
        from caraway.analysis.jobs.usage import usage_report

        ends = period(context.now, self.start, self.end, self.month)
        asked = context.store, str(self.pool), str(self.by), *ends
        report = usage_report(*asked, most_jobs=context.most_jobs, is_charted=False)
        return Rows(report.frame, report.csv, lambda: report.notes)
