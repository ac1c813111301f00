"""A download or upload holds a thread for minutes, so some threads are kept for the pages."""

import threading
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.wsgi import ClosingIterator

from dashboard.http.access import refusal


def limit_transfers(application: WSGIApplication, limit: int) -> WSGIApplication:
    places = threading.BoundedSemaphore(limit)
    reason = f"{limit} downloads and uploads are under way, which is the limit; try again shortly"

    def limited(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if not environ["PATH_INFO"].endswith((".csv", "/upload")):
            return application(environ, start_response)
        if not places.acquire(blocking=False):
            return refusal(503, reason)(environ, start_response)
        try:
            return ClosingIterator(application(environ, start_response), places.release)
        except BaseException:
            places.release()
            raise

    return limited
