import csv
import io
import time
import tracemalloc
from datetime import datetime

import numpy as np
import pytest

from caraway.analysis.series import slices
from caraway.analysis.series.export import export_csv
from caraway.analysis.series.query import Query, metric_names, stored_inputs
from caraway.errors import InputError
from tests.caraway.histories import T0, Written, exported


@pytest.fixture
def history():
    history = Written().add("b", [0, 10, 20], JobsSubmitted=[0, 5, 20], SiteThing=[1, None, 3])
    return history.add("a", [5, 10], JobsSubmitted=[100, 110])


def test_rows_of_all_daemons_come_in_time_order_with_the_true_rates(history):
    assert b"".join(export_csv(history, Query(("p",)))).decode().splitlines() == [
        "time,pool,kind,name,JobSubmissionRate,JobsSubmitted,SiteThing",
        "2026-01-01T00:00:00Z,p,schedd,b,,0,1",
        "2026-01-01T00:00:05Z,p,schedd,a,,100,",
        "2026-01-01T00:00:10Z,p,schedd,a,2,110,",
        "2026-01-01T00:00:10Z,p,schedd,b,0.5,5,",
        "2026-01-01T00:00:20Z,p,schedd,b,1.5,20,3",
    ]


def test_a_range_includes_both_ends_and_metrics_ignore_case(history):
    rows = exported(
        history, " sitething", "JOBSUBMISSIONRATE", names=("b",), start=T0 + 10, end=T0 + 20
    )
    assert [(row["SiteThing"], row["JobSubmissionRate"]) for row in rows] == [
        ("", "0.5"),
        ("3", "1.5"),
    ]


def test_a_declared_metric_that_the_pool_lacks_is_an_empty_column(history):
    assert {row["DCSelectWaittime"] for row in exported(history, "DCSelectWaittime")} == {""}


@pytest.fixture
def in_berlin(monkeypatch):
    monkeypatch.setenv("TZ", "Europe/Berlin")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.usefixtures("in_berlin")
def test_the_hour_that_clocks_repeat_in_autumn_gives_two_ordered_rows():
    stamps = ["2024-10-27T00:30:00Z", "2024-10-27T01:30:00Z"]
    times = [datetime.fromisoformat(stamp).timestamp() - T0 for stamp in stamps]
    rows = exported(Written().add("s", times, X=[1, 2]), "X")
    assert [(row["time"], row["X"]) for row in rows] == [(stamps[0], "1"), (stamps[1], "2")]


def test_a_day_of_samples_comes_out_whole_and_exact():
    history = Written().add("s", range(0, 86_400, 5), A=0.0003622775929498223, B=9417791875190)
    rows = exported(history, "A", "B")
    assert len({row["time"] for row in rows}) == len(rows) == 17_280
    assert {(row["A"], row["B"]) for row in rows} == {("0.0003622775929498223", "9417791875190")}


@pytest.mark.parametrize("ring", [{}, {"window": 90, "quantum": 30}])
def test_the_result_does_not_depend_on_how_it_is_sliced(monkeypatch, ring):
    random = np.random.default_rng(2)
    history = Written()
    for name in "abc":
        times = np.unique(random.integers(0, 3000, 300))
        started = np.where(times < 1500, -400, 1500)
        history.add(
            name,
            times,
            JobsSubmitted=(times - started) ** 1.2 // 1,
            DaemonStartTime=T0 + started,
            RecentStatsLifetime=np.minimum(times - started, 120),
        )
    metrics = (
        "JobSubmissionRate",
        "JobSubmissionRate_10m",
        "TrueRecentJobsSubmitted",
        "RecentJobsSubmitted",
    )
    whole = exported(history, *metrics, **ring)
    monkeypatch.setattr(slices, "MAX_VALUES_PER_SLICE", 200)
    assert exported(history, *metrics, **ring) == whole
    assert sum(row["TrueRecentJobsSubmitted"] != "" for row in whole) > 750


def test_years_between_two_snapshots_are_skipped(monkeypatch):
    monkeypatch.setattr(slices, "MAX_VALUES_PER_SLICE", 20)
    history = Written().add("s", [-12 * 365 * 86_400, 0], X=[1, 2])
    assert [row["X"] for row in exported(history, "X")] == ["1", "2"]


def test_memory_does_not_grow_with_the_range(monkeypatch):
    monkeypatch.setattr(slices, "MAX_VALUES_PER_SLICE", 4000)
    history = Written()
    for first in range(0, 40_000, 2500):
        history.add("s", range(first, first + 2500), X=1)

    def peak(seconds):
        tracemalloc.start()
        try:
            query = Query(("p",), end=T0 + seconds - 1)
            assert sum(part.count(b"\n") for part in export_csv(history, query)) == seconds + 1
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(40_000) < 1.5 * peak(5000)


def test_an_imported_rate_stands_in_where_its_counter_is_missing(history, load, tmp_path):
    query = Query(("p",), metrics=("JobSubmissionRate",), start=T0 + 10)
    text = b"".join(export_csv(history, query))
    (tmp_path / "rates.csv").write_bytes(text)
    assert b"".join(export_csv(load(tmp_path / "rates.csv"), query)) == text
    assert len(list(csv.reader(io.StringIO(text.decode())))) == 4


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (Query(("q",)), "unknown pool 'q'; use one of p"),
        (Query(()), "no pool given; use one of p"),
        (Query(("p",), "job"), "unknown kind 'job'; choose from schedd, "),
        (Query(("p",), names=("c",)), "unknown schedd 'c'; use one of a, b"),
        (Query(("p",), metrics=("JobsSubmited",)), "'JobsSubmited'; did you mean JobsSubmitted"),
        (Query(("p",), metrics=("Matches",)), "unknown schedd metric 'Matches'"),
        (Query(("p",), start=T0 + 1, end=T0), "starts at 2026-01-01T00:00:01Z, after its end"),
        (Query(("p",), quantum=20), "both a window and a quantum"),
        (Query(("p",), window=60, quantum=0), "quantum 0: give whole seconds from 1"),
        (Query(("p",), window=10**9, quantum=1), "window 1000000000: give whole seconds"),
        (Query(("p",), metrics=("X",) * 5000), "5000 metrics in one query; the limit is"),
    ],
)
def test_a_bad_query_is_refused_before_anything_is_sent(history, query, message):
    with pytest.raises(InputError, match=message):
        export_csv(history, query)


def test_derivable_metrics_are_offered_beside_the_stored_ones(history):
    assert metric_names(history, "p", "schedd") == [
        "JobSubmissionRate",
        *(f"JobSubmissionRate_{span}" for span in ("10m", "1h", "1m")),
        "JobsSubmitted",
        "SiteThing",
        "TrueRecentJobsSubmitted",
    ]


def test_a_run_keeps_what_its_metrics_are_made_of():
    kept = stored_inputs("schedd", ["recentgoodput"])
    assert {"RecentJobsAccumBadputTime", "JobsAccumRunningTime", "DaemonStartTime"} <= kept
    assert "TotalIdleJobs" not in kept
