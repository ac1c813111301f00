"""Each cause, and its nearest neighbour, in pools written by hand."""

import pytest

from caraway.analysis.jobs.holds import describe_hold
from caraway.condor.ads.ad import Expression
from caraway.errors import InputError
from caraway.ingest.machines import snapshot_of
from caraway.state.concurrency import limit_uses
from tests.caraway.why.pools import (
    T,
    daemon,
    group,
    job,
    partitionable,
    pool_fixture,  # noqa: F401
    static,
)

ROOT = group("<none>", 0, 0, "byquota", SubtreeQuota=100)
NEGOTIATOR = daemon("Negotiator", "cm", LastNegotiationCycleTime1=T - 100)
OLD = {"QDate": T - 1000}


def free(count=10):
    return [static(f"n{number}") for number in range(count)]


def test_static_slots_are_judged_one_by_one_and_not_as_a_machine(pool):
    slots = [static("n", user="bob"), static("n", Name="slot2@n", user="bob")]
    pool.add(slots, [job("1.0"), job("2.0", RequestCpus=2)])
    assert pool.causes() == {"1.0": "busy", "2.0": "too-large"}


def test_cores_and_memory_must_be_on_one_machine(pool):
    slots = [*partitionable("wide", 64, 8192), *partitionable("deep", 4, 262144)]
    found = pool.add(slots, [job("1.0", RequestCpus=16, RequestMemory=65536)]).only()
    assert (
        found.summary
        == "It asks for 16 cores and 64 GiB of memory, and no slot has those together."
    )
    assert "With 4 cores instead of 16 cores, 1 slot fits." in found.remedy


def test_clauses_that_conflict_are_named_without_the_harmless_ones(pool):
    slots = [static("a", HasA=True), static("b", HasB=True)]
    found = pool.add(slots, [job("1.0", requirements='HasA && Arch == "X86_64" && HasB')]).only()
    assert found.cause == "requirements"
    assert "`HasA` and `HasB`" in found.summary


def test_a_machines_own_resource_counts_as_a_size(pool):
    slots = partitionable("n", Fpgas=0, TotalFpgas=2, TotalSlotFpgas=2)
    pool.add(slots, [job("1.0", RequestFPGAs=2), job("2.0", RequestFPGAs=3)])
    assert pool.causes() == {"1.0": "busy", "2.0": "too-large"}


@pytest.mark.parametrize("spelling", ["GPUs", "Gpus", "gpus"])
def test_a_gpu_in_use_is_judged_by_its_properties(pool, spelling):
    gpus = {spelling: 0, f"TotalSlot{spelling}": 1, "AssignedGPUs": "GPU-a"}
    gpus |= {"AvailableGPUs": Expression("{ }"), "GPUs_GPU_a": Expression("[ Capability = 7.5 ]")}
    wanted = "countMatches(MY.RequireGPUs, TARGET.AvailableGPUs) >= RequestGPUs"
    jobs = [
        job(name, requirements=wanted, RequestGPUs=1, RequireGPUs=Expression(f"Capability > {n}"))
        for name, n in (("1.0", 7), ("2.0", 8))
    ]
    pool.add(partitionable("n", **gpus), jobs)
    assert pool.causes() == {"1.0": "busy", "2.0": "requirements"}


@pytest.mark.parametrize(
    "state",
    [{"State": "Drained"}, {"State": "Owner"}, {"Offline": True}, {"Requirements": False}],
)
def test_a_slot_that_takes_no_job_now_is_not_free(pool, state):
    assert pool.add([static("n", **state)], [job("1.0")]).only().cause == "unavailable"


def test_a_start_that_depends_on_the_load_may_relent(pool):
    slots = [static("n", Start=Expression("KeyboardIdle > 900 || TARGET.IsMine"), KeyboardIdle=3)]
    found = pool.add(slots, [job("1.0")]).only()
    assert (found.cause, found.outlook) == ("start", "unknown")


def test_jobs_that_differ_in_what_start_reads_are_told_apart(pool):
    slots = [static("n", Start=Expression('TARGET.Project == "tides"'))]
    pool.add(slots, [job("1.0", Project="tides"), job("1.1", Project="moss")])
    assert pool.causes() == {"1.0": "next-cycle", "1.1": "start"}


@pytest.mark.parametrize(
    ("slot", "asked", "named"),
    [
        ({}, {"requirements": "siteRule(Arch)"}, "siteRule"),
        ({"Start": Expression('TARGET.Cmd == "a"')}, {"Cmd": "a"}, "Cmd"),
        ({"Start": Expression('regexp("/home/a|ann", TARGET.User)')}, {}, "private"),
        ({"ScratchDir": "s"}, {"requirements": 'TARGET.ScratchDir == "s"'}, "ScratchDir"),
        ({"JobStarts": 9}, {"requirements": "TARGET.JobStarts > 1"}, "JobStarts"),
        ({}, {"requirements": 'TARGET.OpSys == "LINUX"'}, "OpSys"),
    ],
)
def test_what_cannot_be_evaluated_is_named_and_not_blamed(pool, slot, asked, named):
    found = pool.add([static("n", **slot)], [job("1.0", **asked)]).only()
    assert found.cause == "unknown"
    assert named in found.summary


def test_a_sure_refusal_stands_beside_what_cannot_be_evaluated(pool):
    pool.add(free(1), [job("1.0", requirements="siteRule(Arch) && HasMoss")])
    assert pool.only().cause == "requirements"


@pytest.mark.parametrize(
    ("groups", "cause"),
    [
        ([group("lab", 4, 0), group("lab.a", 2, 2)], "quota"),
        ([group("lab", 4, 0), group("lab.a", 2.9, 2)], "quota"),
        ([group("lab", 4, 0), group("lab.a", 3, 2)], "next-cycle"),
        ([group("lab", 4, 0), group("lab.a", 2, 3, "byquota")], "next-cycle"),
        ([group("lab", 4, 0), group("lab.a", 2, 3, "byquota"), group("lab.b", 2, 1)], "quota"),
        ([group("lab", 4, 0), group("lab.a", 2, 4, "regroup")], "next-cycle"),
        ([group("LAB", 0, 0)], "quota"),
    ],
)
def test_a_quota_holds_in_the_group_or_above_it_unless_there_is_surplus(pool, groups, cause):
    pool.add([*free(), ROOT, *groups], [job("1.0", AccountingGroup="lab.a.ann")])
    assert pool.only().cause == cause


def test_a_group_that_has_the_whole_pool_waits_for_the_pool(pool):
    status = [static("n", user="lab.ann"), ROOT, group("lab", 1, 1)]
    assert pool.add(status, [job("1.0", AccountingGroup="lab.ann")]).only().cause == "busy"


def test_a_quota_under_one_core_starves_even_with_surplus(pool):
    status = [*free(4), NEGOTIATOR, ROOT, group("lab", 0.8, 0, "byquota", Requested=5)]
    assert pool.add(status, [job("1.0", AccountingGroup="lab.ann")]).only().cause == "quota"


@pytest.mark.parametrize(
    ("ceiling", "cause"), [(2, "ceiling"), (3, "next-cycle"), (-1, "next-cycle")]
)
def test_a_ceiling_holds_once_it_is_reached(pool, ceiling, cause):
    account = daemon("Accounting", "ann@x", Ceiling=ceiling, WeightedResourcesUsed=2)
    assert pool.add([*free(), account], [job("1.0")]).only().cause == cause


def test_only_the_schedd_at_its_limit_holds_its_jobs_back(pool):
    schedds = [
        daemon("Scheduler", name, MaxJobsRunning=200, TotalRunningJobs=running)
        for name, running in (("ap", 200), ("bp", 199))
    ]
    pool.add([*free(), *schedds], [job("1.0"), job("1.0", schedd="bp")])
    assert pool.causes() == {"1.0/ap": "schedd-limit", "1.0/bp": "next-cycle"}
    assert pool.only("1.0/bp").schedd == "bp"


def test_a_job_that_takes_no_slot_is_not_matched_with_slots(pool):
    limits = {"StartLocalUniverse": Expression("TotalLocalJobsRunning < 2")}
    schedd = daemon("Scheduler", "ap", TotalLocalJobsRunning=2, **limits)
    jobs = [job(f"{u}.0", JobUniverse=u, RequestCpus=99) for u in (7, 9, 12)]
    pool.add([*free(), schedd], jobs)
    assert pool.causes() == {"7.0": "unknown", "9.0": "elsewhere", "12.0": "schedd-limit"}


@pytest.mark.parametrize(
    ("daemons", "cause"),
    [
        ([daemon("Collector", "cm")], "no-negotiator"),
        ([daemon("Collector", "cm"), NEGOTIATOR], "next-cycle"),
        ([NEGOTIATOR | {"LastNegotiationCycleEnd0": T - 7200}], "no-negotiator"),
        ([], "next-cycle"),
    ],
)
def test_a_negotiator_is_missing_only_from_a_listing_of_everything(pool, daemons, cause):
    pool.add([*free(), daemon("Scheduler", "ap"), *daemons], [job("1.0")])
    assert pool.only().cause == cause


def test_a_job_passed_over_beside_a_free_slot_is_not_promised_the_next_cycle(pool):
    jobs = [job("1.0", ConcurrencyLimits="db", **OLD), job("2.0", user="bob")]
    pool.add([*free(), NEGOTIATOR], jobs)
    assert pool.causes() == {"1.0": "unknown", "2.0": "next-cycle"}
    assert "limit db" in pool.only("1.0").remedy


def test_a_slot_that_has_just_come_free_waits_for_the_next_cycle(pool):
    refused = {"LastRejMatchReason": "no match found", "LastRejMatchTime": T - 30}
    pool.add([static("n", EnteredCurrentState=T - 5), NEGOTIATOR], [job("1.0", **OLD, **refused)])
    assert pool.only().cause == "next-cycle"


def test_one_refusal_shows_a_limit_for_all_who_ask_as_much_unless_it_is_old(pool):
    def refused(name, ago):
        told = f"concurrency limit {name} reached"
        return {"LastRejMatchReason": told, "LastRejMatchTime": T - ago}

    jobs = [
        job("1.0", ConcurrencyLimits="db:2", **refused("db", 20)),
        job("2.0", "bob", ConcurrencyLimits="other, DB:3"),
        job("3.0", "cy", ConcurrencyLimits="db"),
        job("4.0", ConcurrencyLimits="sas", **refused("sas", 9000)),
    ]
    pool.add([*free(), static("m", user="bob", ConcurrencyLimits="db:4")], jobs)
    limited = [name for name, cause in pool.causes().items() if cause == "concurrency-limit"]
    assert limited == ["1.0", "2.0"]


def test_a_known_cap_needs_no_refusal():
    slots = [static("m", user="bob", ConcurrencyLimits="db:4")]
    use = limit_uses(snapshot_of(T, slots, {"db": 5}))["db"]
    assert (use.used, use.blocks(1), use.blocks(2)) == (4, False, True)


def test_a_past_time_is_answered_from_the_ads_of_that_time(pool):
    later = {"LastHeardFrom": T + 86400, "EnteredCurrentState": T + 86400}
    pool.add([static("n", **later)], [job("1.0", ServerTime=T + 86400)])
    pool.add([static("n", user="bob")], [job("1.0")])
    assert (pool.causes(at=T + 60), pool.causes()) == ({"1.0": "busy"}, {"1.0": "next-cycle"})


def test_what_is_missing_is_said(pool):
    with pytest.raises(InputError, match="no stored queue"):
        pool.add([daemon("Scheduler", "ap")]).why()
    assert "No slot ads" in pool.add([job("1.0")]).only().summary


def test_a_large_group_names_its_first_hundred_and_the_job_asked_about(pool):
    pool.add([static("n", user="bob")], [job(f"1.{proc}", QDate=T - proc) for proc in range(150)])
    assert pool.only().jobs == [f"1.{proc}" for proc in range(100)]
    assert (pool.only("1.120").jobs[0], pool.only("1").group.size) == ("1.120", 150)


def test_a_hold_is_told_by_its_code():
    assert "more memory" in describe_hold(34, 102).cause
    assert "RequestDisk" in describe_hold(21, 104).remedy
    assert "HoldReasonCode 977" in describe_hold(977).cause
