"""A scrape of /metrics from the running command.

This process samples, and the server stands by. Each scrape asks for gzip, as Prometheus
does. At the stock intervals a poll renews the ads of one schedd in twenty, with its submitters'.
At worst it renews them all.
"""

import gzip
import random
import statistics
import tempfile
import time
from contextlib import ExitStack

from benchmarks.result import Result
from benchmarks.support.measuring import repeats, scaled
from benchmarks.support.pool_ads import schedd_ad, submitter_ad
from caraway.ingest.normaliser import Normaliser
from caraway.model.records import Batch, Poll, PoolInfo
from caraway.store import Store
from collectors.sampler.health import Health, write_health
from tests.serving import Server

POOL = PoolInfo("large", "live", "large")
SCRAPES = 7


def run(scale: float = 1) -> list[Result]:
    schedds, submitters = scaled(100, scale), scaled(5000, scale)
    normaliser, chance = Normaliser(POOL), random.Random(0)

    ads = {}

    def poll(now: int, renewed: int) -> Batch:
        """A submitter's schedd is given by the last two digits of its number."""
        digits = chance.sample(range(100), renewed)
        for make, count in (schedd_ad, schedds), (submitter_ad, submitters):
            numbers = (number for number in range(count) if number % 100 in digits)
            ads.update({(make, number): make(number, now, chance) for number in numbers})
        batch = Batch(POOL, polls=[Poll(now, True, 0.5)])
        normaliser.add(batch, ads.values(), now, ("schedd", "submitter"))
        return batch

    with tempfile.TemporaryDirectory() as data, Store.open(data) as store, ExitStack() as stack:
        lock = store.sampler_lock()
        assert lock.acquire()
        stack.callback(lock.release)
        store.append([poll(int(time.time()) - age, 100) for age in (3600, 0)])
        write_health(store, Health(True, time.time(), pools=(POOL.name,), intervals=(15,)))
        server = stack.enter_context(Server(data=data, ready=False))
        assert _scrape(server)[1].count("\nhtcondor_submitter_idle_jobs{") == submitters
        results = []
        for renewed in 0, 5, 100:
            took = []
            for _ in range(repeats(SCRAPES, scale)):
                if renewed:
                    store.append([poll(int(time.time()), renewed)])
                took.append(_scrape(server)[0])
            when = f"after a poll with {renewed}% of ads new" if renewed else "between polls"
            work = f"/metrics: {schedds:,} schedds, {submitters:,} submitters, {when}"
            results.append(Result(work, 1000 * statistics.median(took), "ms"))
        return results


def _scrape(server: Server) -> tuple[float, str]:
    began = time.perf_counter()
    reply = server.get("metrics", {"Accept-Encoding": "gzip"})
    seconds = time.perf_counter() - began
    assert reply.status == 200
    body = gzip.decompress(reply.body) if reply.headers["Content-Encoding"] else reply.body
    return seconds, body.decode()
