"""Commands that read a store: those that print CSV, `caraway list` and `caraway why`."""

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from caraway.api.command import Command, Context, text_rows
from caraway.api.commands.listing import List
from caraway.api.commands.why import Why
from caraway.text.counts import count_of
from caraway.text.times import format_time, rounded_duration
from dashboard.cli.options import data_option, from_environment, option, options_of
from dashboard.cli.output import format_table, say, say_notes, write_chunks

if TYPE_CHECKING:
    import pandas as pd

    from caraway.store import Store
    from caraway.why import Explanation

_JOBS_SHOWN = 3


@contextmanager
def reading(data: str) -> Iterator[Context]:
    """Damage that was met in the store is reported at the end."""
    opened: list[Store] = []

    def open_store() -> "Store":
        from caraway.store import Store

        opened.append(stack.enter_context(Store.open(data, create=False)))
        return opened[-1]

    with ExitStack() as stack:
        yield Context(open_store, time.time())
        for store in opened:
            for problem in store.problems():
                say(f"warning: {problem}")


def csv_command(declaration: type[Command]) -> click.Command:
    @click.command(declaration.NAME, help=declaration.__doc__)
    @options_of(declaration)
    @data_option
    def print_rows(command: Command, data: str) -> None:
        with reading(data) as context:
            rows = command.rows(context)
            write_chunks(rows.csv())
            say_notes(rows.notes())

    return print_rows


@click.command("list", help=List.__doc__)
@options_of(List)
@data_option
def list_(command: List, data: str) -> None:
    from caraway.analysis.contents import list_pools

    # CARAWAY_POOL may be set for `serve`, and must not hide the list of pools.
    if from_environment("pool") and not command.kind:
        command = replace(command, pool=())
    if command.kind and not command.pool and not from_environment("kind"):
        raise click.UsageError("--kind needs --pool NAME")
    kinds = " or ".join(dict.fromkeys(command.kind))
    with reading(data) as context:
        if not (pools := command.tables(context)):
            _print([list_pools(context.store)], "no pool is stored yet")
    for place, (pool, tables) in enumerate(pools):
        if len(pools) > 1:
            click.echo(f"\n{pool}:" if place else f"{pool}:")
        _print(tables, f"{pool} has no {kinds or 'stored'} samples")


def _print(tables: "list[pd.DataFrame]", when_empty: str) -> None:
    if tables[0].empty:
        say_notes([when_empty])
    else:
        texts = (format_table(list(text_rows(t)), left=range(len(t.columns))) for t in tables)
        click.echo("\n\n".join(texts))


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
