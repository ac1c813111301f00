"""A history held in memory, for what-if runs. Samples are packed as they are in the store."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from caraway.model.records import Batch, Event, LatestAd, PoolInfo, UserTimes
from caraway.model.samples import Samples, Times, Values
from caraway.model.usage.table import NO_USAGE, UsageTable
from caraway.store.changes import PoolRecords
from caraway.store.packing import pack_columns, unpack_column
from caraway.store.series.table import SampleTable, overlay

_BLOCK_SAMPLES = 2048


class SamplesOnly:
    """What a history answers about all that a what-if does not record."""

    is_one_users = False

    def _nothing(self, pool: str, *_: Any, **__: Any) -> list[Any]:
        return []

    def _unknown(self, pool: str, *_: Any, **__: Any) -> None:
        return None

    job_schedds = history_gaps = queues = queue_times = started_times = _nothing
    failures = configs = machine_times = _nothing
    job_span = usage_span = jobs_expired_until = last_poll = last_good_poll = machines = _unknown

    def jobs(self, pool: str, *_: Any, **__: Any) -> Iterator[Any]:
        return iter(())

    job_tables = runs = jobs

    def count_jobs(self, pool: str, *_: Any, **__: Any) -> int:
        return 0

    def usage(self, pool: str, *_: Any, **__: Any) -> UsageTable:
        return NO_USAGE

    def history_cursors(self, pool: str) -> dict[str, str]:
        return {}


class _Block(NamedTuple):
    times: Times
    chunks: dict[str, bytes]

    def table(self, attributes: Sequence[str]) -> SampleTable:
        names = tuple(name for name in attributes if name in self.chunks)
        values = np.empty((len(names), len(self.times)))
        for name, column in zip(names, values, strict=True):
            unpack_column(self.chunks[name], column)
        return SampleTable(self.times, names, values)


class _Pool(PoolRecords):
    def __init__(self, info: PoolInfo) -> None:
        super().__init__(info)
        # By kind and name, in the order added: blocks may overlap, and the later one wins.
        self.blocks: defaultdict[str, dict[str, list[_Block]]] = defaultdict(dict)

    def seal(self, at_least: int = 1) -> None:
        for kind, name in [key for key, rows in self.samples.items() if len(rows) >= at_least]:
            table = self.samples[kind, name].table()
            self.blocks[kind].setdefault(name, []).append(_Block(table.times, pack_columns(table)))
            del self.samples[kind, name]

    def __getstate__(self) -> object:
        self.seal()
        return self.__dict__


class MemoryHistory(SamplesOnly):
    """A History of what a Normaliser makes of ads: samples, events and the latest ads.

    Fill it from one thread; once it is pickled or merged, any number may read it.
    """

    _REFUSED = ("jobs", "queues", "machines", "configs", "polls")

    def __init__(self) -> None:
        self._pools: dict[str, _Pool] = {}

    def append(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            if refused := [part for part in self._REFUSED if getattr(batch, part)]:
                raise ValueError(f"only a Store holds {refused[0]}")
            if batch.pool.name not in self._pools:
                self._pools[batch.pool.name] = _Pool(batch.pool)
            pool = self._pools[batch.pool.name]
            pool.add(batch)
            pool.seal(_BLOCK_SAMPLES)

    def merge(self, other: "MemoryHistory") -> None:
        """Add all that `other` holds, as if it had been appended here."""
        for name, theirs in other._pools.items():
            self.append([Batch(theirs.info, events=[*theirs.events], ads=[*theirs.ads.values()])])
            ours = self._pools[name]
            ours.user_times += theirs.user_times
            ours.seal()
            theirs.seal()
            for kind, series in theirs.blocks.items():
                for daemon, blocks in series.items():
                    ours.blocks[kind].setdefault(daemon, []).extend(blocks)

    def pools(self) -> list[PoolInfo]:
        return [pool.info for pool in self._pools.values()]

    def pool(self, name: str) -> PoolInfo | None:
        return self._pools[name].info if name in self._pools else None

    def name_spans(self, pool: str, kind: str) -> dict[str, tuple[int, int]]:
        return {name: _span(blocks) for name, blocks in sorted(self._series(pool, kind).items())}

    def names(
        self, pool: str, kind: str, start: int | None = None, end: int | None = None
    ) -> list[str]:
        series = self._series(pool, kind)
        return sorted(name for name in series if _overlaps(*_span(series[name]), start, end))

    def attributes(self, pool: str, kind: str) -> list[str]:
        series = self._series(pool, kind).values()
        return sorted(set().union(*(block.chunks for blocks in series for block in blocks)))

    def span(
        self, pool: str, kind: str | None = None, name: str | None = None
    ) -> tuple[int, int] | None:
        blocks = [
            block
            for each_kind, series in self._sealed(pool).blocks.items()
            if kind in (None, each_kind)
            for each_name in (series if name is None else [name])
            for block in series.get(each_name, [])
        ]
        return _span(blocks) if blocks else None

    def read(
        self,
        pool: str,
        kind: str,
        name: str,
        attributes: Sequence[str],
        start: int | None = None,
        end: int | None = None,
        *,
        lead_in: bool = False,
        hourly: bool = False,
    ) -> Samples:
        blocks = self._series(pool, kind).get(name, [])
        if lead_in and start is not None:
            start = _time_before(blocks, start)
        wanted = list(dict.fromkeys(attributes))
        tables = [b.table(wanted) for b in blocks if _overlaps(*_span([b]), start, end)]
        return overlay(tables, wanted).between(start, end).samples()

    def read_each(
        self,
        pool: str,
        kind: str,
        names: Sequence[str],
        attributes: Sequence[str],
        start: int | None = None,
        end: int | None = None,
    ) -> Iterator[tuple[str, Samples]]:
        stored = filter(self._series(pool, kind).__contains__, names)
        return ((name, self.read(pool, kind, name, attributes, start, end)) for name in stored)

    def summaries(
        self, pool: str, kind: str, name: str, metrics: Sequence[str], start: int, end: int
    ) -> dict[str, Values]:
        return {}

    def events(self, pool: str, start: int | None = None, end: int | None = None) -> list[Event]:
        events = (e for e in self._sealed(pool).events if _overlaps(e.time, e.time, start, end))
        return sorted(events, key=lambda event: (event.time, event))

    def user_times(self, pool: str, name: str, at: int) -> UserTimes | None:
        own = (row for row in self._sealed(pool).user_times if row.name == name and row.time <= at)
        return max(own, key=lambda row: row.time, default=None)

    def latest_ads(self, pool: str, kind: str, *, with_gone: bool = False) -> list[LatestAd]:
        gone_at: dict[str, int] = {}
        for event in () if with_gone else self.events(pool):
            if event.kind == kind and event.what == "gone":
                gone_at[event.name] = event.time
            elif event.kind == kind and event.what == "appeared":
                gone_at.pop(event.name, None)
        ads = (ad for _, ad in sorted(self._sealed(pool).ads.items()) if ad.kind == kind)
        return [ad for ad in ads if ad.name not in gone_at or gone_at[ad.name] < ad.time]

    def _sealed(self, name: str) -> _Pool:
        pool = self._pools.get(name) or _Pool(PoolInfo(name, "simulated", name))
        pool.seal()
        return pool

    def _series(self, pool: str, kind: str) -> dict[str, list[_Block]]:
        return self._sealed(pool).blocks.get(kind, {})


def _span(blocks: list[_Block]) -> tuple[int, int]:
    return int(min(b.times[0] for b in blocks)), int(max(b.times[-1] for b in blocks))


def _overlaps(first: int, last: int, start: int | None, end: int | None) -> bool:
    return (start is None or last >= start) and (end is None or first <= end)


def _time_before(blocks: list[_Block], time: int) -> int:
    """The time of the last sample before `time`, or `time` itself if there is none."""
    earlier = (block.times for block in blocks if block.times[0] < time)
    return max((int(times[np.searchsorted(times, time) - 1]) for times in earlier), default=time)
