"""Snapshots of queues and machines at rest: kept as differences, and thinned once they are old.

The last snapshot of each period stays whole and the others refer to it, so erasing the oldest
never leaves a difference without its base.
"""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import NamedTuple, TypeVar

from cachetools import LRUCache
from sqlalchemy import ColumnElement, Connection, Table, select

from caraway.model.snapshots import THINNED_SECONDS, MachineSnapshot, QueueSnapshot
from caraway.store.jobs.packing import decode_snapshot
from caraway.store.packing import DamageError, base_of, pack, pack_difference, unpack
from caraway.store.schema.jobs import machine_snapshots, queue_snapshots

PERIOD = 4 * THINNED_SECONDS
# A backlog is worked off over many turns of the upkeep.
_PERIODS_AT_A_TIME = 4
# As MessagePack. Decoded, they take about five times as much.
MAX_CACHED_SNAPSHOT_BYTES = 64 * 2**20

Snapshot = TypeVar("Snapshot", QueueSnapshot, MachineSnapshot)
Connect = Callable[[], AbstractContextManager[Connection]]


class Snapshots(NamedTuple):
    """Those of a pool's machines, or of one schedd's queue."""

    table: Table
    pool_id: int
    schedd: str | None = None

    @property
    def rows(self) -> ColumnElement[bool]:
        of_pool = self.table.c.pool_id == self.pool_id
        return of_pool if self.schedd is None else of_pool & (self.table.c.schedd == self.schedd)

    def blob(self, connection: Connection, time: int) -> bytes:
        found = select(self.table.c.data).where(self.rows, self.table.c.time == time)
        return connection.scalar(found) or b""

    def unpack(self, connection: Connection, blob: bytes) -> bytes:
        """Raises DamageError, also for a difference whose base is damaged or is another."""
        base = base_of(blob)
        return unpack(blob, b"" if base is None else unpack(self.blob(connection, base)))


class _Decoded(NamedTuple):
    time: int
    blob: bytes
    size: int
    snapshot: object


class DecodedSnapshots:
    """The newest that has been read of each series, which all of its readers share."""

    def __init__(self) -> None:
        self._last: LRUCache[Snapshots, _Decoded] = LRUCache(
            MAX_CACHED_SNAPSHOT_BYTES, getsizeof=lambda each: each.size
        )
        self._lock = threading.Lock()

    def decode(
        self,
        snapshots: Snapshots,
        connection: Connection,
        time: int,
        blob: bytes,
        form: type[Snapshot],
    ) -> Snapshot:
        """Raises DamageError."""
        with self._lock:
            last = self._last.get(snapshots)
            if last and last.blob == blob and isinstance(last.snapshot, form):
                return last.snapshot
            snapshot = decode_snapshot(data := snapshots.unpack(connection, blob), form)
            if base_of(blob) is not None or (last and last.time > time):
                return snapshot
            # The cache refuses what is larger than itself.
            with suppress(ValueError):
                self._last[snapshots] = _Decoded(time, blob, len(data), snapshot)
            return snapshot


class Compactor:
    def __init__(self, reading: Connect, writing: Connect) -> None:
        self._reading, self._writing = reading, writing
        # By pool and period that has been seen to, whether it was old enough to be thinned.
        self._done: dict[tuple[int, int], bool] = {}

    def compact(self, pool_id: int, now: int, thin_before: int) -> None:
        due = [
            (period, is_old)
            for period in self._periods(pool_id, now - PERIOD)
            for is_old in [period + PERIOD <= thin_before]
            if self._done.get((pool_id, period)) not in (is_old, True)
        ]
        for period, is_old in due[:_PERIODS_AT_A_TIME]:
            for snapshots, times in self._times(pool_id, period).items():
                kept = {time // THINNED_SECONDS if is_old else time: time for time in times}
                # What is damaged stays as it is, and its readers tell of it.
                with suppress(DamageError):
                    self._rewrite(snapshots, times, list(kept.values()))
            self._done[pool_id, period] = is_old

    def _periods(self, pool_id: int, before: int) -> list[int]:
        starts: set[int] = set()
        with self._reading() as connection:
            for table in queue_snapshots, machine_snapshots:
                start = table.c.time - table.c.time % PERIOD
                found = select(start).where(table.c.pool_id == pool_id, start <= before - PERIOD)
                starts.update(connection.scalars(found.distinct()))
        return sorted(starts)

    def _times(self, pool_id: int, period: int) -> dict[Snapshots, list[int]]:
        found: dict[Snapshots, list[int]] = {}
        with self._reading() as connection:
            for table in queue_snapshots, machine_snapshots:
                inside = table.c.time.between(period, period + PERIOD - 1)
                keys = select(*table.primary_key).where(table.c.pool_id == pool_id, inside)
                for *series, time in connection.execute(keys.order_by(table.c.time)):
                    found.setdefault(Snapshots(table, *series), []).append(time)
        return found

    def _rewrite(self, snapshots: Snapshots, times: list[int], kept: list[int]) -> None:
        """The packing is done outside the transaction, which polls wait for."""
        with self._reading() as connection:
            is_packed = base_of(snapshots.blob(connection, times[0])) is not None
            if kept == times and (is_packed or len(times) == 1):
                return
            base = snapshots.unpack(connection, snapshots.blob(connection, kept[-1]))
            blobs = {kept[-1]: pack(base)}
            for time in kept[:-1]:
                data = snapshots.unpack(connection, snapshots.blob(connection, time))
                blobs[time] = pack_difference(data, base, kept[-1])
        table = snapshots.table
        with self._writing() as connection:
            dropped = table.c.time.in_(sorted(set(times) - set(kept)))
            connection.execute(table.delete().where(snapshots.rows, dropped))
            for time, blob in blobs.items():
                row = table.update().where(snapshots.rows, table.c.time == time)
                connection.execute(row.values(data=blob))
