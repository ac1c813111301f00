"""Answers on the console's port from the moment that it is open.

Most of Caraway loads after that, so a browser fetches and runs the page's scripts meanwhile.
"""

import errno
import ipaddress
import os
import socket
import threading
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from typing import Self
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from caraway.errors import InputError
from dashboard.http.access import Access, guard, refusal
from dashboard.http.connections import Connections
from dashboard.shell.document import create_document, is_document_part


class Listener:
    """Until `serve` is called, every request but those for the document waits."""

    def __init__(self, host: str, port: int, access: Access, url_prefix: str) -> None:
        self.access, self.url_prefix = access, url_prefix
        document = create_document(url_prefix)
        guard(document.server, access, url_prefix, document.csp_hashes())
        self._document: WSGIApplication = document.server
        self._application: Future[WSGIApplication] = Future()
        listening = _listen(host, port)
        self._host, self._port = listening.getsockname()[:2]
        self._connections = Connections(listening, self._answer, access, url_prefix)
        self._closing = threading.Event()
        self._thread = ThreadPoolExecutor(1, "connections")
        self._polling = self._thread.submit(self._poll)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def address(self) -> str:
        host = f"[{self._host}]" if ":" in self._host else self._host
        return f"http://{host}:{self._port}{self.url_prefix}"

    @property
    def link_address(self) -> str:
        """Where it listens on every interface, by host name."""
        if ipaddress.ip_address(self._host).is_unspecified:
            return f"http://{socket.gethostname()}:{self._port}{self.url_prefix}"
        return self.address

    def serve(self, application: WSGIApplication) -> None:
        """Ends only with an exception, such as a signal's."""
        self._application.set_result(application)
        # With no limit, a signal that reaches another thread would not wake this one.
        while not wait([self._polling], timeout=0.25).done:
            pass
        self._polling.result()

    def close(self) -> None:
        if not self._application.done():
            self._application.set_result(refusal(503, "Caraway could not start; see its log"))
        self._closing.set()
        self._thread.shutdown()

    def _poll(self) -> None:
        with closing(self._connections):
            while not self._closing.is_set():
                self._connections.poll()

    def _answer(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if not self._application.done() and is_document_part(environ["PATH_INFO"], self.url_prefix):
            return self._document(environ, start_response)
        return self._application.result()(environ, start_response)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        code = getattr(error, "errno", None)
        if code in (errno.EADDRINUSE, errno.EACCES):
            cause = os.strerror(code).lower()
            raise InputError(f"--port {port}: {cause} on {host}; choose another port") from None
        raise InputError(f"--host {host!r}: not an address of this machine; give one") from None
