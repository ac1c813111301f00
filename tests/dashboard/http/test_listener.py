"""What the server does with clients that misbehave, over real sockets on loopback."""

import http.client
import itertools
import socket
import ssl
import subprocess
import threading
import tracemalloc
from contextlib import ExitStack, closing, suppress
from urllib.parse import urlsplit

import pytest
from flask import Flask, Response

from caraway.errors import InputError
from dashboard.http import listener
from tests.serving import PATIENCE, fetch, need_program, wait_until

LARGE = 50 * 2**20


def application():
    app = Flask(__name__)
    app.add_url_rule("/", "page", lambda: "a page", methods=["GET", "POST"])
    app.add_url_rule("/short.csv", "short", lambda: "a,b\n")
    app.add_url_rule("/endless.csv", "endless", lambda: Response(itertools.repeat(b"x" * 2**20)))
    app.add_url_rule("/upload", "upload", lambda: ("sign in", 401), methods=["POST"])
    return app


class Site:
    def __init__(self, stack, *tls):
        self._stack = stack
        self.listener = stack.enter_context(listener.Listener("127.0.0.1", 0, *tls))
        self.port = urlsplit(self.listener.origin).port
        threading.Thread(target=self.listener.serve, args=[application()], daemon=True).start()

    def connect(self):
        address = "127.0.0.1", self.port
        return self._stack.enter_context(socket.create_connection(address, PATIENCE))

    def send(self, request, *headers):
        client = self.connect()
        client.sendall("\r\n".join([f"{request} HTTP/1.1", *headers, "", ""]).encode())
        return client

    def get(self, path):
        return fetch(self.listener.origin + path).status


def status(client):
    return int(client.recv(12).split()[1])


@pytest.fixture
def start():
    with ExitStack() as stack:
        yield lambda *tls: Site(stack, *tls)


def test_downloads_past_their_limit_are_refused_while_pages_carry_on(start, monkeypatch):
    monkeypatch.setattr(listener, "MAX_TRANSFERS", 2)
    site = start()
    stalled = [site.send("GET /endless.csv") for _ in range(2)]
    assert list(map(status, stalled)) == [200, 200]
    assert (site.get("/short.csv"), site.get("/")) == (503, 200)
    stalled[0].close()
    wait_until(lambda: site.get("/short.csv") == 200, "the place to be free")


def test_a_download_that_reads_nothing_loses_its_place(start, monkeypatch):
    monkeypatch.setattr(listener, "MAX_TRANSFERS", 1)
    monkeypatch.setattr(listener, "MAX_SILENT_SECONDS", 1)
    site = start()
    assert status(site.send("GET /endless.csv")) == 200
    wait_until(lambda: site.get("/short.csv") == 200, "the place to be free")


@pytest.mark.parametrize(
    "sent", [b"", b"GET / HT", b"POST / HTTP/1.1\r\nContent-Length: 9999999\r\n\r\nx"]
)
def test_more_stalled_clients_than_threads_hold_up_nobody(start, monkeypatch, sent):
    monkeypatch.setattr(listener, "MAX_SILENT_SECONDS", 10 * PATIENCE)
    site = start()
    for _ in range(2 * listener.THREADS):
        site.connect().sendall(sent)
    assert site.get("/") == 200


def test_a_download_under_way_does_not_keep_the_process_alive(start):
    before = set(threading.enumerate())
    assert status(start().send("GET /endless.csv")) == 200
    assert {thread.daemon for thread in set(threading.enumerate()) - before} == {True}


@pytest.mark.parametrize(("path", "expected"), [("/upload", 401), ("/", 200), ("/none", 404)])
def test_an_unwanted_body_is_not_kept_and_its_sender_gets_the_answer(start, path, expected):
    site, piece = start(), b"x" * 2**20
    tracemalloc.start()
    try:
        client = site.send(f"POST {path}", f"Content-Length: {LARGE}")
        for _ in range(LARGE // len(piece)):
            client.sendall(piece)
        assert status(client) == expected
        assert tracemalloc.get_traced_memory()[1] < LARGE / 10
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "length", ["Transfer-Encoding: chunked", "Content-Length: -1", f"Content-Length: {2**30}"]
)
def test_a_body_of_unknown_or_outsize_length_is_not_waited_for(start, length):
    assert status(start().send("POST /upload", length)) == 413


@pytest.fixture
def certificate(tmp_path):
    files = str(tmp_path / "certificate.pem"), str(tmp_path / "key.pem")
    making = "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [need_program("openssl"), *making.split(), "-out", files[0], "-keyout", files[1]]
    subprocess.run(command, check=True, capture_output=True)
    return files


def test_it_speaks_tls_and_a_silent_client_holds_up_nobody(start, certificate, monkeypatch):
    monkeypatch.setattr(listener, "MAX_SILENT_SECONDS", 10 * PATIENCE)
    site = start(*certificate)
    assert site.listener.origin.startswith("https://")
    for _ in range(2 * listener.THREADS):
        site.connect()
    trusting = ssl.create_default_context(cafile=certificate[0])
    client = http.client.HTTPSConnection("127.0.0.1", site.port, timeout=PATIENCE, context=trusting)
    with closing(client):
        for _ in range(2):
            client.request("GET", "/")
            assert client.getresponse().read() == b"a page"


def test_plain_http_to_a_tls_port_is_dropped_without_a_traceback(start, certificate, capfd, caplog):
    client = start(*certificate).send("GET /")
    with suppress(ConnectionResetError):
        assert b"HTTP" not in client.recv(100)
    assert capfd.readouterr().err == caplog.text == ""


def test_a_certificate_without_its_key_is_named(start, certificate):
    with pytest.raises(InputError, match=r"certificate\.pem are not a PEM certificate and its"):
        start(certificate[0])
