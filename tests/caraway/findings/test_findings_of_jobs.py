"""Findings on machines and queues."""

from itertools import count

import pytest

from caraway.alerts.links import ChartLinks
from caraway.condor.ads.ad import Expression
from caraway.findings import CHECK_FAILED, check_pool
from caraway.findings.check import Check
from caraway.findings.judge import judge_pool
from caraway.findings.thresholds_file import DEFAULT_THRESHOLDS
from tests.caraway.why.pools import (
    T,
    daemon,
    job,
    partitionable,
    pool_fixture,  # noqa: F401
    static,
)

IDS = ("black-hole", "idle-gpus", "wasted-memory", "jobs-never-run", "limit-reached")
PROCS = count()
SETTLED = {"JobStart": T - 7200}


def found(pool):
    findings = check_pool(pool.store, "p", DEFAULT_THRESHOLDS, None)
    return {(each.id, each.name): each for each in findings if each.id in IDS}


def turning_over(name, jobs, seconds):
    return partitionable(name, RecentJobBusyTimeCount=jobs, RecentJobBusyTimeAvg=seconds)


def ended(clusters, machine, exit_code, user="ann", ago=100):
    """Six jobs of each cluster, which ran for 5 s."""
    ran = {"JobStartDate": T - ago - 5, "CompletionDate": T - ago, "RemoteWallClockTime": 5}
    ran |= {"JobStatus": 4, "ExitCode": exit_code, "LastRemoteHost": f"slot1@{machine}"}
    ids = (f"{cluster}.{next(PROCS)}" for cluster in clusters for _ in range(6))
    return [job(each, user, QDate=T - 2000, **ran) for each in ids]


def test_the_recorded_queue_has_four_stuck_submitters_and_a_full_limit(pool, recordings):
    folder = recordings / "mixed-queue"
    findings = found(pool.add(folder / "queue.ads", folder / "status-any.ads", folder / "history"))
    assert {key: each.evidence["idle_jobs"] for key, each in findings.items()} == {
        ("jobs-never-run", "dave@example.org"): 6,
        ("jobs-never-run", "erin@example.org"): 1,
        ("jobs-never-run", "grace@example.org"): 2,
        ("jobs-never-run", "mallory@example.org"): 2,
        ("limit-reached", "matlab"): 2,
    }


def test_a_job_that_waits_for_the_night_can_still_run(pool):
    slot = static("n", Start=Expression("ClockMin < 360"), ClockMin=700)
    assert not found(pool.add([slot], [job("1.0")]))


def test_jobs_that_never_run_link_to_their_submitters_page(pool):
    [finding] = found(pool.add([static("n")], [job("1.0", RequestCpus=2)])).values()
    assert ChartLinks(pool.store).to("p", finding) == ("jobs", {"submitter": [finding.name]})


def test_a_new_snapshot_is_judged_anew(pool):
    assert found(pool.add([static("n")], [job("1.0", RequestCpus=2)]))
    later = [static("n", 2, LastHeardFrom=T + 60)], [job("1.0", RequestCpus=2, ServerTime=T + 60)]
    assert not found(pool.add(*later))


@pytest.mark.parametrize(
    ("jobs", "seconds", "elsewhere", "is_hole"),
    [(300, 3, 3000, True), (300, 3, 5, False), (8, 3, 3000, False), (300, 200, 9000, False)],
)
def test_a_black_hole_ends_many_jobs_far_sooner_than_others(
    pool, jobs, seconds, elsewhere, is_hole
):
    others = [*turning_over("a", 4, elsewhere), *turning_over("b", 4, elsewhere)]
    pool.add([*turning_over("hole", jobs, seconds), *others])
    assert list(found(pool)) == [("black-hole", "hole")] * is_hole


def test_short_jobs_that_succeed_make_no_black_hole(pool):
    pool.add(
        [*turning_over("quick", 20, 5), *turning_over("a", 4, 3000)], ended([1, 2], "quick", 0)
    )
    assert not found(pool)


@pytest.mark.parametrize(("user", "is_hole"), [("ann", True), ("bob", False)])
def test_failures_blame_a_machine_only_if_the_same_users_succeed_elsewhere(pool, user, is_hole):
    pool.add([static("hole"), static("a")], [*ended([1, 2], "hole", 1), *ended([3], "a", 0, user)])
    assert list(found(pool)) == [("black-hole", "hole")] * is_hole


@pytest.mark.parametrize(("elsewhere", "is_hole"), [(1, True), (2, False)])
def test_failures_of_one_cluster_blame_a_machine_only_if_it_succeeds_elsewhere(
    pool, elsewhere, is_hole
):
    pool.add(
        [static("hole"), static("a")], [*ended([1, 1], "hole", 1), *ended([elsewhere], "a", 0)]
    )
    assert list(found(pool)) == [("black-hole", "hole")] * is_hole


def test_jobs_of_the_cluster_that_still_run_elsewhere_count_as_good(pool):
    failed = ended([1, 1], "hole", 1)
    running = [SETTLED | {"JobId": "1.999", "RemoteUser": failed[0]["User"]}] * 5
    pool.add([static("hole"), *partitionable("a", 8, jobs=running)], failed)
    assert list(found(pool)) == [("black-hole", "hole")]


@pytest.mark.parametrize(("good_ago", "is_hole"), [(900, True), (50, False)])
def test_a_machine_is_judged_by_its_latest_jobs(pool, good_ago, is_hole):
    good = ended([4, 5, 6], "hole", 0, ago=good_ago)
    pool.add([static("hole"), static("a")], [*good, *ended([1, 2], "hole", 1), *ended([3], "a", 0)])
    assert list(found(pool)) == [("black-hole", "hole")] * is_hole


@pytest.mark.parametrize(
    ("claim", "idle"),
    [
        (SETTLED | {"GPUsAverageUsage": 0.01}, [2]),
        (SETTLED | {"GPUsAverageUsage": 1.7}, []),
        (SETTLED, []),
        ({"JobStart": T - 60, "GPUsAverageUsage": 0.0}, []),
    ],
)
def test_a_gpu_is_idle_once_its_job_has_long_left_it_unused(pool, claim, idle):
    pool.add(partitionable("n", jobs=[claim | {"Gpus": 2}], Gpus=2))
    assert [each.evidence["idle"] for each in found(pool).values()] == idle


def test_a_gpu_with_no_core_beside_it_counts_only_while_gpu_jobs_wait(pool):
    slots = partitionable("n", 1, jobs=[{"GPUs": 0}], GPUs=2, TotalSlotGPUs=2)
    assert not found(pool.add(slots))
    assert found(pool.add([job("1.0", RequestGPUs=1)]))["idle-gpus", "p"].evidence["stranded"] == 2


@pytest.mark.parametrize(("used", "severities"), [(500, ["warning"]), (7000, [])])
def test_memory_is_wasted_where_under_half_of_a_large_claim_is_used(pool, used, severities):
    pool.add(partitionable("n", jobs=[SETTLED | {"Memory": 12000, "MemoryUsage": used}]))
    assert [each.severity for each in found(pool).values()] == severities


def test_one_jobs_over_use_of_memory_hides_no_others_waste(pool):
    sizes = [{"Memory": 12000, "MemoryUsage": 1000}, {"Memory": 1000, "MemoryUsage": 12000}]
    pool.add(partitionable("n", jobs=[SETTLED | size for size in sizes]))
    assert [each.id for each in found(pool).values()] == ["wasted-memory"]


def test_a_pool_of_nothing_but_job_records_is_judged(pool):
    pool.add([*ended([1, 2], "hole", 1), *ended([3], "a", 0)])
    assert [each.id for each in judge_pool(pool.store, "p", T)] == ["black-hole"]


def test_an_example_is_not_passed_off_as_the_reason_of_all(pool):
    large = [job(f"1.{n}", RequestCpus=2) for n in range(3)]
    [alike] = found(pool.add([static("n")], large)).values()
    assert "another reason" not in alike.summary
    queue = [each | {"ServerTime": T + 60} for each in (*large, job("2.0", requirements="false"))]
    [mixed] = found(pool.add(queue)).values()
    assert mixed.summary.startswith("4 idle jobs")
    assert mixed.summary.endswith("1 of them has another reason")


@pytest.mark.parametrize(("too_large", "left"), [(0, 10), (4, 6), (10, None)])
def test_jobs_that_never_run_are_not_also_idle_beside_free_cores(pool, too_large, left):
    for time in range(T, T + 1201, 300):
        heard = {"LastHeardFrom": time}
        cycle = {"LastNegotiationCycleTime0": time - 9, "LastNegotiationCycleEnd0": time - 8}
        ads = [
            *(static(f"n{n}", **heard) for n in range(8)),
            daemon("Scheduler", "ap", TotalIdleJobs=10, TotalRunningJobs=0, **heard),
            daemon("Negotiator", "cm", **cycle, **heard),
        ]
        sizes = (2 if n < too_large else 1 for n in range(10))
        pool.add(ads, [job(f"1.{n}", RequestCpus=c, ServerTime=time) for n, c in enumerate(sizes)])
    findings = check_pool(pool.store, "p", DEFAULT_THRESHOLDS, T + 1200)
    idle = {each.id: each.evidence.get("idle_jobs") for each in findings}
    assert (idle.get("jobs-never-run", 0), idle.get("idle-cores")) == (too_large, left)


def test_a_check_that_fails_is_reported_and_hides_no_other(pool, monkeypatch, caplog):
    monkeypatch.undo()
    broken = Check("broken", "", "", "schedd", (), in_pool=lambda pool: 1 / 0)
    pool.add([static("n")], [job("1.0", RequestCpus=2)])
    findings = check_pool(pool.store, "p", DEFAULT_THRESHOLDS, T, more_checks=[broken])
    warnings = {(each.id, each.name) for each in findings if each.severity == "warning"}
    assert warnings >= {(CHECK_FAILED, "broken"), ("jobs-never-run", "ann@x")}
    assert "ZeroDivisionError" in caplog.text
