"""Format 2 did not say why a stretch of a schedd's history was lost."""

from sqlalchemy import Connection, literal, select

from caraway.store.schema.jobs import history_gaps
from caraway.store.schema.old_jobs import history_gaps as old_gaps


def copy_with_no_cause(connection: Connection) -> None:
    rows = select(old_gaps, literal(""))
    connection.execute(history_gaps.insert().from_select(history_gaps.c.keys(), rows))
