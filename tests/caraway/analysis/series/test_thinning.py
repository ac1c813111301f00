from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caraway.analysis.series.query import Query
from caraway.analysis.series.thinning import MAX_CHART_DAYS, MAX_LINES, lines
from caraway.errors import InputError
from tests.caraway.histories import T0, Written, exported

X = Query(("p",), metrics=("X",))


def drawn(line):
    return [None if np.isnan(value) else value for value in line.values]


def test_few_samples_are_drawn_as_they_are():
    [line] = lines(Written().add("s", [0, 5, 9], X=[3, 1, 2]), X)
    assert line[:3] == ("p", "s", "X")
    assert (list(line.times - T0), drawn(line)) == ([0, 5, 9], [3, 1, 2])


def test_teeth_and_a_single_spike_survive_and_every_point_is_in_the_csv():
    values = 41.0 + np.arange(20_000) % 20
    values[12_345] = 500
    history = Written().add("s", range(20_000), X=values)
    [line] = lines(history, X, buckets=100)
    assert len(line.times) <= 204
    assert (line.values == 41).sum() >= 100
    assert (line.values == 60).sum() >= 99
    assert line.times[line.values.argmax()] == T0 + 12_345
    rows = {
        (datetime.fromisoformat(r["time"]).timestamp(), float(r["X"])) for r in exported(history)
    }
    assert set(zip(line.times, line.values, strict=True)) <= rows


@pytest.mark.parametrize(
    "interrupt",
    [
        lambda history: history.poll(15, ok=False),
        lambda history: history.event("s", 15, "gone"),
        lambda history: history.event("s", 20, "restart"),
    ],
)
def test_a_line_breaks_where_nothing_is_known(interrupt):
    [line] = lines(interrupt(Written().add("s", [0, 10, 20, 30], X=[1, 2, 3, 4])), X)
    assert drawn(line) == [1, 2, None, 3, 4]


def test_what_befalls_another_daemon_breaks_nothing():
    history = Written().add("s", [0, 10], X=[1, 2]).event("t", 5, "gone").event("s", 5, "reconfig")
    [line] = lines(history.event("s", 5, "restart", "negotiator"), X)
    assert drawn(line) == [1, 2]


def test_a_line_breaks_at_a_missing_value_and_a_long_silence():
    history = Written().add("s", [0, 10, 20, 320, 1221, 1230], X=[1, None, 3, 4, 5, 6])
    history.add("s", range(-50, 0, 10), Y=0)
    assert drawn(lines(history, X)[0]) == [1, None, 3, 4, None, 5, 6]


def test_samples_that_are_always_far_apart_are_joined():
    [line] = lines(Written().add("s", [0, 905, 1810, 2715, 9000], X=1), X)
    assert drawn(line) == [1, 1, 1, 1, None, 1]


def test_a_short_outage_survives_thinning_with_its_exact_ends():
    times = [*range(5000), *range(5012, 10_000)]
    [line] = lines(Written().add("s", times, X=1).event("s", 5011, "restart"), X, buckets=20)
    [gap] = np.flatnonzero(np.isnan(line.values))
    assert list(line.times[[gap - 1, gap + 1]] - T0) == [4999, 5012]


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.integers(1, 30), st.floats(0, 0.9))
def test_the_points_are_bounded_ordered_and_hold_the_extremes(seed, buckets, missing):
    random = np.random.default_rng(seed)
    times = np.cumsum(random.choice([1, 5, 2000], 400, p=[0.6, 0.38, 0.02]))
    values = np.where(random.random(400) < missing, np.nan, random.normal(size=400))
    column = [None if np.isnan(value) else value for value in values]
    [line] = lines(Written().add("s", times, X=column), X, buckets)
    assert len(line.times) <= 5 * buckets + 4
    assert (np.diff(line.times) >= 0).all()
    assert (np.nanmin(line.values), np.nanmax(line.values)) == (
        np.nanmin(values),
        np.nanmax(values),
    )


def test_stacked_lines_share_their_times_and_hold_their_values():
    history = Written().add("a", [0, 20], X=[1, 2]).add("b", [10, 40], X=[5, 6])
    a, b = lines(history.event("a", 30, "gone"), X, shared=True)
    assert list(a.times - T0) == list(b.times - T0) == [0, 10, 20, 30, 40]
    assert (drawn(a), drawn(b)) == ([1, 1, 2, None, None], [None, 5, 5, 5, 6])


def test_a_thinned_stack_keeps_the_peak_of_its_sum_and_its_outage():
    spike = np.where(np.arange(3000) == 1234, 90, 10)
    history = Written().add("a", range(0, 6000, 2), X=spike).add("b", range(1, 6000, 2), X=1)
    history.add("a", [7000, 7002], X=10).poll(6500, ok=False)
    a, b = lines(history, X, buckets=10, shared=True)
    assert len(a.times) < 30
    assert np.nanmax(a.values + b.values) == 91
    assert drawn(a)[-3:] == [None, 10, 10]


def test_a_metric_or_pool_that_is_missing_gives_nothing_to_draw():
    history = Written().add("s", [0], Y=1)
    assert [len(line.times) for line in lines(history, X)] == [0]
    assert [len(line.times) for line in lines(history, X, shared=True)] == [0]
    assert lines(history, Query(("other",), metrics=("X",))) == []


def test_too_many_lines_or_days_are_refused():
    names = tuple(map(str, range(MAX_LINES + 1)))
    with pytest.raises(InputError, match=f"choose up to {MAX_LINES}"):
        lines(Written(), Query(("p",), names=names, metrics=("X",)))
    history = Written().add("s", [0, (MAX_CHART_DAYS + 1) * 86_400], X=1)
    with pytest.raises(InputError, match=f"up to {MAX_CHART_DAYS} days"):
        lines(history, X)
    assert len(lines(history, Query(("p",), metrics=("X",), start=0, end=T0))[0].times) == 1
