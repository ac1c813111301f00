"""The tables of jobs that only format 2 has."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary

from caraway.store.schema.base import AnyText, pool_table

# `number` joins the cluster and the proc, and `variant` tells apart the jobs that share them.
# All but the key and `data` only serve to find a job.
jobs = pool_table(
    "caraway_jobs",
    Column("number", BigInteger, primary_key=True),
    Column("variant", Integer, primary_key=True),
    Column("time", BigInteger, nullable=False),
    Column("submitted", BigInteger),
    Column("started", BigInteger),
    # How many bits it takes to write `time - started`, which bounds a search for a moment's runs.
    Column("span_bits", Integer),
    Column("schedd", AnyText, nullable=False),
    Column("submitter", AnyText, nullable=False),
    Column("machine", AnyText, nullable=False),
    Column("status", AnyText, nullable=False),
    Column("finished", Boolean, nullable=False),
    Column("failed", Boolean, nullable=False),
    Column("data", LargeBinary, nullable=False),
)
JOB_ORDER = jobs.c.time, jobs.c.number, jobs.c.variant
# The columns after the order let jobs be counted from the index alone.
Index(
    "caraway_jobs_by_time",
    jobs.c.pool_id,
    *JOB_ORDER,
    *jobs.c["started", "status", "failed", "schedd"],
)
Index(
    "caraway_jobs_by_submitter",
    *jobs.c["pool_id", "submitter"],
    *JOB_ORDER,
    *jobs.c["status", "failed"],
)
Index("caraway_jobs_by_machine", *jobs.c["pool_id", "machine"], *JOB_ORDER)
Index("caraway_jobs_by_span", *jobs.c["pool_id", "span_bits", "time", "started"])
Index(
    "caraway_jobs_in_queue",
    *jobs.c["pool_id", "finished"],
    *JOB_ORDER,
    *jobs.c["started", "status", "submitter"],
    sqlite_where=~jobs.c.finished,
    postgresql_where=~jobs.c.finished,
)

daily_usage = pool_table(
    "caraway_daily_usage",
    Column("dimension", AnyText, primary_key=True),
    Column("day", BigInteger, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

history_gaps = pool_table(
    "caraway_history_gaps",
    Column("schedd", AnyText, primary_key=True),
    Column("first_time", BigInteger, primary_key=True),
    Column("last_time", BigInteger, nullable=False),
)

TABLES = (jobs, daily_usage, history_gaps)
