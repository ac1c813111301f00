"""The CPU that a read of its queue costs a real schedd. Needs HTCONDOR_BIN.

Of 10,000 jobs of 50 submitters, a fifth are held, two fifths are nodes of DAGs, and a fifth have
started before. The schedd's own time and that of its forked workers are added.
"""

import os
import statistics
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

import psutil

from benchmarks.result import Result
from benchmarks.support.measuring import MissingProgramError
from caraway.ingest.queue_groups import grouping_attributes
from collectors.live.jobs.holds import HoldLog
from collectors.live.jobs.questions import JOB_ATTRIBUTES, ScheddAddress
from collectors.live.jobs.queue import put_query, read_queue, read_started
from collectors.live.query import QueryProcess
from tests.real.pool import RealPool, programs_folder

SUBMITTERS, JOBS_EACH, RUNS = 50, 200, 5
_SORTS = ("hold = true", "My.DAGManJobId = {}", "My.DAGManJobId = {}", "My.JobStartDate = 1", "")


def run(scale: float = 1) -> list[Result]:
    if programs_folder() is None:
        raise MissingProgramError("HTCONDOR_BIN names no folder of HTCondor's daemons")
    with RealPool("", machines={}) as pool, closing(QueryProcess()) as process:
        os.environ.update(pool.environment())
        ask, schedd = process.ask, ScheddAddress.of(fill(pool, scale))
        query, holds = partial(put_query, ask, schedd), HoldLog()

        def read() -> None:
            read_queue(ask, "ap", schedd, grouping_attributes(None), 0)
            holds.read(query)

        peer = cpu_seconds(lambda: pool.run("condor_q", "-allusers"))
        started = cpu_seconds(lambda: read_started(query, JOB_ATTRIBUTES, 0))
        return [
            Result("One read of a queue", cpu_seconds(read), "s", None, "condor_q", peer),
            Result("One read of its started jobs", started, "s"),
        ]


def fill(pool: RealPool, scale: float) -> dict:
    """The schedd's ad."""
    for number in range(SUBMITTERS):
        own = _SORTS[number % len(_SORTS)].format(1000 + number)
        whose = f"accounting_group = g\naccounting_group_user = user{number}"
        sizes = "Size = 1024 * (1 + $(Process) % 4)\nrequest_memory = $INT(Size)"
        pool.submit(f"{whose}\n{sizes}\n{own}\nqueue {max(int(JOBS_EACH * scale), 1)}")
    return pool.ads("condor_status", "-schedd")[0]


def cpu_seconds(work: Callable[[], object]) -> float:
    """The median."""
    ours = psutil.Process().children(recursive=True)
    schedd = next(each for each in ours if each.name() == "condor_schedd")
    costs = []
    for _ in range(RUNS):
        before = sum(schedd.cpu_times()[:4])
        work()
        # A worker's time is counted once the schedd has reaped it.
        time.sleep(1)
        costs.append(sum(schedd.cpu_times()[:4]) - before)
    return statistics.median(costs)
