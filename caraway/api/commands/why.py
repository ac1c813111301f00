"""`caraway why`: why jobs wait."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Annotated

from caraway.api.arguments import Files, moment, sources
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
    machine: Annotated[str, Option("Say why the jobs do not run on this one.", "NAME")] = ""
    submit: Annotated[
        Files | None,
        Option(
            "Say whether and where the jobs of a submit file could run, or those that"
            " `condor_submit -dry-run` printed. A SUBMITTER is who would submit them.",
            "FILE",
            refers_to="file",
        ),
    ] = None
    config: Annotated[
        Files,
        Option(
            "The pool's config files, for daemons that did not give theirs.",
            "FILE...",
            repeats=True,
            refers_to="file",
        ),
    ] = ()

    def rows(self, context: Context) -> Rows:
        import pandas as pd

        report = self.report(context)
        rows = [each.as_json() for each in report.explanations]
        return Rows.of(pd.DataFrame(rows, columns=_COLUMNS), report.notes)

    def report(self, context: Context) -> "WhyReport":
        from caraway.condor.config import read_config
        from caraway.why import why_idle
        from caraway.why.submit import why_submit

        at, machine = moment("at", self.at, context.now), str(self.machine)
        config = read_config(sources(self.config)) if self.config else None
        pool, subject = str(self.pool), str(self.subject)
        if submit := sources(self.submit):
            where = context.store, pool, submit[0]
            return why_submit(*where, subject, at, config=config, machine=machine)
        return why_idle(context.store, pool, subject, at, config=config, machine=machine)
