"""The free room goes to as many jobs as it holds, in the order that a cycle takes them."""

from caraway.condor.ads.ad import Expression
from tests.caraway.why.pools import (
    T,
    daemon,
    group,
    job,
    partitionable,
    pool_fixture,  # noqa: F401
    static,
)


def jobs(cluster, count, user="ann", **more):
    return [job(f"{cluster}.{proc}", user, **more) for proc in range(count)]


def account(user, priority, **more):
    return daemon("Accounting", f"{user}@x", Priority=priority, **more)


def free(count):
    return [static(f"n{number}") for number in range(count)]


def parts(pool, **options):
    found = pool.why(**options).explanations
    return [(each.group.submitter.partition("@")[0], each.cause, each.group.size) for each in found]


def test_a_backlog_gets_only_the_room_that_there_is(pool):
    pool.add(partitionable("n", jobs=[{"Memory": 1024}] * 5), jobs(1, 500))
    first, rest = pool.why().explanations
    assert (first.cause, first.jobs) == ("next-cycle", ["1.0", "1.1", "1.2"])
    assert rest.summary == "There is room for 3 of these jobs; 497 more wait for cores."
    assert (pool.only("1.2").cause, pool.only("1.3").cause) == ("next-cycle", "busy")


def test_memory_is_rounded_up_as_a_startd_does(pool):
    pool.add(partitionable("n", memory=1024), jobs(1, 8, RequestMemory=130))
    assert parts(pool) == [("ann", "next-cycle", 4), ("ann", "busy", 4)]
    assert "wait for memory" in pool.only("1.7").summary


def test_an_empty_pool_is_shared_by_priority(pool):
    status = [*free(10), account("ann", 500), account("bob", 2000)]
    pool.add(status, jobs(1, 20) + jobs(2, 20, "bob"))
    assert [size for _, _, size in parts(pool)] == [8, 12, 2, 18]
    assert "behind 12 jobs of 1 submitter with a better priority" in pool.only("2.19").summary


def test_whoever_is_over_their_share_gets_none_of_a_scarce_slot(pool):
    held = [static(f"h{number}", user="ann") for number in range(9)]
    status = [*free(1), *held, account("ann", 500), account("bob", 2000)]
    pool.add(status, jobs(1, 1) + jobs(2, 1, "bob"))
    assert pool.causes() == {"1.0": "busy", "2.0": "next-cycle"}


def test_a_job_is_not_behind_those_that_want_other_machines(pool):
    slots = [static("a", user="zed", HasA=True), static("b", user="zed", HasB=True)]
    queue = jobs(1, 5, requirements="HasA") + jobs(2, 1, "bob", requirements="HasB")
    pool.add([*slots, account("ann", 500), account("bob", 2000)], queue)
    assert pool.only("bob").summary == "It waits for cores."


def test_a_submitters_jobs_go_by_their_priority_and_then_their_numbers(pool):
    queue = [job("1.0"), job("2.0", RequestMemory=99), job("3.0"), job("4.0", JobPrio=1)]
    causes = pool.add(free(3), queue).causes()
    assert [name for name, cause in causes.items() if cause == "busy"] == ["3.0"]


def test_a_cycle_stops_at_a_quota_a_ceiling_a_limit_or_the_schedds_most(pool):
    status = [*free(40), group("<none>", 37, 0, "byquota"), group("lab", 3, 1)]
    status += [account("bob", 500, Ceiling=4), daemon("Scheduler", "bp", MaxJobsRunning=5)]
    queue = jobs(1, 9, AccountingGroup="lab.ann") + jobs(2, 9, "bob")
    queue += jobs(3, 9, "cy", ConcurrencyLimits="db:2") + jobs(4, 9, "di", schedd="bp")
    assert parts(pool.add(status, queue), config="DB_LIMIT = 7") == [
        *[("bob", "next-cycle", 4), ("bob", "ceiling", 5)],
        *[("cy", "next-cycle", 3), ("cy", "concurrency-limit", 6)],
        *[("di", "next-cycle", 5), ("di", "schedd-limit", 4)],
        *[("lab.ann", "next-cycle", 2), ("lab.ann", "quota", 7)],
    ]


def test_a_machine_takes_one_job_with_a_limit_in_each_cycle(pool):
    pool.add(partitionable("n"), jobs(1, 5, ConcurrencyLimits="db"))
    assert parts(pool) == [("ann", "next-cycle", 2), ("ann", "concurrency-limit", 3)]


def test_a_start_that_keeps_cores_spare_is_asked_again_after_each_job(pool):
    pool.add(partitionable("n", Start=Expression("Cpus > 2")), jobs(1, 8))
    assert parts(pool) == [("ann", "next-cycle", 6), ("ann", "busy", 2)]


def test_only_the_gpus_that_suit_are_dealt(pool):
    gpus = {"GPUs": 2, "TotalSlotGPUs": 2, "AvailableGPUs": Expression("{ GPUs_a, GPUs_b }")}
    gpus |= {"GPUs_a": Expression("[ Mb = 1 ]"), "GPUs_b": Expression("[ Mb = 9 ]")}
    clause = "countMatches(MY.RequireGPUs, TARGET.AvailableGPUs) >= RequestGPUs"
    queue = jobs(1, 2, requirements=clause, RequestGPUs=1, RequireGPUs=Expression("Mb > 5"))
    assert pool.add(partitionable("n", **gpus), queue).causes() == {
        "1.0": "next-cycle",
        "1.1": "busy",
    }


def test_a_job_that_started_just_after_the_queue_was_read_is_not_said_to_wait(pool):
    slot = static("n", user="ann", EnteredCurrentState=T + 3, LastHeardFrom=T + 5)
    assert pool.add([slot], jobs(1, 2)).causes() == {"1.0": "next-cycle", "1.1": "busy"}


def test_room_that_was_taken_just_after_the_slots_were_read_is_not_dealt_again(pool):
    slots = [each | {"LastHeardFrom": T - 20} for each in partitionable("n")]
    pool.add(slots, jobs(1, 6, JobStatus=2) + jobs(2, 5))
    assert parts(pool) == [("ann", "next-cycle", 2), ("ann", "busy", 3)]


def test_whoever_holds_claims_is_next_on_them_whatever_the_priorities(pool):
    status = [static("a", user="ann"), account("ann", 9000), account("bob", 500)]
    queue = [job("1.0", JobStatus=2), job("1.1"), job("2.0", "bob"), job("3.0", RequestMemory=2048)]
    pool.add(status, queue)
    assert pool.only("1.1").summary.endswith("in line for the 1 slot that its submitter holds.")
    assert "behind 1 job" in pool.only("3.0").summary
    assert "others keep their slots" in pool.only("bob").remedy
