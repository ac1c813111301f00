"""The tables. They are a public format: any change needs a new FORMAT and a step up to it.

Those of pools, their samples and their daemons are here. Jobs and alerts have a file each.
A table with a `pool_id`, `kind_id` or `series_id` column is erased along with its pool.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    bindparam,
    select,
)

from caraway.store.packing import EARLIEST_TIME as EARLIEST_TIME
from caraway.store.packing import LATEST_TIME as LATEST_TIME
from caraway.store.schema import alerts, jobs, old_jobs
from caraway.store.schema.base import AnyText, pool_table
from caraway.store.schema.base import metadata as metadata

# Every format keeps this table as it is, so that an old program can refuse a newer store.
version = Table("caraway_format", metadata, Column("version", Integer, nullable=False))

pools = Table(
    "caraway_pools",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("name", AnyText, nullable=False, unique=True),
    Column("origin", AnyText, nullable=False),
    Column("label", AnyText, nullable=False),
    Column("config_lines", AnyText, nullable=False),
    Column("last_poll_time", BigInteger),
)

# `attributes` is a JSON list. An attribute's number is its place there, and "" is a free place.
kinds = Table(
    "caraway_kinds",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("pool_id", Integer, nullable=False),
    Column("name", AnyText, nullable=False),
    Column("attributes", Text, nullable=False),
    Index("caraway_kinds_by_name", "pool_id", "name", unique=True),
)

series = Table(
    "caraway_series",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("kind_id", Integer, nullable=False),
    Column("name", AnyText, nullable=False),
    Column("first_time", BigInteger, nullable=False),
    Column("last_time", BigInteger, nullable=False),
    Column("head_rows", Integer, nullable=False),
    Index("caraway_series_by_name", "kind_id", "name", unique=True),
)

# Rows lie in the order written, so a wide poll fills few pages; only the small index is scattered.
head = Table(
    "caraway_head",
    metadata,
    Column("series_id", Integer, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# The blocks of one series never overlap in time.
blocks = Table(
    "caraway_blocks",
    metadata,
    Column("series_id", Integer, primary_key=True),
    Column("first_time", BigInteger, primary_key=True),
    Column("last_time", BigInteger, nullable=False),
    Column("samples", Integer, nullable=False),
    Column("times", LargeBinary, nullable=False),
)

chunks = Table(
    "caraway_chunks",
    metadata,
    Column("series_id", Integer, primary_key=True),
    Column("first_time", BigInteger, primary_key=True),
    Column("attribute", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

events = pool_table(
    "caraway_events",
    Column("kind", AnyText, primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("what", AnyText, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Index("caraway_events_by_time", "pool_id", "time"),
    sqlite_with_rowid=False,
)

# The outcome comes before the time in the key: every chart looks up the few failures.
polls = pool_table(
    "caraway_polls",
    Column("ok", Boolean, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Column("seconds", Double, nullable=False),
    Column("message", AnyText, nullable=False),
    sqlite_with_rowid=False,
)

latest_ads = pool_table(
    "caraway_latest_ads",
    Column("kind", AnyText, primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("time", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# Formats 1 and 2 alone have this.
slot_ads = Table(
    "caraway_slot_ads",
    metadata,
    Column("pool_id", Integer, primary_key=True, autoincrement=False),
    Column("time", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# Stretches of time in which a pool was watched without a long pause. Retention counts by them.
spells = pool_table(
    "caraway_spells",
    Column("first_time", BigInteger, primary_key=True),
    Column("last_time", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

documents = Table(
    "caraway_documents",
    metadata,
    Column("name", AnyText, primary_key=True),
    Column("serial", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# These make a long history quick to draw. `first_time` is the start of a page of hours.
summaries = Table(
    "caraway_summaries",
    metadata,
    Column("series_id", Integer, primary_key=True),
    Column("first_time", BigInteger, primary_key=True),
    Column("metric", AnyText, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# Good polls with no message. No second is both here and among the polls.
poll_blocks = pool_table(
    "caraway_poll_blocks",
    Column("last_time", BigInteger, primary_key=True),
    Column("first_time", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# A row for each change of a daemon's config. `data` is a packed ad of every knob that is set.
configs = pool_table(
    "caraway_configs",
    Column("kind", AnyText, primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# What changed in a pool, and who did what.
# `serial` tells apart what people did in one second. It is 0 for what was found in ads.
timeline = pool_table(
    "caraway_timeline",
    Column("time", BigInteger, primary_key=True),
    Column("kind", AnyText, primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("event", AnyText, primary_key=True),
    Column("serial", BigInteger, primary_key=True),
    Column("detail", AnyText, nullable=False),
    Column("author", AnyText, nullable=False),
)

# The time that schedds spent on each user's commands.
# A row for each direct reply. With a `base`, it has only what differs from the row of that time.
user_times = pool_table(
    "caraway_user_times",
    Column("name", AnyText, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Column("base", BigInteger),
    Column("data", LargeBinary, nullable=False),
)


# The tables of each format.
_SAMPLES = (pools, kinds, series, head, blocks, chunks)
TABLES: dict[int, tuple[Table, ...]] = {}
TABLES[1] = (version, *_SAMPLES, events, polls, latest_ads, slot_ads, spells, documents)
TABLES[2] = (*TABLES[1], *old_jobs.TABLES, *jobs.TABLES, *alerts.TABLES, summaries, poll_blocks)
TABLES[3] = tuple(table for table in TABLES[2] if table not in (slot_ads, *old_jobs.TABLES))
TABLES[3] += (*jobs.ADDED_IN_3, configs, timeline, user_times)
FORMAT = max(TABLES)

# That of the pool which a statement's parameter "pool" names.
POOL_ID = (
    select(pools.c.id).where(pools.c.name == bindparam("pool")).correlate(None).scalar_subquery()
)


def between(start: int | None, end: int | None) -> dict[str, int]:
    """A range as parameters: open ends are closed, and both fit a database's integers."""
    low, high = EARLIEST_TIME - 1, LATEST_TIME + 1
    return {
        "start": low if start is None else int(min(max(start, low), high)),
        "end": high if end is None else int(min(max(end, low), high)),
    }
