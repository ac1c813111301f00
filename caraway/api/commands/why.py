"""`caraway why`: why jobs wait."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Annotated

from caraway.api.arguments import moment
from caraway.api.command import Command, Context, Rows
from caraway.api.options import At, Option, Pool

if TYPE_CHECKING:
    from caraway.why import WhyReport

_COLUMNS = ["jobs", "count", "submitter", "cause", "summary", "evidence", "remedy"]


@dataclass(frozen=True)
class Why(Command):
    """Say why jobs are idle or held, and what would help.

    With a job, such as 12.0, or a submitter, the evidence is printed too. With neither, the whole
    queue is summed up.
    """

    NAME, ACCESS = "why", "jobs"

    pool: Pool
    subject: Annotated[
        str, Option("A job, cluster, submitter or group.", "[JOB | SUBMITTER]", positional=True)
    ] = ""
    _: KW_ONLY
    at: At = None

    def rows(self, context: Context) -> Rows:
        import pandas as pd

        report = self.report(context)
        rows = [each.as_json() for each in report.explanations]
        return Rows.of(pd.DataFrame(rows, columns=_COLUMNS), report.notes)

    def report(self, context: Context) -> "WhyReport":
        from caraway.why import why_idle

        at = moment("at", self.at, context.now)
        return why_idle(context.store, str(self.pool), str(self.subject), at)
