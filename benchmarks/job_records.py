"""Importing a history and asking about its jobs.

The peer is `condor_history -file`, from the folder that HTCONDOR_BIN names or else from the PATH.
"""

import os
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.result import Result
from benchmarks.support.measuring import CARAWAY, children_seconds, cost_of, scaled
from caraway.api.commands.jobs import Jobs
from caraway.api.commands.usage import Usage
from caraway.condor.ads.long_form import write_long
from caraway.condor.ads.reader import read_ads
from caraway.model.jobs.record import JobId, JobRecord, JobRun, Resources
from caraway.model.usage.table import DAY, HOUR
from caraway.store import Store
from dashboard.cli.reading import reading

IMPORTED_JOBS = 100_000
DAYS, SUBMITTERS, MACHINES = 7, 2000, 5000
START = 1_767_225_600
# A real ad of about 110 attributes, which the made-up ones are copies of.
HISTORY = Path(__file__).parent.parent / "tests" / "recordings" / "mixed-queue" / "history.ads"
CONSTRAINTS = (
    'Owner == "user7" && RemoteWallClockTime > 3600',
    "ExitCode != 0",
    "RemoteUserCpu < 0.01 * RemoteWallClockTime",
)


def run(scale: float = 1) -> list[Result]:
    count = scaled(IMPORTED_JOBS, scale)
    with tempfile.TemporaryDirectory() as folder:
        path, data = Path(folder, "history"), f"{folder}/data"
        write_history(path, count)
        _, seconds, peak = cost_of([*CARAWAY, "import", path, "--pool", "p", "--data", data])
        with Store.open(data, create=False) as store:
            assert store.count_jobs("p") == count
            size = store.size_bytes()
        work = f"Import {count:,} history ads"
        reading_all = _condor_history(path, "-af", "AccountingGroup", "RemoteWallClockTime")
        results = [
            _against(work, seconds, reading_all, 1),
            Result(f"{work}, memory", peak, "MiB", 500),
            Result(f"{work}, disk for each", size / count, "bytes", 200),
        ]
        for constraint in CONSTRAINTS:
            names = "Owner", "RemoteWallClockTime"
            peer = _condor_history(path, "-constraint", constraint, "-af", *names)
            seconds, lines = _printing(data, Jobs("p", constraint=constraint, attributes=names))
            assert peer is None or peer[1] == lines - 1
            work = f"`jobs --constraint '{constraint}'`, {lines - 1:,} found"
            results.append(_against(work, seconds, peer, 0.02))
        seconds, _ = _printing(data, Usage("p", "AccountingGroup"))
        return [*results, _against("`usage --by AccountingGroup`", seconds, reading_all, 0.02)]


def write_history(path: Path, count: int) -> None:
    with HISTORY.open("rb") as file:
        model = next(read_ads("history", file)).ad
    varying = _attributes(next(_records(1)))
    constant = "".join(write_long([{k: v for k, v in model.items() if k not in varying}]))
    constant = constant.rstrip()
    with path.open("w") as file:
        for record in _records(count):
            own = (f"{name} = {value}\n" for name, value in _attributes(record).items())
            banner = f"*** ClusterId = {record.id.cluster} ProcId = {record.id.proc}"
            file.write(f"{''.join(own)}{constant}\n{banner}\n")


def _records(count: int) -> Iterator[JobRecord]:
    """Spread over DAYS. The median run is half an hour, and one submitter has 9% of them."""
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
            f"ap{number // 100 % 20}.example.org", number // 100 + 1, number % 100, submitted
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


def _against(work: str, seconds: float, peer: tuple[float, int] | None, ratio: float) -> Result:
    if peer is None:
        return Result(work, seconds, "CPU s")
    return Result(work, seconds, "CPU s", ratio * peer[0], "`condor_history`", peer[0])


def _condor_history(path: Path, *options: str) -> tuple[float, int] | None:
    """Its CPU seconds and the lines that it prints, or None if it is not installed."""
    program = shutil.which("condor_history", path=os.environ.get("HTCONDOR_BIN"))
    if program is None:
        return None
    before, environment = children_seconds(), os.environ | {"CONDOR_CONFIG": "ONLY_ENV"}
    printed = subprocess.check_output([program, "-file", path, *options], env=environment)
    return children_seconds() - before, printed.count(b"\n")


def _printing(data: str, command: Jobs | Usage) -> tuple[float, int]:
    """The command less its start-up: it opens the store, and makes all of its CSV."""

    def lines() -> int:
        with reading(data) as context:
            return sum(1 for _ in command.rows(context).csv())

    return _median_seconds(lines), lines()


def _median_seconds(answer: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        began = time.process_time()
        answer()
        times.append(time.process_time() - began)
    return sorted(times)[1]
