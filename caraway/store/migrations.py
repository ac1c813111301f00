"""Bringing a store up to the present format, a step at a time.

The steps run inside the transaction of the first write, or of a restore. Both databases undo
changes to tables along with the rest, so a kill leaves the old format whole. Reading changes
nothing: to a reader, a table that an older format lacks is empty.
"""

from collections.abc import Callable

from sqlalchemy import Connection

from caraway.store import schema


def _from_format_1(connection: Connection) -> None:
    """Format 2 only adds tables."""
    added = [table for table in schema.TABLES[2] if table not in schema.TABLES[1]]
    schema.metadata.create_all(connection, added)


# By the format that each starts from.
STEPS: dict[int, Callable[[Connection], None]] = {1: _from_format_1}


def upgrade(connection: Connection, found: int) -> None:
    """Take a store from the format that it was found in to the present one."""
    for old in range(found, schema.FORMAT):
        STEPS[old](connection)
        connection.execute(schema.version.update().values(version=old + 1))


def reset_to_format(connection: Connection, found: int, wanted: int) -> None:
    """Leave the tables of the wanted format, all empty."""
    old, new = schema.TABLES[found], schema.TABLES[wanted]
    schema.metadata.drop_all(connection, [table for table in old if table not in new])
    schema.metadata.create_all(connection, [table for table in new if table not in old])
    for table in new:
        connection.execute(table.delete())
