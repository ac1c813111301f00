"""`caraway jobs` and `caraway usage`: what ran, and who used the pool."""

import time
from typing import TYPE_CHECKING, Any

import click

from dashboard.cli.options import COMMA_LIST, data_option, option
from dashboard.cli.output import say, say_notes, write_chunks

if TYPE_CHECKING:
    from caraway.store import Store

pool_option = option("--pool", metavar="NAME", required=True, help="A stored pool.")
from_option = option(
    "--from",
    "start",
    metavar="T",
    help="A date, a time (UTC unless it names a zone), epoch seconds, or such as now-7d.",
)
to_option = option("--to", "end", metavar="T", help="The end of the range, spelled as for --from.")


@click.command()
@pool_option
@option("--constraint", metavar="EXPR", help="A ClassAd expression, as for condor_q.")
@option("--attributes", metavar=COMMA_LIST, help="The columns. Default: the usual ones.")
@from_option
@to_option
@data_option
def jobs(pool: str, data: str, **selection: Any) -> None:
    """Print queued and finished jobs as CSV.

    A job's time is when it ended or, if it has not, when it was last seen.
    """
    from caraway.analysis.jobs.listing import JobListing
    from caraway.api.job_selection import parse_job_query
    from caraway.store import Store

    now = int(time.time())
    query = parse_job_query(pool, now, **selection)
    with Store.open(data, create=False) as store:
        listing = JobListing(store, query, now)
        write_chunks(listing.csv())
        _finish(store, listing.notes())


@click.command()
@pool_option
@option(
    "--by",
    metavar="WHAT",
    default="submitter",
    help="submitter, group, owner, schedd, machine, or any job attribute.",
)
@from_option
@to_option
@option(
    "--month",
    metavar="YYYY-MM",
    help="A month in UTC, or last or this, in place of --from and --to.",
)
@data_option
def usage(pool: str, by: str, data: str, **period: Any) -> None:
    """Print who used a pool, as CSV.

    A run across an edge of the range counts for its part inside.
    """
    from caraway.analysis.jobs.usage import usage_report
    from caraway.api.job_selection import parse_period
    from caraway.store import Store

    start, end = parse_period(time.time(), **period)
    with Store.open(data, create=False) as store:
        report = usage_report(store, pool, by, start, end)
        write_chunks(report.csv())
        _finish(store, report.notes)


def _finish(store: "Store", notes: list[str]) -> None:
    say_notes(notes)
    for problem in store.problems():
        say(f"warning: {problem}")
