"""Causes in a job's own state, its workflow, a daemon's config or a machine's fault."""

import pytest

from caraway.condor.ads.ad import Expression
from caraway.errors import InputError
from tests.caraway.why.pools import (
    T,
    daemon,
    job,
    partitionable,
    pool_fixture,  # noqa: F401
    static,
)

DEFERRAL = "time() + 300 >= DeferralTime - DeferralPrepTime && time() < DeferralTime + 60"
NEGOTIATOR = daemon("Negotiator", "cm")


def said(found):
    return found.cause, found.outlook


@pytest.mark.parametrize(
    ("due", "expected"),
    [
        (7200, ("deferred", "passes")),
        (200, ("next-cycle", "passes")),
        (-90, ("deferred", "needs-action")),
    ],
)
def test_a_deferred_job_is_matched_only_near_its_time(pool, due, expected):
    deferred = job("1.0", requirements=DEFERRAL, DeferralTime=T + due, DeferralPrepTime=120)
    assert said(pool.add([static("n")], [deferred]).only()) == expected


def test_a_deferred_job_that_no_machine_suits_is_told_so_now(pool):
    deferred = job("1.0", requirements=DEFERRAL, DeferralTime=T + 7200, RequestCpus=9)
    assert said(pool.add([static("n")], [deferred]).only()) == ("too-large", "never")


def test_only_a_cool_down_that_has_not_ended_holds_a_job_back(pool):
    jobs = [job(f"1.{n}", JobCoolDownExpiration=T + left) for n, left in enumerate((600, -600))]
    assert pool.add([static("n")], jobs).causes() == {"1.0": "cool-down", "1.1": "next-cycle"}


@pytest.mark.parametrize(
    ("shadows", "starts", "holds", "cause"),
    [(40, 0, 0, "failing-start"), (2, 0, 0, "busy"), (14, 10, 0, "busy"), (4, 0, 4, "busy")],
)
def test_a_job_fails_to_start_if_most_of_its_matches_came_to_nothing(
    pool, shadows, starts, holds, cause
):
    tried = job("1.0", NumShadowStarts=shadows, NumJobStarts=starts, NumHolds=holds)
    pool.add([static("n", user="bob")], [tried | {"VacateReasonCode": 13}, job("1.1")])
    assert pool.causes() == {"1.0": cause, "1.1": "busy"}
    assert ("input files" in pool.only("1.0").summary) == (cause == "failing-start")


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        ({"Start": Expression("IsHealthy"), "IsHealthy": False}, "IsHealthy = false"),
        ({"State": "Drained", "DrainReason": "new disks"}, "(new disks)"),
        ({"State": "Drained", "Start": Expression("TARGET.IsBackfill =?= true")}, "drained"),
    ],
)
def test_a_machines_fault_is_not_laid_on_the_job_nor_hides_the_jobs_own(pool, fault, told):
    slots = [static("big", cpus=8, **fault), static("small")]
    pool.add(slots, [job("1.0", RequestCpus=8), job("2.0", RequestCpus=9)])
    assert pool.causes() == {"1.0": "unavailable", "2.0": "too-large"}
    assert "big" in pool.only("1.0").summary
    assert told in pool.only("1.0").summary


def test_a_broken_machine_would_still_refuse_what_its_policy_refuses(pool):
    start = Expression("IsHealthy && TARGET.IsMine =?= true")
    found = pool.add([static("n", Start=start, IsHealthy=False)], [job("1.0")]).only()
    assert said(found) == ("start", "never")
    assert "IsHealthy" not in found.summary


def test_jobs_of_a_machine_that_has_gone_are_not_too_large(pool):
    then = {"LastHeardFrom": T - 3000}
    pool.add([static("big", cpus=8, **then), static("small", user="bob", **then)])
    found = pool.add([static("small", user="bob")], [job("1.0", RequestCpus=8)]).only()
    assert found.cause == "unavailable"
    assert "big has been gone" in found.summary


@pytest.mark.parametrize(("gpus_free", "cause"), [(0, "next-cycle"), (1, "start")])
def test_a_used_slot_may_accept_what_an_empty_one_refuses(pool, gpus_free, cause):
    start = Expression("(TARGET.RequestGPUs ?: 0) > 0 || GPUs == 0")
    slots = partitionable("n", jobs=[{}], Start=start, GPUs=gpus_free, TotalSlotGPUs=1)
    found = pool.add(slots, [job("1.0")]).only()
    assert (found.cause, found.outlook == "never") == (cause, False)


def test_a_clause_of_within_resource_limits_is_named(pool):
    limits = Expression("TARGET.RequestCpus <= MY.Cpus && TARGET.WantNetwork =?= false")
    policy = {"WithinResourceLimits": limits, "Requirements": Expression("WithinResourceLimits")}
    found = pool.add(partitionable("n", **policy), [job("1.0")]).only()
    assert found.summary.startswith("WithinResourceLimits refuses it")
    assert "WantNetwork" in found.summary


def test_a_gpu_requirement_is_set_beside_the_best_gpu(pool):
    gpus = {"GPUs": 2, "TotalSlotGPUs": 2, "AssignedGPUs": "GPU-a,GPU-b"}
    gpus |= {
        f"GPUs_GPU_{n}": Expression(f"[ Capability = {c} ]") for n, c in (("a", 7.0), ("b", 8.0))
    }
    wanted = {"RequestGPUs": 1, "RequireGPUs": Expression("Capability >= Least"), "Least": 9.0}
    clause = "countMatches(MY.RequireGPUs, TARGET.AvailableGPUs) >= RequestGPUs"
    found = pool.add(partitionable("n", **gpus), [job("1.0", requirements=clause, **wanted)]).only()
    assert found.summary == "It needs a GPU with `Capability >= 9.0`, and the best GPU has 8.0."


@pytest.mark.parametrize(
    ("config", "causes"),
    [
        ('NEGOTIATOR_SLOT_CONSTRAINT = Machine != "big"', ("excluded", "next-cycle")),
        ("NEGOTIATOR_JOB_CONSTRAINT = RequestCpus == 1", ("excluded", "next-cycle")),
        ('NEGOTIATOR_SUBMITTER_CONSTRAINT = Name != "bob@x"', ("next-cycle", "excluded")),
        ("NEGOTIATOR_SUBMITTER_CONSTRAINT = NotSaved > 1", ("next-cycle", "next-cycle")),
        ('START_VANILLA_UNIVERSE = JOB.User =!= "bob@x"', ("next-cycle", "schedd-limit")),
        ("START_VANILLA_UNIVERSE = SLOT.Cpus < 8", ("schedd-limit", "next-cycle")),
        ("START_VANILLA_UNIVERSE = OWNER.JobsIdle < 1", ("schedd-limit", "schedd-limit")),
    ],
)
def test_a_config_shows_what_no_ad_does(pool, config, causes):
    slots = [static("big", cpus=8), static("small"), NEGOTIATOR]
    pool.add(slots, [job("1.0", RequestCpus=8), job("2.0", "bob")])
    assert tuple(each.cause for each in pool.why(config=config).explanations) == causes


@pytest.mark.parametrize(
    ("more", "schedd"),
    [({"FlockTo": "cm.other"}, {}), ({}, {"TotalFlockedJobs": 3}), ({"Managed": "External"}, {})],
)
def test_a_job_that_may_run_in_another_pool_is_never_said_never_to_run(pool, more, schedd):
    status = [static("n"), daemon("Scheduler", "ap", **schedd)]
    found = pool.add(status, [job("1.0", requirements="IsGlidein", **more)]).only()
    assert said(found) == ("elsewhere", "unknown")


def test_a_whole_pool_with_no_machines_or_negotiator_is_an_entrance(pool):
    pool.add([daemon("Scheduler", "ap"), daemon("Collector", "ce")], [job("1.0")])
    assert pool.only().cause == "elsewhere"


@pytest.mark.parametrize(
    ("dedicated", "nodes", "cause"),
    [
        ("other", 2, "requirements"),
        ("ds", 9, "too-large"),
        ("ds", 8, "busy"),
        ("ds", 7, "next-cycle"),
    ],
)
def test_a_parallel_job_needs_dedicated_room_for_all_its_nodes(pool, dedicated, nodes, cause):
    slots = [*partitionable("n", jobs=[{}], DedicatedScheduler=dedicated), *partitionable("m")]
    pool.add(slots, [job("1.0", JobUniverse=11, MinHosts=nodes, Scheduler="ds")])
    assert pool.only().cause == cause


def test_a_dag_at_its_limit_holds_its_ready_nodes_back(pool):
    dag = {"JobUniverse": 7, "JobStatus": 2, "DAGMan_MaxJobs": 2, "DAG_NodesQueued": 2}
    pool.add([job("1.0", DAG_NodesReady=30, **dag), job("2.0", DAG_NodesReady=0, **dag)])
    found = pool.only("ann")
    assert (found.cause, found.jobs, found.group.size) == ("throttle", ["1.0"], 30)
    assert "-maxjobs of 2" in found.summary


def test_a_dags_ready_nodes_belong_to_whoever_its_nodes_are_charged_to(pool):
    dagman = job("1.0", JobUniverse=7, JobStatus=2, DAG_NodesReady=3, DAG_NodesTotal=4)
    pool.add([dagman, job("2.0", JobStatus=2, DAGManJobId=1, AccountingGroup="lab.lee")])
    assert pool.only("lee").group.submitter == "lab.lee@x"


def test_a_factory_holds_back_jobs_that_do_not_exist_yet(pool):
    def made(cluster, total):
        factory = {"JobMaterializeLimit": 1, "JobMaterializeNextProcId": 1}
        return job(f"{cluster}.0", JobStatus=2, TotalSubmitProcs=total, **factory)

    pool.add([made(5, 500), made(6, 10)])
    assert [each.group.size for each in pool.why().explanations] == [499, 9]
    assert [(pool.only(j).cause, pool.only(j).jobs[0]) for j in ("5.7", "5.300")] == [
        ("throttle", "5.7"),
        ("throttle", "5.300"),
    ]
    assert pool.why("5.0").notes == ["5.0 is running"]
    with pytest.raises(InputError, match="not in the queue"):
        pool.why("5.500")


def test_a_paused_factory_needs_somebody(pool):
    factory = job("5.0", TotalSubmitProcs=9, JobMaterializeNextProcId=2, JobMaterializePaused=1)
    del factory["ProcId"]
    found = pool.add([job("1.0", JobStatus=2), factory]).only()
    assert (*said(found), found.group.size) == ("throttle", "needs-action", 7)


def test_a_memory_hold_says_what_was_used_and_what_to_ask_for(pool):
    hold = {"JobStatus": 5, "HoldReasonCode": 34, "HoldReasonSubCode": 102, "NumHolds": 3}
    hold["HoldReason"] = "Over the limit of 1024 megabytes. Peak usage: 2048 megabytes."
    found = pool.add([static("n")], [job("1.0", **hold)]).only()
    assert "3 holds of it. It was given 1 GiB, and was last seen to use 2 GiB." in found.summary
    assert "condor_qedit 1.0 RequestMemory 3072" in found.remedy


def test_each_held_job_is_told_its_own_reason(pool):
    def held(proc, reason):
        return job(f"1.{proc}", JobStatus=5, HoldReasonCode=13, HoldReason=reason)

    pool.add(
        [held(0, "cannot read /home/a/x.dat"), held(1, "cannot read /home/a/y.dat"), held(2, "no")]
    )
    assert [each.group.size for each in pool.why().explanations] == [2, 1]
    assert "Of one, HTCondor says" in pool.why().explanations[0].summary
    assert (
        'because its input files could not be transferred. HTCondor says: "cannot read …/y.dat"'
        in pool.only("1.1").summary
    )


def test_one_users_jobs_are_not_taken_for_the_whole_queue(pool):
    pool.add([static("n"), daemon("Scheduler", "ap", TotalJobAds=5000)], [job("1.0")])
    assert "only 1 job of the 5,000" in pool.why().notes[0]


def test_one_machine_is_judged_by_itself(pool):
    slots = [static("a.x"), static("b.x", memory=512), static("c.x", user="bob")]
    pool.add([*slots, static("d.x", State="Drained")], [job("1.0")])
    found = [
        pool.why("1.0", machine=name).explanations[0] for name in ("A", "b.x", "slot1@c.x", "d")
    ]
    assert [each.cause for each in found] == ["next-cycle", "too-large", "busy", "unavailable"]
    assert found[1].summary.startswith("On b.x, it asks for 1 GiB of memory")
    assert found[1].outlook != "never"
    assert found[3].summary.startswith("On d.x, no job is taken: d.x has been drained")
    with pytest.raises(InputError, match="unknown machine 'e'"):
        pool.why("1.0", machine="e")
