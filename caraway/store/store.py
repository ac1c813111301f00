"""Opening a store, and all that changes it."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from sqlalchemy import ColumnElement, Connection, Executable, bindparam, exists, func, select

from caraway.errors import InputError
from caraway.model.jobs.job import job_time
from caraway.model.records import Batch
from caraway.model.samples import Values
from caraway.model.snapshots import THINNED_AFTER
from caraway.model.usage.table import DAY
from caraway.store import erasing, polls, retention
from caraway.store.appending import Stored, write_changes
from caraway.store.backends.database import (
    Database,
    NoRoomError,
    SamplerLock,
    beyond_newest,
    upsert,
)
from caraway.store.backup.copying import restore_backup
from caraway.store.jobs import expired
from caraway.store.jobs.snapshots import Compactor
from caraway.store.opening import open_upgraded
from caraway.store.packing import DamageError, pack, unpack
from caraway.store.reading import StoredHistory
from caraway.store.restricted import Restriction, restricted, simulated_only
from caraway.store.schema import documents, kinds, pools, series
from caraway.store.series import merged, summaries
from caraway.store.series.identity import Series
from caraway.store.series.summaries import SeriesDay
from caraway.store.staging import staged

# A short head keeps live charts quick. Each seal tops up the last block, so blocks stay long.
SEAL_AT_ROWS = 128
MAX_UPKEEP_SECONDS = 0.2
# A writer that waits for SQLite tries again every 0.1 s, so a shorter rest could starve it.
REST_SECONDS = 0.11
# How much of a deleted pool goes in one transaction, at least, at first and at most.
LEAST_ERASED_BYTES, FIRST_ERASED_BYTES, MAX_ERASED_BYTES = 2**11, 2**16, 2**22
# A real pool's usage outlives its jobs. A simulated one makes jobs without end, and keeps few.
MAX_USAGE_AGE = 3653 * DAY
MAX_SIMULATED_JOBS = 10_000
MAX_DOCUMENT_BYTES = 256 * 2**20

_DUE_FOR_SEALING = merged.FIND_SERIES.where(series.c.head_rows >= bindparam("rows")).limit(1)
_EXPIRED = merged.FIND_SERIES.where(
    pools.c.id == bindparam("pool"), series.c.first_time < bindparam("time")
).limit(1)
_KINDS = select(kinds.c.id).where(kinds.c.pool_id == bindparam("pool"))
_EXPIRED_KINDS = _KINDS.where(
    exists().where(series.c.kind_id == kinds.c.id, series.c.first_time < bindparam("time"))
)
_DOCUMENT = select(documents.c.data).where(documents.c.name == bindparam("name"))
_LAST_SERIAL = select(func.max(documents.c.serial))


class Store(StoredHistory):
    """A History on disk. Any number of threads and processes may use one at once."""

    def __init__(self, database: Database, location: str) -> None:
        super().__init__(database)
        self._location = location
        # Pools that are known to list no attribute that has expired.
        self._tidy_pools: set[str] = set()

    @classmethod
    def open(cls, location: str, *, create: bool = True) -> Self:
        """Open the store in a folder or at a postgresql:// URL, and upgrade an old one."""
        return cls(open_upgraded(location, create), location)

    @property
    def location(self) -> str:
        """What another process opens it by. It may hold a password."""
        return self._location

    def read_only(self, *, simulated_pools_only: bool = False) -> "Store":
        """A view of this store that refuses every write. Closing this store closes it too."""
        database = self.reading_through(simulated_only if simulated_pools_only else None)
        view = Store(database, self.location)
        if not simulated_pools_only:
            view._damage, view._decoded = self._damage, self._decoded
        return view

    def reading_through(self, restriction: Restriction | None) -> Database:
        """The database for a view, which refuses every write."""
        database = copy(self._database)
        database.write_refusal = "only an administrator may change the store"
        if restriction:
            database.engine = restricted(database.engine, restriction)
        return database

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def description(self) -> str:
        """Where the store is, with no password."""
        return self._database.description

    @property
    def folder(self) -> Path | None:
        """None for a store in PostgreSQL."""
        return self._database.spool_folder

    def size_bytes(self) -> int:
        return self._database.size_bytes()

    def sampler_lock(self) -> SamplerLock:
        return self._database.sampler_lock()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """The one writer's transaction."""
        with self._database.writing() as connection:
            # A newer Caraway may have upgraded the store since it was opened.
            self._database.read_format(connection)
            yield connection

    def append(self, batches: Iterable[Batch]) -> Stored:
        """Store all of the batches or none. Others can write while `batches` is being consumed."""
        with staged(batches, self._database.spool_folder) as parts, self.writing() as connection:
            return write_changes(connection, parts, self._damage)

    def seal(self) -> bool:
        """Compress long heads and old polls for a fraction of a second. True if more is due."""
        heads, due = {"rows": SEAL_AT_ROWS}, {"polls": polls.POLLS_PER_BLOCK}
        return self._upkeep(_DUE_FOR_SEALING, heads, self._on_series(merged.seal)) or self._upkeep(
            polls.POOL_WITH_POLLS_TO_PACK, due, lambda c, row: polls.pack_polls(c, row.id)
        )

    def summarise(
        self,
        other_kinds: Sequence[str],
        make: Callable[[SeriesDay], Mapping[str, Values]],
        go_on: Callable[[], bool],
    ) -> None:
        """Keep what `make` gives for each day that lacks its summaries, of all kinds but those.

        No sample changes while `make` reads.
        """
        with self._database.reading() as connection:
            due = summaries.days_to_summarise(connection, other_kinds)

        def summarise_newest(connection: Connection) -> bool:
            day = due.pop()
            found = connection.execute(merged.NAMED_SERIES, day._asdict()).first()
            span = self.span(day.pool, day.kind, day.name)
            # The pool may have been deleted, and another stored under its name.
            if found and span and day.start + DAY <= span[1]:
                summaries.write_day(connection, found.id, day, make(day))
            return bool(due) and go_on()

        if due:
            self._in_turns(summarise_newest)

    @cached_property
    def _compactor(self) -> Compactor:
        return Compactor(self._database.reading, self.writing)

    def enforce_retention(self, pool: str, keep_seconds: float, now: float) -> None:
        """Erase what is older than the newest `keep_seconds` for which the pool was watched."""
        setting = str(int(keep_seconds)).encode()
        if self.get(retention.retention_key(pool)) != setting:
            self.put(retention.retention_key(pool), setting)
        with self._database.reading() as connection:
            found = connection.execute(select(pools).where(pools.c.name == pool)).first()
            if found is None:
                return
            cutoff = retention.find_cutoff(connection, found.id, keep_seconds, int(now))
            old = retention.find_cutoff(connection, found.id, THINNED_AFTER, int(now))
        self._compactor.compact(found.id, int(now), old or 0)
        is_simulated = found.origin == "simulated"
        if is_simulated:
            self._keep_newest_jobs(found.id, pool)
        if not cutoff:
            return
        # Trimming rewrites a block, so it waits until there is more than a little to erase.
        overdue = cutoff - retention.leeway(keep_seconds)
        self._expire_samples(found.id, pool, cutoff, overdue)
        self._expire_jobs(found.id, pool, cutoff, overdue)
        usage_kept_longer = 0 if is_simulated else max(MAX_USAGE_AGE - int(keep_seconds), 0)
        with self.writing() as connection:
            retention.erase_records(connection, found.id, overdue, overdue - usage_kept_longer)
            polls.erase_polls(connection, found.id, overdue, self._damage)

    def delete_pool(self, pool: str) -> None:
        """Erase a pool. It is gone for readers at once, even if this is cut short."""
        self._database.empty_log()
        with self.writing() as connection:
            erasing.hide_pool(connection, pool)
            setting = documents.c.name == retention.retention_key(pool)
            connection.execute(documents.delete().where(setting))
        self.finish_erasing()

    def finish_erasing(self) -> None:
        """Give back the room of deleted pools, in steps that grow for as long as they fit."""
        step = FIRST_ERASED_BYTES

        def erase_some(connection: Connection) -> bool:
            in_steps = self._database.erasing_takes_room
            return erasing.erase_hidden_rows(connection, step if in_steps else None)

        def grow() -> None:
            nonlocal step
            self._database.empty_log()
            step = min(step + min(step // 4 + 1, FIRST_ERASED_BYTES), MAX_ERASED_BYTES)

        while self._rows(erasing.HIDDEN_POOLS):
            try:
                self._in_turns(erase_some, after_each=grow)
            except NoRoomError:
                if step <= LEAST_ERASED_BYTES:
                    raise
                self._database.empty_log()
                step = max(step // 4, LEAST_ERASED_BYTES)

    def restore(self, path: str | Path) -> list[str]:
        """Fill this store, which must hold no pool yet, from a backup. Returns its damage."""
        self.finish_erasing()
        return restore_backup(self._database, Path(path))

    def put(self, key: str, data: bytes, keep_newest: tuple[str, int] | None = None) -> None:
        """Keep a document. With (prefix, n), drop all but the n last put under that prefix."""
        if len(data) > MAX_DOCUMENT_BYTES:
            raise InputError(f"{key}: larger than the limit of {MAX_DOCUMENT_BYTES // 2**20} MiB")
        with self.writing() as connection:
            serial = (connection.scalar(_LAST_SERIAL) or 0) + 1
            row = {"name": key, "serial": serial, "data": pack(data, compress=False)}
            upsert(connection, documents, [row])
            if keep_newest is not None:
                prefix, count = keep_newest
                key_and_order = documents.c.name, documents.c.serial
                older = beyond_newest(count, *key_and_order, _starts_with(prefix))
                connection.execute(documents.delete().where(older))

    def get(self, key: str) -> bytes | None:
        rows = self._rows(_DOCUMENT, name=key)
        return self._document(key, rows[0].data) if rows else None

    def get_all(self, prefix: str) -> dict[str, bytes]:
        """The documents whose keys start with `prefix`, by the rest of the key."""
        rows = self._rows(select(documents.c.name, documents.c.data).where(_starts_with(prefix)))
        found = {name.removeprefix(prefix): self._document(name, blob) for name, blob in rows}
        return {name: data for name, data in found.items() if data is not None}

    def remove(self, key: str) -> None:
        with self.writing() as connection:
            connection.execute(documents.delete().where(documents.c.name == key))

    def _document(self, key: str, blob: bytes) -> bytes | None:
        try:
            return unpack(blob)
        except DamageError:
            self._damage.note_document(key)
            return None

    def _expire_samples(self, pool_id: int, pool: str, cutoff: int, overdue: int) -> None:
        """Cut at `cutoff` each series that begins before `overdue`, and free its attributes."""
        expired = {"pool": pool_id, "time": overdue}
        # An earlier process may have trimmed a pool and stopped short of freeing its attributes.
        trimmed = self._rows(_EXPIRED_KINDS if pool in self._tidy_pools else _KINDS, **expired)
        self._tidy_pools.discard(pool)
        while self._upkeep(_EXPIRED, expired, self._on_series(partial(merged.trim, cutoff=cutoff))):
            pass
        for (kind_id,) in trimmed:
            with self.writing() as connection:
                merged.free_unused_attributes(connection, kind_id, self._damage)
        self._tidy_pools.add(pool)

    def _keep_newest_jobs(self, pool_id: int, pool: str) -> None:
        if self.count_jobs(pool) > MAX_SIMULATED_JOBS * 1.1:
            for job in self.jobs(pool, newest_first=True, offset=MAX_SIMULATED_JOBS, limit=1):
                self._expire_jobs(pool_id, pool, job_time(job.record))

    def _expire_jobs(self, pool_id: int, pool: str, cutoff: int, overdue: int = 0) -> None:
        """Erase those from before `cutoff`, once there is one from before `overdue`."""
        if not self._rows(expired.BLOCKS_DUE, pool=pool_id, cutoff=overdue or cutoff):
            return
        from caraway.store.jobs.block_writer import BlockWriter

        self._in_turns(lambda c: BlockWriter(c, pool_id, pool, self._damage).expire_some(cutoff))

    def _in_turns(
        self, work: Callable[[Connection], bool], after_each: Callable[[], None] = lambda: None
    ) -> None:
        """Repeat work, a transaction at a time, until it returns False. Other writers get turns."""
        more, rested = True, time.monotonic()
        while more:
            if time.monotonic() > rested + MAX_UPKEEP_SECONDS:
                time.sleep(REST_SECONDS)
                rested = time.monotonic()
            with self.writing() as connection:
                more = work(connection)
            after_each()

    def _on_series(self, work: Callable[[Series], None]) -> Callable[[Connection, Any], None]:
        return lambda connection, row: work(merged.open_series(connection, row, self._damage))

    def _upkeep(
        self, find: Executable, parameters: dict[str, int], work: Callable[[Connection, Any], None]
    ) -> bool:
        """Work on the rows that `find` gives, in one short transaction. True if time ran out."""
        if not self._rows(find, **parameters):
            return False
        with self.writing() as connection:
            deadline = time.monotonic() + MAX_UPKEEP_SECONDS
            while row := connection.execute(find, parameters).first():
                work(connection, row)
                if time.monotonic() > deadline:
                    break
        if row is None:
            return False
        time.sleep(REST_SECONDS)
        return True


def _starts_with(prefix: str) -> ColumnElement[bool]:
    return func.substr(documents.c.name, 1, len(prefix)) == prefix
