"""The tables that format 2 added to make a long history quick to draw and small."""

from sqlalchemy import BigInteger, Column, Integer, LargeBinary, Table

from caraway.store.schema.base import AnyText, metadata

# `first_time` is the start of a page of hours.
summaries = Table(
    "caraway_summaries",
    metadata,
    Column("series_id", Integer, primary_key=True),
    Column("first_time", BigInteger, primary_key=True),
    Column("metric", AnyText, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# Good polls with no message. No second is both here and among the polls.
poll_blocks = Table(
    "caraway_poll_blocks",
    metadata,
    Column("pool_id", Integer, primary_key=True),
    Column("last_time", BigInteger, primary_key=True),
    Column("first_time", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

TABLES = (summaries, poll_blocks)
