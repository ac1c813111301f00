"""What must hold under any policies, limits and GPUs."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.caraway.twin.pools import START, STATIC, make_pool, rows
from tests.caraway.twin.test_invariants import KINDS, SUBMITTERS, events, joined, lines, quotas
from tests.matching import matches

MACHINES = "SIM_MACHINE_SHAPES = 2x4x8192x2, 1x8x4096\nLIC_LIMIT = 3\n"
COLUMNS = "cpus,RequestGPUs,ConcurrencyLimits,Requirements,Rank"

matching = lines(
    START=('SlotID != 2 || TARGET.Owner == "eve"', "TotalGPUs == 0 || TARGET.RequestGPUs > 0"),
    NEGOTIATOR_POST_JOB_RANK=("SlotID",),
    SLOT_WEIGHT=("Cpus + GPUs",),
    CLAIM_WORKLIFE=(-1, 0),
    SIM_SCHEDDS=(2,),
    SIM_CYCLE_COST_REQUEST=(0.7,),
    SIM_CLAIM_SECONDS=(0.4, 9),
    SIM_JITTER=(True,),
    SIM_FLOOR_eve=(3,),
    SIM_CEILING_eve=(4,),
)
interrupting = lines(
    RANK=('TARGET.Owner == "bob"',),
    PREEMPTION_REQUIREMENTS=("true", "RemoteUserPrio > SubmitterUserPrio && TotalJobRunTime > 9"),
    NEGOTIATOR_CONSIDER_EARLY_PREEMPTION=(True,),
    MAXJOBRETIREMENTTIME=(30, 640),
    PREEMPT=("TotalJobRunTime > 50",),
    UPDATE_INTERVAL=(10,),
    DEFRAG_DRAINING_MACHINES_PER_HOUR=(200,),
    DEFRAG_DRAINING_SCHEDULE=("quick",),
    DEFRAG_WHOLE_MACHINE_EXPR=("Cpus >= 2",),
    SYSTEM_PERIODIC_HOLD=("time() - EnteredCurrentStatus > 40",),
    SYSTEM_PERIODIC_RELEASE=("true",),
    SYSTEM_PERIODIC_REMOVE=("NumHolds > 1",),
    SIM_BLACK_HOLE=("SlotID == 3",),
    SIM_EVICT_MEAN=(50,),
    SIM_RESTART_SECONDS=(45,),
)
layouts = st.sampled_from((MACHINES, STATIC + MACHINES))
configs = joined(
    layouts,
    st.just("DEFRAG_INTERVAL = 45\nPERIODIC_EXPR_INTERVAL = 10\n"),
    matching,
    interrupting,
    st.just("") | quotas,
)
submissions = st.lists(
    st.tuples(
        st.integers(0, 150),
        st.sampled_from(SUBMITTERS),
        st.integers(1, 8),
        st.sampled_from((3, 25, 90)),
        st.sampled_from((1, 1, 2, 5)),
        st.sampled_from(("", "", 1, 2)),
        st.sampled_from(("", "", "lic", "lic:2")),
        st.sampled_from(("", "", "TARGET.SlotID != 3", "TARGET.Cpus < 4")),
        st.sampled_from(("", "", "", "-TARGET.Cpus")),
    ),
    min_size=3,
    max_size=9,
)


def workload(submitted):
    return rows(*(",".join(map(str, row)) for row in submitted), columns=COLUMNS)


@settings(max_examples=40)
@given(configs, submissions, events)
def test_nothing_is_given_twice_no_limit_is_passed_and_no_job_is_lost(config, submitted, commands):
    pool = make_pool(config, workload(submitted), commands)
    for second in range(10, 401, 30):
        pool.advance(second + 0.5)
        slots = {ad["Name"]: ad for ad in pool.poll("slots")}
        for resource, totals in (("Cpus", [4, 4, 8]), ("GPUs", [2, 2, 0])):
            by_machine = Counter()
            for ad in slots.values():
                assert ad[resource] >= 0
                by_machine[ad["Machine"]] += ad[resource]
            assert list(by_machine.values()) == totals
        jobs = [*pool.finished_job_ads()[0], *pool.queued_job_ads()]
        assert len({job["GlobalJobId"] for job in jobs}) == len(jobs)
        assert len(jobs) == pool.outcome().jobs_submitted
        running = [job for job in jobs if job["JobStatus"] == 2]
        for job in running:
            slot = slots[job["RemoteHost"]]
            assert slot["GlobalJobId"] == job["GlobalJobId"]
            assert slot["GPUs"] >= job.get("RequestGPUs", 0)
        weights = {"lic": 1, "lic:2": 2}
        assert sum(weights.get(job.get("ConcurrencyLimits"), 0) for job in running) <= 3
    assert len(jobs) == sum(count for _, _, count, *_ in submitted)


@settings(max_examples=20)
@given(configs, submissions, events, st.lists(st.floats(0, 400), max_size=10))
def test_looking_at_a_pool_changes_nothing(config, submitted, commands, stops):
    def result(stops):
        pool = make_pool(config, workload(submitted), commands)
        for stop in (*sorted(stops), 400):
            pool.advance(stop)
            seen = [pool.poll(kind) for kind in KINDS], list(pool.queued_job_ads()), pool.outcome()
        return seen

    assert result(stops) == result([])


@settings(max_examples=25)
@given(layouts, matching, submissions)
def test_no_job_that_could_run_waits_for_ever(layout, policy, submitted):
    pool = make_pool(layout + policy, workload(submitted))
    pool.advance(20_000)
    slots = pool.poll("slots")
    assert {slot["State"] for slot in slots} == {"Unclaimed"}
    for job in pool.queued_job_ads(grouped=True):
        assert not any(matches(slot, job, START) for slot in slots)
