"""`caraway list`: what there is to export or check."""

from typing import TYPE_CHECKING

import click

from caraway.model.kinds import KINDS
from dashboard.cli.options import choice, data_option, from_environment, option
from dashboard.cli.output import format_table, say_notes

if TYPE_CHECKING:
    import pandas as pd


@click.command("list")
@option("--pool", "pools", metavar="NAME", multiple=True, help="List its names and metrics.")
@option(
    "--kind",
    "kinds",
    type=choice(*KINDS),
    multiple=True,
    help="Only this kind. Default: every one.",
)
@data_option
def list_(pools: tuple[str, ...], kinds: tuple[str, ...], data: str) -> None:
    """List the stored pools, or a pool's names and metrics."""
    from caraway.analysis.series.lookup import find_pool
    from caraway.api.contents import list_metrics, list_names, list_pools
    from caraway.store import Store

    # CARAWAY_POOL may be set for `serve`, and must not hide the list of pools.
    if from_environment("pools") and not kinds:
        pools = ()
    if kinds and not pools and not from_environment("kinds"):
        raise click.UsageError("--kind needs --pool NAME")
    kinds = tuple(dict.fromkeys(kinds))
    with Store.open(data, create=False) as store:
        for pool in pools:
            find_pool(store, pool)
        if not pools:
            _print([list_pools(store)], "no pool is stored yet")
        for pool in pools:
            if len(pools) > 1:
                click.echo(f"{pool}:" if pool == pools[0] else f"\n{pool}:")
            tables = [
                each(store, pool, kinds or list(KINDS)) for each in (list_names, list_metrics)
            ]
            _print(tables, f"{pool} has no {' or '.join(kinds) or 'stored'} samples")


def _print(tables: "list[pd.DataFrame]", when_empty: str) -> None:
    if tables[0].empty:
        say_notes([when_empty])
    else:
        click.echo("\n\n".join(map(_as_text, tables)))


def _as_text(table: "pd.DataFrame") -> str:
    times = table.select_dtypes("datetimetz")
    table = table.assign(
        **{str(name): times[name].dt.strftime("%Y-%m-%dT%H:%M:%SZ") for name in times}
    )
    rows = [list(table.columns), *table.fillna("").to_numpy().tolist()]
    return format_table(rows, left=range(len(table.columns)))
