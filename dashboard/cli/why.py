"""`caraway why`: why jobs wait."""

import json
import time
from typing import TYPE_CHECKING

import click

from caraway.api.arguments import moment
from caraway.text.counts import count_of
from dashboard.cli.jobs import pool_option
from dashboard.cli.options import data_option, option
from dashboard.cli.output import format_table, say_notes

if TYPE_CHECKING:
    from caraway.why import Explanation

_JOBS_SHOWN = 3


@click.command()
@click.argument("subject", metavar="[JOB | SUBMITTER]", default="")
@pool_option
@option("--at", metavar="T", help="A past time, spelled as for `export --from`. Default: now.")
@option("--json", "as_json", is_flag=True, help="Print an object for each group of like jobs.")
@data_option
def why(subject: str, pool: str, at: str | None, as_json: bool, data: str) -> None:
    """Say why jobs are idle or held, and what would help.

    With a job, such as 12.0, or a submitter, the evidence is printed too. With neither, the whole
    queue is summed up.
    """
    from caraway.store import Store
    from caraway.why import why_idle

    when = None if at is None else moment("at", at, time.time())
    with Store.open(data, create=False) as store:
        report = why_idle(store, pool, subject, when)
        say_notes([*report.notes, *store.problems()])
    if as_json:
        click.echo(json.dumps([each.as_json() for each in report.explanations], indent=2))
    elif report.explanations:
        click.echo("\n\n".join(_as_text(each, bool(subject)) for each in report.explanations))


def _as_text(found: "Explanation", with_evidence: bool) -> str:
    size, shown = found.group.size, found.jobs[:_JOBS_SHOWN]
    names = " ".join(shown) + (" ..." if size > len(shown) else "")
    whose = f" of {found.group.submitter}" if found.group.submitter else ""
    heading = f"{count_of(size, 'job')}{whose} ({names.strip()}): {found.cause}"
    blocks = [format_table([[heading], [f"  {found.summary}"]], left=[0])]
    if with_evidence:
        clauses = [["  ", f"{count:,}", clause] for clause, count in found.clause_rows()]
        if clauses:
            blocks.append(format_table([["  ", "Slots", "Clause"], *clauses], left=[0, 2]))
        if rows := [["  ", *row] for row in found.evidence_rows()]:
            blocks.append(format_table(rows, left=[0, 1, 2]))
    return "\n".join([*blocks, format_table([[f"  {found.remedy}"]], left=[0])])
