"""Work that threads do again and again while the server runs."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Work that takes longer than this to end is left behind by a stop.
STOPPING_SECONDS = 2

# What to do, and the seconds between two turns.
Task = tuple[Callable[[], None], float]

log = logging.getLogger(__name__)


@contextmanager
def repeating(*tasks: Task) -> Iterator[None]:
    """Each has a thread, and its first turn at once."""
    has_ended = threading.Event()

    def repeat(work: Callable[[], None], seconds: float) -> None:
        while not has_ended.is_set():
            try:
                work()
            except Exception:
                log.exception("work in the background failed")
            has_ended.wait(seconds)

    threads = [threading.Thread(target=repeat, args=task, daemon=True) for task in tasks]
    try:
        for thread in threads:
            thread.start()
        yield
    finally:
        has_ended.set()
        deadline = time.monotonic() + STOPPING_SECONDS
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(max(0, deadline - time.monotonic()))
