"""The large site: its disk, every page's first drawing, commands, and a crowd at a live server.

The server is the real command, polling through a stand-in for HTCondor's bindings.
"""

import gc
import json
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.result import Result
from benchmarks.support.large_site import stored
from benchmarks.support.large_site.jobs import FIRST_QUEUED_CLUSTER
from benchmarks.support.large_site.size import POOL, Size, user_name
from benchmarks.support.large_site.slots import machine_name
from benchmarks.support.measuring import CARAWAY, cost_of, repeats, resident_mib
from benchmarks.support.viewers import VIEWERS, Viewer, crowd
from caraway.experiments.workers.run_queue import RunQueue
from caraway.ingest.machines import MAX_SNAPSHOT_SECONDS
from caraway.model.records import Batch
from caraway.model.snapshots import THINNED_AFTER, THINNED_SECONDS
from caraway.model.usage.table import DAY
from caraway.store import Store
from caraway.store.jobs.packing import pack_machines, pack_queue
from caraway.store.jobs.snapshots import PERIOD
from caraway.store.packing import pack_difference, unpack
from collectors.live.jobs.poll import QUEUE_SECONDS
from dashboard.cli.main import GC_THRESHOLD
from dashboard.context.console import Console
from dashboard.pages import menu
from tests.dashboard.pages.reading import Site
from tests.serving import ROOT, Server, wait_until

DAYS, KEPT_DAYS, WATCH_SECONDS = 7, 90, 45
BINDINGS = Path(stored.__file__).with_name("bindings")

_WEEK = f"from=now-{DAYS}d"
PAGES = {
    "Overview": "overview?",
    "Alerts": "alerts?",
    "Timeline": "timeline?",
    "Boards": "boards?",
    "Schedulers": "schedulers?",
    "Jobs": "jobs?",
    "Jobs over the week": f"jobs?{_WEEK}",
    "The busiest submitter": f"jobs?submitter={user_name(0)}",
    "A workflow": f"jobs?workflow={FIRST_QUEUED_CLUSTER}",
    "A waiting job": f"jobs?job={FIRST_QUEUED_CLUSTER + 1}.0",
    "Usage": "usage?",
    "Usage by machine": "usage?by=machine",
    "Usage of a day by an attribute": "usage?by=ProjectName&from=now-1d",
    "Negotiator": "negotiator?",
    "Fair share": "fair-share?",
    "Fair share over the week": f"fair-share?{_WEEK}",
    "Slots": "slots?",
    "A machine": f"slots/machine?machine={machine_name(0)}",
    "Re-window": "compare/re-window?",
    "Before and after": "compare/before-after?",
}
# These draw simulated pools, or are a submitter's page as its user sees it.
_OTHER_PAGES = {"compare", "compare/what-if", "scenarios", "my-jobs"}
assert {each.partition("?")[0] for each in PAGES.values()} | _OTHER_PAGES == {*menu.PAGES}
CROWDED = ("Overview", "Jobs", "Usage", "Fair share", "Slots", "Schedulers", "Negotiator")


def run(scale: float = 1) -> Iterator[Result]:
    size, days = Size.scaled(scale), repeats(DAYS, scale)
    site = f"{size.slots:,} slots"
    with tempfile.TemporaryDirectory() as data:
        end, disk = _apart(fill, data, size, days)
        yield from _disk(size, disk)
        # First, while the store is as fresh as a restart would find it.
        yield from _serving(data, scale, end, site)
        now = time.time()
        for page in PAGES:
            seconds = _apart(first_drawing, data, address_of(page), now)
            yield Result(f"{page}: first drawing in a new process, {site}", seconds, "CPU s", 1)
        for command, limit in ("check", 2), ("why", 3):
            cost = cost_of([*CARAWAY, command, "--pool", POOL.name, "--data", data], (0, 1, 2))
            yield Result(
                f"`{command}`, start-up included, {site}", cost.cpu_seconds, "CPU s", limit
            )
        yield from _backtest(data, end, site)


def address_of(page: str) -> str:
    return f"/{PAGES[page]}&pool={POOL.name}"


def fill(data: str, size: Size, days: int) -> tuple[int, dict[str, float]]:
    """The time at which the store ends, and by part the bytes of KEPT_DAYS."""
    end = int(time.time())
    earlier, last = (stored.reading(size, each) for each in (end - PERIOD // 2, end))
    stretch = stored.finished_stretch(size, end)
    with Store.open(data) as store:
        store.append([Batch(POOL)])

        def growth(add: Callable[..., None], *arguments: object) -> int:
            before = store.size_bytes()
            add(store, *arguments)
            return store.size_bytes() - before

        samples = growth(stored.add_samples, size, days, end, last.samples)
        # Copies would pack better than jobs do, so only the first counts.
        oldest, *later = reversed(range(days * DAY // stored.STRETCH))
        jobs = growth(stored.add_jobs, stretch, oldest)
        for stretches_ago in later:
            stored.add_jobs(store, stretch, stretches_ago)
        store.append([earlier, last])
    machines = [pack_machines(each.machines[0]) for each in (earlier, last)]
    queues = [map(pack_queue, pair) for pair in zip(earlier.queues, last.queues, strict=True)]
    return end, {
        "samples": samples * KEPT_DAYS / days,
        "jobs": jobs * KEPT_DAYS * DAY / stored.STRETCH,
        "machines": _kept_bytes(*machines, MAX_SNAPSHOT_SECONDS),
        "queues": sum(_kept_bytes(*pair, QUEUE_SECONDS) for pair in queues),
    }


def _kept_bytes(earlier: bytes, last: bytes, every: int) -> float:
    """A period keeps its last snapshot whole. `earlier` is as far from it as the others are."""
    difference = len(pack_difference(unpack(earlier), unpack(last), 0))
    spans = (THINNED_AFTER, every), (KEPT_DAYS * DAY - THINNED_AFTER, THINNED_SECONDS)
    return sum(
        span / PERIOD * (len(last) + (PERIOD / step - 1) * difference) for span, step in spans
    )


def _disk(size: Size, parts: dict[str, float]) -> Iterator[Result]:
    work = f"Disk for {KEPT_DAYS} days of {size.slots:,} slots, extrapolated"
    yield Result(work, sum(parts.values()) / 10**9, "GB", 15)
    for part, amount in parts.items():
        yield Result(f"Of that, {part}", amount / 10**9, "GB")
    each = parts["jobs"] / KEPT_DAYS / size.jobs_a_day
    yield Result(f"Disk for each of {size.jobs_a_day:,} jobs a day", each, "bytes", 200)


def first_drawing(data: str, address: str, now: float) -> float:
    with Store.open(data, create=False) as store:
        site = Site(Console(store, RunQueue(), lambda: now))
        site.open("/scenarios")
        gc.freeze()
        began = time.process_time()
        page = site.open(address)
        seconds = time.process_time() - began
    assert "Reset this page" not in page.text, (address, page.text)
    return seconds


def _serving(data: str, scale: float, since: int, site: str) -> Iterator[Result]:
    variables = {"LARGE_SITE_SCALE": str(scale), "LARGE_SITE_SINCE": str(since)}
    variables["PYTHONPATH"] = os.pathsep.join(map(str, (BINDINGS, ROOT)))
    options = "--pool", POOL.name, "--jobs", "--interval", repeats(stored.POLL_SECONDS, scale)
    with Server(*options, data=data, env=variables) as server:
        with Store.open(data, create=False) as store:
            wait_until(lambda: store.queue_times(POOL.name, since + 1), "a queue to be read", 300)
        process, seconds = psutil.Process(server.process.pid), repeats(WATCH_SECONDS, scale)
        firsts = [Viewer(server, address_of(page)).timed_refresh() for page in PAGES]
        work = f"A server that samples {site}: first drawing of its {len(PAGES)} pages"
        yield Result(f"{work}, median", statistics.median(firsts), "s", 1)
        yield Result(f"The slowest of those: {[*PAGES][np.argmax(firsts)]}", max(firsts), "s", 1)
        missed, probes, memory = server.health()["missed"], [], 0.0
        with ThreadPoolExecutor(1) as thread:
            watching = thread.submit(crowd, server, [*map(address_of, CROWDED)], seconds)
            while not watching.done():
                began = time.monotonic()
                health = server.health()
                probes.append(time.monotonic() - began)
                memory = max(memory, resident_mib(process, with_children=False))
                time.sleep(0.25)
        assert not health["errors"], server.log
    slow, work = np.percentile(np.concatenate(watching.result()), 95), f"{VIEWERS} viewers"
    yield Result(f"{work} of {site} for {seconds} s: 95th percentile of a refresh", slow, "s", 2)
    yield Result(f"{work}: slowest `/healthz`", max(probes), "s", 0.2)
    yield Result(f"{work}: the server's peak memory", memory, "MiB", 1.5e9 / 2**20)
    yield Result(f"{work}: polls missed", health["missed"] - missed, "polls", 0)


def _backtest(data: str, end: int, site: str) -> Iterator[Result]:
    """The command shortens a period that would cost too much."""
    period = "--from", str(end - DAY), "--to", str(end), "--seeds", "1", "--json"
    with tempfile.TemporaryFile() as output:
        command = [*CARAWAY, "backtest", "--pool", POOL.name, *period, "--data", data]
        cost = cost_of(command, output=output)
        output.seek(0)
        start = datetime.fromisoformat(json.load(output)["from"]).timestamp()
    work = f"`backtest` asked for a day of {site}, one seed"
    yield Result(f"{work}: hours that it leaves out", (start - (end - DAY)) / 3600, "h", 0)
    yield Result(f"{work}: the rest", cost.cpu_seconds, "CPU s", 120)
    yield Result(f"{work}: memory", cost.peak_mib, "MiB", 2048)


def _apart(work: Callable[..., Any], *arguments: object) -> Any:
    """In a process that has loaded the modules and done nothing else."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    with ProcessPoolExecutor(1, context, gc.set_threshold, (GC_THRESHOLD,)) as process:
        return process.submit(work, *arguments).result()
