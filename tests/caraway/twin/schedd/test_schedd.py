from collections import Counter

import pytest

from caraway.twin.schedd import job_queue
from tests.caraway.twin.pools import START, STATIC, ad_at, by_name, make_pool, rows


def push_times(pool, until, kind="schedd"):
    times = set()
    for second in range(until):
        pool.advance(second)
        times.update(ad["LastHeardFrom"] - START for ad in pool.poll(kind))
    return sorted(times)


def test_submissions_bring_a_push_forward_but_starts_and_exits_do_not():
    pool = make_pool(STATIC, rows("1,a,5,10", "2,a,5,10", "50,a,5,10", "52,a,1,1"))
    assert push_times(pool, 700) == [0, 5, 50, 55, 355, 655]


@pytest.mark.parametrize(
    ("submission", "pushes", "idle"),
    [("1,a,4,99", [0, 5, 20], 4), ("18,a,4,99", [0, 18, 23], 0), ("1,a,5,99", [0, 5], 5)],
)
def test_matching_a_submitters_last_job_brings_a_push_forward(submission, pushes, idle):
    pool = make_pool(STATIC, rows(submission))
    assert push_times(pool, 100) == pushes
    assert by_name(pool, "submitter", "IdleJobs") == {"a": idle}


def test_a_long_queue_spaces_the_pushes_out():
    # Recounting 100,000 jobs takes a second, and may take a twentieth of the schedd's time.
    jobs = rows("1,a,100000,9999", *(f"{second},a,1,9999" for second in range(2, 300)))
    *_, earlier, later = push_times(make_pool(STATIC, jobs), 300)
    assert later - earlier == 20


def test_a_direct_query_has_fresh_counters_and_stale_totals():
    pool = make_pool(STATIC, rows("1,a,6,100"))
    pushed, direct = ad_at(pool, 60, via="collector"), ad_at(pool, 60)
    assert (pushed["JobsStarted"], pushed["ShadowsRunning"]) == (0, 0)
    assert (direct["JobsStarted"], direct["ShadowsRunning"]) == (4, 4)
    assert (direct["TotalIdleJobs"], direct["TotalRunningJobs"], direct["JobsRunning"]) == (6, 0, 0)
    assert (pushed["LastHeardFrom"], direct["LastHeardFrom"]) == (START + 5, START + 60)
    assert ad_at(pool, 70, via="collector") is pushed


def test_a_push_shows_shadow_exits_one_push_late():
    pool = make_pool(STATIC + "SCHEDD_INTERVAL = 100", rows("1,a,5,10"))
    assert [ad_at(pool, t, via="collector")["ShadowsRunning"] for t in (110, 210)] == [4, 0]


def test_a_submitter_without_jobs_gets_a_zeroed_ad_every_300_seconds_for_a_week():
    pool = make_pool(STATIC + "SCHEDD_INTERVAL = 100", rows("1,a,1,10"))
    assert push_times(pool, 800, "submitter") == [5, 20, 120, 420, 720]
    assert by_name(pool, "submitter", "IdleJobs") == {"a": 0}
    pool.advance(7 * 86400 + 2000)
    assert pool.poll("submitter") == []


def test_the_pool_collector_sweeps_out_old_ads():
    pool = make_pool("SCHEDD_INTERVAL = 5000")
    pool.advance(1799)
    assert len(pool.poll("schedd")) == 1
    pool.advance(1800)
    assert pool.poll("schedd") == []


def test_the_pool_collector_counts_the_pool_in_its_own_ad():
    ad = ad_at(make_pool(STATIC, rows("1,a,3,9999")), 900, "collector")
    assert (ad["HostsTotal"], ad["HostsClaimed"], ad["RunningJobs"], ad["IdleJobs"]) == (4, 3, 3, 0)


def test_a_restart_loses_no_job():
    pool = make_pool(STATIC, rows("1,a,4,35", "55,a,3,5"), events=[(50, "restart")])
    pool.advance(55)
    assert pool.poll("schedd", "direct") == []
    ad = ad_at(pool, 60)
    assert (ad["DaemonStartTime"], ad["UpdateSequenceNumber"]) == (START + 60, 1)
    assert (ad["JobsSubmitted"], ad["TotalRunningJobs"]) == (0, 4)
    ad = ad_at(pool, 200)
    assert (ad["JobsSubmitted"], ad["JobsStarted"], ad["JobsCompleted"]) == (3, 3, 7)


def test_a_reconfig_keeps_the_counters_and_pushes():
    pool = make_pool(STATIC, rows("1,a,4,5"), events=[(100, "reconfig")])
    for kind in ("negotiator", "collector", "schedd"):
        ad = ad_at(pool, 101, kind, "collector")
        assert (ad["DaemonStartTime"], ad["DaemonLastReconfigTime"]) == (START, START + 100)
    assert ad["JobsCompleted"] == ad["RecentJobsCompleted"] == 4


def test_removal_counts_running_jobs_as_badput_and_idle_ones_nowhere():
    pool = make_pool(STATIC, rows("1,a,10,500"), events=[(120, "remove")])
    ad = ad_at(pool, 1000)
    assert (ad["JobsKilled"], ad["JobsExited"], ad["JobsCompleted"]) == (4, 4, 0)
    assert (ad["JobsAccumBadputTime"], ad["JobsAccumRunningTime"]) == (400, 0)
    assert [job["JobStatus"] for job in pool.jobs()] == [3] * 10


@pytest.mark.parametrize(("worklife", "started", "closed"), [(-1, 6, 0), (25, 3, 1), (0, 1, 1)])
def test_claim_worklife_limits_reuse(worklife, started, closed):
    config = f"{STATIC}NUM_CPUS = 1\nCLAIM_WORKLIFE = {worklife}"
    ad = ad_at(make_pool(config, rows("1,a,50,10")), 79)
    assert (ad["JobsStarted"], ad["JobsExitedAndClaimClosing"]) == (started, closed)


def test_a_claim_is_never_passed_to_another_submitter():
    pool = make_pool(STATIC + "NUM_CPUS = 1", rows("1,a,1,10", "22,b,1,10"))
    pool.advance(100)
    assert [job["JobStartDate"] - START for job in pool.jobs()] == [20, 40]


def test_a_shadow_retires_after_its_worklife():
    config = STATIC + "NUM_CPUS = 1\nSHADOW_WORKLIFE = 25\nSTATISTICS_TO_PUBLISH = SCHEDD:2"
    ad = ad_at(make_pool(config, rows("1,a,6,10")), 100)
    assert (ad["ShadowsStarted"], ad["ShadowsRecycled"]) == (2, 4)


def test_jobs_run_by_priority_and_then_in_order():
    jobs = rows(
        "1,a,1,5,0,100", "2,a,1,5,0,200", "3,a,1,5,0,100", "4,a,1,5,9,100", columns="JobPrio,memory"
    )
    pool = make_pool(STATIC + "NUM_CPUS = 1", jobs)
    pool.advance(100)
    started = sorted(pool.jobs(), key=lambda job: job["JobStartDate"])
    assert [job["ClusterId"] for job in started] == [4, 1, 2, 3]


@pytest.mark.parametrize("slots", [STATIC, ""])
def test_max_jobs_running(slots):
    pool = make_pool(slots + "MAX_JOBS_RUNNING = 3", rows("1,a,9,999"))
    assert ad_at(pool, 200)["ShadowsRunning"] == 3


def test_submitters_are_dealt_out_to_schedds_unless_they_name_one():
    jobs = rows("1,a,1,9,", "1,b,2,9,", "1,c,4,9,", "2,a,8,9,2", columns="Schedd")
    pool = make_pool("SIM_SCHEDDS = 2", jobs)
    pool.advance(10)
    assert [ad["JobsSubmitted"] for ad in pool.poll("schedd")] == [5, 10]
    assert len(pool.poll("submitter")) == 4


@pytest.mark.parametrize(("checkpoint", "status", "committed"), [("true", 4, 250), ("false", 1, 0)])
def test_an_evicted_job_resumes_only_from_a_checkpoint(checkpoint, status, committed):
    config = f"SIM_EVICT_AFTER = 100\nSIM_CHECKPOINT = {checkpoint}"
    pool = make_pool(config, rows("1,a,1,250"))
    ad = ad_at(pool, 370)
    (job,) = pool.jobs()
    assert (ad["JobsStarted"], ad["JobsExited"], job["NumJobStarts"]) == (1, 3, 3)
    assert (job["JobStatus"], job["CommittedTime"]) == (status, committed)
    assert ad["JobsAccumRunningTime"] == job["RemoteWallClockTime"]


def test_random_evictions_come_at_the_stated_rate_and_follow_the_seed():
    def evictions(seed):
        config = STATIC + "NUM_CPUS = 100\nSIM_EVICT_MEAN = 100"
        pool = make_pool(config, rows("1,a,100,1000"), seed=seed)
        return ad_at(pool, 10_000)["JobsShouldRequeue"]

    assert evictions(1) == evictions(1) != evictions(2)
    assert evictions(1) == pytest.approx(1000, rel=0.1)


def test_a_full_queue_refuses_jobs_and_says_so(monkeypatch):
    monkeypatch.setattr(job_queue, "MAX_QUEUED_JOBS", 10)
    pool = make_pool("", rows("1,a,8,999", "2,a,8,999", "3,a,8,999"))
    assert ad_at(pool, 10)["TotalJobAds"] == 8
    assert pool.notes == ["workload.csv:3: jobs were refused, because a queue holds at most 10"]


def test_the_outcome_of_a_run():
    config = STATIC + "NUM_CPUS = 2\nSIM_JOB_OVERHEAD = 0"
    pool = make_pool(config, rows("0,a,3,50", "0,b,1,50"))
    assert pool.outcome().wait_median is pool.outcome().utilisation is None
    pool.advance(200)
    outcome = pool.outcome()
    # b's slot is released at 70 and goes to a at 80; the starts are at 20, 20, 70 and 80.
    assert (outcome.jobs_completed, outcome.wait_median, outcome.wait_p95) == (4, 45, 80)
    assert (outcome.utilisation, outcome.goodput) == pytest.approx((0.5, 1))
    assert outcome.shares == pytest.approx({"a": 0.75, "b": 0.25})


def test_evicted_jobs_run_again_in_their_order():
    # Cycles at 20 and 40 s. By the second, b's jobs take two of the four slots.
    pool = make_pool(STATIC + "SIM_EVICT_AFTER = 10", rows("1,a,4,999", "35,b,2,999"))
    pool.advance(45)
    assert [job["NumJobStarts"] for job in pool.jobs()] == [2, 2, 1, 1, 1, 1]


@pytest.mark.parametrize(("seconds", "starts"), [(0, [20, 20, 40]), (2, [20, 22, 24])])
def test_slow_claims_on_leftovers_catch_a_job_that_came_after_the_cycle(seconds, starts):
    pool = make_pool(f"SIM_CLAIM_SECONDS = {seconds}", rows("1,ann,2,99", "23,ann,1,99"))
    pool.advance(60)
    assert [job["JobStartDate"] - START for job in pool.jobs()] == starts


@pytest.mark.parametrize("seed", range(6))
def test_machines_are_filled_in_step_whatever_the_jitter(seed):
    """As on real daemons, nine jobs go three to a machine."""
    config = "SIM_MACHINES = 3\nNUM_CPUS = 8\nSIM_CLAIM_SECONDS = 0.2\nSIM_JITTER = true"
    pool = make_pool(config, rows("1,ann,9,999"), seed=seed)
    pool.advance(90)
    hosts = Counter(ad["Machine"] for ad in pool.poll("slots") if ad["State"] == "Claimed")
    assert list(hosts.values()) == [3, 3, 3]
