"""`caraway jobs`: what ran, and what is queued."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from caraway.api.arguments import Names, period, split_names
from caraway.api.command import Command, Context, Rows
from caraway.api.options import End, Option, Pool, Start


@dataclass(frozen=True)
class Jobs(Command):
    """Print queued and finished jobs as CSV.

    A job's time is when it ended or, if it has not, when it was last seen.
    """

    NAME, ACCESS = "jobs", "jobs"

    pool: Pool
    constraint: Annotated[str | None, Option("A ClassAd expression, as for condor_q.", "EXPR")] = (
        None
    )
    attributes: Annotated[
        Names | None, Option("The columns. Default: the usual ones.", "A,B", repeats=True)
    ] = None
    _: KW_ONLY
    start: Start = None
    end: End = None

    def rows(self, context: Context) -> Rows:
        from caraway.analysis.jobs.listing import JobListing, JobQuery

        columns, ends = split_names(self.attributes), period(context.now, self.start, self.end)
        query = JobQuery(str(self.pool), str(self.constraint or ""), columns, *ends)
        listing = JobListing(context.store, query, int(context.now))
        return Rows(lambda: listing.frame(context.most_cells), listing.csv, listing.notes)
