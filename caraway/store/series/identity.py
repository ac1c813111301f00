"""What the head and the blocks need to know of the series that they work on."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, Executable, Select, bindparam

from caraway.store.damage import DamageLog
from caraway.store.packing import unpack_times
from caraway.store.series.attributes import Attributes


class Group:
    """Series of one kind, of which the same range and attributes are read in one transaction."""

    def __init__(self, ids: list[int]) -> None:
        self.ids = ids
        self.rows: dict[Executable, defaultdict[int, list[Any]]] = {}
        # Names that are published together have the same times.
        self.unpack_times = cache(unpack_times)


class Series(NamedTuple):
    """A series as one transaction sees it."""

    connection: Connection
    id: int
    label: str
    attributes: Attributes
    damage: DamageLog
    group: Group | None = None

    def rows(
        self, statement: Select[*tuple[Any, ...]], start: int, end: int, **more: object
    ) -> Sequence[Any]:
        """This series' part of a statement that ends in a `series_id`. A group runs it once."""
        run, wanted = self.connection.execute, self.within(start, end) | more
        if self.group is None:
            return run(_narrowed(statement, False), wanted).all()
        if statement not in self.group.rows:
            found = self.group.rows[statement] = defaultdict(list)
            rows = run(_narrowed(statement, True), wanted | {"series": self.group.ids}).all()
            for series_id, own in groupby(rows, itemgetter(-1)):
                found[series_id] += own
        return self.group.rows[statement][self.id]

    def within(self, start: int, end: int) -> dict[str, int]:
        """The parameters that statements about a range of this series take."""
        return {"series": self.id, "start": start, "end": end}

    def numbers(self, names: Sequence[str]) -> list[int]:
        """Of those that are stored."""
        numbers = self.attributes.numbers
        return [numbers[name] for name in names if name in numbers]


def series_label(pool: str, kind: str, name: str) -> str:
    return f"{kind} {name} in pool {pool}"


@cache
def _narrowed(statement: Select[*tuple[Any, ...]], to_many: bool) -> Executable:
    series_id = statement.selected_columns.series_id
    among = series_id.in_(bindparam("series", expanding=True))
    return statement.where(among if to_many else series_id == bindparam("series"))
