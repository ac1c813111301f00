"""A process that works a store, a step at a time, until it is killed, and what it writes.

A new one carries on where the last was stopped.
"""

from caraway.model.records import PoolInfo
from caraway.store import Store, staging
from caraway.store import store as store_module
from caraway.store.series import blocks
from tests.caraway.store.records import IMPORTED, LIVE, T0, batch

NAMES = ("a", "b", "c")
IMPORT_SAMPLES = 400
EXPIRING, KEEP, EXPIRING_SAMPLES = PoolInfo("expiring", "live", ""), 150, 40


def _next_time(store, pool):
    span = store.span(pool.name)
    return T0 if span is None else span[1] + 1


def _work(store):
    """Before each step, its name and the time up to which live samples have been stored."""
    while True:
        time = _next_time(store, LIVE)
        yield "append", time
        store.append(batch([time], name=name) for name in NAMES)
        yield "seal", time + 1
        store.seal()
        start = _next_time(store, EXPIRING)
        yield "back-fill", time + 1
        store.append(batch(range(start, start + EXPIRING_SAMPLES), EXPIRING, n) for n in NAMES)
        yield "retention", time + 1
        store.enforce_retention(EXPIRING.name, KEEP, start + EXPIRING_SAMPLES - 1)
        start = _next_time(store, IMPORTED)
        yield "import", time + 1
        # Newest first, as in a history file.
        parts = reversed(range(start, start + IMPORT_SAMPLES, 100))
        store.append(batch(range(part, part + 100), IMPORTED) for part in parts)


def main(location, pipe):
    # Small limits, so that every round crosses the boundaries that a real store rarely does.
    store_module.SEAL_AT_ROWS = 2
    blocks.MAX_BLOCK_SAMPLES, staging.MAX_STAGED_BYTES = 128, 10_000
    with Store.open(location) as store:
        for step, time in _work(store):
            pipe.send((step, time))
            pipe.recv()


def hold_sampler_lock(location, pipe):
    with Store.open(location) as store:
        lock = store.sampler_lock()
        pipe.send(lock.acquire())
        pipe.recv()
