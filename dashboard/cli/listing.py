"""`caraway list`: what there is to export or check."""

from dataclasses import replace
from typing import TYPE_CHECKING

import click

from caraway.api.command import text_rows
from caraway.api.commands.listing import List
from dashboard.cli.options import data_option, from_environment, options_of
from dashboard.cli.output import format_table, say_notes
from dashboard.cli.reading import reading

if TYPE_CHECKING:
    import pandas as pd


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
