"""DAGs, factories, holds, deferral and GPUs in a clone. Its DAGMan scans every 5 s."""

import pytest

from caraway.clone.backtest import backtest
from caraway.clone.figures import figures_of
from caraway.clone.replaying import replay
from caraway.condor.ads.ad import Expression
from caraway.condor.ads.long_form import write_long
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.from_ad import job_from_ad
from caraway.model.jobs.job import Job
from caraway.model.jobs.record import JobEvent
from caraway.model.records import Batch, PoolInfo
from tests.caraway.clone.pools import T, cloned, facts, job, machine, starts, stored
from tests.caraway.twin.pools import START, make_pool

ANN = "ann@site.org"


def node(cluster, submitted, start, parents="", seconds=100):
    ad = job(cluster, submitted, start, seconds, DAGManJobId=1, DAGNodeName=f"n{cluster}")
    return ad if parents is None else ad | {"DAGParentNodeNames": parents}


def dagman(seconds, **throttles):
    return job(1, 0, 0, seconds, JobUniverse=7, DAG_NodesTotal=9, **throttles)


def on(cores, jobs):
    return cloned(stored(jobs, {0: [machine(cpus=cores)]}))


def replayed(clone):
    return figures_of(replay(clone.spec(), clone.start, clone.period, clone.drains).timeline)


def diamond(last_parents):
    """As it ran on one core. The DAG's own submission brought a cycle, so the next came at 20."""
    first = [node(2 + n, 1, 20 + 100 * n) for n in range(4)]
    return [dagman(535), *first, node(6, 428, 428, last_parents)]


@pytest.mark.parametrize("parents", ["n2,n3,n4,n5", "", None, "_condor_join_node0"])
def test_a_dag_ends_sooner_on_more_cores_whether_or_not_its_order_is_recorded(parents):
    assert replayed(on(1, diamond(parents))).turnaround == pytest.approx(528, abs=10)
    larger = on(4, diamond(parents))
    assert replayed(larger).turnaround == pytest.approx(228, abs=10)
    assert ("the order of 1 DAG" in facts(larger, "inferred")) == (parents != "n2,n3,n4,n5")


def layers(scans):
    """Two nodes that end at 120, and two that come after some more of DAGMan's scans."""
    first = [node(2 + n, 1, 20) for n in range(2)]
    parents, time = "_condor_join_node0" if scans else "n2,n3", 126 + 5 * scans
    return [dagman(400), *first, *(node(4 + n, time, time, parents) for n in range(2))]


def test_a_join_node_takes_two_scans_and_is_no_delay():
    direct, joined = (on(2, layers(scans)) for scans in (0, 2))
    assert replayed(joined).turnaround - replayed(direct).turnaround == pytest.approx(10, abs=1)
    assert "delay" not in facts(joined, "inferred")


def test_the_children_of_a_join_node_wait_for_its_parents_though_a_throttle_explains_them():
    """With MaxJobs = 2, node 3's end could have let node 4 in; it still waits for node 2."""
    first = [node(2, 1, 20, seconds=300), node(3, 1, 20, seconds=298)]
    second = [node(4 + n, 336, 336, "_condor_join_node0") for n in range(2)]
    jobs = on(2, [dagman(450, DAGMan_MaxJobs=2), *first, *second]).workload.listed
    assert [(job.parents, job.joined) for job in jobs[2:]] == [(("2", "3"), True)] * 2


def test_a_history_as_a_workload_has_its_dags_too():
    pool = make_pool("", "".join(write_long(diamond("n2,n3,n4,n5"))))
    pool.advance(600)
    assert max(each["CompletionDate"] for each in pool.jobs()) - START == pytest.approx(228, abs=10)


def throttled():
    """Two at a time."""
    return [
        node(2 + n, time, max(time, 20)) for n, time in enumerate(sorted([1, 128, 236, 344] * 2))
    ]


@pytest.mark.parametrize("head", [[dagman(450, DAGMan_MaxJobs=2)], []])
def test_a_throttled_dag_gains_nothing_from_more_cores(head):
    clone = on(8, head + throttled())
    assert {each.workflow.max_jobs for each in clone.workload.listed} == {2}
    assert replayed(clone).turnaround == pytest.approx(444, abs=25)
    assert ("a throttle of 1 DAG" in facts(clone, "inferred")) == (not head)


def test_the_time_of_a_script_between_two_nodes_is_kept():
    clone = on(1, [dagman(720), node(2, 1, 20), node(3, 610, 610, "n2")])
    assert starts(clone)[1] == pytest.approx(610, abs=10)


def test_a_retry_follows_the_attempt_before_it():
    retry = node(3, 108, 108) | {"DAGNodeName": "n2"}
    clone = on(4, [dagman(320), node(2, 1, 1), retry, node(4, 215, 215, "n2")])
    assert [each.parents for each in clone.workload.listed] == [(), ("2",), ("3",)]


def test_a_dag_that_is_under_way_at_the_start_goes_on_from_there():
    history = stored(diamond("n2,n3,n4,n5"), {0: [machine(cpus=1)]})
    result = backtest(cloned(history, 150, 600), 1)
    assert result.whole.observed.turnaround == 528
    assert result.whole.simulated.turnaround == pytest.approx(528, abs=10)


def test_a_dag_that_outlasts_the_period_has_no_turnaround():
    result = backtest(cloned(stored(diamond("n2,n3,n4,n5")), 0, 300), 1)
    assert result.whole.observed.turnaround is result.whole.simulated.turnaround is None


def test_a_factory_keeps_its_limit():
    jobs = [job(1, 0, 100 * (n // 2), proc=n, JobMaterializeLimit=2) for n in range(6)]
    assert starts(on(8, jobs)) == [0, 0, 100, 100, 200, 200]


def test_a_hold_of_unknown_length_counts_on_neither_side_but_its_job_takes_a_slot():
    held = job(2, 0, 5000, owner="bo", NumHolds=1)
    result = backtest(on(1, [job(1, 0, 0), held, job(3, 5010, 5100)]), 1)
    bo = result.submitters["bo@site.org"]
    assert (bo.set_apart, bo.observed.mean_wait, bo.simulated.turnaround) == (1, None, None)
    assert result.whole.observed.mean_wait == 45
    assert result.whole.simulated.mean_wait == pytest.approx(45, abs=30)


def test_a_hold_with_a_known_end_is_replayed_and_is_no_wait():
    ad = job(2, 10, 5020, NumHolds=1)
    record = job_from_ad(JobAttributes(ad))._replace(events=(JobEvent(T + 5000, "released"),))
    history = stored([job(1, 0, 0, owner="bo")])
    history.append([Batch(PoolInfo("p", "imported", "p"), jobs=[Job(record, ad)])])
    ann = backtest(cloned(history), 1).submitters[ANN]
    assert (ann.observed.mean_wait, ann.observed.turnaround) == (20, 5110)
    assert ann.simulated.mean_wait <= 20
    assert ann.simulated.turnaround == pytest.approx(5100, abs=11)


def test_a_deferred_job_ends_when_it_did():
    clause = Expression("time() + ScheddInterval >= DeferralTime - DeferralPrepTime")
    deferred = {"DeferralTime": T + 3000, "DeferralPrepTime": 100, "Requirements": clause}
    result = backtest(on(1, [job(1, 0, 2620, 480, **deferred)]), 1)
    assert result.whole.observed.mean_wait == 20
    assert result.whole.simulated.turnaround == pytest.approx(3100, abs=1)


def gpu_machine(name, *capabilities):
    names = [f"GPU-{name}{n}" for n in range(len(capabilities))]
    ad = machine(name, 8, GPUs=len(names), TotalSlotGPUs=len(names), AssignedGPUs=",".join(names))
    for each, capability in zip(names, capabilities, strict=True):
        ad[f"GPUs_{each.replace('-', '_')}"] = Expression(f"[ Capability = {capability} ]")
    return ad


@pytest.mark.parametrize(
    "machines",
    [[gpu_machine("a", 6.0, 8.0, 6.0)], [gpu_machine("a", 6.0, 6.0), gpu_machine("b", 8.0)]],
)
def test_jobs_that_need_the_one_good_gpu_take_turns_on_it(machines):
    picky = {"RequestGPUs": 1, "RequireGPUs": Expression("Capability >= 8")}
    jobs = [job(1, 0, 100 * n, proc=n, **picky) for n in range(3)]
    assert starts(cloned(stored(jobs, {0: machines}))) == [0, 100, 200]
    jobs = [job(1, 0, 0, proc=n, RequestGPUs=1) for n in range(3)]
    assert starts(cloned(stored(jobs, {0: machines}))) == [0, 0, 0]
