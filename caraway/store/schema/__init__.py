"""The tables. They are a public format: any change needs a new FORMAT and a step up to it.

A table with a `pool_id`, `kind_id` or `series_id` column is erased along with its pool.
"""

from sqlalchemy import Table

from caraway.store.packing import EARLIEST_TIME, LATEST_TIME, storable
from caraway.store.schema import alerts, compact, history, jobs, old_jobs
from caraway.store.schema.base import metadata
from caraway.store.schema.configs import configs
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
    spells,
    version,
)
from caraway.store.schema.timeline import timeline
from caraway.store.schema.user_times import user_times

__all__ = [
    "EARLIEST_TIME",
    "FORMAT",
    "LATEST_TIME",
    "TABLES",
    "blocks",
    "chunks",
    "configs",
    "documents",
    "events",
    "head",
    "kinds",
    "latest_ads",
    "metadata",
    "polls",
    "pools",
    "series",
    "spells",
    "storable",
    "timeline",
    "user_times",
    "version",
]

# The tables of each format.
TABLES: dict[int, tuple[Table, ...]] = {1: history.TABLES}
TABLES[2] = (*TABLES[1], *old_jobs.TABLES, *jobs.TABLES, *alerts.TABLES, *compact.TABLES)
TABLES[3] = tuple(table for table in TABLES[2] if table not in (history.slot_ads, *old_jobs.TABLES))
TABLES[3] += jobs.ADDED_IN_3
TABLES[3] += (configs, timeline, user_times)
FORMAT = max(TABLES)
