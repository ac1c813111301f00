"""A scrape of /metrics from the running command, beside the last release on the same samples.

This process samples, and both servers stand by. Each scrape asks for gzip, as Prometheus
does. At the stock intervals a poll renews the ads of one schedd in twenty, with its submitters'.
At worst it renews them all.
"""

import gzip
import random
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.result import Result
from benchmarks.support import release
from benchmarks.support.pool_ads import schedd_ad, submitter_ad
from caraway.ingest.normaliser import Normaliser
from caraway.model.records import Batch, Poll, PoolInfo
from caraway.store import Store, schema
from collectors.sampler.health import Health, write_health
from tests.serving import Server

POOL = PoolInfo("large", "live", "large")
SCRAPES = 7


def run(scale: int = 1) -> list[Result]:
    with tempfile.TemporaryDirectory() as folder:
        return measure(Path(folder), release.install(Path(folder)), 100 * scale, 5000 * scale)


def measure(folder: Path, peer: Path, schedds: int, submitters: int) -> list[Result]:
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

    with ExitStack() as stack:
        ours, theirs = (stack.enter_context(Store.open(str(folder / n))) for n in ("new", "old"))
        first = [poll(int(time.time()) - age, 100) for age in (3600, 0)]
        for store in ours, theirs:
            lock = store.sampler_lock()
            assert lock.acquire()
            stack.callback(lock.release)
            store.append(first)
            write_health(store, Health(True, time.time(), pools=(POOL.name,), intervals=(15,)))
        # The release reads only the tables of format 1, which are the same. It caches nothing.
        with theirs.writing() as connection:
            connection.execute(schema.version.update().values(version=1))
        servers = (
            stack.enter_context(Server(data=folder / "new", ready=False)),
            stack.enter_context(Server(data=folder / "old", ready=False, command=[peer])),
        )
        new, old = (_values(_scrape(server)[1]) for server in servers)
        assert len(old) > schedds + submitters
        assert old.items() <= new.items()
        results = []
        for renewed in 0, 5, 100:
            rounds = []
            for _ in range(SCRAPES):
                if renewed:
                    ours.append([poll(int(time.time()), renewed)])
                rounds.append([_scrape(server)[0] for server in servers])
            our_ms, their_ms = (1000 * statistics.median(s) for s in zip(*rounds, strict=True))
            when = f"after a poll with {renewed}% of ads new" if renewed else "between polls"
            work = f"/metrics: {schedds:,} schedds, {submitters:,} submitters, {when}"
            results.append(Result(work, our_ms, "ms", 0.1 * their_ms, release.NAME, their_ms))
        return results


def _scrape(server: Server) -> tuple[float, str]:
    began = time.perf_counter()
    reply = server.get("metrics", {"Accept-Encoding": "gzip"})
    seconds = time.perf_counter() - began
    assert reply.status == 200
    body = gzip.decompress(reply.body) if reply.headers["Content-Encoding"] else reply.body
    return seconds, body.decode()


def _values(text: str) -> dict[str, float]:
    """By metric and labels."""
    lines = (line.rpartition(" ") for line in text.splitlines() if line.startswith("htcondor_"))
    return {series: float(value) for series, _, value in lines}
