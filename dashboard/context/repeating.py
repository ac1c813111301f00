"""Work that a thread does again and again while the server runs."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_STOPPING_SECONDS = 2

log = logging.getLogger(__name__)


@contextmanager
def repeating(what: str, work: Callable[[], None], seconds: float) -> Iterator[None]:
    has_ended = threading.Event()

    def repeat() -> None:
        while not has_ended.wait(seconds):
            try:
                work()
            except Exception:
                log.exception("%s failed", what)

    thread = threading.Thread(target=repeat, name=what, daemon=True)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join(_STOPPING_SECONDS)
