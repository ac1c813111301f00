"""The tables. They are a public format: any change needs a new FORMAT and a step up to it.

A table with a `pool_id`, `kind_id` or `series_id` column is erased along with its pool.
"""

from caraway.store.packing import EARLIEST_TIME, LATEST_TIME, storable
from caraway.store.schema import alerts, compact, history, jobs
from caraway.store.schema.base import metadata
from caraway.store.schema.history import (
    blocks,
    chunks,
    documents,
    events,
    head,
    kinds,
    latest_ads,
    polls,
    pools,
    series,
    slot_ads,
    spells,
    version,
)

__all__ = [
    "EARLIEST_TIME",
    "FORMAT",
    "LATEST_TIME",
    "TABLES",
    "blocks",
    "chunks",
    "documents",
    "events",
    "head",
    "kinds",
    "latest_ads",
    "metadata",
    "polls",
    "pools",
    "series",
    "slot_ads",
    "spells",
    "storable",
    "version",
]

# The tables of each format.
TABLES = {
    1: history.TABLES,
    2: (*history.TABLES, *jobs.TABLES, *alerts.TABLES, *compact.TABLES),
}
FORMAT = max(TABLES)
