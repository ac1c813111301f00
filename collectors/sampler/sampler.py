"""The one writer of a store's samples. `schedule.py` decides when its methods are called."""

import contextlib
import logging
import os
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, product

from caraway.alerts.watcher import Alerting, Watcher
from caraway.analysis.series.summaries import summarise
from caraway.errors import InputError
from caraway.store import Store, StoreError
from collectors.sampler.feed import Feed, SampledPool
from collectors.sampler.health import Health, read_health, write_health

MAX_SUMMARISING_SECONDS = 8
# Judging has stalled once a pool has had no finished judgement for this long.
STALLED_SECONDS = {"alerts": 120, "alerts on jobs": 600}

log = logging.getLogger(__name__)


class Sampler:
    """Samples while it holds the store's lock, and otherwise stands by to take over."""

    def __init__(
        self,
        store: Store,
        pools: Sequence[SampledPool],
        clock: Callable[[], float] = time.time,
        alerting: Alerting | None = None,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        self.pools = tuple(pools)
        self._store = store
        self._clock, self._monotonic = clock, monotonic
        self._lock = store.sampler_lock()
        # None while standing by.
        self._feeds: dict[str, Feed] | None = None
        self._alerting = alerting
        self._watcher: Watcher | None = None
        self._started: float | None = None
        self._counts: Counter[str] = Counter()
        self._counting = threading.Lock()
        self._last_error = ""
        # What stops each kind of write just now.
        self._problems: dict[str, str] = {}
        # By a key of STALLED_SECONDS and by pool, when that was last judged.
        self._judged: dict[tuple[str, str], float] = {}

    @property
    def active(self) -> bool:
        return self._feeds is not None

    def heartbeat(self) -> None:
        """Take the lock if it is free, notice if it was lost, and leave a heartbeat."""
        if self.active and not self._lock.held():
            log.warning("lost the sampler's lock on %s; standing by", self._store.description)
            self.stop_sampling()
        if not self.active:
            with self._writing("lock"):
                if self._lock.acquire():
                    self._take_over()
        if self.active:
            with self._writing("heartbeat"):
                write_health(self._store, self.health())
                if self._alerting and self._watcher is None:
                    names = [pool.info.name for pool in self.pools]
                    self._watcher = Watcher(self._store, self._alerting, names, self._clock)

    def change_alerting(self, alerting: Alerting) -> None:
        """It is in force from the next heartbeat."""
        self._alerting = alerting
        self._stop_watching()

    def poll(self, name: str) -> None:
        """Sample one pool and store the result, for as long as it has samples to make up."""
        feed = (self._feeds or {}).get(name)
        if feed is None:
            return
        with self._writing(name):
            # A simulated pool can make up its samples later, so it need not queue them.
            if feed.pool.simulated and not self._flush(feed):
                return
            while not feed.closed:
                self._collect(feed)
                if not self._flush(feed) or not feed.behind:
                    return

    def judge(self, name: str) -> None:
        """Bring a pool's alerts up to date. One that is making up samples is left until it has."""
        feed, watcher = (self._feeds or {}).get(name), self._watcher
        if feed and watcher and not feed.behind:
            with self._writing(f"alerts of {name}"):
                if self._store.pool(name):
                    findings = watcher.judge(name)
                    if watcher is self._watcher and not feed.closed and self._lock.held():
                        watcher.record(feed.pool.info, findings)
        self._judged["alerts", name] = self._monotonic()

    def judge_jobs(self, name: str) -> None:
        """The costly part of judging, whose results the next `judge` takes up."""
        if watcher := self._watcher:
            with self._writing(f"jobs of {name}"):
                watcher.judge_jobs(name)
        self._judged["alerts on jobs", name] = self._monotonic()

    def deliver(self) -> None:
        """Start sending the notices that are due, without waiting for them."""
        if watcher := self._watcher:
            watcher.report_problem(self._problem())
            with self._writing("notices"):
                watcher.dispatcher.dispatch()

    def seal(self) -> None:
        with self._writing("sealing"):
            while self.active and self._store.seal():
                pass

    def summarise(self) -> None:
        """A backlog is worked off over many turns, so that pages and other upkeep have theirs."""
        deadline = time.monotonic() + MAX_SUMMARISING_SECONDS
        if self.active:
            with self._writing("summaries"):
                summarise(self._store, lambda: self.active and time.monotonic() < deadline)

    def enforce_retention(self) -> None:
        for pool in self.pools if self.active else ():
            with self._writing("retention"):
                self._store.enforce_retention(pool.info.name, pool.retention, self._clock())
                if watcher := self._watcher:
                    watcher.erase_old(pool.info.name, pool.retention)
        if self.active:
            with self._writing("erasing"):
                self._store.finish_erasing()

    def note_missed(self, polls: int = 1) -> None:
        self._count("missed", polls)

    def note_error(self, message: str) -> None:
        self._count("errors")
        self._last_error = message

    def health(self) -> Health:
        """First hand where this process samples, since a full disk takes no heartbeat."""
        now, feeds = self._clock(), self._feeds
        if feeds is None:
            return read_health(self._store, now)
        return Health(
            sampling=True,
            heartbeat=now,
            started=self._started,
            process=f"{socket.gethostname()}:{os.getpid()}",
            pools=tuple(feeds),
            intervals=tuple(pool.interval for pool in self.pools),
            catching_up=any(feed.behind for feed in feeds.values()),
            rounds=self._counts["rounds"],
            missed=self._counts["missed"],
            errors=self._counts["errors"],
            last_error=self._last_error,
            problem=self._problem(),
        )

    def stop_sampling(self) -> None:
        """Ends polls that are in flight."""
        feeds, self._feeds = self._feeds, None
        for feed in (feeds or {}).values():
            feed.close()
        self._stop_watching()

    def close(self) -> None:
        self.stop_sampling()
        if self._lock.held():
            with contextlib.suppress(StoreError):
                write_health(self._store, Health(heartbeat=self._clock()))
        self._lock.release()

    def _stop_watching(self) -> None:
        if watcher := self._watcher:
            watcher.dispatcher.close()
        self._watcher = None

    def _problem(self) -> str:
        now = self._monotonic()
        stalls = (
            f"Judging has stalled: the {what} of {pool} are {int(now - judged)} s out of date"
            for (what, pool), judged in self._judged.copy().items()
            if self._alerting and now - judged > STALLED_SECONDS[what]
        )
        return next(chain(self._problems.copy().values(), stalls), "")

    def _take_over(self) -> None:
        names = [pool.info.name for pool in self.pools]
        self._judged = dict.fromkeys(product(STALLED_SECONDS, names), self._monotonic())
        self._started = self._clock()
        self._counts.clear()
        self._problems.clear()
        self._last_error = ""
        self._feeds = {pool.info.name: Feed(pool, self._store) for pool in self.pools}
        log.info("sampling %s into %s", ", ".join(self._feeds), self._store.description)

    def _collect(self, feed: Feed) -> None:
        batch = feed.collect(self._clock())
        # Stopping cuts a poll short, which is no fault of the pool's.
        if feed.closed:
            return
        self._count("rounds")
        for poll in batch.polls:
            if not poll.ok:
                self.note_error(f"{feed.pool.info.name}: {poll.message}")
            if (outcome := (poll.ok, bool(poll.message))) != feed.outcome:
                log.warning("%s: %s", feed.pool.info.name, poll.message or "all is well again")
                feed.outcome = outcome
        if len(feed.waiting) > 1:
            self.note_missed(feed.drop_overflow())

    def _flush(self, feed: Feed) -> bool:
        """False if the lock is gone: another process may be writing these very seconds."""
        if feed.waiting:
            if feed.closed or not self._lock.held():
                return False
            self._append(feed)
            feed.note_stored()
        return True

    def _append(self, feed: Feed) -> None:
        """Nothing is written of a poll that the store refuses, so it does not age the history."""
        name = feed.pool.info.name
        try:
            lost = "; ".join(self._store.append(feed.waiting).notes)
        except InputError as error:
            lost = str(error)
        if lost:
            self.note_error(f"{name}: {lost}")
        if bool(lost) != feed.losing_samples:
            log.warning("%s: %s", name, lost or "polls are stored whole again")
            feed.losing_samples = bool(lost)

    @contextlib.contextmanager
    def _writing(self, work: str) -> Iterator[None]:
        """Report a failure of the store once, and again when it is over."""
        try:
            yield
        except StoreError as error:
            if not self._problems:
                log.error("%s", error)
            self._problems[work] = str(error)
            self.note_error(str(error))
        else:
            if self._problems.pop(work, None) and not self._problems:
                log.info("the store can be written again")

    def _count(self, what: str, number: int = 1) -> None:
        with self._counting:
            self._counts[what] += number
