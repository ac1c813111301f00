"""`caraway list` and `pools()`: what there is to export or check."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from caraway.api.arguments import Names, listed
from caraway.api.command import Command, Context, Rows
from caraway.api.options import Option
from caraway.model.kinds import KINDS, find_kind

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class List(Command):
    """List the stored pools, or a pool's names and metrics."""

    NAME, ACCESS = "list", "pools"

    pool: Annotated[Names, Option("List its names and metrics.", "NAME", repeats=True)] = ()
    kind: Annotated[
        Names, Option("Only this kind. Default: every one.", choices=tuple(KINDS), repeats=True)
    ] = ()

    def rows(self, context: Context) -> Rows:
        """With pools, a row is either a name's or a metric's, and has gaps for the other."""
        import pandas as pd

        from caraway.analysis.contents import list_pools

        tables = [each.assign(pool=pool) for pool, both in self.tables(context) for each in both]
        if not tables:
            return Rows.of(list_pools(context.store))
        return Rows.of(pd.concat(tables).set_index("pool").reset_index())

    def tables(self, context: Context) -> "list[tuple[str, list[pd.DataFrame]]]":
        """Each pool, with its names and its metrics."""
        from caraway.analysis.contents import list_metrics, list_names
        from caraway.analysis.series.lookup import find_pool

        kinds = [find_kind(kind).name for kind in dict.fromkeys(listed(self.kind))] or list(KINDS)
        store = context.store
        pools = [find_pool(store, pool).name for pool in listed(self.pool)]
        return [(p, [list_names(store, p, kinds), list_metrics(store, p, kinds)]) for p in pools]
