"""Checks the password, at a pace that makes guessing it slow."""

import hmac
import time

from dashboard.context.turns import Turns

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
        self._turns = Turns(1, MAX_WAITING_ATTEMPTS - 1, "passwords are being guessed")

    def is_right(self, given: str) -> bool:
        with self._turns.take():
            if not (is_right := is_same(given, self._password)):
                time.sleep(WRONG_PASSWORD_SECONDS)
            return is_right
