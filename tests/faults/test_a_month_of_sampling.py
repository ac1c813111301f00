"""Under a fake clock, nothing grows once the retention has been reached."""

import gc
import threading
from contextlib import closing

import psutil
import pytest

from caraway.store import Store
from caraway.text.source import Source
from collectors.sampler.sampler import Sampler
from tests.collectors.sampling import DAY, HOUR, Clock, schedd_times, simulated

WORKLOAD = Source("workload", "poisson rate=2/m runtime=1m..5m submitter=alice,bob")


def footprint(store):
    gc.collect()
    process = psutil.Process()
    return {
        "objects": len(gc.get_objects()),
        "memory": process.memory_info().rss,
        "threads": threading.active_count(),
        "files": process.num_fds(),
        "disk": store.size_bytes(),
    }


def sample_for(seconds, sampler, clock, every):
    for _ in range(seconds // every):
        clock.run(every)
        sampler.heartbeat()
        sampler.poll(sampler.pools[0].info.name)
        sampler.seal()
        sampler.enforce_retention()


@pytest.mark.parametrize(
    ("keep", "interval", "every"),
    [(6 * HOUR, 60, 1800), pytest.param(7 * DAY, 15, 300, marks=pytest.mark.long)],
    ids=["a day", "a month"],
)
def test_memory_threads_files_and_disk_stay_bounded(tmp_path, keep, interval, every):
    clock = Clock()
    with Store.open(str(tmp_path)) as store:
        pool = simulated(store, clock, interval, keep, workloads=(WORKLOAD,), sets=("NUM_CPUS=16",))
        with closing(Sampler(store, [pool], clock)) as sampler:
            sample_for(keep * 3 // 2, sampler, clock, every)
            early = footprint(store)
            sample_for(keep * 3, sampler, clock, every)
            late = footprint(store)
            assert sampler.health().errors == 0
        times = schedd_times(store, pool.info.name)

    assert times == list(range(times[0], clock() + 1, interval))
    assert keep <= clock() - times[0] <= 1.02 * keep
    assert late["threads"] <= early["threads"]
    assert late["files"] <= early["files"]
    # One object kept for each job or each sample would be more than this.
    assert late["objects"] - early["objects"] < min(3 * keep / interval, 5000)
    assert late["memory"] - early["memory"] < 16 * 2**20
    assert late["disk"] < 1.25 * early["disk"]
