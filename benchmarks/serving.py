"""The installed command serving the default scenario: start-up, what-ifs, footprint and a crowd.

Viewers replay the request that a page makes to refresh itself, at the pace that it asks for.
"""

import gzip
import itertools
import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from playwright.sync_api import Browser, sync_playwright

from benchmarks.result import Result
from benchmarks.support import release
from benchmarks.support.browsing import busy_shares, seconds_to_teeth
from tests.browser.driving import CHROMIUM_FLAGS
from tests.dashboard.pages.reading import refresh_request
from tests.installing import install
from tests.serving import Server, fetch, need_program

ONE_GRAPH = Path(__file__).parent / "support" / "one_graph.py"
STARTS = 5
WHAT_IFS = 3
VIEWERS = 20
WATCH_SECONDS = 30
PAGES = ("/", "/overview", "/schedulers", "/negotiator", "/fair-share", "/slots")
# Viewers in one zone share a page's drawing, so they are spread over several.
ZONES = ("UTC", "Europe/Berlin", "America/Chicago", "Asia/Tokyo", "Australia/Perth")
WHAT_IF = "/compare/what-if?scenario=sawtooth&vary=STATISTICS_WINDOW_QUANTUM=20,10,1"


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
        wait = response["wait"]["data"]
        # The release sends the bare number.
        self.pause = (wait["milliseconds"] if isinstance(wait, dict) else wait) / 1000
        return text

    def watch(self, seconds: float, delay: float = 0) -> list[float]:
        """How long each refresh took."""
        time.sleep(delay)
        end, took = time.monotonic() + seconds, []
        while (began := time.monotonic()) < end:
            self.refresh()
            took.append(time.monotonic() - began)
            time.sleep(self.pause)
        return took


def run(scale: int = 1) -> list[Result]:
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        # pip compiles what it installs, and uv only when asked.
        command = [install(Path(folder), "wheel", "--compile-bytecode")]
        earlier = [release.install(Path(folder))]
        path = need_program("chromium")
        with playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS) as browser:
            results = _starts(browser, command)
            with Server(command=command) as server, Server(command=earlier) as peer:
                results += _footprints(server, peer)
                results += _what_ifs(server, peer, scale)
                results += _open_page(browser, server, peer)
        return [*results, *_crowds(command, earlier, VIEWERS * scale)]


def _in_turns(count: int, *measures: Callable[[], float]) -> list[float]:
    """The median of each."""
    rounds = [[measure() for measure in measures] for _ in range(count)]
    return np.median(rounds, axis=0).tolist()


def _starts(browser: Browser, command: list[Path]) -> list[Result]:
    one_graph = [command[0].with_name("python"), ONE_GRAPH]
    own, peer = _in_turns(
        STARTS, *(partial(seconds_to_teeth, browser, each) for each in (command, one_graph))
    )
    work = f"From the command's start to teeth in a browser, median of {STARTS}"
    return [Result(work, own, "s", 1.25 * peer, "Dash with one graph", peer)]


def _open_page(browser: Browser, server: Server, peer: Server) -> list[Result]:
    hidden, own, earlier = busy_shares(browser, [(server, True), (server, False), (peer, False)])
    work = "The browser's main thread on a live Schedulers page"
    return [
        Result(work, own.total, "%", 0.3 * earlier.total, release.NAME, earlier.total),
        Result("The same in a hidden tab", hidden.total, "%"),
        Result("The same in a hidden tab: scripts, style and layout", hidden.for_page, "%", 0.1),
    ]


def _family(server: Server) -> list[psutil.Process]:
    parent = psutil.Process(server.process.pid)
    return [parent, *parent.children(recursive=True)]


def _resident_mib(server: Server) -> float:
    return sum(process.memory_info().rss for process in _family(server)) / 2**20


def _footprints(*servers: Server) -> list[Result]:
    def cores(server: Server) -> float:
        def cpu_seconds() -> float:
            return sum(sum(process.cpu_times()[:2]) for process in _family(server))

        used, began = cpu_seconds(), time.monotonic()
        Viewer(server, "/").watch(WATCH_SECONDS)
        return (cpu_seconds() - used) / (time.monotonic() - began)

    with ThreadPoolExecutor() as threads:
        own, earlier = threads.map(cores, servers)
    memory, earlier_memory = map(_resident_mib, servers)
    return [
        Result("Processor, sampling with one viewer", own, "cores", 0.1, release.NAME, earlier),
        Result(
            "Memory, sampling with one viewer", memory, "MiB", 300, release.NAME, earlier_memory
        ),
    ]


def _seconds_to_graphs(server: Server, address: str) -> float:
    viewer, began = Viewer(server, address), time.monotonic()
    while '"Graph"' not in viewer.refresh():
        assert time.monotonic() - began < 600, "the what-if never finished"
        time.sleep(viewer.pause)
    return time.monotonic() - began


def _what_ifs(server: Server, peer: Server, scale: int) -> list[Result]:
    # A run is kept, so each has a seed of its own.
    seeds = itertools.count(1)

    def longer(of: Server) -> float:
        return _seconds_to_graphs(of, f"{WHAT_IF}&duration={scale}h&step=1&seed={next(seeds)}")

    # The tab opens on a short run, and a longer one is asked for from there.
    opening = [_seconds_to_graphs(each, "/compare/what-if") for each in (server, peer)]
    own, earlier = _in_turns(WHAT_IFS, partial(longer, server), partial(longer, peer))
    work = f"A what-if of three quanta over {scale} h, to its graphs, median of {WHAT_IFS}"
    return [
        Result(
            "Opening What if for the first time", opening[0], "s", None, release.NAME, opening[1]
        ),
        Result(work, own, "s", 0.5 * earlier, release.NAME, earlier),
        Result(
            "Memory after those, children included",
            _resident_mib(server),
            "MiB",
            300,
            release.NAME,
            _resident_mib(peer),
        ),
    ]


def _crowds(command: list[Path], earlier: list[Path], count: int) -> list[Result]:
    """One server at a time, and none of its pages has been opened before."""
    figures = []
    for each in command, earlier:
        with Server(command=each) as server:
            figures.append(_crowd(server, count))
    (slow, later, missed), (peer_slow, peer_later, _) = figures
    work, peer = f"{count} viewers", release.NAME
    return [
        Result(f"{work}: 95th percentile of a refresh", slow, "ms", 300, peer, peer_slow),
        Result(f"{work}: the same without each one's first", later, "ms", None, peer, peer_later),
        Result(f"{work}: samples missed", missed, "samples", 0),
    ]


def _crowd(server: Server, count: int) -> tuple[float, float, int]:
    def watch(number: int) -> list[float]:
        viewer = Viewer(server, PAGES[number % len(PAGES)], ZONES[number % len(ZONES)])
        return viewer.watch(WATCH_SECONDS, delay=2 * number / count)

    with ThreadPoolExecutor(count) as threads:
        took = list(threads.map(watch, range(count)))
    health = server.health()
    missed = health["missed"]
    for pool in health["pools"]:
        assert pool["sample_age"] < 5, pool
        times = [row[0] for row in server.samples(pool["pool"], "JobsSubmitted")]
        missed += sum(later - earlier - 1 for earlier, later in itertools.pairwise(times))
    slow, later = (
        1000 * float(np.percentile(np.concatenate([each[first:] for each in took]), 95))
        for first in (0, 1)
    )
    return slow, later, missed
