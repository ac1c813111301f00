"""Slows password guesses by making them wait their turn. Nobody is ever locked out.

To delay only the wrong ones would slow nothing, since a guesser need not wait for a refusal.
So once wrong guesses have used up the allowance, the right password waits too, the first time.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from cachetools import LRUCache

MAX_WRONG_PASSWORDS_AT_ONCE = 5
MAX_WRONG_PASSWORDS_PER_SECOND = 2

_CLIENTS_REMEMBERED = 4096

T = TypeVar("T")


class Attempt(NamedTuple):
    """An Authorization header, with who sent it: an address, and the one that a proxy names."""

    client: tuple[str, str]
    header: str


class Guesses:
    """One allowance for all clients, so that neither many addresses nor forged ones add to it."""

    def __init__(self, is_right: Callable[[str], bool], clock: Callable[[], float]) -> None:
        self._is_right, self._clock = is_right, clock
        self._allowance, self._topped_up = float(MAX_WRONG_PASSWORDS_AT_ONCE), clock()
        self._signed_in: LRUCache[Attempt, bool] = LRUCache(_CLIENTS_REMEMBERED)
        self._wrong: LRUCache[tuple[str, str], int] = LRUCache(_CLIENTS_REMEMBERED)

    def has_signed_in(self, attempt: Attempt) -> bool:
        return self._signed_in.get(attempt, False)

    def may_answer(self, attempt: Attempt) -> bool:
        """Whether the client may be told now if it was right. A wrong guess is then counted."""
        if self.has_signed_in(attempt):
            return True
        self._top_up()
        if self._allowance < 1:
            return False
        if self._is_right(attempt.header):
            self._signed_in[attempt] = True
        else:
            self._allowance -= 1
            self._wrong[attempt.client] = self._wrong.get(attempt.client, 0) + 1
        return True

    def due(self, waiting: Iterable[tuple[T, Attempt]]) -> Iterator[T]:
        """Those that may be answered now. Clients with fewer wrong guesses go first."""
        for request, attempt in sorted(waiting, key=lambda w: self._wrong.get(w[1].client, 0)):
            if self.may_answer(attempt):
                yield request

    def _top_up(self) -> None:
        now = self._clock()
        earned = (now - self._topped_up) * MAX_WRONG_PASSWORDS_PER_SECOND
        self._allowance = min(self._allowance + earned, MAX_WRONG_PASSWORDS_AT_ONCE)
        self._topped_up = now
