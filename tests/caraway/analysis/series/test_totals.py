import numpy as np
import pytest

from caraway.analysis.series import slices
from caraway.analysis.series.query import Query
from caraway.analysis.series.thinning import lines
from caraway.errors import InputError
from tests.caraway.histories import T0, Written, exported

RUNNING = Query(("p",), "submitter", metrics=("RunningJobs",), total=True)


def submitter(name, time, running):
    return {"MyType": "Submitter", "Name": name, "LastHeardFrom": T0 + time, "RunningJobs": running}


def totals(history, **options):
    rows = exported(history, "RunningJobs", kind="submitter", total=True, **options)
    assert {row["name"] for row in rows} == {"total"}
    return [row["RunningJobs"] for row in rows]


def test_a_quiet_submitter_stays_in_the_total_and_one_that_has_gone_leaves_it():
    alice = submitter("alice", 0, 50)
    replies = {0: [alice, submitter("bob", 0, 7)], 15: [alice, submitter("bob", 15, 8)]}
    replies[30] = replies[15][1:]
    assert totals(Written().replies("submitter", replies)) == ["57", "58", "8"]


def test_a_failed_poll_is_a_gap_and_never_zero():
    history = Written().add("alice", [0], "submitter", RunningJobs=50)
    history.add("bob", [0, 45], "submitter", RunningJobs=[7, 8]).poll(15, False).poll(30, False)
    assert totals(history) == ["57", "", "", "58"]
    [line] = lines(history, RUNNING)
    np.testing.assert_equal(line.values, [57, np.nan, 58])


def test_an_empty_reply_is_a_gap():
    history = Written().replies("submitter", {0: [submitter("alice", 0, 50)], 15: []})
    assert totals(history) == ["50", ""]


def test_a_value_expires_after_900_seconds():
    history = Written().add("alice", [0], "submitter", RunningJobs=50)
    history.add("bob", [900, 901], "submitter", RunningJobs=1)
    assert totals(history) == ["50", "51", "1"]
    assert totals(history, start=T0 + 900) == ["51", "1"]


def test_a_submitter_that_comes_back_counts_again():
    history = Written().add("alice", [0, 40], "submitter", RunningJobs=[50, 20])
    history.add("bob", [0, 30], "submitter", RunningJobs=1).event("alice", 15, "gone", "submitter")
    assert totals(history) == ["51", "1", "1", "21"]


def test_the_total_is_the_same_however_it_is_sliced(monkeypatch):
    random = np.random.default_rng(1)
    history = Written()
    for name in "abcde":
        times = np.unique(random.integers(0, 9000, 25))
        history.add(name, times, "submitter", RunningJobs=random.integers(0, 99, len(times)))
        history.event(name, int(random.integers(9000)), "gone", "submitter")
    whole = totals(history)
    monkeypatch.setattr(slices, "MAX_VALUES_PER_SLICE", 400)
    assert totals(history) == whole
    assert len(whole) > 120


@pytest.mark.parametrize(
    ("kind", "metric", "message"),
    [
        ("cycle", "NumIdleJobs", "would count things twice"),
        ("schedd", "RecentDaemonCoreDutyCycle", "has no total"),
        ("schedd", "MeanTimeToStart", "has no total"),
    ],
)
def test_a_sum_that_means_nothing_is_refused(kind, metric, message):
    with pytest.raises(InputError, match=message):
        lines(Written(), Query(("p",), kind, metrics=(metric,), total=True))


def test_an_ad_that_arrives_in_the_second_of_a_departure_counts():
    history = Written().add("a", [0, 20], TotalIdleJobs=[5, 6]).event("a", 20, "gone")
    rows = exported(history.add("b", [30], TotalIdleJobs=1), "TotalIdleJobs", total=True)
    assert [row["TotalIdleJobs"] for row in rows] == ["5", "6", "7"]
