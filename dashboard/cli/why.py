"""`caraway why`: why jobs wait."""

import json
from typing import TYPE_CHECKING

import click

from caraway.api.commands.why import Why
from caraway.text.counts import count_of
from caraway.text.times import format_time, rounded_duration
from dashboard.cli.options import data_option, option, options_of
from dashboard.cli.output import format_table, say_notes
from dashboard.cli.reading import reading

if TYPE_CHECKING:
    from caraway.why import Explanation

_JOBS_SHOWN = 3


@click.command(help=Why.__doc__)
@options_of(Why)
@option("--json", "as_json", is_flag=True, help="Print an object for each group of like jobs.")
@data_option
def why(command: Why, as_json: bool, data: str) -> None:
    with reading(data) as context:
        report = command.report(context)
    age = "" if command.at else f", {rounded_duration(max(context.now - report.time, 0))} ago"
    say_notes([f"as of {format_time(report.time)}{age}", *report.notes])
    if as_json:
        click.echo(json.dumps([each.as_json() for each in report.explanations], indent=2))
    elif report.explanations:
        with_evidence = bool(command.subject or command.submit)
        click.echo("\n\n".join(_as_text(each, with_evidence) for each in report.explanations))


def _as_text(found: "Explanation", with_evidence: bool) -> str:
    size, shown = found.group.size, found.jobs[:_JOBS_SHOWN]
    names = " ".join(shown) + (" ..." if size > len(shown) > 0 else "")
    whose = f" of {found.group.submitter}" if found.group.submitter else ""
    heading = f"{count_of(size, 'job')}{whose}{names and f' ({names})'}: {found.cause}"
    blocks = [format_table([[heading], [f"  {found.summary}"]], left=[0])]
    if with_evidence:
        clauses = [
            ["  !" if row.is_decisive else "  ", row.outcome, row.clause]
            for row in found.clause_rows()
        ]
        if clauses:
            blocks.append(format_table(clauses, left=[0, 1, 2]))
        if rows := [["  ", *row] for row in found.evidence_rows()]:
            blocks.append(format_table(rows, left=[0, 1, 2]))
    return "\n".join([*blocks, format_table([[f"  {found.remedy}"]], left=[0])])
