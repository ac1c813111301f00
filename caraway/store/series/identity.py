"""What the head and the blocks need to know of the series that they work on."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from caraway.store.damage import DamageLog
from caraway.store.series.attributes import Attributes


class Series(NamedTuple):
    """A series as one transaction sees it."""

    connection: Connection
    id: int
    label: str
    attributes: Attributes
    damage: DamageLog

    def within(self, start: int, end: int) -> dict[str, int]:
        """The parameters that statements about a range of this series take."""
        return {"series": self.id, "start": start, "end": end}

    def numbers(self, names: Sequence[str]) -> list[int]:
        """Of those that are stored."""
        numbers = self.attributes.numbers
        return [numbers[name] for name in names if name in numbers]


def series_label(pool: str, kind: str, name: str) -> str:
    return f"{kind} {name} in pool {pool}"
