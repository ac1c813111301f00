"""The tables of jobs, their usage, queues and machines."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary

from caraway.store.schema.base import AnyText, pool_table

# Jobs are kept by column, in blocks. `stage` is "finished", "queued", or "started" for the last
# reading of the started jobs of `schedd`. `summed` says that the block is in the daily usage.
job_blocks = pool_table(
    "caraway_job_blocks",
    Column("id", BigInteger, primary_key=True),
    Column("stage", AnyText, nullable=False),
    Column("schedd", AnyText, nullable=False),
    Column("summed", Boolean, nullable=False),
    Column("jobs", Integer, nullable=False),
    Column("first_time", BigInteger, nullable=False),
    Column("last_time", BigInteger, nullable=False),
    # The earliest submission or start, and the range in which its jobs used slots.
    Column("earliest", BigInteger, nullable=False),
    Column("use_start", BigInteger),
    Column("use_end", BigInteger),
)

# `part` is "records" or "ads".
job_columns = pool_table(
    "caraway_job_columns",
    Column("block", BigInteger, primary_key=True),
    Column("part", AnyText, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# How many jobs a block has of a submitter, an owner or a range of clusters.
job_keys = pool_table(
    "caraway_job_keys",
    Column("key", AnyText, primary_key=True),
    Column("block", BigInteger, primary_key=True),
    Column("jobs", Integer, nullable=False),
    sqlite_with_rowid=False,
)
Index("caraway_job_keys_by_block", job_keys.c.pool_id, job_keys.c.block)

# Each schedd that flocks in, with what its jobs call this pool.
guest_schedds = pool_table(
    "caraway_guest_schedds",
    Column("schedd", AnyText, primary_key=True),
    Column("remote_pool", AnyText, primary_key=True),
)

# Every schedd of which jobs or a queue are stored, and how far its history has been read.
job_schedds = pool_table(
    "caraway_job_schedds",
    Column("schedd", AnyText, primary_key=True),
    Column("cursor", AnyText),
)

history_gaps = pool_table(
    "caraway_job_gaps",
    Column("schedd", AnyText, primary_key=True),
    Column("first_time", BigInteger, primary_key=True),
    Column("last_time", BigInteger, nullable=False),
    Column("cause", AnyText, nullable=False),
)

# `day` is the time at which a day begins in UTC, and `dimension` is "account" or "machine".
daily_usage = pool_table(
    "caraway_usage_days",
    Column("dimension", AnyText, primary_key=True),
    Column("day", BigInteger, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# The numbers and times of a day's jobs that have expired, so that none is counted a second time.
expired_jobs = pool_table(
    "caraway_expired_jobs",
    Column("day", BigInteger, primary_key=True),
    Column("last_time", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

queue_snapshots = pool_table(
    "caraway_queue_snapshots",
    Column("schedd", AnyText, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

machine_snapshots = pool_table(
    "caraway_machine_snapshots",
    Column("time", BigInteger, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

TABLES = (job_schedds, expired_jobs, queue_snapshots, machine_snapshots)
ADDED_IN_3 = (job_blocks, job_columns, job_keys, guest_schedds, daily_usage, history_gaps)
