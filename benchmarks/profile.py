"""A schedd's profile of 30 days beside a plain chart of them, with users who come and go."""

import tempfile
import time
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.result import Result
from benchmarks.support.measuring import scaled
from caraway.analysis.profile.profile import Profile
from caraway.analysis.series.query import Query
from caraway.analysis.series.summaries import summarise
from caraway.analysis.series.thinning import lines
from caraway.condor.ads.ad import Ad
from caraway.ingest.normaliser import Normaliser
from caraway.model.records import Batch, PoolInfo
from caraway.store import Store

POOL = PoolInfo("bench", "live", "Benchmark")
START, DAY, STEP = 1_767_225_600, 86_400, 15
# The schedd restarts every three days. Ten users are active at a time, and six are new each day.
LIFE = 3 * DAY
HANDLERS = ("handle_q", "command_query_job_ads", "actOnJobs")
PROBES = (
    *("DCTimer_PeriodicExprRuntime", "DCTimer_timeoutRuntime", "DCSocket_NegotiatorCommandRuntime"),
    *("DCSocket_DCCommandHandlerRuntime", "DCfsyncRuntime", "DIAG_CCScondor@child_handle_q"),
    *("DCSocket_DaemonCoreHandleReqPayloadReadyRuntime", "DCCommand_RECYCLE_SHADOW"),
    *("JobsSubmitted", "JobsStarted"),
)


def _batches(days: int) -> Iterator[Batch]:
    random, normaliser = np.random.default_rng(0), Normaliser(POOL)
    counters: dict[str, float] = {}
    for day in range(days):
        batch = Batch(POOL)
        for second in range(day * DAY + STEP, (day + 1) * DAY + 1, STEP):
            age = (second - 1) % LIFE + 1
            counters = {} if age == STEP else counters
            user = f"user{6 * second // DAY + random.integers(10)}@example.org"
            names = (*PROBES, f"DIAG_CCS{user}_{HANDLERS[random.integers(3)]}", "busy")
            for name, spent in zip(names, random.random(len(names)).tolist(), strict=True):
                counters[name] = counters.get(name, 0) + spent + 7 * (name == "busy")
            ad: Ad = {"MyType": "Scheduler", "Name": "ap", "MyCurrentTime": START + second}
            ad |= {"DaemonStartTime": START + second - age, "StatsLifetime": age}
            ad |= {"DCSelectWaittime": age - counters["busy"]}
            ad |= {
                "DaemonCoreDutyCycle": counters["busy"] / age,
                "DCTimerRuntime": counters["busy"],
            }
            ad |= {"RecentDaemonCoreDutyCycle": random.random(), **counters}
            normaliser.add(batch, [ad], None)
        yield batch


def _milliseconds(work: Callable[[], object]) -> float:
    def once() -> float:
        began = time.process_time()
        work()
        return 1000 * (time.process_time() - began)

    return min(once() for _ in range(7))


def _compared(store: Store, days: int, state: str) -> Result:
    span = START, START + days * DAY
    plain = Query(
        (POOL.name,), "schedd", ("ap",), ("DutyCycle", "RecentDaemonCoreDutyCycle"), *span
    )
    peer = _milliseconds(lambda: lines(store, plain, 700))
    own = _milliseconds(lambda: Profile(store, POOL.name, "schedd", "ap", *span).shares)
    work = f"Profile of {days} days by activity and user, {state}"
    return Result(work, own, "ms", 2 * peer, "the duty cycle's chart", peer)


def run(scale: float = 1) -> Iterator[Result]:
    days = scaled(30, scale)
    with tempfile.TemporaryDirectory() as folder, Store.open(folder) as store:
        store.append(_batches(days))
        yield _compared(store, days, "just imported")
        summarise(store)
        yield _compared(store, days, "once summarised")
