"""The simulated pool: a day beside a bare SimPy queue, many job sizes, OSPool's size, a trace."""

import csv
import multiprocessing
import os
import re
import statistics
import subprocess
import time
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import simpy

from benchmarks.result import Result
from benchmarks.support.measuring import CARAWAY, repeats, scaled
from caraway.condor.ads.ad import Expression
from caraway.condor.config import read_config
from caraway.text.source import Source, read_source
from caraway.twin.pool import Pool
from caraway.twin.spec import PoolSpec
from caraway.twin.workload import Replay, Submission, Workload, read_workload

START = 1_767_225_600
DAY = 86_400
PEER_METRICS = "TotalIdleJobs,TotalRunningJobs,JobsCompleted"
TRACE = Path(os.environ.get("SITE_FILES", "")) / "swf" / "NASA-iPSC-1993-3.1-cln.swf"
# START reads the owner, the size and the clock, so its verdicts are many and they expire.
OSPOOL_POLICY = f"""
    HAS_SINGULARITY = true
    OSGVO_OS_STRING = "RHEL 9"
    GLIDEIN_Site = "Somewhere"
    GLIDEIN_ToRetire = {START + 30 * DAY}
    STARTD_ATTRS = HAS_SINGULARITY OSGVO_OS_STRING GLIDEIN_Site GLIDEIN_ToRetire
    START = TARGET.ProjectName =!= undefined && time() < GLIDEIN_ToRetire \\
        && !stringListMember(TARGET.Owner, "banned1,banned2") \\
        && (TARGET.RequestMemory <= 4096 * TARGET.RequestCpus || TotalCpus > 16)
"""
OSPOOL_JOB = {
    "ProjectName": "Example",
    "Requirements": Expression(
        'HAS_SINGULARITY && regexp("^RHEL", OSGVO_OS_STRING) && GLIDEIN_Site =!= "Elsewhere"'
        ' && TARGET.Arch == "X86_64" && TARGET.Memory >= RequestMemory'
    ),
}


def run(scale: float = 1) -> list[Result]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        results = [_day(folder, scale, PEER_METRICS), _day(folder, scale)]
        results.append(_distinct_sizes(folder, scale))
    seconds, mebibytes = _alone(_large_hour, scale)
    work = (
        f"A simulated hour: {8 * scaled(5625, scale):,} slots, {scaled(250_000, scale):,} idle jobs"
    )
    results += [Result(work, seconds, "s", 30), Result(f"{work}, memory", mebibytes, "MiB", 2048)]
    if scale == 1 and TRACE.exists():
        seconds, mebibytes = _alone(_trace)
        work = "The NASA iPSC trace: 18,239 jobs over three months, sampled hourly"
        results += [
            Result(work, seconds, "s", 60),
            Result("The NASA iPSC trace, memory", mebibytes, "MiB", 500),
        ]
    return results


def _pool(config: str, workload: Workload) -> Pool:
    return Pool(PoolSpec(read_config([Source("benchmark", config)]), workload), START)


def _day(folder: Path, scale: float, metrics: str = "") -> Result:
    """The whole command, less the time that it takes for one simulated second."""
    seconds = scaled(DAY, scale)
    (folder / "day.conf").write_text("use FEATURE : StaticSlots\nNUM_CPUS = 100")
    (folder / "day.txt").write_text("steady rate=1 runtime=60s")
    options = ["--config", "day.conf", "--workload", "day.txt", "--step", "5"]
    options += ["--metrics", metrics] if metrics else []
    ours, theirs = [], []
    for _ in range(repeats(3 if metrics else 1, scale)):
        last, elapsed = _simulate(folder, seconds, options)
        peer_completed, peer_elapsed = _timed(_simpy_day, seconds)
        # The twin's jobs also wait for a negotiation cycle, so its last few finish later.
        assert 0 <= peer_completed - int(last["JobsCompleted"]) <= 30, (last, peer_completed)
        ours.append(elapsed)
        theirs.append(peer_elapsed)
    peer = statistics.median(theirs)
    columns = "the peer's 3 metrics" if metrics else f"all {len(last) - 4} metrics"
    work = f"`simulate` of {seconds:,} s at 1 job/s, every 5 s: {columns}"
    return Result(
        work, statistics.median(ours), "s", 1.5 * peer if metrics else None, "SimPy", peer
    )


def _distinct_sizes(folder: Path, scale: float) -> Result:
    """Ten submitters' jobs, no two of one size, work through 160 cores."""
    (folder / "sizes.conf").write_text("SIM_MACHINES = 20\nNUM_CPUS = 8")
    times = {scaled(1000, scale): [], scaled(4000, scale): []}
    for count in times:
        random = Random(0)
        sizes = [128 * (1 + number % 64) + number // 64 for number in range(count)]
        random.shuffle(sizes)
        rows = (f"0,user{random.randrange(10)},{random.randint(60, 600)},{m}" for m in sizes)
        (folder / f"{count}.csv").write_text("\n".join(["time,submitter,runtime,memory", *rows]))
    for _ in range(repeats(5, scale)):
        for count, taken in times.items():
            spec = PoolSpec(
                read_config([read_source(folder / "sizes.conf")]),
                read_workload(read_source(folder / f"{count}.csv")),
            )
            completed, elapsed = _timed(_work_off, spec, count)
            assert completed == count
            taken.append(elapsed)
    (few, few_seconds), (many, seconds) = ((n, statistics.median(t)) for n, t in times.items())
    work = f"The twin works off {many:,} distinct job sizes"
    return Result(work, seconds, "s", 5 * few_seconds, f"{few:,} sizes", few_seconds)


def _work_off(spec: PoolSpec, jobs: int) -> int:
    """A job takes 330 s on average, so 160 cores need about 2 s for each."""
    pool = Pool(spec, START)
    pool.advance(3 * jobs + 600)
    return pool.outcome().jobs_completed


def _simulate(folder: Path, seconds: int, options: list[str]) -> tuple[dict[str, str], float]:
    """The last row, and the seconds beyond start-up."""

    def run(duration: int) -> None:
        command = [*CARAWAY, "simulate", "--duration", str(duration), *options]
        with (folder / "out.csv").open("wb") as out:
            subprocess.run(command, cwd=folder, stdout=out, stderr=subprocess.DEVNULL, check=True)

    _, start_up = _timed(run, 5)
    _, elapsed = _timed(run, seconds)
    with (folder / "out.csv").open() as rows:
        return deque(csv.DictReader(rows), maxlen=1)[0], elapsed - start_up


def _simpy_day(seconds: int) -> int:
    env = simpy.Environment()
    slots = simpy.Resource(env, capacity=100)
    completed = 0
    samples = []

    def job():
        nonlocal completed
        with slots.request() as request:
            yield request
            yield env.timeout(60)
        completed += 1

    def submit():
        while True:
            env.process(job())
            yield env.timeout(1)

    def sample():
        while True:
            samples.append((env.now, len(slots.queue), slots.count, completed))
            yield env.timeout(5)

    env.process(submit())
    env.process(sample())
    env.run(until=seconds + 0.5)
    return completed


def _large_hour(scale: float) -> None:
    """Partitionable machines fill with jobs of many sizes and owners, under a glidein's policy."""
    machines, random = scaled(5625, scale), Random(0)
    slots, idle = 8 * machines, scaled(250_000, scale)
    sizes = [(1, 512 * step) for step in range(1, 9)]

    def job(time: float) -> Submission:
        cpus, memory = random.choice(sizes)
        submitter = f"user{random.randrange(200)}"
        runtime = random.uniform(600, 3000)
        return Submission(time, submitter, runtime, 1, cpus, memory, OSPOOL_JOB)

    jobs = [job(0) for _ in range(slots + idle)]
    arriving = 2 * slots
    jobs += [job(3600 * number / arriving) for number in range(arriving)]
    # At ten times the size, stock time limits would end cycles before the pool is full.
    config = f"""
        NUM_CPUS = 8
        SIM_MACHINES = {machines}
        SIM_SCHEDDS = 20
        SIM_CYCLE_COST_SLOT = {0.0003 / max(scale, 1)}
        SIM_CYCLE_COST_SCAN = {0.000001 / max(scale, 1)}
        SIM_CYCLE_COST_REQUEST = {0.001 / max(scale, 1)}
    """
    pool = _pool(config + OSPOOL_POLICY, Replay(jobs))
    for second in range(0, 3601, 15):
        pool.advance(second)
        schedds = pool.poll("schedd", "direct")
    assert sum(ad["TotalRunningJobs"] for ad in schedds) > 0.85 * slots
    assert sum(ad["TotalIdleJobs"] for ad in schedds) > 0.95 * idle


def _trace() -> None:
    pool = _pool("NUM_CPUS = 128", read_workload(read_source(TRACE)))
    for second in range(0, 93 * DAY, 3600):
        pool.advance(second)
        pool.poll("schedd", "direct")
    assert pool.outcome().jobs_submitted == 18_239


def _timed(work, *arguments):
    began = time.perf_counter()
    return work(*arguments), time.perf_counter() - began


def _alone(work, *arguments) -> tuple[float, float]:
    """Seconds and peak MiB of `work` in a fresh process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measured, work, *arguments).result()


def _measured(work, *arguments) -> tuple[float, float]:
    _, seconds = _timed(work, *arguments)
    peak = re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return seconds, int(peak[1]) / 1024
