"""A sampled pool's queue is explained once for each reading, however many pages ask."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock

from cachetools import LRUCache

from caraway.state import PoolState
from caraway.state.staleness import MAX_QUEUE_AGE
from caraway.why.explainer import Explainer

# Each holds a pool's slots and queues.
MAX_REMEMBERED = 3


@dataclass(slots=True)
class _Entry:
    lock: Lock = field(default_factory=Lock)
    reading: object = None
    explainer: Explainer | None = None


_entries: LRUCache[object, _Entry] = LRUCache(MAX_REMEMBERED)
_lock = Lock()


@contextmanager
def explainer_of(state: PoolState) -> Iterator[Explainer]:
    """For one caller at a time. Its own state may be that of an earlier poll of the same queue."""
    # An import may add to any time, and a config may be another one each time.
    if not state.is_polled or state.given_config:
        yield Explainer(state)
        return
    with _lock:
        entry = _entries.setdefault((state.history, state.pool, state.at), _Entry())
    # Schedds are read one by one, and one's reply may come after a later one's.
    times = state.history.queue_times(state.pool, state.time - MAX_QUEUE_AGE, state.until)
    reading = times, state.machines_time, state.negotiator_stop
    with entry.lock:
        if entry.explainer is None or entry.reading != reading:
            entry.explainer, entry.reading = Explainer(state), reading
        yield entry.explainer
