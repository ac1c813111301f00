"""DAGs, factories, holds and deferral. The times follow from DAGMan's and the schedd's rules."""

import pytest

from caraway.errors import InputError
from tests.caraway.twin.pools import START, held, make_pool, rows

# Cycles at 0, 20, 40 and so on, and DAGMan's scans at 1, 6, 11.
PUNCTUAL = "SIM_JOB_OVERHEAD = 0\nNEGOTIATOR_INTERVAL = 20\n"


def run(workload, config="", until=2000, **more):
    pool = make_pool(PUNCTUAL + config, workload, **more)
    pool.advance(until)
    return pool


def times(pool, attribute):
    return [job[attribute] - START for job in pool.jobs() if attribute in job]


def dagman(pool):
    ads = [*pool.queued_job_ads(), *pool.finished_job_ads()[0]]
    (ad,) = (ad for ad in ads if ad["JobUniverse"] == 7)
    return ad


def test_a_child_is_submitted_a_scan_after_the_one_that_reads_its_parents_end():
    pool = run("once layers=2,1 runtime=30")
    assert times(pool, "CompletionDate")[:2] == [50, 50]
    assert times(pool, "QDate") == [1, 1, 56]


@pytest.mark.parametrize(("submitted", "first_node"), [(3, 6), (12, 13)])
def test_dagman_starts_when_the_schedd_next_goes_through_its_queue(submitted, first_node):
    """That is at most every SCHEDD_MIN_INTERVAL of 5 s, and it last did at 0."""
    pool = run(f"once start={submitted} layers=1,1 runtime=30")
    assert times(pool, "QDate")[0] == first_node


@pytest.mark.parametrize(("seconds", "start"), [(20, 56), (0, 60)])
def test_a_child_takes_its_parents_claim_without_a_cycle(seconds, start):
    pool = run("once layers=1,1 runtime=30", f"DAGMAN_HOLD_CLAIM_TIME = {seconds}")
    assert times(pool, "JobStartDate") == [20, start]


def test_an_idle_claim_outlasts_its_time_until_the_schedd_looks():
    pool = run("once runtime=30 +KeepClaimIdle=10", until=319)
    assert held(pool) == {"alice": 1}
    pool.advance(322)
    assert held(pool) == {}


def test_the_schedd_looks_on_after_a_look_at_a_time_that_floats_round_down():
    # 212.3 + 300 - 212.3 is just under 300. The looks at 512.3 and 812.3 must both come.
    workload = "once runtime=30 +KeepClaimIdle=600; once start=212.3 submitter=bo cpus=99"
    pool = run(workload, until=811)
    assert held(pool) == {"alice": 1}
    pool.advance(814)
    assert held(pool) == {}


def test_a_new_shadow_makes_the_schedd_give_up_idle_claims_that_are_past_their_time():
    pool = run("once runtime=30 +KeepClaimIdle=5; once start=45 submitter=bo runtime=1h", until=59)
    assert held(pool) == {"alice": 1}
    pool.advance(62)
    assert held(pool) == {"bo": 1}


def test_more_machines_finish_a_dag_sooner():
    ends = [
        max(times(run("once layers=8,1,8 runtime=100", f"NUM_CPUS = {cores}"), "CompletionDate"))
        for cores in (2, 8)
    ]
    assert ends == pytest.approx([900, 300], abs=60)


def test_max_jobs_holds_nodes_back():
    pool = run("once layers=4 max_jobs=2 runtime=30")
    assert times(pool, "QDate") == [1, 1, 56, 56]


def test_a_small_max_idle_lets_one_node_through_in_a_scan():
    pool = run("once layers=9 max_idle=3 runtime=30 cpus=64")
    assert times(pool, "QDate") == [1, 6, 11]
    assert dagman(pool)["DAG_NodesReady"] == 6


def test_a_failed_node_makes_its_descendants_futile():
    table = rows(
        "0,ann,1,10,d,a,,1",
        "0,ann,1,10,d,b,a,",
        "0,ann,1,10,d,c,b,",
        "0,ann,1,10,d,other,,",
        columns="dag,node,parents,ExitCode",
    )
    ad = dagman(run(table))
    counts = [ad[f"DAG_Nodes{name}"] for name in ("Total", "Done", "Failed", "Futile", "Unready")]
    assert (counts, ad["JobStatus"], ad["ExitCode"]) == ([4, 1, 1, 2, 0], 4, 1)


def test_nodes_name_their_dagman_and_their_parents():
    pool = run("once layers=2,1 runtime=30")
    last = list(pool.jobs())[-1]
    assert last["DAGManJobId"] == dagman(pool)["ClusterId"] == 1
    assert last["DAGParentNodeNames"] == "step1_1,step1_2"


def test_a_factory_makes_a_job_for_each_that_starts():
    pool = run("once count=5 max_idle=2 runtime=100")
    assert times(pool, "JobMaterializeDate") == [0, 0, 20, 20, 40]
    assert times(pool, "QDate") == [0] * 5
    assert [(job["ClusterId"], job["ProcId"]) for job in pool.jobs()] == [(1, n) for n in range(5)]


def test_under_max_materialize_each_job_needs_a_new_match():
    pool = run("once count=3 max_materialize=1 runtime=30")
    assert times(pool, "JobMaterializeDate") == [0, 50, 90]
    assert times(pool, "JobStartDate") == [20, 60, 100]


def test_a_schedd_counts_what_its_factories_have_yet_to_make():
    pool = run("once count=9 max_materialize=2 runtime=1h", until=400)
    assert pool.poll("schedd")[0]["JobsUnmaterialized"] == 7


def test_removing_every_job_ends_workflows_too():
    workload = "once count=9 max_idle=2 runtime=1h; once layers=1,1 runtime=1h"
    pool = run(workload, events=[(100, "remove")])
    assert not [*pool.queued_job_ads(), *pool.workflows()]


def test_time_on_hold_is_no_wait():
    pool = run("once held=185 runtime=30")
    assert times(pool, "JobStartDate") == [200]
    assert pool.outcome().wait_median == 15


def test_a_deferred_job_is_matched_early_and_sleeps_on_its_slot():
    pool = run("once deferral=1000 runtime=30")
    assert times(pool, "JobStartDate")[0] in range(400, 721)
    assert times(pool, "CompletionDate") == [1030]


def test_a_job_runs_only_where_the_gpus_meet_its_constraint():
    config = """SIM_MACHINE_SHAPES = 1x4x8000x2, 1x8x8000x1
    GPUs_Capability = TotalCpus > 4 ? 8.0 : 6.0
    STARTD_ATTRS = GPUs_Capability"""
    pool = run("once count=2 runtime=100 +RequestGPUs=1 +RequireGPUs='Capability > 7'", config)
    assert times(pool, "JobStartDate") == [20, 120]


@pytest.mark.parametrize(
    ("workload", "message"),
    [
        (rows("0,ann,1,9,d,a,b", "0,ann,1,9,d,b,a", columns="dag,node,parents"), "has a cycle"),
        (rows("0,ann,1,9,d,fit,", "0,ann,1,9,d,b,fits", columns="dag,node,parents"), "mean fit"),
        (rows("0,ann,1,9,,a,b", columns="dag,node,parents"), "names no dag"),
        ("once max_jobs=3", "throttles a DAG"),
        ("once layers=3 max_materialize=3", "makes a factory"),
        ("once dag=fit", "layers="),
        ("once layers=3,x", "a layer is 'x'"),
    ],
)
def test_a_workflow_that_cannot_be_is_refused(workload, message):
    with pytest.raises(InputError, match=message):
        make_pool("", workload)
