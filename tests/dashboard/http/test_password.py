"""The pace of guesses, on a clock that stands still until the test lets it go."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace

import pytest
from werkzeug.exceptions import TooManyRequests

from dashboard.http import roles
from dashboard.http.roles import MAX_WAITING_ATTEMPTS, PasswordCheck
from tests.serving import PATIENCE, wait_until


@pytest.fixture
def pauses(monkeypatch):
    pauses = SimpleNamespace(begun=[], over=threading.Event())

    def sleep(seconds):
        pauses.begun.append(seconds)
        pauses.over.wait(PATIENCE)

    monkeypatch.setattr(roles, "time", SimpleNamespace(sleep=sleep))
    return pauses


def test_only_a_wrong_password_costs_time(pauses):
    pauses.over.set()
    assert list(map(PasswordCheck("seeds").is_right, ["seeds", "weeds"])) == [True, False]
    assert pauses.begun == [0.5]


def test_while_a_wrong_one_has_the_turn_even_the_right_one_learns_nothing(pauses):
    check = PasswordCheck("seeds")
    with ThreadPoolExecutor(MAX_WAITING_ATTEMPTS + 1) as threads:
        threads.submit(check.is_right, "weeds")
        wait_until(lambda: pauses.begun, "the pause")
        right = [threads.submit(check.is_right, "seeds") for _ in range(MAX_WAITING_ATTEMPTS)]
        [one_too_many], waiting = wait(right, PATIENCE, "FIRST_COMPLETED")
        assert isinstance(one_too_many.exception(), TooManyRequests)
        pauses.over.set()
        assert {each.result() for each in waiting} == {True}
