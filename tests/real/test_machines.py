"""Machines that take no job, and findings about machines and limits, on real daemons."""

import signal

from caraway.findings.judge import judge_pool
from caraway.findings.thresholds_file import read_thresholds
from caraway.state import PoolState
from caraway.state.availability import unavailable_slots
from caraway.store import Store
from caraway.text.source import Source
from tests.real import workflows
from tests.real.pool import QUICK, RealPool
from tests.serving import Server, wait_until

HEALTH = "NODE_IS_HEALTHY = false\nSTARTD_ATTRS = NODE_IS_HEALTHY\nSTART = NODE_IS_HEALTHY =?= true"
MACHINES = {
    "well": "NUM_CPUS = 2",
    "drained": "NUM_CPUS = 2",
    "sick": f"NUM_CPUS = 2\n{HEALTH}",
    "gpu": "NUM_CPUS = 2\nMACHINE_RESOURCE_GPUs = GPU-1",
}
LEVELS = "machine-lost,slots,5\njobs-never-start,submitter,3\nstalled-workflow,submitter,40"
SOON = read_thresholds(Source("t", f"signal,kind,warning\n{LEVELS}"))


def findings(store, pool, id):
    found = judge_pool(store, pool.address, store.last_poll(pool.address).time, SOON)
    return [each for each in found if each.id == id]


def test_machines_that_take_no_job_and_an_owner_near_the_limit():
    with (
        RealPool(QUICK, MACHINES, {"ap": "MAX_JOBS_PER_OWNER = 20"}) as pool,
        Server("--pool", pool.address, "--jobs", "--interval", "2s", env=pool.environment()) as at,
        Store.open(str(at.data)) as store,
    ):
        wait_until(lambda: PoolState(store, pool.address).machines, "the machines")
        pool.run("condor_drain", "-reason", "new kernel", "drained.test")
        pool.stop_host("gpu")
        pool.submit("arguments = 600\nhold = true\nqueue 19")

        [lost] = wait_until(lambda: findings(store, pool, "machine-lost"), "the loss", 180)
        assert (lost.name, lost.severity) == ("gpu.test", "warning")
        assert lost.summary.endswith("no other machine has GPUs")
        state = PoolState(store, pool.address)
        found = {each.machine: each for each in unavailable_slots(state.machines).values()}
        assert {name: each.state for name, each in found.items()} == {
            "drained.test": "drained",
            "sick.test": "refusing",
        }
        assert found["drained.test"].reason == "new kernel"
        assert 0 <= state.time - found["drained.test"].since < 180
        assert found["sick.test"].reason.endswith("but NODE_IS_HEALTHY = false")

        [near] = wait_until(lambda: findings(store, pool, "jobs-per-owner"), "the limit", 120)
        assert (near.severity, near.evidence) == ("warning", {"jobs": 19, "limit": 20})


def test_the_remedy_for_a_hung_negotiator_brings_it_back():
    def started():
        return pool.run("condor_status", "-negotiator", "-af", "DaemonStartTime")

    with RealPool(QUICK) as pool:
        before = started()
        pool.signal_daemon("cm", "negotiator", signal.SIGSTOP)
        pool.signal_daemon("cm", "negotiator", signal.SIGKILL)
        wait_until(lambda: started() not in ("", before), "another negotiator", 120)


def test_jobs_that_go_round_and_round():
    schedd = "PERIODIC_EXPR_INTERVAL = 1\nPERIODIC_EXPR_TIMESLICE = 0.9"
    with (
        RealPool(QUICK, {}, {"ap": schedd}) as pool,
        Server("--pool", pool.address, "--jobs", "--interval", "2s", env=pool.environment()) as at,
        Store.open(str(at.data)) as store,
    ):
        wait_until(lambda: store.last_poll(pool.address), "a poll")
        # A status from 300 up sends the job back to idle before it has begun.
        hook = pool.write("prepare", "#!/bin/sh\necho HookStatusCode = 301\n")
        faulty = f"STARTER_JOB_HOOK_KEYWORD = SITE\nSITE_HOOK_PREPARE_JOB = {hook}"
        pool.start_host("faulty", "STARTD", f"NUM_CPUS = 1\n{faulty}")
        pool.submit("arguments = 600\nqueue", user="bob")
        loop = "periodic_hold = JobStatus == 1\nperiodic_release = true\nrequirements = false"
        pool.submit(f"arguments = 600\n{loop}\nqueue")
        [found] = wait_until(lambda: findings(store, pool, "hold-loop"), "the loop", 180)
        [ad] = pool.ads("condor_q", "alice")
        assert found.name == "alice@test"
        assert 5 < found.evidence["holds"] <= ad["NumHolds"]

        def failing():
            return [f for f in findings(store, pool, "jobs-never-start") if f.severity != "info"]

        # An attempt takes 45 s, and a reading of the queue may find the job in one.
        [found] = wait_until(failing, "the failures", 600)
        [ad] = pool.ads("condor_q", "bob")
        assert (found.name, ad["NumJobStarts"]) == ("bob@test", 0)
        assert 3 < found.evidence["failures"] <= ad["NumShadowStarts"]


def test_only_the_workflows_that_stand_still_are_reported():
    with (
        RealPool(QUICK + workflows.CONFIG, {"node": "NUM_CPUS = 6"}) as pool,
        Server("--pool", pool.address, "--jobs", "--interval", "2s", env=pool.environment()) as at,
        Store.open(str(at.data)) as store,
    ):
        workflows.submit_stuck_workflows(pool)

        def stalled():
            found = findings(store, pool, "stalled-workflow")
            return len(found) >= 3 and {each.name: each for each in found}

        found = wait_until(stalled, "three findings", 300)
        assert {name: each.severity for name, each in found.items()} == {
            "bob@test": "warning",
            "carol@test": "warning",
            "dave@test": "info",
        }
        assert "1 node failed: align" in found["bob@test"].summary
        assert "PRE script" in found["bob@test"].summary
