"""What a guest's store holds: the simulated pools, and nothing else.

The limit is set beneath every reader. Each statement gets a WITH clause that stands in for the
tables that it names, so a reader that is written later cannot forget it.
"""

import re
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Engine, event

from caraway.store.backends.database import StoreError
from caraway.store.schema import documents, metadata, pools, timeline

# A document under this prefix and a pool's name marks a simulated pool that may name real users.
FROM_REAL_JOBS = "from-real-jobs/"

# One that was never polled came from a file, which may be the run of a real pool's clone.
_VISIBLE_POOLS = (
    "origin = 'simulated' AND last_poll_time IS NOT NULL"
    " AND substr(name, 1, 10) != 'sim:clone:' AND NOT EXISTS (SELECT 1 FROM"
    f" {{schema}}{documents.name} AS mark WHERE mark.name = '{FROM_REAL_JOBS}' || whole.name)"
)
# A what-if's texts are asked for by their digests, which only the holder of a link knows.
_VISIBLE_DOCUMENTS = (
    "name = 'thresholds' OR substr(name, 1, 8) = 'what-if/'"
    f" OR name IN (SELECT 'display-names/' || name FROM {pools.name})"
)


def simulated_only(engine: Engine) -> Engine:
    """An engine on the same connections, to which other pools do not exist."""
    restricted = engine.execution_options()

    @event.listens_for(restricted, "before_cursor_execute", retval=True)
    def restrict(connection: Connection, _: Any, sql: str, values: Any, *__: Any) -> Any:
        return _restricted(sql, connection.dialect.name), values

    return restricted


@lru_cache(maxsize=1024)
def _restricted(sql: str, dialect: str) -> str:
    if sql.startswith("BEGIN"):
        return sql
    if not re.match(r"[(\s]*SELECT\b|WITH (?!RECURSIVE)", sql):
        raise StoreError("a guest can only read the store")
    named = set(re.findall(r"\w+", sql))
    conditions = {pools.name: _VISIBLE_POOLS, documents.name: _VISIBLE_DOCUMENTS}
    for table in metadata.tables.values():
        if table.name in named and "pool_id" in table.c:
            conditions[table.name] = f"pool_id IN (SELECT id FROM {pools.name})"
    if timeline.name in named:
        # What someone did to a board or the thresholds may be about any pool.
        conditions[timeline.name] += " AND author = ''"
    # Without it SQLite would take a table's name for that of its stand-in.
    schema = "main." if dialect == "sqlite" else ""
    stand_ins = ", ".join(
        f"{name} AS (SELECT * FROM {schema}{name} AS whole WHERE {where.format(schema=schema)})"
        for name, where in conditions.items()
    )
    return f"WITH {stand_ins}" + (f", {sql[5:]}" if sql.startswith("WITH") else f" {sql}")
