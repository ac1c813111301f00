"""Importing history ads, and answering from stored jobs.

The limits are for a million ads and ten million jobs. That is `--scale 10`, which takes half an
hour. At the usual size the import is given a tenth of its time.
"""

import itertools
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.ad_import import APP, watch
from benchmarks.result import Result
from caraway.analysis.jobs.usage import usage_report
from caraway.condor.ads.reader import read_ads
from caraway.condor.ads.writer import write_long
from caraway.experiments.workers.run_queue import RunQueue
from caraway.model.jobs.job import Job
from caraway.model.jobs.record import JobId, JobRecord, JobRun, Resources
from caraway.model.records import Batch, PoolInfo
from caraway.model.usage.table import DAY, HOUR
from caraway.store import Store
from dashboard.context.console import Console
from tests.dashboard.pages.reading import Site

IMPORTED_JOBS, STORED_JOBS = 100_000, 1_000_000
DAYS, SUBMITTERS, MACHINES = 90, 500, 5000
START = 1_767_225_600
POOL = PoolInfo("p", "imported", "p")
# A real ad of about 110 attributes, which the made-up ones are copies of.
HISTORY = Path(__file__).parent.parent / "tests" / "recordings" / "mixed-queue" / "history.ads"


def run(scale: float = 1) -> list[Result]:
    return [*measure_import(int(IMPORTED_JOBS * scale)), *measure_answers(int(STORED_JOBS * scale))]


def measure_import(count: int) -> list[Result]:
    with tempfile.TemporaryDirectory() as folder:
        path, data = Path(folder, "history"), f"{folder}/data"
        write_history(path, count)
        began = time.perf_counter()
        with path.open("rb") as file:
            assert sum(1 for _ in read_ads("history", file)) == count
        reading = time.perf_counter() - began
        seconds, peak = watch([sys.executable, APP, "import", path, "--pool", "p", "--data", data])
        with Store.open(data, create=False) as store:
            assert store.count_jobs("p") == count
            size = store.size_bytes()
    work = f"Import {count:,} history ads"
    return [
        Result(work, seconds, "s", 120 * count / 10**6, "only parsing them", reading),
        Result(f"{work}, memory", peak / 2**20, "MiB", 500),
        Result(f"{work}, disk for each", size / count, "bytes"),
    ]


def measure_answers(count: int) -> list[Result]:
    with tempfile.TemporaryDirectory() as folder, Store.open(folder) as store:
        fill(store, count)
        return [
            Result(f"{work}, of {count:,} jobs", _median_seconds(answer) * 1000, "ms", limit)
            for work, answer, limit in questions(store)
        ]


def questions(store: Store) -> list[tuple[str, Callable[[], object], float]]:
    """What is asked, how, and the most milliseconds that it may take."""
    start, end = START + 31 * DAY, START + 61 * DAY
    # A month in India begins and ends inside an hour, whose jobs must be read one by one.
    offset = 5 * HOUR + 1800

    # The clock passes what the server has kept of the last drawing.
    site = Site(Console(store, RunQueue(), partial(next, itertools.count(START + DAYS * DAY, 600))))

    def submitters_page() -> None:
        page = site.open("/jobs?pool=p&submitter=user0@example.org")
        assert page.cards("Finished jobs")
        assert page.cards("The last 30 days")

    def usage(by: str, shift: int = 0) -> Callable[[], object]:
        return lambda: usage_report(store, "p", by, start - shift, end - shift)

    return [
        ("A month's usage", usage("submitter"), 1000),
        ("A month's usage, cut inside two hours", usage("submitter", offset), 1000),
        ("A month's usage by machine", usage("machine"), 1000),
        ("The busiest submitter's page", submitters_page, 500),
    ]


def fill(store: Store, count: int) -> None:
    """The ads are left empty: no question here reads more than a page of them."""
    jobs = (Job(record, {}) for record in _records(count))
    for _ in range(0, count, 500_000):
        store.append(Batch(POOL, jobs=[*itertools.islice(jobs, 5000)]) for _ in range(100))


def write_history(path: Path, count: int) -> None:
    with HISTORY.open("rb") as file:
        model = next(read_ads("history", file)).ad
    varying = _attributes(next(_records(1)))
    constant = "".join(write_long([{k: v for k, v in model.items() if k not in varying}]))
    with path.open("w") as file:
        for record in _records(count):
            own = (f"{name} = {value}\n" for name, value in _attributes(record).items())
            file.write("".join(own) + constant)


def _records(count: int) -> Iterator[JobRecord]:
    """Spread over DAYS. The median run is half an hour, and one submitter has a ninth of them."""
    chance = random.Random(0)
    for number in range(count):
        if number % 100 == 0:
            user = f"user{int(SUBMITTERS ** chance.random()) - 1}"
            size = Resources(chance.choice([1, 1, 1, 4, 8]), 2048, 0)
        end = START + number * DAYS * DAY // count
        seconds = min(int(chance.lognormvariate(7.5, 1.5)) + 1, 3 * DAY)
        machine, cpu = f"node{chance.randrange(MACHINES)}.example.org", seconds * chance.random()
        only = JobRun(end - seconds, end, size, machine, seconds, round(cpu))
        submitted = only.start - int(chance.expovariate(1 / HOUR))
        identity = JobId(
            f"ap{number // 100 % 4}.example.org", number // 100 + 1, number % 100, submitted
        )
        names = f"{user}@example.org", user, ""
        outcome = {"exit_code": int(chance.random() < 0.05), "memory_used": chance.randrange(2048)}
        yield JobRecord(
            identity, "history", "completed", end, *names, size, (only,), ended=end, **outcome
        )


def _attributes(job: JobRecord) -> dict[str, object]:
    [only], (schedd, cluster, proc, submitted) = job.runs, job.id
    began = "JobStartDate JobCurrentStartDate JobCurrentStartExecutingDate LastMatchTime"
    ended = "CompletionDate EnteredCurrentStatus JobFinishedHookDone LastJobLeaseRenewal"
    lengths = "RemoteWallClockTime LastRemoteWallClockTime CommittedTime CumulativeSlotTime"
    return {
        "ClusterId": cluster,
        "ProcId": proc,
        "GlobalJobId": f'"{schedd}#{job.name}#{submitted}"',
        "QDate": submitted,
        "Owner": f'"{job.owner}"',
        "User": f'"{job.submitter}"',
        "AccountingGroup": f'"{job.owner}"',
        "Args": f'"--input part{cluster}-{proc}"',
        "LastRemoteHost": f'"slot1_{proc % 8}@{only.machine}"',
        "ExitCode": job.exit_code,
        "ResidentSetSize_RAW": int((job.memory_used or 0) * 1024),
        **dict.fromkeys(["RequestCpus", "CpusProvisioned"], only.resources.cpus),
        **dict.fromkeys(["RemoteUserCpu", "CumulativeRemoteUserCpu"], only.cpu_seconds),
        **dict.fromkeys(began.split(), only.start),
        **dict.fromkeys(ended.split(), only.end),
        **dict.fromkeys(lengths.split(), only.seconds),
    }


def _median_seconds(answer: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        began = time.perf_counter()
        answer()
        times.append(time.perf_counter() - began)
    return sorted(times)[2]
