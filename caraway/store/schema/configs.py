"""Daemons' configs, since format 3."""

from sqlalchemy import BigInteger, Column, Integer, LargeBinary, Table

from caraway.store.schema.base import AnyText, metadata

# A row for each change. `data` is a packed ad with the text of every knob that is set.
configs = Table(
    "caraway_configs",
    metadata,
    Column("pool_id", Integer, primary_key=True),
    Column("kind", AnyText, primary_key=True),
    Column("name", AnyText, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)
