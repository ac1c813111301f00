"""Bringing a store up to the present format, a step at a time. Nothing else knows an old format.

The steps run in one transaction, when a store is opened or a backup is restored. Both databases
undo changes to tables along with the rest, so a kill leaves the old format whole.
"""

import sys
from collections.abc import Callable, Iterator, Sequence

import click
from sqlalchemy import Connection, LargeBinary, Table

from caraway.store import schema
from caraway.store.migrations import format_3

# A long step yields the fraction of it that is done.
Step = Callable[[Connection], Iterator[float] | None]

# What each format changes in the rows of the one before it. The tables of both are there meanwhile.
STEPS: dict[int, Sequence[Step]] = {2: (), 3: format_3.STEPS}

_BAR_LENGTH = 1000


def upgrade(connection: Connection, found: int) -> None:
    """Take a store from the format that it was found in to the present one."""
    if found == schema.FORMAT:
        return
    label = f"Upgrading the store from format {found} to {schema.FORMAT}"
    with click.progressbar(length=_BAR_LENGTH, label=label, file=sys.stderr) as bar:
        for done in _take_steps(connection, range(found + 1, schema.FORMAT + 1)):
            bar.update(round(done * _BAR_LENGTH) - bar.pos)


def checksummed_columns(table: Table, number: int) -> list[str]:
    """Those of a table whose values carry a checksum in that format."""
    if table is schema.documents and number < 3:
        return []
    return [column.name for column in table.columns if isinstance(column.type, LargeBinary)]


def reset_to_format(connection: Connection, found: int, wanted: int) -> None:
    """Leave the tables of the wanted format, all empty."""
    schema.metadata.drop_all(connection, _only_in(found, wanted))
    schema.metadata.create_all(connection, _only_in(wanted, found))
    for table in schema.TABLES[wanted]:
        connection.execute(table.delete())


def _take_steps(connection: Connection, formats: range) -> Iterator[float]:
    """Yields the fraction of all the steps that is done."""
    taken, count = 0, sum(len(STEPS[new]) for new in formats)
    for new in formats:
        schema.metadata.create_all(connection, _only_in(new, new - 1))
        for step in STEPS[new]:
            yield from ((taken + part) / count for part in step(connection) or ())
            taken += 1
            yield taken / count
        schema.metadata.drop_all(connection, _only_in(new - 1, new))
        connection.execute(schema.version.update().values(version=new))


def _only_in(number: int, other: int) -> list[Table]:
    return [table for table in schema.TABLES[number] if table not in schema.TABLES[other]]
