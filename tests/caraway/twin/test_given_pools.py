"""Pools built from given machines and priorities, and the job ads that a pool lists."""

from collections import Counter

import pytest

from caraway.condor.ads.ad import Expression
from caraway.condor.config import read_config
from caraway.experiments.plan.pools import plan_pools
from caraway.experiments.request.options import PoolOptions
from caraway.experiments.request.scenario import builtin_scenario
from caraway.text.source import Source, read_source
from caraway.twin.pool import Pool
from caraway.twin.spec import InitialAccount, PoolSpec
from caraway.twin.startd.machine_shapes import MachineShape, SlotType
from caraway.twin.workload import Replay, Submission, parse_pattern
from tests.caraway.twin.pools import START, STATIC, held, make_pool


def given(jobs, config="", **spec):
    config = read_config([Source("pool.conf", config)])
    return Pool(PoolSpec(config, parse_pattern(jobs), **spec), START, keep_jobs=True)


def machine(name, attributes=(), **times):
    slots = (SlotType(1, 1, 2, 2048, True, attributes=dict(attributes)),)
    return MachineShape(1, 2, 2048, slots, names=(name,), **times)


def test_machines_come_and_go():
    machines = machine("early", leaves=500), machine("late", arrives=1000)
    pool = given("once count=2 runtime=1d", machines=machines)
    names = []
    for time in (400, 700, 1100):
        pool.advance(time)
        names.append(({ad["Machine"] for ad in pool.poll("slots")}, held(pool)))
    assert names == [({"early"}, {"alice": 2}), (set(), {}), ({"late"}, {"alice": 2})]
    # 480 of the first machine's 500 s, and from the cycle at 1,040 s on the second.
    assert pool.outcome().utilisation == pytest.approx((480 + 60) / 600, abs=0.01)


@pytest.mark.parametrize(("config", "who"), [("", "bob"), ('START = Owner == "ann"', "ann")])
def test_a_given_policy_holds_unless_the_config_sets_it(config, who):
    machines = (machine("a", {"START": Expression('TARGET.Owner == "bob"')}),)
    pool = given("once count=2 runtime=1d submitter=ann,bob", config, machines=machines)
    pool.advance(100)
    assert held(pool) == {who: 2}


def test_given_priorities_divide_the_pool():
    accounts = InitialAccount("ann", 3), InitialAccount("bob", 1)
    pool = given("once count=9 runtime=1d submitter=ann,bob", STATIC, accounts=accounts)
    pool.advance(100)
    assert held(pool) == {"ann": 1, "bob": 3}


def test_limits_that_depend_on_the_slot_are_noted():
    limits = {"ConcurrencyLimits": Expression("TARGET.Site")}
    pool = Pool(
        PoolSpec(read_config([]), Replay([Submission(0, "ann", 9, attributes=limits)])), START
    )
    pool.advance(1)
    (note,) = pool.notes
    assert "not modelled as an expression" in note


def test_finished_jobs_are_listed_since_a_cursor():
    pool = make_pool("", "steady every=100 runtime=10 cpus=2 memory=200 +CpusUsage=1.5 +ExitCode=3")
    pool.advance(150)
    first, cursor = pool.finished_job_ads()
    assert pool.finished_job_ads()[0] == first
    pool.advance(250)
    (job,), _ = pool.finished_job_ads(cursor)
    assert [ad["ClusterId"] for ad in (*first, job)] == [1, 2, 3]
    assert (job["CpusProvisioned"], job["MemoryProvisioned"]) == (2, 256)
    assert (job["RemoteUserCpu"], job["ExitCode"]) == (15, 3)
    assert len(list(pool.jobs())) == 1


def test_a_job_has_no_usage_or_exit_code_before_it_has_run():
    pool = make_pool("", "once count=9 runtime=1h +MemoryUsage=50 +ExitCode=3")
    pool.advance(100)
    ads = list(pool.queued_job_ads(grouped=True))
    assert ["MemoryUsage" in ad for ad in ads] == [True] * 4 + [False]
    assert not any("ExitCode" in ad for ad in ads)
    assert (ads[-1]["JobCount"], ads[-1]["JobIds"]) == (5, "1.4 ... 1.8")


def test_the_campus_uses_every_policy():
    (planned,) = plan_pools(PoolOptions(builtin_scenario("campus")))
    pool = Pool(planned.spec, START, keep_jobs=True)
    states, licences = set(), []
    for time in range(0, 3 * 3600, 300):
        pool.advance(time)
        states |= {ad["State"] for ad in pool.poll("slots")}
        licences.append(pool.userprio().get("ConcurrencyLimit_matlab", 0))
    jobs = [*pool.finished_job_ads()[0], *pool.queued_job_ads()]
    assert (states, max(licences)) == ({"Unclaimed", "Claimed", "Drained"}, 6)
    assert len({job["Owner"] for job in jobs}) == 15
    assert {job.get("ExitCode") for job in jobs} == {None, 0, 1, 2}
    holds = {job.get("HoldReasonCode", job.get("LastHoldReasonCode")) for job in jobs}
    assert holds == {None, 13, 26, 34}
    assert any(job.get("VacateReasonCode") == 1019 for job in jobs)
    assert any(job.get("GPUsProvisioned") for job in jobs)
    assert ["can never run" in note for note in pool.notes] == [True, True]
    assert planned.notes == []


def site_pool(site_files, names, more, jobs):
    sources = [read_source(site_files / "config" / f"{name}.config") for name in names]
    config = read_config([*sources, Source("more", more)])
    return Pool(PoolSpec(config, parse_pattern(jobs)), START, keep_jobs=True)


def test_nebraskas_limits_preemption_and_holds_are_in_force(site_files):
    pool = site_pool(
        site_files,
        ("nebraska-2013-central-manager", "nebraska-2013-schedd"),
        STATIC + "NUM_CPUS = 100",
        """once count=100 runtime=1d submitter=other.a
        once start=200 count=70 runtime=1d submitter=cms.prod.b +ConcurrencyLimits=isLimited
        once start=200 runtime=1d submitter=cms.prod.c memory=100 +MemoryUsage=300""",
    )
    pool.advance(1500)
    assert held(pool) == {"other.a": 50, "cms.prod.b": 50}
    (job,) = (job for job in pool.queued_job_ads() if job["JobStatus"] == 5)
    assert "memory usage" in job["HoldReason"]


def test_ospools_constraint_is_in_force_once_machines_have_its_attributes(site_files):
    more = """SIM_MACHINE_SHAPES = 3x2, 3x4
        Mips = 5000 * TotalCpus
        OSPool = true
        GLIDEIN_ResourceName = "Somewhere"
        STARTD_ATTRS = Mips OSPool GLIDEIN_ResourceName"""
    pool = site_pool(site_files, ["ospool-2026-negotiator"], more, "once count=50 runtime=1d")
    pool.advance(600)
    claimed = Counter(ad["TotalCpus"] for ad in pool.poll("slots") if ad["State"] == "Claimed")
    assert claimed == {4: 12}


def test_a_job_too_large_for_given_machines_is_not_pointed_to_a_knob():
    pool = given("once memory=4096", machines=(machine("a"),))
    pool.advance(1)
    [note] = pool.notes
    assert note.endswith("1 core and 4096 MiB can never run: the largest slot has 2 and 2048 MiB")
