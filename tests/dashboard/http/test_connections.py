"""What the server does with clients that misbehave, over real sockets and on a fake clock."""

import base64
import itertools
import select
import socket
import time
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import pytest
from flask import Flask, Response, request

from dashboard.http import connections
from dashboard.http.access import Access, guard
from dashboard.http.guesses import MAX_WRONG_PASSWORDS_AT_ONCE, MAX_WRONG_PASSWORDS_PER_SECOND
from tests.serving import PATIENCE

PASSWORD = "seeds"
TURN = 1 / MAX_WRONG_PASSWORDS_PER_SECOND
LARGE = 50 * 2**20


def basic(password, user="admin"):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


class Site:
    """Polled by the test itself, so nothing happens between two of its steps."""

    def __init__(self, stack, access):
        application = Flask(__name__)
        application.add_url_rule("/", "page", lambda: "a page")
        application.add_url_rule("/healthz", "healthz", lambda: "ok")
        application.add_url_rule("/short.csv", "short", lambda: "a,b\n")
        application.add_url_rule(
            "/endless.csv", "endless", lambda: Response(itertools.repeat(b"x" * 2**20))
        )
        application.add_url_rule(
            "/upload", "upload", lambda: str(len(request.get_data())), methods=["POST"]
        )
        guard(application, access, "/", [])
        self._stack = stack
        self._listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.server = connections.Connections(self._listener, application, access, "/")
        stack.callback(self.server.close)

    def send(self, path, headers=None, method="GET"):
        client = self._stack.enter_context(socket.create_connection(self._listener.getsockname()))
        lines = [
            f"{name}: {value}" for name, value in ({"Host": "localhost"} | (headers or {})).items()
        ]
        client.sendall("\r\n".join([f"{method} {path} HTTP/1.1", *lines, "", ""]).encode())
        return client

    def poll_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline
            self.server.poll(timeout=0.005)

    def status(self, client):
        self.poll_until(lambda: answered([client]))
        return int(client.recv(12, socket.MSG_PEEK).split()[1])

    def get(self, path, headers=None):
        return self.status(self.send(path, headers))

    def catch_up(self):
        """Connections are taken in order, so after this all that were sent have been read."""
        assert self.get("/healthz") == 200

    def guess(self, count, headers=None):
        guesses = [self.send("/", basic(n) | (headers or {})) for n in range(count)]
        self.poll_until(lambda: len(answered(guesses)) >= min(count, MAX_WRONG_PASSWORDS_AT_ONCE))
        self.catch_up()
        return guesses


def answered(clients):
    return select.select(clients, [], [], 0)[0]


@pytest.fixture
def clock(monkeypatch):
    """Waitress notes activity by the real time, so `ahead` is how long ago that seems."""
    clock = SimpleNamespace(now=0.0, ahead=-3600.0)
    clock.monotonic = lambda: clock.now
    clock.time = lambda: time.time() + clock.ahead
    monkeypatch.setattr(connections, "time", clock)
    return clock


@pytest.fixture
def start(clock):
    with ExitStack() as stack:
        yield lambda **access: Site(stack, Access(**access))


def reaches_its_end(client):
    """Reads more than the buffers hold, unless the server stops sending."""
    client.settimeout(0.2)
    with suppress(TimeoutError):
        return any(not client.recv(2**16) for _ in range(1000))
    return False


def test_downloads_that_read_nothing_give_way_when_no_other_could_start(start, clock, monkeypatch):
    monkeypatch.setattr(connections, "MAX_TRANSFERS", 2)
    site = start()
    assert [site.get("/endless.csv") for _ in range(2)] == [200, 200]
    assert (site.get("/short.csv"), site.get("/")) == (503, 200)
    clock.ahead = connections.MAX_UNREAD_SECONDS_WHEN_FULL + 1
    site.poll_until(lambda: site.get("/short.csv") == 200)


def test_a_reader_may_pause_for_long_while_it_is_in_nobodys_way(start, clock):
    site = start()
    paused = site.send("/endless.csv")
    assert site.status(paused) == 200
    clock.ahead = connections.MAX_UNREAD_SECONDS / 2
    site.catch_up()
    assert not reaches_its_end(paused)
    clock.ahead = connections.MAX_UNREAD_SECONDS + 1
    site.poll_until(lambda: site.catch_up() or reaches_its_end(paused))


@pytest.mark.parametrize(
    ("access", "path", "headers", "status"),
    [
        ({"password": PASSWORD}, "/upload", {}, 401),
        ({"password": PASSWORD}, "/upload", basic("wrong") | {"Expect": "100-continue"}, 401),
        ({"password": PASSWORD}, "/healthz", {}, 401),
        ({"public": True}, "/upload", {}, 403),
        ({}, "/upload", {"Origin": "http://example.org"}, 403),
    ],
)
@pytest.mark.parametrize("body", [{"Content-Length": LARGE}, {"Transfer-Encoding": "chunked"}])
def test_a_body_that_may_not_be_sent_is_not_waited_for(start, access, path, headers, status, body):
    site = start(**access)
    assert site.status(site.send(path, headers | body, "POST")) == status


def test_a_refused_client_that_goes_on_sending_is_not_reset(start):
    site = start(password=PASSWORD)
    client = site.send("/upload", {"Content-Length": LARGE}, "POST")
    assert site.status(client) == 401
    for _ in range(5):
        client.sendall(b"x" * 1000)
        site.catch_up()
    assert client.recv(12) == b"HTTP/1.1 401"


def test_a_body_is_taken_from_a_client_that_has_the_password(start):
    site = start(password=PASSWORD)
    headers = basic(PASSWORD) | {"Content-Length": LARGE, "Expect": "100-continue"}
    assert site.status(site.send("/upload", headers, "POST")) == 100


def test_wrong_passwords_are_answered_one_turn_at_a_time_and_hold_no_thread(start, clock):
    site = start(password=PASSWORD)
    guesses = site.guess(3 * connections.THREADS)
    for turns in range(3):
        expected = MAX_WRONG_PASSWORDS_AT_ONCE + turns
        site.poll_until(lambda expected=expected: len(answered(guesses)) >= expected)
        site.catch_up()
        assert [site.status(guess) for guess in answered(guesses)] == [401] * expected
        clock.now += TURN


def test_a_guesser_learns_nothing_from_how_soon_an_answer_comes(start, clock):
    site = start(password=PASSWORD)
    site.guess(MAX_WRONG_PASSWORDS_AT_ONCE)
    large = basic(PASSWORD) | {"Content-Length": LARGE, "Expect": "100-continue"}
    assert site.status(site.send("/upload", large, "POST")) == 429
    right = site.send("/", basic(PASSWORD))
    site.catch_up()
    assert not answered([right])
    clock.now += TURN
    assert site.status(right) == 200


def test_a_viewer_who_has_signed_in_never_waits_even_at_the_guessers_address(start):
    site = start(password=PASSWORD)
    assert site.get("/", basic(PASSWORD)) == 200
    site.guess(20)
    assert [site.get("/", basic(PASSWORD)) for _ in range(10)] == [200] * 10


def test_behind_a_proxy_a_new_viewer_has_the_next_turn(start, clock):
    site = start(password=PASSWORD)
    site.guess(20, {"X-Forwarded-For": "192.0.2.7, 192.0.2.1"})
    viewer = site.send("/", basic(PASSWORD) | {"X-Forwarded-For": "192.0.2.7"})
    site.catch_up()
    clock.now += TURN
    assert site.status(viewer) == 200


def test_guesses_that_were_given_up_take_no_turn(start, clock):
    site = start(password=PASSWORD)
    for guess in site.guess(20):
        guess.close()
    viewer = site.send("/", basic(PASSWORD))
    site.catch_up()
    clock.now += TURN
    assert site.status(viewer) == 200
