"""The simulated pool: a day beside a bare SimPy queue, an hour at OSPool's size, and a trace."""

import multiprocessing
import os
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random

import simpy

from benchmarks.result import Result
from caraway.condor.ads.ad import Expression
from caraway.condor.config import read_config
from caraway.text.source import Source, read_source
from caraway.twin.pool import Pool
from caraway.twin.spec import PoolSpec
from caraway.twin.workload import Replay, Submission, Workload, parse_pattern, read_workload

START = 1_767_225_600
DAY = 86_400
SITE_FILES = Path(os.environ.get("SITE_FILES", Path(__file__).parents[2] / "shared" / "real-files"))
TRACE = SITE_FILES / "swf" / "NASA-iPSC-1993-3.1-cln.swf"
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


def run(scale: int = 1) -> list[Result]:
    results = [_day(scale)]
    seconds, mebibytes = _alone(_large_hour, scale)
    work = f"A simulated hour: {45_000 * scale:,} slots, {250_000 * scale:,} idle jobs"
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


def _day(scale: int) -> Result:
    seconds = DAY * scale
    ours, theirs = [], []
    for _ in range(5 if scale == 1 else 1):
        completed, elapsed = _timed(_twin_day, seconds)
        peer_completed, peer_elapsed = _timed(_simpy_day, seconds)
        # The twin's jobs also wait for a negotiation cycle, so its last few finish later.
        assert 0 <= peer_completed - completed <= 30, (completed, peer_completed)
        ours.append(elapsed)
        theirs.append(peer_elapsed)
    peer = statistics.median(theirs)
    work = f"{seconds:,} simulated seconds at 1 job/s on 100 slots, sampled every 5 s"
    return Result(work, statistics.median(ours), "s", 4 * peer, "SimPy", peer)


def _twin_day(seconds: int) -> int:
    config = "use FEATURE : StaticSlots\nNUM_CPUS = 100"
    pool = _pool(config, parse_pattern("steady rate=1 runtime=60s"))
    for second in range(0, seconds + 1, 5):
        pool.advance(second)
        (ad,) = pool.poll("schedd", "direct")
    return ad["JobsCompleted"]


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


def _large_hour(scale: int) -> None:
    """Partitionable machines fill with jobs of many sizes and owners, under a glidein's policy."""
    machines, random = 5625 * scale, Random(0)
    slots, idle = 8 * machines, 250_000 * scale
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
        SIM_CYCLE_COST_SLOT = {0.0003 / scale}
        SIM_CYCLE_COST_SCAN = {0.000001 / scale}
        SIM_CYCLE_COST_REQUEST = {0.001 / scale}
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
