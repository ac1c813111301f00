"""The command serving the default scenario: start-up, what-ifs, footprint and a crowd."""

import itertools
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import Browser, sync_playwright

from benchmarks.result import Result
from benchmarks.support.browsing import busy_shares, seconds_to_teeth
from benchmarks.support.measuring import CARAWAY, need_program, repeats, resident_mib, scaled
from benchmarks.support.viewers import VIEWERS, Viewer, crowd
from tests.browser.driving import CHROMIUM_FLAGS
from tests.serving import Server

ONE_GRAPH = sys.executable, Path(__file__).parent / "support" / "one_graph.py"
STARTS = WHAT_IFS = 3
WATCH_SECONDS = 10
PAGES = ("/", "/overview", "/schedulers", "/negotiator", "/fair-share", "/slots")
WHAT_IF = "/compare/what-if?scenario=sawtooth&vary=STATISTICS_WINDOW_QUANTUM=20,10,1"


def run(scale: float = 1) -> list[Result]:
    path, seconds = need_program("chromium"), repeats(WATCH_SECONDS, scale)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS) as browser,
    ):
        start = _start(browser, repeats(STARTS, scale))
        with Server() as server:
            return [
                start,
                *_footprint(server, seconds),
                *_crowd(server, seconds),
                *_what_ifs(server, scale),
                *_open_page(browser, server, seconds),
            ]


def _start(browser: Browser, count: int) -> Result:
    rounds = [[seconds_to_teeth(browser, c) for c in (CARAWAY, ONE_GRAPH)] for _ in range(count)]
    own, peer = np.median(rounds, axis=0).tolist()
    work = f"From the command's start to teeth in a browser, median of {count}"
    return Result(work, own, "s", 1.25 * peer, "Dash with one graph", peer)


def _open_page(browser: Browser, server: Server, seconds: int) -> list[Result]:
    hidden, shown = busy_shares(browser, [(server, True), (server, False)], seconds)
    return [
        Result("The browser's main thread on a live Schedulers page", shown.total, "%", 5),
        Result("The same in a hidden tab: scripts, style and layout", hidden.for_page, "%", 0.1),
    ]


def _footprint(server: Server, seconds: int) -> list[Result]:
    process = psutil.Process(server.process.pid)
    viewer = Viewer(server, "/")
    viewer.refresh()
    used, began = sum(process.cpu_times()[:2]), time.monotonic()
    viewer.watch(seconds)
    cores = (sum(process.cpu_times()[:2]) - used) / (time.monotonic() - began)
    return [
        Result("Processor, sampling with one viewer", cores, "cores", 0.1),
        Result("Memory, sampling with one viewer", resident_mib(process), "MiB", 300),
    ]


def _seconds_to_graphs(server: Server, address: str) -> float:
    viewer, began = Viewer(server, address), time.monotonic()
    while '"Graph"' not in viewer.refresh():
        assert time.monotonic() - began < 600, "the what-if never finished"
        time.sleep(viewer.pause)
    return time.monotonic() - began


def _what_ifs(server: Server, scale: float) -> list[Result]:
    # The tab opens on a short run, and a longer one is asked for from there.
    opening = _seconds_to_graphs(server, "/compare/what-if")
    minutes, count = scaled(60, scale), repeats(WHAT_IFS, scale)
    # A run is kept, so each has a seed of its own.
    addresses = (f"{WHAT_IF}&duration={minutes}m&step=1&seed={1 + n}" for n in range(count))
    seconds = statistics.median(_seconds_to_graphs(server, each) for each in addresses)
    work = f"A what-if of three quanta over {minutes} min, to its graphs, median of {count}"
    memory = resident_mib(psutil.Process(server.process.pid))
    return [
        Result("Opening What if for the first time", opening, "s"),
        Result(work, seconds, "s", 1),
        Result("Memory after those, children included", memory, "MiB", 300),
    ]


def _crowd(server: Server, seconds: int) -> list[Result]:
    slow = 1000 * float(np.percentile(np.concatenate(crowd(server, PAGES, seconds)), 95))
    health = server.health()
    missed = health["missed"]
    for pool in health["pools"]:
        times = [row[0] for row in server.samples(pool["pool"], "JobsSubmitted")]
        missed += sum(later - earlier - 1 for earlier, later in itertools.pairwise(times))
    return [
        Result(f"{VIEWERS} viewers for {seconds} s: 95th percentile of a refresh", slow, "ms", 300),
        Result(f"{VIEWERS} viewers: samples missed", missed, "samples", 0),
    ]
