"""What changed in a pool and who did what, since format 3."""

from sqlalchemy import BigInteger, Column, Integer, Table

from caraway.store.schema.base import AnyText, metadata

# `serial` tells apart what people did in one second. It is 0 for what was found in ads.
timeline = Table(
    "caraway_timeline",
    metadata,
    Column("pool_id", Integer, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Column("kind", AnyText, primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("event", AnyText, primary_key=True),
    Column("serial", BigInteger, primary_key=True),
    Column("detail", AnyText, nullable=False),
    Column("author", AnyText, nullable=False),
)
