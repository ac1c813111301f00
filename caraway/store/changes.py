"""Batches of one pool added up, by the rules that the store and MemoryHistory share."""

from collections import defaultdict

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
