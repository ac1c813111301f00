"""A download or upload holds a thread for minutes, so some threads are kept for the pages."""

import threading
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.wsgi import ClosingIterator

from dashboard.http.access import refusal


def is_transfer(path: str) -> bool:
    return path.endswith((".csv", "/upload"))


class TransferLimit:
    """A WSGI application that passes on at most `limit` transfers at a time."""

    def __init__(self, application: WSGIApplication, limit: int) -> None:
        self._application = application
        self._limit = limit
        self._under_way = 0
        self._lock = threading.Lock()

    @property
    def full(self) -> bool:
        return self._under_way >= self._limit

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if not is_transfer(environ["PATH_INFO"]):
            return self._application(environ, start_response)
        if not self._enter():
            reason = f"{self._limit} downloads and uploads are under way, which is the limit"
            reply = refusal(503, f"{reason}; try again shortly")
            reply.headers["Retry-After"] = "5"
            return reply(environ, start_response)
        try:
            return ClosingIterator(self._application(environ, start_response), self._leave)
        except BaseException:
            self._leave()
            raise

    def _enter(self) -> bool:
        with self._lock:
            if self.full:
                return False
            self._under_way += 1
            return True

    def _leave(self) -> None:
        with self._lock:
            self._under_way -= 1
