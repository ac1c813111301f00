"""The time that schedds spent on each user's commands, since format 3."""

from sqlalchemy import BigInteger, Column, Integer, LargeBinary, Table

from caraway.store.schema.base import AnyText, metadata

# A row for each direct reply. With a `base`, it has only what differs from the row of that time.
user_times = Table(
    "caraway_user_times",
    metadata,
    Column("pool_id", Integer, primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Column("base", BigInteger),
    Column("data", LargeBinary, nullable=False),
)
