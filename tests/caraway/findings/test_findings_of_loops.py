"""Jobs that go round and round, and jobs whose fault is hidden for a while."""

import pytest

from caraway.condor.ads.ad import Expression
from caraway.findings import check_pool
from caraway.findings.thresholds_file import DEFAULT_THRESHOLDS
from caraway.model.records import Batch, Poll, Sample
from caraway.model.snapshots import QueueGroup, QueueSnapshot
from tests.caraway.histories import POOL
from tests.caraway.why.pools import T, daemon, job, partitionable, pool_fixture  # noqa: F401
from tests.caraway.workflows import flows

HELD = {"JobStatus": 5, "HoldReasonCode": 13, "EnteredCurrentStatus": T - 30}


def found(pool, id):
    """As the watcher gets them: with those that are undecided."""
    check_pool(pool.store, "p", DEFAULT_THRESHOLDS, None)
    findings = check_pool(pool.store, "p", DEFAULT_THRESHOLDS, None, defer=lambda work: None)
    return [each for each in findings if each.id == id]


@pytest.mark.parametrize(
    ("attributes", "loops"),
    [
        (HELD | {"NumHolds": 40}, True),
        (HELD | {"NumHolds": 6}, False),
        (HELD | {"NumHolds": 40, "HoldReasonCode": 1}, False),
        (HELD | {"NumHolds": 40, "EnteredCurrentStatus": T - 86_400}, False),
    ],
)
def test_a_loop_is_many_holds_of_which_the_last_is_recent(pool, attributes, loops):
    findings = found(pool.add(partitionable("n"), [job("1.0", **attributes)]), "hold-loop")
    assert [(f.name, f.evidence["holds"]) for f in findings] == [("ann@x", 40)] * loops


@pytest.mark.parametrize(("earlier", "loops"), [(6, True), (9, False)])
def test_a_running_job_is_in_a_loop_while_its_holds_rise(pool, earlier, loops):
    for time, holds in ((T - 1800, earlier), (T, 9)):
        group = QueueGroup("ann@x", "running", 1, ("1.0",), {"NumHolds": holds})
        queue = QueueSnapshot("ap", time, (group,))
        pool.store.append([Batch(POOL, polls=[Poll(time, True, 0.1)], queues=[queue])])
    assert len(found(pool, "hold-loop")) == loops


@pytest.mark.parametrize(("attempts", "starts", "fails"), [(412, 0, 1), (4, 0, 0), (40, 38, 0)])
def test_a_job_that_never_starts_is_reported_as_why_explains_it(pool, attempts, starts, fails):
    pool.add(partitionable("n"), [job("1.0", NumShadowStarts=attempts, NumJobStarts=starts)])
    findings = found(pool, "jobs-never-start")
    assert len(findings) == fails
    assert all(each.summary.endswith(pool.only().summary[:-1]) for each in findings)


@pytest.mark.parametrize(
    ("needs", "drain"),
    [
        ({"RequestCpus": 64}, {"Requirements": False}),
        ({"Banned": True}, {"Start": Expression("TARGET.IsBackfill =?= true")}),
    ],
)
def test_a_drain_does_not_end_the_finding_of_a_job_that_can_never_run(pool, needs, drain):
    policy = {"Start": Expression("TARGET.Banned =!= true")}
    pool.add(partitionable("n", **policy), [job("1.0", **needs)])
    assert [each.severity for each in found(pool, "jobs-never-run")] == ["warning"]
    drained = policy | drain | {"State": "Drained", "Draining": True, "LastHeardFrom": T + 60}
    pool.add(partitionable("n", **drained), [job("1.0", ServerTime=T + 60, **needs)])
    [kept] = found(pool, "jobs-never-run")
    assert kept.name == "ann@x"
    assert kept.severity == "warning" or kept.undecided


class TestStalledWorkflow:
    def test_a_hung_script_is_reported_with_the_node_that_failed(self, pool):
        [finding] = found(pool.add(flows.stuck_dag()), "stalled-workflow")
        assert (finding.name, finding.severity) == ("bob@example.org", "warning")
        assert finding.since == flows.T + 600
        assert "1 node failed: align" in finding.summary
        assert "1 node is in a PRE script" in finding.summary

    @pytest.mark.parametrize(
        "more",
        [
            flows.ended(7, end=flows.NOW - 60, **flows.node(1, "late")),
            flows.queued(7, **flows.node(1, "waiting")),
        ],
    )
    def test_a_dag_that_goes_on_or_waits_for_a_slot_is_not(self, pool, more):
        assert found(pool.add([*flows.stuck_dag(), more]), "stalled-workflow") == []

    def test_a_queue_alone_does_not_say_how_long_a_script_has_run(self, pool):
        assert found(pool.add(flows.stuck_dag()[:1]), "stalled-workflow") == []

    @pytest.mark.parametrize(("done_before", "stalls"), [(2, 1), (1, 0)])
    def test_a_sampled_dag_has_stalled_if_it_has_come_no_further(self, pool, done_before, stalls):
        for ago, done in ((1000, done_before), (0, 2)):
            time = flows.NOW - ago
            dag = flows.of_dag(1, 5, time, Done=done, Prerun=1)
            pool.add([flows.queued(1, status=2, **dag, ServerTime=time)])
        pool.store.append([Batch(POOL, polls=[Poll(flows.NOW, True, 0.1)])])
        assert len(found(pool, "stalled-workflow")) == stalls

    def test_one_old_reading_between_two_nodes_is_no_stall(self, pool):
        time = flows.NOW - 1000
        pool.add([flows.queued(1, status=2, **flows.of_dag(1, 5, time, Done=2), ServerTime=time)])
        news = [Sample("collector", "cm", flows.NOW, {"HostsTotal": 1})]
        pool.store.append([Batch(POOL, news, polls=[Poll(flows.NOW, True, 0.1)])])
        assert found(pool, "stalled-workflow") == []


@pytest.mark.parametrize(("ages", "has_lasted"), [([320], False), ([620, 320], True)])
def test_one_old_ad_does_not_show_that_a_schedd_has_stayed_curbed(pool, ages, has_lasted):
    for age in ages:
        own = {"CurbMatchmaking": True, "TotalIdleJobs": 9}
        pool.add([daemon("Scheduler", "ap", **own) | {"LastHeardFrom": T - age}])
    news = [Sample("collector", "cm", T, {"HostsTotal": 1})]
    pool.store.append([Batch(POOL, news, polls=[Poll(T, True, 0.1)])])
    assert any("CURB" in each.summary for each in found(pool, "schedd-limit")) == has_lasted


def test_a_slot_that_suits_one_job_does_not_vouch_for_another(pool):
    policy = {"Start": Expression("TARGET.Banned =!= true"), "Requirements": Expression("Start")}
    jobs = [job("1.0"), job("1.1"), job("2.0", "bob", Banned=True), job("3.0", "cy", "HasX")]
    pool.add(partitionable("n", **policy), [*jobs, job("4.0", "di", RequestCpus=2)])
    assert [each.name for each in found(pool, "jobs-never-run")] == ["bob@x", "cy@x"]
