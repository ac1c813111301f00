"""The tables of jobs that only format 2 has."""

from sqlalchemy import BigInteger, Column, Integer, Table

from caraway.store.schema.base import AnyText, metadata

history_gaps = Table(
    "caraway_history_gaps",
    metadata,
    Column("pool_id", Integer, primary_key=True),
    Column("schedd", AnyText, primary_key=True),
    Column("first_time", BigInteger, primary_key=True),
    Column("last_time", BigInteger, nullable=False),
)

TABLES = (history_gaps,)
