"""The tables of alerts, silences and unsent notices, which format 2 added."""

from sqlalchemy import BigInteger, Column, Index, Integer, LargeBinary, Table

from caraway.store.schema.base import AnyText, metadata, pool_table

# A row for each time that a finding held. `ended` is NULL while it fires.
alerts = pool_table(
    "caraway_alerts",
    Column("number", BigInteger, primary_key=True),
    Column("fired", BigInteger, nullable=False),
    Column("ended", BigInteger),
    Column("severity", AnyText, nullable=False),
    Column("data", LargeBinary, nullable=False),
    Index("caraway_alerts_by_end", "ended", "pool_id"),
)

silences = Table(
    "caraway_silences",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("pool_id", Integer, nullable=False),
    Column("finding", AnyText, nullable=False),
    Column("name", AnyText, nullable=False),
    Column("first_time", BigInteger, nullable=False),
    Column("last_time", BigInteger, nullable=False),
    Column("reason", AnyText, nullable=False),
)

# A row is deleted once its receiver has taken it.
notices = Table(
    "caraway_notices",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("pool_id", Integer, nullable=False),
    Column("receiver", AnyText, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("state", AnyText, nullable=False),
    Column("title", AnyText, nullable=False),
    Column("body", AnyText, nullable=False),
)

TABLES = (alerts, silences, notices)
