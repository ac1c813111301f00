"""One pool's blocks of jobs, as one transaction sees them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from sqlalchemy import Connection, Integer, bindparam, func, select

from caraway.model.columns.ads import AdColumns
from caraway.model.columns.columns import Columns, as_numpy
from caraway.model.columns.jobs import JobTable
from caraway.model.columns.runs import RunTable
from caraway.model.jobs.job import JobFilter
from caraway.model.usage.flocking import Flocking
from caraway.model.usage.tally import Integers
from caraway.store.backends.database import insert_many, upsert
from caraway.store.damage import DamageLog
from caraway.store.jobs.packing import indexed
from caraway.store.jobs.parquet import pack_columns, unpack_columns
from caraway.store.packing import EARLIEST_TIME, LATEST_TIME, DamageError
from caraway.store.schema.jobs import guest_schedds, job_blocks, job_columns, job_keys
from caraway.text.counts import count_of

Stage = Literal["finished", "queued", "started"]

# A schedd numbers its clusters in order, so a block has few such ranges, and a range few blocks.
_CLUSTERS_IN_A_KEY = 64
_KEYED_COLUMNS = ("submitter", "owner")
# SQLite before 3.32 takes 999 variables in a statement.
_KEYS_AT_A_TIME = 900


class Block(NamedTuple):
    """The schema says what the fields are."""

    id: int
    stage: Stage
    schedd: str = ""
    summed: bool = False
    jobs: int = 0
    first_time: int = 0
    last_time: int = 0
    earliest: int = 0
    use_start: int | None = None
    use_end: int | None = None


_POOL = bindparam("pool", type_=Integer)
_BLOCKS = (
    select(*job_blocks.c[Block._fields])
    .where(job_blocks.c.pool_id == _POOL, job_blocks.c.last_time >= bindparam("start"))
    .order_by(job_blocks.c.id)
)
_LAST_ID = select(func.max(job_blocks.c.id)).where(job_blocks.c.pool_id == _POOL)
_COLUMNS = select(job_columns.c.data).where(
    job_columns.c.pool_id == _POOL,
    job_columns.c.block == bindparam("block"),
    job_columns.c.part == bindparam("part"),
)
_KEYED = select(job_keys.c.block, job_keys.c.jobs).where(
    job_keys.c.pool_id == _POOL, job_keys.c.key.in_(bindparam("keys", expanding=True))
)
_DELETE_BLOCK, _DELETE_COLUMNS, _DELETE_KEYS = (
    column.table.delete().where(column.table.c.pool_id == _POOL, column == bindparam("which"))
    for column in (job_blocks.c.id, job_columns.c.block, job_keys.c.block)
)
_FLOCKING_IN = select(*guest_schedds.c["remote_pool", "schedd"]).where(
    guest_schedds.c.pool_id == _POOL
)


class JobBlocks:
    def __init__(self, connection: Connection, pool_id: int, pool: str, damage: DamageLog) -> None:
        self.connection, self.pool_id, self.pool, self.damage = connection, pool_id, pool, damage

    @cached_property
    def flocking(self) -> Flocking:
        rows = self.connection.execute(_FLOCKING_IN, {"pool": self.pool_id}).all()
        return Flocking(frozenset(row[0] for row in rows), frozenset(row[1] for row in rows))

    def all(self, since: int | None = None) -> list[Block]:
        start = min(max(since or EARLIEST_TIME, EARLIEST_TIME), LATEST_TIME + 1)
        rows = self.connection.execute(_BLOCKS, {"pool": self.pool_id, "start": start}).all()
        return list(map(Block._make, rows))

    def find(self, where: JobFilter) -> list[Block]:
        """The blocks that may have such jobs, but for those of started jobs."""
        finished = where.status in ("completed", "removed") if where.status else where.finished
        stages = {None: ("finished", "queued"), True: ("finished",), False: ("queued",)}[finished]
        latest = min(t for t in (where.submitted_by, where.started_by, 2**63) if t is not None)
        found = [
            block
            for block in self.all(where.start)
            if block.stage in stages and block.earliest <= latest
            if where.end is None or block.first_time <= where.end
        ]
        for key in _keys_of(where):
            counts = self._counts([key])
            found = [block for block in found if block.id in counts]
        return found

    def sharing_clusters(self, tables: Sequence[JobTable]) -> list[Block]:
        counts = self._counts(list({key for table in tables for key in _cluster_keys(table)}))
        return [block for block in self.all() if block.id in counts] if counts else []

    def count(self, where: JobFilter) -> int:
        """A block that lies within the range is not read, if a key says all that is asked."""
        keys = _keys_of(where)
        counts = self._counts(keys)
        named = [getattr(where, name) for name in _KEYED_COLUMNS if getattr(where, name)]
        rest = where._replace(start=None, end=None, finished=None, submitter=None, owner=None)
        is_keyed = rest == JobFilter() and len(keys) < 2 and all(n == indexed(n) for n in named)
        start, end = where.start or 0, LATEST_TIME if where.end is None else where.end
        total = 0
        for block in self.find(where):
            if is_keyed and start <= block.first_time and block.last_time <= end:
                total += counts[block.id] if keys else block.jobs
            elif jobs := self.read(block):
                total += jobs.where(where).size
        return total

    def read(self, block: Block, with_ads: bool = False) -> JobTable | None:
        """None if it is damaged."""
        records = self._columns(block, "records")
        ads = self._columns(block, "ads") if with_ads and records else None
        return JobTable(records, AdColumns(ads) if ads else None) if records else None

    def tables(
        self, blocks: Sequence[Block], where: JobFilter, with_ads: bool = False
    ) -> Iterator[JobTable]:
        for block in blocks:
            whole = self.read(block, with_ads)
            if whole and (jobs := whole.where(where)).size:
                yield jobs

    def started(self, where: JobFilter, with_ads: bool = False) -> Iterator[JobTable]:
        """The jobs that a sampled queue shows to have started, unless they are stored anyway."""
        blocks = [block for block in self.all(where.start) if block.stage == "started"]
        tables = list(self.tables(blocks, where, with_ads))
        stored = self.tables(self.sharing_clusters(tables), JobFilter())
        known = np.concatenate([np.empty(0, np.int64), *map(identities, stored)])
        known.sort()
        for jobs in tables:
            own = identities(jobs)
            is_new = np.searchsorted(known, own) == np.searchsorted(known, own, "right")
            if is_new.any():
                yield jobs.take(is_new)

    def runs(self, jobs: JobTable) -> RunTable:
        return RunTable(jobs, self.flocking)

    def new_id(self) -> int:
        return (self.connection.scalar(_LAST_ID, {"pool": self.pool_id}) or 0) + 1

    def put(self, block: Block, jobs: JobTable) -> None:
        """Make these the block's jobs. Damaged ads stay as they are, so that readers are told."""
        times = jobs.times
        dates = [times, *(jobs.records.numpy(name) for name in ("submitted", "started"))]
        use_start, use_end = self.runs(jobs).span or (None, None)
        block = block._replace(
            jobs=jobs.size,
            first_time=int(times.min()),
            last_time=int(times.max()),
            earliest=int(np.nanmin(dates)),
            use_start=use_start,
            use_end=use_end,
        )
        parts = {"records": jobs.records} | ({"ads": jobs.ads.columns} if jobs.has_ads else {})
        self.put_packed(block, {part: pack_columns(columns) for part, columns in parts.items()})
        self.connection.execute(_DELETE_KEYS, {"pool": self.pool_id, "which": block.id})
        if block.stage != "started":
            keys = [(self.pool_id, key, block.id, count) for key, count in _keys(jobs).items()]
            insert_many(self.connection, job_keys, keys)

    def put_packed(self, block: Block, parts: dict[str, bytes]) -> None:
        owner = {"pool_id": self.pool_id}
        upsert(self.connection, job_blocks, [owner | block._asdict()])
        rows = [owner | {"block": block.id, "part": p, "data": data} for p, data in parts.items()]
        upsert(self.connection, job_columns, rows)

    def delete(self, block: Block) -> None:
        for statement in _DELETE_BLOCK, _DELETE_COLUMNS, _DELETE_KEYS:
            self.connection.execute(statement, {"pool": self.pool_id, "which": block.id})

    def _columns(self, block: Block, part: str) -> Columns | None:
        wanted = {"pool": self.pool_id, "block": block.id, "part": part}
        try:
            return unpack_columns(self.connection.scalar(_COLUMNS, wanted) or b"")
        except DamageError:
            what = f"the {part} of {count_of(block.jobs, 'job')} in pool {self.pool}"
            self.damage.note(what, block.first_time, block.last_time)
            return None

    def _counts(self, keys: list[str]) -> Counter[int]:
        """By block, how many jobs it has under these keys."""
        counts: Counter[int] = Counter()
        for offset in range(0, len(keys), _KEYS_AT_A_TIME):
            wanted = {"pool": self.pool_id, "keys": keys[offset : offset + _KEYS_AT_A_TIME]}
            for block, jobs in self.connection.execute(_KEYED, wanted).all():
                counts[block] += jobs
        return counts


def identities(jobs: JobTable) -> Integers:
    """A hash of each job's number and date of submission, on which all its ads agree."""
    submitted: Integers = as_numpy(jobs.records["submitted"].fill_null(-1))
    return jobs.numbers * 0x1E3779B97F4A7C15 + submitted


def _keys(jobs: JobTable) -> Counter[str]:
    keys = _cluster_keys(jobs)
    for column in _KEYED_COLUMNS:
        names, counts = (each.to_pylist() for each in jobs.records[column].value_counts().flatten())
        for name, count in zip(names, counts, strict=True):
            keys[_key(column, name)] += count
    return keys


def _cluster_keys(jobs: JobTable) -> Counter[str]:
    ranges = jobs.records.numpy("cluster") // _CLUSTERS_IN_A_KEY
    found, counts = (each.tolist() for each in np.unique(ranges, return_counts=True))
    return Counter({_key("cluster", str(n)): count for n, count in zip(found, counts, strict=True)})


def _keys_of(where: JobFilter) -> list[str]:
    names = {column: getattr(where, column) for column in _KEYED_COLUMNS}
    names["cluster"] = None if where.cluster is None else str(where.cluster // _CLUSTERS_IN_A_KEY)
    return [_key(column, name) for column, name in names.items() if name is not None]


def _key(column: str, name: str) -> str:
    return column[0] + indexed(name)
