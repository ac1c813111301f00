"""Batches of one pool added up, by the rules that the store and MemoryHistory share."""

from collections import defaultdict
from collections.abc import Sequence

from caraway.errors import InputError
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
from caraway.store.jobs.changes import JobChanges
from caraway.store.series.table import TableBuilder


def is_sampled(pool: PoolInfo) -> bool:
    """Whether records replace the latest ones even when their time is earlier.

    A sampler reports what is true now, so one poll under a clock that ran ahead must not hide
    those after it. An import may bring any part of the past.
    """
    return pool.origin != "imported"


def replaces_info(new: PoolInfo, old: PoolInfo) -> bool:
    """An import into a sampled pool leaves it a sampled pool."""
    return is_sampled(new) or not is_sampled(old)


class PoolRecords:
    def __init__(self, info: PoolInfo) -> None:
        self.info = info
        self.samples: defaultdict[tuple[str, str], TableBuilder] = defaultdict(TableBuilder)
        self.events: set[Event] = set()
        self.polls: dict[int, Poll] = {}
        self.last_poll: Poll | None = None
        self.ads: dict[tuple[str, str], LatestAd] = {}
        self.configs: list[DaemonConfig] = []
        self.timeline: list[TimelineEntry] = []
        self.user_times: list[UserTimes] = []
        self.jobs = JobChanges()

    def add(self, batch: Batch) -> None:
        present = is_sampled(batch.pool)
        if replaces_info(batch.pool, self.info):
            self.info = batch.pool
        for kind, name, time, values in batch.samples:
            self.samples[kind, name].add(time, values)
        self.events.update(batch.events)
        for poll in batch.polls:
            self.polls[poll.time] = poll
            if present or _is_no_older(poll, self.last_poll):
                self.last_poll = poll
        for ad in batch.ads:
            if present or _is_no_older(ad, self.ads.get((ad.kind, ad.name))):
                self.ads[ad.kind, ad.name] = ad
        self.configs += batch.configs
        self.timeline += batch.timeline
        self.user_times += batch.user_times
        self.jobs.add(batch)


def _is_no_older(new: Poll | LatestAd, old: Poll | LatestAd | None) -> bool:
    return old is None or new.time >= old.time


class Excess:
    """What lies past the store's limits.

    An import with an excess is refused whole, since its files can be mended and given again.
    A poll cannot be taken again, so it loses only the excess, and a note says so.
    """

    def __init__(self, pool: PoolInfo) -> None:
        self._pool = pool
        self.notes: list[str] = []

    def leave_out(self, what: str, items: Sequence[object], rule: str) -> None:
        """Note that the items will not be stored, or raise InputError for an import."""
        if not items:
            return
        which = f"the {what} {items[0]!r:.80}"
        if len(items) > 1:
            which += f" and {len(items) - 1:,} more"
        if not is_sampled(self._pool):
            raise InputError(f"pool {self._pool.name}: {which} cannot be stored; {rule}")
        self.notes.append(f"left out {which}: {rule}")

    def leave_out_past_limit(self, kind: str, what: str, names: Sequence[str], limit: int) -> None:
        rule = f"the store keeps up to {limit:,} for each kind in a pool"
        self.leave_out(f"{kind} {what}", names, rule)
