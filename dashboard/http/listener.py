"""The HTTP server: Cheroot's settings, and the limits on what one client can hold."""

import errno
import io
import ipaddress
import logging
import os
import socket
import ssl
import sys
import threading
from collections.abc import Iterable
from concurrent.futures import wait
from contextlib import suppress
from typing import Any, Self
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from cheroot import wsgi
from cheroot.server import HTTPConnection, HTTPRequest
from cheroot.ssl.builtin import BuiltinSSLAdapter
from pebble import concurrent
from werkzeug.wsgi import ClosingIterator

from caraway.errors import InputError
from caraway.limits import MAX_SILENT_SECONDS, MAX_TRANSFERS, MAX_UPLOAD_BYTES
from dashboard.http.route import refusal

# A client holds one while it sends or reads, so there are more than drawing pages needs.
THREADS = 64
# Of those, how many may wait for a request that has not all come.
MAX_SENDERS = 24
SMALL_BODY_BYTES = 2**20
# A browser keeps up to six connections open.
MAX_CONNECTIONS = 500
MAX_HEADER_BYTES = 256 * 2**10
CLOSING_SECONDS = 2


class Listener:
    """Takes the port at once. Requests wait there until `serve` is called."""

    def __init__(
        self, host: str, port: int, certificate: str | None = None, key: str | None = None
    ) -> None:
        self._transfers = threading.Semaphore(MAX_TRANSFERS)
        server = self._server = _Server(
            (host, port),
            self._answer,
            numthreads=THREADS,
            server_name="Caraway",
            request_queue_size=MAX_CONNECTIONS,
            timeout=MAX_SILENT_SECONDS,
        )
        server.senders = _Senders()
        server.keep_alive_conn_limit = MAX_CONNECTIONS
        server.max_request_header_size = MAX_HEADER_BYTES
        server.max_request_body_size = MAX_UPLOAD_BYTES
        if certificate:
            server.ssl_adapter = _tls(certificate, key or certificate)
        _check_address(host, port)
        # Threads that a daemon thread starts are daemons too, so no download delays the exit.
        concurrent.thread(server.prepare)().result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def origin(self) -> str:
        """Where it listens on every interface, by host name."""
        host, port = self._server.bind_addr[:2]
        if ipaddress.ip_address(host).is_unspecified:
            host = socket.gethostname()
        scheme = "https" if self._server.ssl_adapter else "http"
        return f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"

    def serve(self, application: WSGIApplication) -> None:
        """Ends with `close`, or with an exception such as a signal's."""
        self._application = application
        serving = concurrent.thread(self._server.serve)()
        # With no limit, a signal that reaches another thread would not wake this one.
        while not wait([serving], timeout=0.25).done:
            pass
        serving.result()

    def close(self) -> None:
        wait([concurrent.thread(self._server.stop)()], CLOSING_SECONDS)

    def _answer(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        is_upload = environ["PATH_INFO"].endswith("/upload")

        def start(status: str, *others: Any) -> Any:
            # Cheroot would read the rest of a body into memory in one piece, but for a 413.
            if not status.startswith(("413", "200") if is_upload else "413"):
                while environ["wsgi.input"].read(2**16):
                    pass
            self._server.senders.leave()
            return start_response(status, *others)

        length = environ.get("CONTENT_LENGTH", "0")
        if "HTTP_TRANSFER_ENCODING" in environ or not length.isdecimal():
            return refusal(413, "a request must state the length of its body")(environ, start)
        if int(length) <= SMALL_BODY_BYTES:
            environ["wsgi.input"] = io.BytesIO(environ["wsgi.input"].read())
            self._server.senders.leave()
        if not (is_upload or environ["PATH_INFO"].endswith((".csv", "/report.html"))):
            return self._application(environ, start)
        # A transfer can hold a thread for minutes, so most threads are kept for the pages.
        if not self._transfers.acquire(blocking=False):
            reason = f"{MAX_TRANSFERS} downloads and uploads are under way, which is the limit"
            reply = refusal(503, f"{reason}; try again shortly")
            reply.headers["Retry-After"] = "5"
            return reply(environ, start)
        try:
            return ClosingIterator(self._application(environ, start), self._transfers.release)
        except BaseException:
            self._transfers.release()
            raise


def _check_address(host: str, port: int) -> None:
    """Cheroot's own error does not tell a bad port from a bad address."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except (OSError, TypeError) as error:
        code = getattr(error, "errno", None)
        if code in (errno.EADDRINUSE, errno.EACCES):
            cause = os.strerror(code).lower()
            raise InputError(f"--port {port}: {cause} on {host}; choose another port") from None
        raise InputError(f"--host {host!r}: not an address of this machine; give one") from None


class _Senders:
    """The threads that wait for a client. A newcomer ends the longest wait, once many do."""

    def __init__(self) -> None:
        self._sockets: dict[int, socket.socket] = {}
        self._lock = threading.Lock()

    def enter(self, client: socket.socket) -> None:
        with self._lock:
            self._sockets[threading.get_ident()] = client
            if len(self._sockets) > MAX_SENDERS:
                oldest = self._sockets.pop(next(iter(self._sockets)))
                # What has come can still be read and answered. A TLS socket's own would end TLS.
                with suppress(OSError):
                    socket.socket.shutdown(oldest, socket.SHUT_RD)

    def leave(self) -> None:
        with self._lock:
            self._sockets.pop(threading.get_ident(), None)


class _Request(HTTPRequest):
    def read_request_headers(self) -> bool:
        """WSGI takes a browser's X_User for X-User, and a proxy replaces only the one it sets.

        Cheroot's own DropUnderscoreHeaderReader fails on every request.
        """
        is_read = bool(super().read_request_headers())  # type: ignore[no-untyped-call]
        for name in [name for name in self.inheaders if b"_" in name]:
            del self.inheaders[name]
        return is_read


class _Connection(HTTPConnection):
    RequestHandlerClass = _Request

    def communicate(self) -> bool:
        self.server.senders.enter(self.socket)
        try:
            return bool(super().communicate())  # type: ignore[no-untyped-call]
        finally:
            self.server.senders.leave()


class _Server(wsgi.Server):
    ConnectionClass = _Connection
    senders: _Senders

    def error_log(self, msg: str = "", level: int = logging.INFO, traceback: bool = False) -> None:
        """Cheroot's hook for logging. A client's failed handshake is no fault of the server."""
        if not isinstance(sys.exception(), ssl.SSLError):
            logging.getLogger(__name__).log(level, "%s", msg, exc_info=traceback)


class _LateHandshake(BuiltinSSLAdapter):
    """The stock adapter shakes hands as it accepts, so one silent client would stop all others."""

    def wrap(self, sock: socket.socket) -> tuple[ssl.SSLSocket, dict[str, str]]:
        return self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False), {}


def _tls(certificate: str, key: str) -> BuiltinSSLAdapter:
    try:
        return _LateHandshake(certificate, key, private_key_password="")
    except OSError as error:
        raise InputError(
            f"{certificate} and {key} are not a PEM certificate and its unencrypted key:"
            f" {error.strerror}",
            option="tls-certificate",
        ) from None
