"""One pool's way into the store: its source, and what could not be stored yet."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, Protocol

from caraway.ingest.timeline import ChangeFinder
from caraway.model.history import History
from caraway.model.records import Batch, PoolInfo
from caraway.store import StoreError
from collectors.lookup import QueueReader

# While the store cannot be written, a live pool's polls wait in memory up to this many values.
MAX_WAITING_VALUES = 2_000_000


class SampleSource(Protocol):
    @property
    def behind(self) -> bool:
        """Whether more samples are due than the last batch held."""

    def sample(self, now: float) -> Batch: ...

    def close(self) -> None: ...


class SampledPool(NamedTuple):
    """What to sample. The source is opened only by the process that holds the sampler's lock."""

    info: PoolInfo
    interval: int
    retention: float
    open: Callable[[], SampleSource]
    queue_reader: QueueReader | None = None

    @property
    def simulated(self) -> bool:
        return self.info.origin == "simulated"


class Feed:
    def __init__(self, pool: SampledPool, history: History) -> None:
        self.pool, self._history = pool, history
        self.waiting: deque[Batch] = deque()
        self.closed = False
        # Whether the store still lacks samples that a simulated pool has to make up.
        self.behind = pool.simulated
        # Whether the last poll was good, and had a message: a lasting fault is logged once.
        self.outcome = True, False
        # Whether the store left out some of the last poll, as past one of its limits.
        self.losing_samples = False
        self._source: SampleSource | None = None
        self._changes: ChangeFinder | None = None

    def collect(self, now: float) -> Batch:
        """Take a sample and queue it for the store."""
        source = self._source = self._source or self.pool.open()
        try:
            batch = source.sample(now)
        except Exception:
            # Its state is unknown now, so the next sample starts afresh.
            self._source = None
            source.close()
            raise
        if self.closed:
            source.close()
        self.waiting.append(batch)
        # A store that cannot be read must not cost the poll too.
        with suppress(StoreError):
            self._changes = self._changes or ChangeFinder(self._history, self.pool.info.name)
            self._changes.add(batch)
        return batch

    def note_stored(self) -> None:
        self.waiting.clear()
        self.behind = self._source is not None and self._source.behind

    def drop_overflow(self) -> int:
        """Drop the oldest waiting polls past the limit, and say how many."""
        sizes = [_size(batch) for batch in self.waiting]
        total, dropped = sum(sizes), 0
        while total > MAX_WAITING_VALUES and len(self.waiting) > 1:
            self.waiting.popleft()
            total -= sizes[dropped]
            dropped += 1
        return dropped

    def close(self) -> None:
        self.closed = True
        if self._source:
            self._source.close()


def _size(batch: Batch) -> int:
    values = sum(len(sample.values) for sample in batch.samples)
    classes = [each for snapshot in batch.machines for each in snapshot.classes]
    ads = [
        *(latest.ad for latest in batch.ads),
        *(job.ad for jobs in (batch.jobs, *batch.started.values()) for job in jobs),
        *(group.ad for queue in batch.queues for group in queue.groups),
        *(ad for each in classes for ad in (each.ad, *each.slots)),
    ]
    # A failed poll holds no values, but it does take room.
    return 100 + values + sum(map(len, ads))
