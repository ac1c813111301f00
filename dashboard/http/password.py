"""Checks the password, at a pace that makes guessing it slow."""

import hmac
import threading
import time

from werkzeug.exceptions import TooManyRequests

WRONG_PASSWORD_SECONDS = 0.5
# Each holds one of the server's threads.
MAX_WAITING_ATTEMPTS = 16


def is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


class PasswordCheck:
    """Attempts take turns, and a wrong one keeps its turn for a while.

    To delay only the wrong ones would slow nothing, since a guesser need not wait for a refusal.
    """

    def __init__(self, password: str) -> None:
        self._password = password
        self._turn = threading.Lock()
        self._places = threading.Semaphore(MAX_WAITING_ATTEMPTS)

    def is_right(self, given: str) -> bool:
        if not self._places.acquire(blocking=False):
            raise TooManyRequests("passwords are being guessed; try again shortly", retry_after=5)
        try:
            with self._turn:
                if not (is_right := is_same(given, self._password)):
                    time.sleep(WRONG_PASSWORD_SECONDS)
                return is_right
        finally:
            self._places.release()
