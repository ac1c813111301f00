"""Runs Waitress, and does there what no WSGI application can.

That is to refuse a body unread, to hold a request without a thread, and to drop a client that has
stopped reading.
"""

import logging
import socket
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, cast
from wsgiref.types import WSGIApplication

from flask import Request, Response
from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import create_server
from waitress.utilities import Error

from caraway.limits import (
    MAX_REQUEST_BYTES,
    MAX_TRANSFERS,
    MAX_UNREAD_SECONDS,
    MAX_UNREAD_SECONDS_WHEN_FULL,
    MAX_UPLOAD_BYTES,
)
from dashboard.http.access import Access, knows_password, refusal, refuse
from dashboard.http.guesses import Attempt, Guesses
from dashboard.http.transfers import TransferLimit, is_transfer

THREADS = 16
# A browser keeps up to six connections open.
MAX_CONNECTIONS = 500

# A body this small is read into memory whoever sends it.
_SMALL_BODY_BYTES = 256 * 2**10
# A connection that is closed with a body unread is reset, and a proxy then misses the reason. So
# what a refused client goes on sending is thrown away for this long.
_LINGER_SECONDS = 5


class Connections:
    """Serves `application` on a listening socket for as long as `poll` is called, by one thread."""

    def __init__(
        self,
        listener: socket.socket,
        application: WSGIApplication,
        access: Access,
        url_prefix: str,
    ) -> None:
        self._access, self._url_prefix = access, url_prefix
        self._transfers = TransferLimit(application, MAX_TRANSFERS)
        self._guesses = Guesses(partial(knows_password, access), time.monotonic)
        self._arrived: deque[HTTPChannel] = deque()
        self._waiting: dict[HTTPChannel, Attempt] = {}
        self._sockets: dict[int, Any] = {}
        # Requests queue whenever there are more viewers than threads, and that is no fault.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        server = create_server(
            self._transfers,
            self._sockets,
            sockets=[listener],
            threads=THREADS,
            connection_limit=MAX_CONNECTIONS,
            # For a body that does not say its length. The others are refused by their headers.
            max_request_body_size=2**20
            + (MAX_REQUEST_BYTES if access.public else MAX_UPLOAD_BYTES),
            # So that a request that is waiting learns when its client has left.
            channel_request_lookahead=1,
            clear_untrusted_proxy_headers=False,
            ident="Caraway",
        )
        # Waitress has no settings for these two.
        self._server = cast(Any, server)
        self._server.channel_class = partial(_Channel, self._refuse_body)
        self._server.add_task = self._arrived.append

    def poll(self, timeout: float = 0.25) -> None:
        """Reads and writes what is ready, waiting `timeout` seconds at most."""
        wasyncore.loop(timeout=timeout, use_poll=True, map=self._sockets, count=1)
        self._start_requests()
        self._drop_unread()

    def close(self) -> None:
        # First, or a thread that waits for its client to read would hold up the end.
        for channel in self._channels():
            if channel.total_outbufs_len:
                channel.handle_close()
        self._server.task_dispatcher.shutdown()
        wasyncore.close_all(self._sockets)

    def _channels(self) -> list[Any]:
        return list(self._server.active_channels.values())

    def _start_requests(self) -> None:
        while self._arrived:
            channel = self._arrived.popleft()
            request = channel.requests[0]
            if not request.error and (attempt := self._attempt(channel, request)):
                self._waiting[channel] = attempt
            else:
                self._server.task_dispatcher.add_task(channel)
        self._waiting = {c: attempt for c, attempt in self._waiting.items() if c.connected}
        for channel in list(self._guesses.due(self._waiting.items())):
            del self._waiting[channel]
            self._server.task_dispatcher.add_task(channel)

    def _attempt(self, channel: HTTPChannel, request: HTTPRequestParser) -> Attempt | None:
        header = request.headers.get("AUTHORIZATION")
        if header is None or self._access.password is None:
            return None
        forwarded = request.headers.get("X_FORWARDED_FOR", "").rpartition(",")[2].strip()
        return Attempt((channel.addr[0], forwarded[:64]), header)

    def _refuse_body(self, channel: HTTPChannel, request: HTTPRequestParser) -> Response | None:
        # To read on, or to say "100 Continue", tells a guesser that the password was right.
        attempt = self._attempt(channel, request)
        is_new = attempt is not None and not self._guesses.has_signed_in(attempt)
        if attempt and is_new and (self._waiting or not self._guesses.may_answer(attempt)):
            return refusal(429, "passwords are being guessed; open any page first, then try again")
        environ = {f"HTTP_{name}": value for name, value in request.headers.items()} | {
            "REQUEST_METHOD": str(request.command).upper(),
            "PATH_INFO": vars(request)["path"],
            # A chunked body does not say its length, but it has one.
            "CONTENT_LENGTH": str(request.content_length or _SMALL_BODY_BYTES),
        }
        return refuse(self._access, self._url_prefix, Request(environ))

    def _drop_unread(self) -> None:
        now, full = time.time(), self._transfers.full
        for channel in self._channels():
            if now - channel.last_activity <= MAX_UNREAD_SECONDS_WHEN_FULL:
                continue
            paths = [request.path for request in channel.requests if not request.error]
            in_the_way = full and any(map(is_transfer, paths))
            patience = MAX_UNREAD_SECONDS_WHEN_FULL if in_the_way else MAX_UNREAD_SECONDS
            # Under the lock, output that a thread is just about to send does not count as unread.
            with channel.outbuf_lock:
                if channel.total_outbufs_len and now - channel.last_activity > patience:
                    channel.handle_close()


class _Channel(HTTPChannel):
    def __init__(self, refuse_body: Callable[..., Response | None], *args: Any, **kwargs: Any):
        self.parser_class = partial(_Parser, self._refuse)  # type: ignore[assignment]
        self._refuse_body, self._has_refused = refuse_body, False
        super().__init__(*args, **kwargs)

    def handle_close(self) -> None:
        if self._has_refused and self.socket is not None:
            self._has_refused = False
            with suppress(OSError):
                self.socket.shutdown(socket.SHUT_WR)
                _Lingering(self.socket.dup(), vars(self)["_map"])
        super().handle_close()

    def _refuse(self, request: HTTPRequestParser) -> Response | None:
        reply = self._refuse_body(self, request)
        self._has_refused |= reply is not None
        return reply


class _Lingering(wasyncore.dispatcher):
    def __init__(self, connection: socket.socket, sockets: dict[int, Any]) -> None:
        super().__init__(connection, sockets)
        self._deadline = time.monotonic() + _LINGER_SECONDS

    def readable(self) -> bool:
        if time.monotonic() < self._deadline:
            return True
        self.close()
        return False

    def writable(self) -> bool:
        return False

    def handle_read(self) -> None:
        self.recv(2**16)

    def handle_close(self) -> None:
        self.close()


class _Parser(HTTPRequestParser):
    """Asks, between a request's headers and its body, whether the body is wanted."""

    def __init__(self, refuse_body: Callable[..., Response | None], adjustments: Any) -> None:
        super().__init__(adjustments)
        self._refuse_body = refuse_body

    def received(self, data: bytes) -> int:
        had_headers = self.headers_finished
        consumed = super().received(data)
        is_large = self.chunked or self.content_length > _SMALL_BODY_BYTES
        if is_large and not had_headers and (reply := self._refuse_body(self)):
            self.error, self.completed, self.expect_continue = _Refused(reply), True, False
            return len(data)
        return consumed


class _Refused(Error):
    def __init__(self, reply: Response) -> None:
        self._reply = reply

    def to_response(self, ident: str | None = None) -> Any:
        return self._reply.status, self._reply.headers.to_wsgi_list(), self._reply.get_data()
