"""A bound on costly work that many callers may ask for at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from werkzeug.exceptions import TooManyRequests


class Turns:
    """`at_once` work, and up to `waiting` more hold a thread until they may. The rest get a 429."""

    def __init__(self, at_once: int, waiting: int, refusal: str) -> None:
        self._turns = threading.Semaphore(at_once)
        self._places = threading.Semaphore(at_once + waiting)
        self._refusal = refusal

    @contextmanager
    def take(self) -> Iterator[None]:
        if not self._places.acquire(blocking=False):
            raise TooManyRequests(f"{self._refusal}; try again shortly", retry_after=5)
        try:
            with self._turns:
                yield
        finally:
            self._places.release()
