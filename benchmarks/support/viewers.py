"""Viewers replay the request that a page makes to refresh itself, at the pace that it asks for."""

import gzip
import json
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from tests.dashboard.pages.reading import refresh_request
from tests.serving import Server, fetch

VIEWERS = 20
# Viewers in one zone share a page's drawing, so they are spread over several.
ZONES = ("UTC", "Europe/Berlin", "America/Chicago", "Asia/Tokyo", "Australia/Perth")


class Viewer:
    def __init__(self, server: Server, address: str, zone: str = "UTC") -> None:
        self._url = server.url + "_dash-update-component"
        self._signed_in = server.signed_in
        self._address, self._zone = address, zone
        self._digests: dict[str, str] = {}
        self.pause = 0.0

    def refresh(self) -> str:
        request = refresh_request(self._address, self._zone, self._digests, bool(self._digests))
        headers = {"Content-Type": "application/json", "Accept-Encoding": "gzip"}
        reply = fetch(self._url, headers | self._signed_in, json.dumps(request).encode())
        assert reply.status == 200, reply.status
        text = (
            gzip.decompress(reply.body) if reply.headers["Content-Encoding"] else reply.body
        ).decode()
        assert "No such page" not in text, self._address
        response = json.loads(text)["response"]
        self._digests = response["digests"]["data"]
        self.pause = response["wait"]["data"]["milliseconds"] / 1000
        return text

    def timed_refresh(self) -> float:
        began = time.monotonic()
        self.refresh()
        return time.monotonic() - began

    def watch(self, seconds: float, delay: float = 0) -> list[float]:
        """How long each refresh took."""
        time.sleep(delay)
        end, took = time.monotonic() + seconds, []
        while time.monotonic() < end:
            took.append(self.timed_refresh())
            time.sleep(min(self.pause, max(end - time.monotonic(), 0)))
        return took


def crowd(server: Server, addresses: Sequence[str], seconds: float) -> list[list[float]]:
    """How long each viewer's refreshes took. They all arrive within 2 s."""

    def watch(number: int) -> list[float]:
        viewer = Viewer(server, addresses[number % len(addresses)], ZONES[number % len(ZONES)])
        return viewer.watch(seconds, delay=min(seconds, 2) * number / VIEWERS)

    with ThreadPoolExecutor(VIEWERS) as threads:
        return list(threads.map(watch, range(VIEWERS)))
