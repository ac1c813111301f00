"""Erasing a pool: it is hidden at once, and its rows then go a few at a time.

One transaction for all of them would need as much free room as the pool takes, just when the
disk is full. Whoever finds a hidden pool may carry on with it.
"""

import uuid
from collections.abc import Iterator
from itertools import accumulate, takewhile

from sqlalchemy import ColumnElement, Connection, Table, bindparam, func, literal, select

from caraway.store.schema import FORMAT, TABLES, kinds, pools, series

# The origin of a hidden pool.
BEING_ERASED = "erased"
HIDDEN_POOLS = select(pools.c.id).where(pools.c.origin == BEING_ERASED)

# About what a row's removal rewrites besides the row: parts of a table's page and an index's.
_ROW_BYTES = 2048


def hide_pool(connection: Connection, name: str) -> None:
    hidden = {"name": f"{BEING_ERASED} {uuid.uuid4()}", "origin": BEING_ERASED}
    connection.execute(pools.update().where(pools.c.name == name).values(hidden))


def erase_hidden_rows(connection: Connection, most_bytes: int | None) -> bool:
    """Erase about that much of the hidden pools, or with None all. True if there may be more."""
    for table, is_hidden in _hidden_rows():
        if most_bytes is None:
            connection.execute(table.delete().where(is_hidden))
        elif _erase_some(connection, table, is_hidden, most_bytes):
            return True
    return False


def _hidden_rows() -> Iterator[tuple[Table, ColumnElement[bool]]]:
    """Ids are used again, so each row comes before the one that it belongs to."""
    pool_ids = HIDDEN_POOLS.correlate(None)
    kind_ids = select(kinds.c.id).where(kinds.c.pool_id.in_(pool_ids))
    series_ids = select(series.c.id).where(series.c.kind_id.in_(kind_ids))
    for owner, ids in (("series_id", series_ids), ("kind_id", kind_ids), ("pool_id", pool_ids)):
        for table in reversed(TABLES[FORMAT]):
            if owner in table.c:
                yield table, table.c[owner].in_(ids)
    yield pools, pools.c.origin == BEING_ERASED


def _erase_some(
    connection: Connection, table: Table, is_hidden: ColumnElement[bool], most_bytes: int
) -> bool:
    """True if any row was erased."""
    size = func.length(table.c.data) if "data" in table.c else literal(0)
    keys = list(table.primary_key)
    some = select(size, *keys).where(is_hidden).limit(most_bytes // _ROW_BYTES + 1)
    rows = connection.execute(some).all()
    if not rows:
        return False
    totals_before = accumulate((row[0] + _ROW_BYTES for row in rows), initial=0)
    count = len(list(takewhile(lambda total: total < most_bytes, totals_before)))
    connection.execute(
        table.delete().where(*(key == bindparam(key.name) for key in keys)),
        [{key.name: row._mapping[key] for key in keys} for row in rows[:count]],
    )
    return True
