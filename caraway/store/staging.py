"""Batches made ready for writing, before the write lock is taken.

An import may parse for minutes. What it yields waits in a temporary file meanwhile, so the
sampler keeps writing, and a failed import has touched nothing.
"""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from caraway.errors import InputError
from caraway.limits import MAX_NAME_BYTES, MAX_STORED_ATTRIBUTES
from caraway.model.records import (
    Batch,
    DaemonConfig,
    Event,
    LatestAd,
    Poll,
    PoolInfo,
    TimelineEntry,
    UserTimes,
)
from caraway.model.samples import Times
from caraway.store.backends.database import StoreError
from caraway.store.changes import Excess, PoolRecords, is_sampled
from caraway.store.jobs.changes import JOB_RULE, JobChanges
from caraway.store.packing import pack_ads, storable
from caraway.store.schema import EARLIEST_TIME, LATEST_TIME
from caraway.store.series.attributes import attributes_past_limit
from caraway.store.series.table import SampleTable

MAX_STAGED_BYTES = 32 * 2**20

_NAME_RULE = f"a name is text of up to {MAX_NAME_BYTES:,} bytes with no NUL character"
_TIME_RULE = "a time is in seconds and lies in the years 1970 to 9999"

# Rough sizes in memory, which decide when to spill to the file.
_VALUE_BYTES, _RECORD_BYTES, _SERIES_BYTES = 8, 120, 1500


class PackedAds(NamedTuple):
    time: int
    data: bytes


class StagedChanges(NamedTuple):
    """What is to be added to one pool."""

    info: PoolInfo
    tables: dict[str, dict[str, SampleTable]]  # by kind and name
    events: set[Event]
    polls: list[Poll]
    last_poll: Poll | None
    ads: dict[tuple[str, str], PackedAds]  # by kind and name
    configs: list[DaemonConfig]
    timeline: list[TimelineEntry]
    user_times: list[UserTimes]
    times: Times  # of every sample and poll, sorted
    jobs: JobChanges
    excess: Excess


@contextmanager
def staged(batches: Iterable[Batch], folder: Path | None) -> Iterator[Iterator[StagedChanges]]:
    """Consume every batch, then give the changes in order."""
    with ExitStack() as stack:
        spool: IO[bytes] | None = None
        part = _Part()
        for batch in batches:
            # Only when more is coming, so that one large poll is not written twice.
            if part.size > MAX_STAGED_BYTES:
                with _spool_errors(folder):
                    if spool is None:
                        spool = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
                        stack.callback(_discard, spool)
                    pickle.dump(part.take_changes(), spool, pickle.HIGHEST_PROTOCOL)
                    spool.flush()
            part.add(batch)
        yield _replay(spool, part.take_changes())


class _Part:
    """As many batches as fit in memory."""

    def __init__(self) -> None:
        self._pools: dict[str, PoolRecords] = {}
        self.size = 0
        self._attributes: dict[tuple[str, str], set[str]] = {}

    def add(self, batch: Batch) -> None:
        if batch.pool.name not in self._pools:
            self._pools[batch.pool.name] = PoolRecords(batch.pool)
        records = self._pools[batch.pool.name]
        series_before, job_bytes_before = len(records.samples), records.jobs.size
        new_ads = [ad.ad for ad in batch.ads if (ad.kind, ad.name) not in records.ads]
        touched = [records.samples[key] for key in {sample[:2] for sample in batch.samples}]
        cells_before = sum(builder.cells for builder in touched)
        records.add(batch)
        count = len(batch.samples) + len(batch.events) + len(batch.polls) + sum(map(len, new_ads))
        count += sum(len(row.seconds) + 1 for row in batch.user_times)
        self.size += (
            _VALUE_BYTES * (sum(builder.cells for builder in touched) - cells_before)
            + _RECORD_BYTES * count
            + _SERIES_BYTES * (len(records.samples) - series_before)
            + (records.jobs.size - job_bytes_before)
        )

    def take_changes(self) -> list[StagedChanges]:
        self.size = 0
        taken = [_changes(self._pools.pop(name)) for name in list(self._pools)]
        for changes in taken:
            if not is_sampled(changes.info):
                self._count_attributes(changes)
        return taken

    def _count_attributes(self, changes: StagedChanges) -> None:
        """Too many are refused now, not after the rest is parsed and much of it written."""
        for kind, tables in changes.tables.items():
            known = self._attributes.setdefault((changes.info.name, kind), set())
            added = sorted(set().union(*{table.attributes for table in tables.values()}) - known)
            surplus = attributes_past_limit(kind, known, added)
            changes.excess.leave_out_past_limit(kind, "attribute", surplus, MAX_STORED_ATTRIBUTES)
            known.update(added)


def _changes(records: PoolRecords) -> StagedChanges:
    if not _is_storable_name(records.info.name):
        raise InputError(f"the name {records.info.name[:60]!r} cannot be stored; {_NAME_RULE}")
    # What may be spooled to a file has nothing private left in it.
    records.jobs.tables()
    check = _Check()
    tables: dict[str, dict[str, SampleTable]] = {}
    polls = [poll for poll in records.polls.values() if check.time(poll.time)]
    times = [np.array([poll.time for poll in polls], np.int64)]
    for (kind, name), builder in records.samples.items():
        table = builder.table()
        if not (check.time(table.first) and check.time(table.last)):
            table = table.between(EARLIEST_TIME, LATEST_TIME)
        if check.names(kind, name) and len(table):
            tables.setdefault(kind, {})[name] = table
            times.append(table.times)
    changes = StagedChanges(
        records.info,
        tables,
        {event for event in records.events if check.record(event)},
        polls,
        records.last_poll if polls else None,
        {
            key: PackedAds(ad.time, pack_ads([ad.ad]))
            for key, ad in records.ads.items()
            if check.record(ad)
        },
        [config for config in records.configs if check.record(config)],
        [entry for entry in records.timeline if check.record(entry)],
        [row for row in records.user_times if check.names(row.name) and check.time(row.time)],
        np.unique(np.concatenate(times)),
        records.jobs,
        Excess(records.info),
    )
    changes.excess.leave_out("job", records.jobs.unstorable, JOB_RULE)
    changes.excess.leave_out("name", sorted(check.bad_names), _NAME_RULE)
    changes.excess.leave_out("time", sorted(check.bad_times), _TIME_RULE)
    return changes


class _Check:
    """Says whether names and times can be stored, and gathers those that cannot."""

    def __init__(self) -> None:
        self.bad_names: set[str] = set()
        self.bad_times: set[int] = set()

    def names(self, *names: str) -> bool:
        bad = [name for name in names if not _is_storable_name(name)]
        self.bad_names.update(bad)
        return not bad

    def time(self, time: int) -> bool:
        if EARLIEST_TIME <= time <= LATEST_TIME:
            return True
        self.bad_times.add(time)
        return False

    def record(self, record: Event | TimelineEntry | LatestAd | DaemonConfig) -> bool:
        return self.names(record.kind, record.name) and self.time(record.time)


def _is_storable_name(name: str) -> bool:
    return storable(name) == name and len(name.encode()) <= MAX_NAME_BYTES


@contextmanager
def _spool_errors(folder: Path | None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = folder or tempfile.gettempdir()
        raise StoreError(f"{place}: {error.strerror}; nothing was stored") from None


def _discard(spool: IO[bytes]) -> None:
    # On a full disk, closing tries the failed write again.
    with suppress(OSError):
        spool.close()


def _replay(spool: IO[bytes] | None, rest: list[StagedChanges]) -> Iterator[StagedChanges]:
    if spool is not None:
        end = spool.tell()
        spool.seek(0)
        while spool.tell() < end:
            yield from pickle.load(spool)
        # The commit needs the room.
        spool.close()
    yield from rest
