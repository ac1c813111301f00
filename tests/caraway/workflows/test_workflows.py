"""A row for each DAG, factory and batch. Every figure is counted by hand from the ads given."""

import pytest

from caraway.errors import InputError
from caraway.model.columns.ads import AdColumns
from caraway.state import PoolState
from caraway.workflows.causes import IdleCauses
from caraway.workflows.course import course
from caraway.workflows.listing import list_workflows
from caraway.workflows.requests import advise_requests
from tests.caraway.workflows.flows import (
    NOW,
    T,
    ended,
    held,
    node,
    of_dag,
    queued,
    stuck_dag,
    text,
)
from tests.collectors.files.importing import importer_fixture  # noqa: F401

held_back_by = IdleCauses().held_back_by

FACTORY = {"TotalSubmitProcs": 500, "JobMaterializeNextProcId": 4, "JobMaterializeLimit": 1}


@pytest.fixture
def listed(importer):
    def listed(ads=(), subject="", at=None, most=1000):
        if ads:
            importer.add(text(ads))
        return list_workflows(PoolState(importer.store, "p", at), subject, most)

    return listed


def rows(found):
    """Name, type and state; total, done, failed, running, idle, held and unsubmitted."""
    return [(w.cluster, w.type, w.state, *w[8:15]) for w, _ in found.found]


def test_a_dag_with_a_failed_node_and_a_hung_script_is_stalled(listed):
    found = listed(stuck_dag())
    assert rows(found) == [(1, "dag", "stalled", 5, 2, 1, 0, 0, 0, 2)]
    [(dag, members)] = found.found
    assert held_back_by(dag) == (
        "1 node failed: align (exit 3), so 1 more cannot run; 1 node is in a PRE script"
    )
    assert "`w.dag.dagman.out`" in dag.obstacles[1].remedy
    assert (dag.last_end, dag.per_hour) == (T + 600, 0)
    counts = course(members.jobs, T, T + 600)
    assert [counts[status][-1] for status in ("done", "failed", "running")] == [2, 1, 0]
    assert counts["running"].max() == 2


def test_workflows_are_the_same_from_whole_ads(listed, monkeypatch):
    made = {"JobMaterializeDate": T + 50, "LastHoldReasonCode": 13, **FACTORY}
    over = [ended(20, **of_dag(20, 2, Done=1, Failed=1)), ended(21, **node(20, "a"))]
    others = [ended(30, n, **made) for n in range(3)] + [ended(40, JobBatchName="night")]
    listed([*stuck_dag(), *over, *others, ended(41, JobBatchName="night")])

    def seen():
        found = (each for subject in ("", "20", "30") for each in listed(subject=subject).found)
        return [(workflow, members.jobs) for workflow, members in found]

    quick = seen()
    monkeypatch.setattr(AdColumns, "only", lambda self, names: self)
    assert seen() == quick
    assert {workflow.cluster for workflow, _ in quick} == {1, 20, 30, 40}


def test_a_node_that_is_being_tried_again_has_not_failed(listed):
    dag = queued(1, status=2, **of_dag(1, 1, Queued=1))
    found = listed([dag, ended(2, code=1, **node(1, "a")), queued(3, **node(1, "a"))])
    assert rows(found) == [(1, "dag", "idle", 1, 0, 0, 0, 1, 0, 0)]
    assert found.frame()["failed_nodes"].tolist() == [""]


def test_nodes_that_ended_since_dagman_last_counted_are_done(listed):
    dag = queued(1, status=2, **of_dag(1, 9, updated=T + 5, Queued=2, Ready=7))
    done = [ended(n, **node(1, f"n{n}")) for n in (2, 3, 4)]
    found = listed([dag, *done, queued(5, status=2, **node(1, "n5"))])
    assert rows(found) == [(1, "dag", "running", 9, 3, 0, 1, 0, 0, 5)]


def test_a_held_node_of_a_sub_dag_holds_back_the_dag_above(listed):
    inner = queued(2, status=2, **node(1, "inner") | of_dag(2, 2, Queued=1))
    top = queued(1, status=2, **of_dag(1, 3, Queued=1))
    found = listed([top, inner, held(3, **node(2, "first"))])
    assert [row[:3] for row in rows(found)] == [(2, "dag", "held"), (1, "dag", "held")]
    assert held_back_by(found.found[1].workflow) == (
        'in its sub-DAG 2, 1 job is held: first, with "no such input"'
    )


def test_throttles_and_a_dagman_that_has_not_started(listed):
    limited = queued(1, status=2, **of_dag(1, 6, Queued=1, Ready=5), DAGMan_MaxJobs=1)
    waiting = queued(3, JobUniverse=7, OtherJobRemoveRequirements="DAGManJobId =?= 3")
    found = listed(
        [limited, queued(2, status=2, **node(1, "a")), waiting, queued(4, 3, 2, **FACTORY)]
    )
    assert rows(found) == [
        (3, "dag", "idle", None, None, None, 0, 0, 0, None),
        (1, "dag", "running", 6, 0, 0, 1, 0, 0, 5),
        (4, "factory", "running", 500, 3, None, 1, 0, 0, 496),
    ]
    assert found.frame()["held_back_by"].tolist() == [
        "its DAGMan job waits to start",
        "5 nodes are ready, but DAGMan keeps to its -maxjobs of 1 queued node",
        "the factory keeps to max_materialize = 1",
    ]


def test_a_paused_factory_tells_its_failures_from_the_history(listed):
    paused = FACTORY | {"JobMaterializePaused": 1, "JobMaterializePauseReason": "wrong input"}
    gone = [ended(4, proc, code=proc % 2, **FACTORY) for proc in range(3)]
    found = listed([*gone, held(4, 3, **paused)])
    assert rows(found) == [(4, "factory", "paused", 500, 2, 1, 0, 0, 1, 496)]
    assert held_back_by(found.found[0].workflow).startswith('the factory is paused, with "wrong')


def test_clusters_of_one_name_are_one_batch_until_the_name_is_used_anew(listed):
    scan = {"JobBatchName": "scan", "TotalSubmitProcs": 2}
    old = [ended(1, proc, at=T - 9000, end=T - 8000, **scan) for proc in (0, 1)]
    first = [ended(6, 0, **scan), ended(6, 1, code=1, **scan)]
    others = [queued(8), queued(9, JobBatchName="scan", owner="eve")]
    found = listed([*old, *first, ended(7, 0, **scan), held(7, 1, **scan), *others])
    assert rows(found) == [
        (6, "batch", "held", 4, 2, 1, 0, 0, 1, 0),
        (9, "batch", "idle", 1, 0, 0, 0, 1, 0, 0),
        (1, "batch", "completed", 2, 2, 0, 0, 0, 0, 0),
    ]
    for subject, names in ("6", [6]), ("7.1", [6]), ("1", [1]), ("eve", [9]), ("scan", [6, 9, 1]):
        assert [row[0] for row in rows(listed(subject=subject))] == names
    for subject in ("8", "99", "nobody"):
        with pytest.raises(InputError):
            listed(subject=subject)


def test_a_history_alone_gives_a_dag_at_any_time(listed):
    dagman = ended(1, end=T + 700, code=1, seconds=700, **of_dag(1, 5, Done=2, Failed=1, Futile=2))
    assert rows(listed([dagman, *stuck_dag()[1:]])) == [(1, "dag", "failed", 5, 2, 1, 0, 0, 0, 2)]
    assert rows(listed(at=T + 350)) == [(1, "dag", "running", 5, 1, 0, 2, 0, 0, 2)]
    assert rows(listed(subject="6")) == rows(listed())


def test_a_dag_that_ended_after_the_queue_was_saved_has_ended(listed):
    listed([queued(1, status=2, **of_dag(1, 1))])
    dagman = ended(1, end=NOW + 50, **of_dag(1, 1, Done=1))
    assert rows(listed([dagman])) == [(1, "dag", "completed", 1, 1, 0, 0, 0, 0, 0)]


def test_part_of_a_workflow_is_not_taken_for_the_whole(listed):
    found = listed([ended(2, **node(1, "a")), ended(4, 0, **FACTORY)])
    assert rows(found) == [
        (1, "dag", "unknown", None, 1, None, None, None, None, None),
        (4, "factory", "unknown", 500, 1, 0, None, None, None, None),
    ]


def test_an_old_workflow_is_found_by_name_and_reading_stops_at_its_limit(listed):
    def batch(cluster, at):
        return [ended(cluster, n, at=at, end=at + 200 + n, TotalSubmitProcs=5) for n in range(5)]

    found = listed([*batch(1, T - 200_000), *batch(2, T - 5000), *batch(3, T)])
    assert [row[0] for row in rows(found)] == [3, 2]
    assert rows(listed(subject="1")) == [(1, "batch", "completed", 5, 5, 0, 0, 0, 0, 0)]
    cut = listed(most=7)
    assert [row[0] for row in rows(cut)] == [3]
    assert "newest 7 jobs" in cut.notes[0]


def test_one_number_on_two_schedds_is_two_workflows(listed):
    ads = [queued(1, n, schedd=s, TotalSubmitProcs=2) for s in ("ap", "ap2") for n in (0, 1)]
    assert [each.workflow.schedd for each in listed(ads, "1").found] == ["ap", "ap2"]
    assert [each.workflow.schedd for each in listed(subject="1/ap2").found] == ["ap2"]


@pytest.mark.parametrize(
    ("more", "advice"),
    [
        ({"MemoryUsage": 500, "RemoteUserCpu": 95.0}, "request_memory = 640"),
        ({"MemoryUsage": 1700, "RemoteUserCpu": 390.0}, "request_cpus = 4"),
        ({"MemoryUsage": 1700, "RemoteUserCpu": 105.0}, "what they do"),
        ({"MemoryUsage": 500, "LastHoldReasonCode": 34}, "more memory: 6 outgrew"),
        ({"MemoryUsage": 1, "seconds": 5}, "too little is known"),
    ],
)
def test_what_its_jobs_should_request(listed, more, advice):
    [(_, members)] = listed([ended(1, n, TotalSubmitProcs=6, **more) for n in range(6)]).found
    [found] = advise_requests(members.jobs)
    assert found.advice.startswith(advice)
    saved = (2048 - 640) / 1024 * 600 / 3600 if "640" in advice else 0
    assert (found.saved_gib_hours, found.saved_core_hours) == (pytest.approx(saved), 0)


def test_two_queues_show_a_stall_with_no_history(listed):
    def queue(time):
        return [queued(1, status=2, ServerTime=time, **of_dag(1, 3, Done=2, Prerun=1))]

    assert rows(listed(queue(NOW - 1000)))[0][2] == "running"
    assert rows(listed(queue(NOW)))[0][2] == "stalled"


def test_a_node_that_a_post_script_may_have_forgiven_is_not_named_as_failed(listed):
    jobs = [ended(2, code=1, **node(1, "a")), ended(3, code=1, **node(1, "b"))]
    dag = queued(1, status=2, **of_dag(1, 3, Done=1, Failed=1, Prerun=1))
    [row] = listed([dag, *jobs]).frame().itertuples()
    assert row.failed_nodes == ""
    assert row.held_back_by.startswith("1 node failed (among b, a)")


def test_a_running_dag_with_a_failed_node_comes_before_a_backlog(listed):
    backlog = [queued(1, proc, TotalSubmitProcs=2) for proc in range(2)]
    dag = [queued(2, status=2, **of_dag(2, 3, Failed=1)), queued(3, status=2, **node(2, "side"))]
    assert [row[:3] for row in rows(listed(backlog + dag))] == [
        (2, "dag", "running"),
        (1, "batch", "idle"),
    ]
