"""The rows that exist for a guest's store, and for a user's.

The limit is set beneath every reader. Each statement gets a WITH clause that stands in for the
tables that it names, so a reader that is written later cannot forget it.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Engine, event

from caraway.model.kinds import USER_KINDS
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
# What someone did or noted may be about any pool and any job.
_BY_NOBODY = "author = ''"
_TABLES_OF_SAMPLES = (
    *("format", "pools", "kinds", "series", "head", "blocks", "chunks", "summaries"),
    *("polls", "poll_blocks", "spells", "configs"),
)

# By table, the condition that its rows must meet. Any other table is whole.
Restriction = Callable[[], dict[str, str]]


def simulated_only() -> dict[str, str]:
    conditions = {pools.name: _VISIBLE_POOLS, documents.name: _VISIBLE_DOCUMENTS}
    for table in metadata.tables.values():
        if "pool_id" in table.c:
            conditions[table.name] = f"pool_id IN (SELECT id FROM {pools.name})"
    conditions[timeline.name] += f" AND {_BY_NOBODY}"
    return conditions


def samples_only() -> dict[str, str]:
    """Nothing of jobs, alerts or people. `UsersStore` hides the series that are people's."""
    whole = {f"caraway_{name}" for name in _TABLES_OF_SAMPLES}
    conditions = {name: "1 = 0" for name in metadata.tables if name not in whole}
    entries = f"{_BY_NOBODY} AND kind NOT IN {USER_KINDS}"
    return conditions | {documents.name: _VISIBLE_DOCUMENTS, timeline.name: entries}


def restricted(engine: Engine, restriction: Restriction) -> Engine:
    """An engine on the same connections, to which other rows do not exist."""
    narrow = engine.execution_options()

    @event.listens_for(narrow, "before_cursor_execute", retval=True)
    def restrict(connection: Connection, _: Any, sql: str, values: Any, *__: Any) -> Any:
        return _restricted(sql, connection.dialect.name, restriction), values

    return narrow


@lru_cache(maxsize=1024)
def _restricted(sql: str, dialect: str, restriction: Restriction) -> str:
    if sql.startswith("BEGIN"):
        return sql
    if not re.match(r"[(\s]*SELECT\b|WITH (?!RECURSIVE)", sql):
        raise StoreError("only an administrator can do more than read the store")
    # The other conditions rest on the first two.
    named = {pools.name, documents.name, *re.findall(r"\w+", sql)}
    # Without it SQLite would take a table's name for that of its stand-in.
    schema = "main." if dialect == "sqlite" else ""
    stand_ins = ", ".join(
        f"{name} AS (SELECT * FROM {schema}{name} AS whole WHERE {where.format(schema=schema)})"
        for name, where in restriction().items()
        if name in named
    )
    return f"WITH {stand_ins}" + (f", {sql[5:]}" if sql.startswith("WITH") else f" {sql}")
