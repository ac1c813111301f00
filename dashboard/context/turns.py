"""Bounds on costly work that many callers may ask for at once."""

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


class SoftLimit:
    """`at_once` work at a time. One who has waited for `patience` seconds goes ahead anyway."""

    def __init__(self, at_once: int, patience: float) -> None:
        self._turns, self._patience = threading.Semaphore(at_once), patience

    @contextmanager
    def take(self) -> Iterator[None]:
        has_turn = self._turns.acquire(timeout=self._patience)
        try:
            yield
        finally:
            if has_turn:
                self._turns.release()
