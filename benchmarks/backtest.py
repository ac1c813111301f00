"""Cloning and back-testing two days of a pool of 2,000 cores."""

import heapq
import random
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks.result import Result
from benchmarks.support.measuring import CARAWAY, cost_of
from caraway.condor.ads.ad import Ad
from caraway.condor.ads.reader import read_ads
from caraway.ingest.machines import snapshot_of
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.from_ad import job_from_ad
from caraway.model.jobs.job import Job
from caraway.model.records import Batch, PoolInfo, Sample
from caraway.store import Store

JOBS, MACHINES, CORES, SUBMITTERS, SCHEDDS = 57_000, 50, 40, 100, 3
START, SECONDS = 1_767_225_600, 2 * 86400
POOL = PoolInfo("p", "imported", "p")
# A real pool's ads, which the made-up ones are copies of.
RECORDING = Path(__file__).parent.parent / "tests" / "recordings" / "busy-pool"


def run(scale: float = 1) -> list[Result]:
    count = int(JOBS * scale)
    with tempfile.TemporaryDirectory() as folder:
        with Store.open(folder) as store:
            fill(store, count, int(SECONDS * scale))
            began = time.perf_counter()
            assert sum(1 for _ in store.jobs("p")) == count
            reading = time.perf_counter() - began
        command = ["backtest", "--pool", "p", "--from", str(START), "--data", folder]
        seconds, _, peak = cost_of([*CARAWAY, *command])
    work = f"Clone and back-test {MACHINES * CORES:,} cores and {count:,} jobs"
    return [
        Result(work, seconds, "s", 0.0003 * count, "only reading the jobs", reading),
        Result(f"{work}, memory", peak, "MiB", 1024),
    ]


def fill(store: Store, count: int, seconds: int) -> None:
    jobs = (Job(job_from_ad(JobAttributes(ad)), ad) for ad in _job_ads(count, seconds))
    store.append(Batch(POOL, jobs=some) for some in iter(lambda: [*islice(jobs, 5000)], []))
    slots = list(_slot_ads())
    whole, less = snapshot_of(0, slots), snapshot_of(0, slots[:-CORES])
    # One machine is away for an hour of each day.
    snapshots = [
        (less if second % 86400 < 3600 else whole)._replace(time=START + second)
        for second in range(0, seconds, 300)
    ]
    values = {"Period": 60, "Duration": 1, "TotalSlots": len(slots), "Matches": 5.0}
    cycles = [Sample("cycle", "cm", START + second, values) for second in range(0, seconds, 60)]
    store.append([Batch(POOL, samples=cycles, machines=snapshots)])


def _first_ad(name: str) -> Ad:
    with (RECORDING / name).open("rb") as file:
        return next(read_ads(name, file)).ad


def _slot_ads() -> Iterator[Ad]:
    size = {"TotalSlotCpus": CORES, "TotalSlotMemory": CORES * 4096}
    model = _first_ad("slots-before.ads") | size
    for host in (f"node{number}.example.org" for number in range(MACHINES)):
        yield model | {"Name": f"slot1@{host}", "Machine": host}
        for number in range(1, CORES):
            own: Ad = {"Name": f"slot1_{number}@{host}", "SlotType": "Dynamic", "Cpus": 1}
            yield model | own | {"Machine": host, "State": "Claimed"}


def _job_ads(count: int, seconds: int) -> Iterator[Ad]:
    """Bursts that would keep about 85% of the cores busy. They start first come, first served."""
    chance, model = random.Random(0), _first_ad("history.ads")
    free_at = [START] * (MACHINES * CORES)
    made = cluster = 0
    while made < count:
        cluster += 1
        user, submitted = int(SUBMITTERS ** chance.random()), START + made * seconds // count
        cpus, usual = chance.choice([1, 1, 1, 1, 1, 2, 4, 8]), chance.lognormvariate(7.1, 1)
        shared: Ad = {"AccountingGroup": f"user{user}", "ClusterId": cluster, "QDate": submitted}
        shared |= {"RequestCpus": cpus, "RequestMemory": cpus * chance.choice([1024, 2048, 4096])}
        for proc in range(min(int(chance.lognormvariate(3, 1.4)) + 1, count - made)):
            start = max(submitted + 20, *(heapq.heappop(free_at) for _ in range(cpus)))
            length = int(usual * chance.lognormvariate(0, 0.5)) + 1
            for _ in range(cpus):
                heapq.heappush(free_at, start + length)
            made += 1
            own: Ad = {
                "ProcId": proc,
                "GlobalJobId": f"ap{user % SCHEDDS}.example.org#{cluster}.{proc}#{submitted}",
                "LastRemoteHost": f"slot1_1@node{chance.randrange(MACHINES)}.example.org",
                "ActivationExecutionDuration": length - 1,
                **dict.fromkeys(["JobStartDate", "JobCurrentStartDate"], start),
                **dict.fromkeys(["CompletionDate", "EnteredCurrentStatus"], start + length),
            }
            yield model | shared | own
