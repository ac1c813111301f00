"""Machines that take no job or have gone, and the findings on them and on a full queue."""

import pytest

from caraway.condor.ads.ad import Expression
from caraway.condor.config import read_config
from caraway.findings import check_pool
from caraway.findings.thresholds_file import DEFAULT_THRESHOLDS
from caraway.ingest.machines import snapshot_of
from caraway.model.records import Batch, Poll
from caraway.state import PoolState
from caraway.state.availability import unavailable_slots
from caraway.text.source import Source
from tests.caraway.histories import POOL
from tests.caraway.why.pools import T, daemon, partitionable, pool_fixture, static  # noqa: F401

HEALTH = {"Start": Expression("NODE_IS_HEALTHY =?= true && TARGET.RequestCpus < 4")}
GPU_JOBS_ONLY = {"Start": Expression("TARGET.RequestGPUs > 0")}


def found(store, id, config=None):
    config = config and read_config([Source("site.conf", config)])
    return [e for e in check_pool(store, "p", DEFAULT_THRESHOLDS, None, config) if e.id == id]


def poll(store, slots_at, end, step=30):
    batches = [
        Batch(POOL, polls=[Poll(T + s, True, 0.1)], machines=[snapshot_of(T + s, slots_at(s))])
        for s in range(0, end + 1, step)
    ]
    store.append(batches)


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({}, None),
        ({"State": "Drained", "DrainReason": "kernel"}, ("drained", T - 3600, "kernel")),
        ({"Draining": True, "LastDrainStartTime": T - 60}, ("drained", T - 60, "")),
        ({"Offline": True}, ("offline", T - 3600, "")),
        ({"Start": False}, ("refusing", None, "its START is false")),
        ({"State": "Owner"}, ("refusing", T - 3600, "its owner has it")),
        ({"Requirements": "no disk"}, ("refusing", None, "no disk")),
        (HEALTH | {"NODE_IS_HEALTHY": True}, None),
        (
            HEALTH | {"NODE_IS_HEALTHY": False},
            (
                "refusing",
                None,
                "its START needs NODE_IS_HEALTHY =?= true, but NODE_IS_HEALTHY = false",
            ),
        ),
        # The job may have that attribute.
        (HEALTH, None),
        ({"Start": Expression("Memory > 100000")}, None),
        (GPU_JOBS_ONLY | {"GPUs": 0, "TotalSlotGPUs": 2}, None),
    ],
)
def test_a_machine_takes_no_job_only_if_none_could_change_that(pool, attributes, expected):
    pool.add(partitionable("n", **attributes))
    unavailable = unavailable_slots(PoolState(pool.store, "p").machines).get("slot1@n")
    assert (unavailable and unavailable[1:4]) == expected


def test_each_departure_is_dated_among_a_days_snapshots(pool):
    leaves = {"a": 3000, "b": 9000, "stays": 10**9}
    poll(pool.store, lambda s: [static(name) for name in leaves if s < leaves[name]], 12_000)
    gone = PoolState(pool.store, "p").gone
    assert {name: each.since - T for name, each in gone.items()} == {"a": 3000, "b": 9000}
    assert list(PoolState(pool.store, "p", T + 5000).gone) == ["a"]


@pytest.mark.parametrize(
    ("lost", "away", "severities"),
    [
        (partitionable("x", TotalSlotGPUs=1, GPUs=1), 360, ["warning"]),
        (partitionable("x", TotalSlotGPUs=1, GPUs=1), 120, []),
        (partitionable("x", 64), 360, ["warning"]),
        (partitionable("x", jobs=[{}]), 360, ["warning"]),
        (partitionable("x"), 360, ["info"]),
        (partitionable("x", jobs=[{}], GLIDEIN_Site="far"), 360, []),
    ],
)
def test_a_machine_is_missed_if_it_ran_jobs_or_has_no_like(pool, lost, away, severities):
    poll(pool.store, lambda s: [*partitionable("a"), *(lost if s < 120 else ())], 120 + away)
    findings = found(pool.store, "machine-lost")
    assert [each.severity for each in findings] == severities
    assert all((each.name, each.since) == ("x", T + 120) for each in findings)


def test_a_machine_that_is_back_is_not_lost(pool):
    poll(pool.store, lambda s: [static("a"), *([] if 60 < s < 600 else [static("x", 8)])], 630)
    assert found(pool.store, "machine-lost") == []


@pytest.mark.parametrize(
    ("idle", "config", "severities"),
    [
        (79_000, "MAX_JOBS_PER_OWNER = 100000", ["warning"]),
        (79_000, "MAX_JOBS_PER_OWNER = 200000", []),
        (60_000, "MAX_JOBS_PER_OWNER = 100000", []),
        (79_000, None, ["info"]),
        (179_000, None, []),
    ],
)
def test_an_owner_near_the_schedds_limit_is_named(pool, idle, config, severities):
    counts = {"RunningJobs": 20_000, "IdleJobs": idle}
    schedd = daemon("Scheduler", "ap", TotalJobAds=20_000 + idle + 50_000)
    others = daemon("Submitter", "bob@x", ScheddName="ap", IdleJobs=50_000)
    pool.add([schedd, daemon("Submitter", "ann@x", ScheddName="ap", **counts), others])
    findings = found(pool.store, "jobs-per-owner", config)
    assert [each.severity for each in findings] == severities
    assert all(each.summary.startswith("ann@x has 99,000 jobs") for each in findings)


@pytest.mark.parametrize(("version", "is_modern"), [("9.0.17", False), ("25.2.1", True)])
def test_a_remedy_uses_only_what_the_pools_version_has(pool, version, is_modern):
    wasteful = {"JobStart": T - 9000, "Memory": 12000, "MemoryUsage": 500}
    schedd = {"CondorVersion": f"$CondorVersion: {version} $", "RecentJobsExitException": 30}
    pool.add([*partitionable("n", jobs=[wasteful]), daemon("Scheduler", "ap", **schedd)])
    [memory], [shadows] = (found(pool.store, id) for id in ("wasted-memory", "shadow-exceptions"))
    assert ("retry_request_memory" in memory.remedy) == is_modern
    assert ("SYSTEM_PERIODIC_HOLD_NAMES" in shadows.remedy) == is_modern
