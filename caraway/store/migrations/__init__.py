"""Bringing a store up to the present format, a step at a time. Nothing else knows an old format.

The steps run in one transaction, when a store is opened or a backup is restored. Both databases
undo changes to tables along with the rest, so a kill leaves the old format whole.
"""

from collections.abc import Callable

from sqlalchemy import Connection

from caraway.store import schema
from caraway.store.migrations import format_3

# What each format changes in the rows of the one before it. Its new tables are there by then.
STEPS: dict[int, tuple[Callable[[Connection], None], ...]] = {2: (), 3: format_3.STEPS}


def upgrade(connection: Connection, found: int) -> None:
    """Take a store from the format that it was found in to the present one."""
    for new in range(found + 1, schema.FORMAT + 1):
        added = [table for table in schema.TABLES[new] if table not in schema.TABLES[new - 1]]
        schema.metadata.create_all(connection, added)
        for step in STEPS[new]:
            step(connection)
        connection.execute(schema.version.update().values(version=new))


def reset_to_format(connection: Connection, found: int, wanted: int) -> None:
    """Leave the tables of the wanted format, all empty."""
    old, new = schema.TABLES[found], schema.TABLES[wanted]
    schema.metadata.drop_all(connection, [table for table in old if table not in new])
    schema.metadata.create_all(connection, [table for table in new if table not in old])
    for table in new:
        connection.execute(table.delete())
