"""Preemption, draining, holds and failures. Cycles come at 20 s, and then every minute."""

import pytest

from tests.caraway.twin.pools import START, STATIC, ad_at, by_name, held, make_pool

ONE = STATIC + "NUM_CPUS = 1\n"
LONG = "once runtime=1d submitter=ann"
FOR_BOB = ONE + 'RANK = TARGET.Owner == "bob"\n'


def jobs_at(pool, time):
    pool.advance(time)
    return [*pool.finished_job_ads()[0], *pool.queued_job_ads()]


def test_a_preempted_job_loses_its_work_and_says_why():
    pool = make_pool(FOR_BOB, f"{LONG} runtime=500; once start=200 runtime=50 submitter=bob")
    bob, ann = jobs_at(pool, 2000)
    assert (bob["JobStartDate"] - START, ann["NumJobStarts"]) == (200, 2)
    assert (ann["CommittedTime"], ann["RemoteWallClockTime"]) == (500, 680)
    assert (ann["VacateReasonCode"], ann["NumVacates"]) == (1018, 1)
    assert pool.outcome().lost_core_hours == pytest.approx(180 / 3600, abs=1e-4)


def test_a_preempted_job_resumes_if_checkpoints_are_asked_for():
    jobs = f"{LONG} runtime=500; once start=200 runtime=50 submitter=bob"
    pool = make_pool(FOR_BOB + "SIM_CHECKPOINT = true", jobs)
    assert jobs_at(pool, 2000)[1]["RemoteWallClockTime"] == pytest.approx(500, abs=1)
    assert pool.outcome().lost_core_hours == 0


def test_early_preemption_waits_for_the_retirement_less_the_vacate_time():
    config = FOR_BOB + "NEGOTIATOR_CONSIDER_EARLY_PREEMPTION = true\nMAXJOBRETIREMENTTIME = 1000"
    pool = make_pool(config, f"{LONG}; once start=100 runtime=1h submitter=bob")
    pool.advance(415)
    assert [(ad["Activity"], ad["JobId"]) for ad in pool.poll("slots")] == [("Retiring", "1.0")]
    pool.advance(425)
    assert held(pool) == {"bob": 1}


def test_a_job_goes_on_if_the_one_that_would_preempt_it_is_lost_in_a_restart():
    config = FOR_BOB + "NEGOTIATOR_CONSIDER_EARLY_PREEMPTION = true\nMAXJOBRETIREMENTTIME = 1000\n"
    jobs = f"{LONG}; once start=100 runtime=1h submitter=bob"
    pool = make_pool(config + "SIM_RESTART_SECONDS = 900", jobs, events=[(200, "restart")])
    pool.advance(1000)
    assert [(ad["Activity"], ad["JobId"]) for ad in pool.poll("slots")] == [("Busy", "1.0")]


@pytest.mark.parametrize(
    ("config", "status", "code", "when"),
    [
        ("PREEMPT = TotalJobRunTime > 102", 1, None, 125),
        ("use POLICY : PREEMPT_IF_RUNTIME_EXCEEDS(102)\nMAXJOBRETIREMENTTIME = 0", 1, None, 125),
        ("MAXJOBRETIREMENTTIME = 9999\nuse POLICY : HOLD_IF_RUNTIME_EXCEEDS(102)", 5, 21, 125),
        ("Old = TotalJobRunTime > 102\nuse POLICY : WANT_HOLD_IF(Old, 7, too old)", 5, 21, 125),
        ("SYSTEM_PERIODIC_HOLD = time() - JobCurrentStartDate > 70", 5, 26, 148),
        ("SYSTEM_PERIODIC_HOLD_NAMES = a\nSYSTEM_PERIODIC_HOLD_a = NumJobStarts > 0", 5, 26, 28),
        ("SYSTEM_PERIODIC_REMOVE = MemoryUsage > 100", 3, None, 28),
        ("SYSTEM_PERIODIC_VACATE = true\nNEGOTIATOR_INTERVAL = 500", 1, None, 28),
        ("SYSTEM_PERIODIC_HOLD = time() / 60 % 60 == 7", 5, 26, 448),
        ("MEMORY = 250\nCGROUP_MEMORY_LIMIT_POLICY = hard", 5, 34, 21),
    ],
)
def test_a_policy_ends_a_run_at_its_first_look(config, status, code, when):
    pool = make_pool(ONE + config, f"{LONG} +MemoryUsage=500")
    assert jobs_at(pool, when - 0.5)[0]["JobStatus"] == 2
    (job,) = jobs_at(pool, when + 0.5)
    assert (job["JobStatus"], job.get("HoldReasonCode")) == (status, code)


def test_a_job_is_held_when_its_memory_has_grown_past_the_slots():
    pool = make_pool(
        "CGROUP_MEMORY_LIMIT_POLICY = hard",
        f"{LONG} memory=1024 +MemoryUsage=2048 +SimMemoryRamp=600",
    )
    assert jobs_at(pool, 1000)[0]["EnteredCurrentStatus"] - START == 320


def test_a_policy_that_comes_true_after_days_is_not_missed():
    pool = make_pool("SYSTEM_PERIODIC_REMOVE = time() - QDate >= 3 * 86400", f"{LONG} cpus=9")
    assert jobs_at(pool, 4 * 86400)[0]["EnteredCurrentStatus"] - START == 3 * 86400


def test_held_jobs_are_counted_released_and_run():
    config = "SCHEDD_INTERVAL = 10\nSYSTEM_PERIODIC_RELEASE = time() - EnteredCurrentStatus > 100"
    pool = make_pool(config, "once count=3 runtime=10 submitter=ann +SimHoldCode=13")
    ad = ad_at(pool, 100)
    assert (ad["TotalHeldJobs"], ad["TotalIdleJobs"], ad["JobsShouldHold"]) == (3, 0, 3)
    assert by_name(pool, "submitter", "HeldJobs") == {"ann": 3}
    jobs = jobs_at(pool, 300)
    assert {(j["JobStatus"], j["LastHoldReasonCode"], "HoldReason" in j) for j in jobs} == {
        (4, 13, False)
    }


def test_jobs_submitted_on_hold_never_start_and_can_be_removed():
    pool = make_pool("", f"{LONG} count=2 +SimHoldCode=15", events=[(500, "remove")])
    assert [job["JobStatus"] for job in jobs_at(pool, 400)] == [5, 5]
    assert [job["JobStatus"] for job in jobs_at(pool, 600)] == [3, 3]


BLACK_HOLE = 'SIM_MACHINES = 2\nNUM_CPUS = 1\nSIM_BLACK_HOLE = Machine == "node2.sim.example.org"'


def test_a_black_hole_eats_the_queue():
    jobs = jobs_at(make_pool(BLACK_HOLE, "once count=30 runtime=100"), 200)
    assert sorted(job["ExitCode"] for job in jobs) == [0] + [1] * 29


def test_a_machine_that_turns_into_a_black_hole_fails_the_jobs_on_it():
    pool = make_pool("SIM_BLACK_HOLE = ClockMin % 60 >= 10", "once runtime=30m")
    (job,) = jobs_at(pool, 900)
    assert (job["ExitCode"], job["CompletionDate"] - START) == (1, 600)


def test_jobs_that_retry_elsewhere_survive_a_black_hole():
    retry = "+OnExitRemove='ExitCode == 0' +Requirements='Machine =!= MachineAttrMachine0'"
    jobs = jobs_at(make_pool(BLACK_HOLE, f"once count=3 runtime=100 {retry}"), 1000)
    assert [job["ExitCode"] for job in jobs] == [0, 0, 0]


def test_defrag_lets_a_wide_job_start_at_the_cost_of_idle_cores():
    jobs = """once count=1 runtime=1000 submitter=ann
        steady every=100 count=4 runtime=300 submitter=ann
        once start=30 runtime=1d cpus=4 submitter=bob"""
    config = "CLAIM_WORKLIFE = -1\nMAXJOBRETIREMENTTIME = 9999\n"
    without, with_defrag = (
        make_pool(f"{config}DEFRAG_DRAINING_MACHINES_PER_HOUR = {rate}", jobs, (), [("ann", 1e6)])
        for rate in (0, 6)
    )
    for pool in (without, with_defrag):
        pool.advance(1300)
    assert (held(without), held(with_defrag)) == ({"ann": 4}, {"bob": 4})
    # From 620 s three cores stand idle, and from 1,020 s four, until the update at 1,200 s.
    assert with_defrag.outcome().drained_core_hours * 3600 == pytest.approx(1920, abs=10)
    assert with_defrag.outcome().evictions == 0
