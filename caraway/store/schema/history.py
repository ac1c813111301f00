"""The tables of format 1: pools, their samples, and what else is known of their daemons."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, Table, Text

from caraway.store.schema.base import AnyText, metadata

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

events = Table(
    "caraway_events",
    metadata,
    Column("pool_id", Integer, primary_key=True),
    Column("kind", AnyText, primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("what", AnyText, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Index("caraway_events_by_time", "pool_id", "time"),
    sqlite_with_rowid=False,
)

# The outcome comes before the time in the key: every chart looks up the few failures.
polls = Table(
    "caraway_polls",
    metadata,
    Column("pool_id", Integer, primary_key=True),
    Column("ok", Boolean, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Column("seconds", Double, nullable=False),
    Column("message", AnyText, nullable=False),
    sqlite_with_rowid=False,
)

latest_ads = Table(
    "caraway_latest_ads",
    metadata,
    Column("pool_id", Integer, primary_key=True),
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
spells = Table(
    "caraway_spells",
    metadata,
    Column("pool_id", Integer, primary_key=True),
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

TABLES = (
    version,
    pools,
    kinds,
    series,
    head,
    blocks,
    chunks,
    events,
    polls,
    latest_ads,
    slot_ads,
    spells,
    documents,
)
