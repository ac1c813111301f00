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
from caraway.model.records import Batch, Event, Poll, PoolInfo
from caraway.model.samples import Times
from caraway.store.backends.database import StoreError
from caraway.store.changes import PoolRecords
from caraway.store.packing import pack_ads
from caraway.store.schema import EARLIEST_TIME, LATEST_TIME, storable
from caraway.store.series.attributes import check_attribute_count
from caraway.store.series.table import SampleTable

MAX_STAGED_BYTES = 32 * 2**20
# PostgreSQL cannot index much longer keys.
MAX_NAME_BYTES = 2000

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
    slots: PackedAds | None
    times: Times  # of every sample and poll, sorted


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
        series_before = len(records.samples)
        new_ads = [ad.ad for ad in batch.ads if (ad.kind, ad.name) not in records.ads]
        touched = [records.samples[key] for key in {sample[:2] for sample in batch.samples}]
        cells_before = sum(builder.cells for builder in touched)
        records.add(batch)
        count = len(batch.samples) + len(batch.events) + len(batch.polls) + sum(map(len, new_ads))
        self.size += (
            _VALUE_BYTES * (sum(builder.cells for builder in touched) - cells_before)
            + _RECORD_BYTES * count
            + _SERIES_BYTES * (len(records.samples) - series_before)
        )

    def take_changes(self) -> list[StagedChanges]:
        self.size = 0
        taken = [_changes(self._pools.pop(name)) for name in list(self._pools)]
        for changes in taken:
            self._count_attributes(changes)
        return taken

    def _count_attributes(self, changes: StagedChanges) -> None:
        """Too many are refused now, not after the rest is parsed and much of it written."""
        pool = changes.info.name
        for kind, tables in changes.tables.items():
            known = self._attributes.setdefault((pool, kind), set())
            known.update(*{table.attributes for table in tables.values()})
            check_attribute_count(len(known), f"kind {kind} in pool {pool}")


def _changes(records: PoolRecords) -> StagedChanges:
    names = {*records.samples, *records.ads, *((e.kind, e.name) for e in records.events)}
    for name in {records.info.name}.union(*names):
        _check_name(name)
    tables: dict[str, dict[str, SampleTable]] = {}
    times = [np.array(list(records.polls), np.int64)]
    for (kind, name), builder in records.samples.items():
        table = tables.setdefault(kind, {})[name] = builder.table()
        times.append(table.times)
    slots = records.slots
    changes = StagedChanges(
        records.info,
        tables,
        records.events,
        list(records.polls.values()),
        records.last_poll,
        {key: PackedAds(ad.time, pack_ads([ad.ad])) for key, ad in records.ads.items()},
        None if slots is None else PackedAds(slots.time, pack_ads(slots.ads)),
        np.unique(np.concatenate(times)),
    )
    _check_times(changes)
    return changes


def _check_name(name: str) -> None:
    if storable(name) != name or len(name.encode()) > MAX_NAME_BYTES:
        raise InputError(
            f"the name {name[:60]!r} cannot be stored; "
            f"a name is text of up to {MAX_NAME_BYTES:,} bytes with no NUL character"
        )


def _check_times(changes: StagedChanges) -> None:
    ads = [*changes.ads.values(), *filter(None, [changes.slots])]
    others = [event.time for event in changes.events] + [ad.time for ad in ads]
    for time in (*changes.times[:1], *changes.times[-1:], *others):
        if not EARLIEST_TIME <= time <= LATEST_TIME:
            raise InputError(
                f"pool {changes.info.name}: the time {time} cannot be stored; "
                "a time is in seconds and lies in the years 1970 to 9999"
            )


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
    yield from rest
