"""`caraway report`: a period of a pool as one page."""

from dataclasses import KW_ONLY, dataclass
from datetime import UTC, tzinfo
from typing import TYPE_CHECKING, Annotated

from caraway.api.arguments import File, Names, Pairs, listed, period
from caraway.api.command import Context
from caraway.api.options import End, Month, Option, Pool, Start
from caraway.api.site_files import ACCOUNTS, PRICE, load_billing
from caraway.errors import InputError

if TYPE_CHECKING:
    from caraway.reports.figures import Figures

_BY = "As for usage. Default: the accounts' department or first column, else group or submitter."


@dataclass(frozen=True)
class Report:
    """Print a period's report as one HTML page, which needs no other file and prints to PDF."""

    pool: Pool
    _: KW_ONLY
    month: Month = None
    start: Start = None
    end: End = None
    by: Annotated[Names, Option(_BY, "A,B", repeats=True)] = ()
    accounts: Annotated[File | None, ACCOUNTS] = None
    price: Annotated[Pairs, PRICE] = ()
    user: Annotated[str | None, Option("Only the jobs that this user owns.", "NAME")] = None

    def figures(self, context: Context, zone: tzinfo = UTC) -> "Figures":
        from caraway.reports.figures import Subject, read_figures

        start, end = period(context.now, self.start, self.end, self.month)
        if start is None:
            raise InputError("give a month, such as last, or a range's start", option="month")
        billing = load_billing(self.accounts, self.price, context.billing)
        ends, by = (start, int(context.now) if end is None else end), ",".join(listed(self.by))
        subject = Subject(str(self.pool), *ends, by, (self.user or "").strip(), zone)
        return read_figures(context.store, subject, context.now, billing, context.most_jobs)
