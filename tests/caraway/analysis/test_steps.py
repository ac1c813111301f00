"""Exports by step, and names with wildcards."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caraway.analysis.series import slices
from caraway.analysis.series.export import export_csv
from caraway.analysis.series.query import Query
from caraway.analysis.steps import aggregates
from caraway.analysis.steps.aggregates import Step
from caraway.errors import InputError
from caraway.text.times import parse_moment
from tests.caraway.histories import T0, Written, exported


def stepped(history, metric, seconds, agg, **options):
    """Rows of seconds after T0, name and value."""
    query = Query(("p",), metrics=(metric,), **options)
    text = b"".join(export_csv(history, query, Step(seconds, agg))).decode()
    return [
        (parse_moment(row["time"]) - T0, row["name"], float(row[metric]) if row[metric] else None)
        for row in csv.DictReader(io.StringIO(text))
    ]


def increases(values, kind="schedd", **clocks):
    """Of samples in the middle of one step after another."""
    metric = "JobsSubmitted" if kind == "schedd" else "AccumulatedUsage"
    times = range(5, 10 * len(values), 10)
    history = Written().add("s", times, kind, **{metric: values}, **clocks)
    return [value for _, _, value in stepped(history, metric, 10, "increase", kind=kind)]


@pytest.mark.parametrize(("agg", "first"), [("mean", 4), ("min", 2), ("max", 7), ("last", 3)])
def test_a_step_sums_up_its_known_samples_and_an_empty_one_has_no_row(agg, first):
    history = Written().add("s", [0, 20, 40, 59, 60, 200], TotalIdleJobs=[2, 7, 3, None, None, 9])
    assert stepped(history, "TotalIdleJobs", 60, agg) == [
        (0, "s", first),
        (60, "s", None),
        (180, "s", 9),
    ]


def test_a_restart_counts_whole_even_if_the_counter_has_passed_its_old_value():
    assert increases([10, 12, 30, 31], DaemonStartTime=[1, 1, 2, 2]) == [2, 30, 1]
    assert increases([10, 12, 30, 31], StatsLifetime=[50, 60, 4, 14]) == [2, 30, 1]


def test_a_rise_across_a_gap_is_not_lost():
    assert increases([10, None, 17]) == [None, 7]
    assert increases([10, None, 17], DaemonStartTime=[1, 2, 2]) == [None, 17]


def test_without_a_clock_any_fall_is_a_reset():
    assert increases([100, 200, 150, 160]) == [100, 150, 10]


def test_usage_survives_a_restart_of_the_negotiator_but_not_a_reset():
    def usage(values, began):
        return increases(values, "accounting", BeginUsageTime=began, DaemonStartTime=[1, 2, 2])

    assert usage([100, 110, 120], 7) == [10, 10]
    assert usage([100, 110, 120], [7, 7, 9]) == [10, 120]
    assert usage([100, 110, 120], [0, 7, 7]) == [10, 10]
    assert usage([1000, 990, 1005], 7) == [0, 15]
    assert usage([1000, 20, 30], 7) == [20, 10]


def test_usage_as_a_real_accountant_published_it():
    """Two cores in use on 25.7.2: usage is reset at 17 s, and the negotiator restarts at 32 s."""
    times, usage = [0, 14, 18, 20, 30, 42, 59], [26, 54, 4, 8, 28, 52, 86]
    began = [T0 - 12] * 2 + [T0 + 17] * 5
    history = Written().add("a", times, "accounting", AccumulatedUsage=usage, BeginUsageTime=began)
    rows = stepped(history, "AccumulatedUsage", 20, "increase", kind="accounting")
    assert rows == [(0, "a", 28 + 8), (20, "a", 20), (40, "a", 58)]


def test_samples_at_midnight_give_each_day_its_own_increase_and_ranges_add_up():
    day = 86_400
    history = Written().add("s", range(0, 4 * day, day), JobsSubmitted=[5, 6, 16, 116])
    whole = stepped(history, "JobsSubmitted", day, "increase")
    assert whole == [(0, "s", 1), (day, "s", 10), (2 * day, "s", 100)]
    before = stepped(history, "JobsSubmitted", day, "increase", end=T0 + day)
    assert before + stepped(history, "JobsSubmitted", day, "increase", start=T0 + day) == whole


def test_a_total_increase_adds_up_each_daemons_own():
    history = Written().add("a", [1, 5, 9], JobsSubmitted=[100, 103, 2])
    history.add("b", [4, 8], JobsSubmitted=[5000, 5010])
    assert stepped(history, "JobsSubmitted", 10, "increase", total=True) == [(0, "total", 15)]


def test_a_total_is_taken_before_its_maximum():
    history = (
        Written().add("a", [0, 5], TotalIdleJobs=[10, 0]).add("b", [0, 5], TotalIdleJobs=[1, 8])
    )
    rows = stepped(history, "TotalIdleJobs", 10, "max", total=True, end=T0 + 9)
    assert rows == [(0, "total", 11)]


def test_only_counters_increase():
    history = Written().add("s", [1, 2], JobsSubmitted=1, TotalIdleJobs=1, SiteCounter=[1, 4])
    header = next(export_csv(history, Query(("p",)), Step(60, "increase")))
    assert header == b"time,pool,kind,name,JobsSubmitted\n"
    assert stepped(history, "SiteCounter", 60, "increase") == [(0, "s", 3)]
    with pytest.raises(InputError, match="TotalIdleJobs is not a lifetime counter"):
        stepped(history, "TotalIdleJobs", 60, "increase")


def test_years_of_silence_are_skipped(monkeypatch):
    monkeypatch.setattr(aggregates, "_VALUES_PER_PAGE", 10)
    late = 10 * 365 * 86_400
    history = Written().add("s", [0, late], JobsSubmitted=[1, 3])
    assert stepped(history, "JobsSubmitted", 1, "increase") == [(late - 1, "s", 2)]


# For each sample: the seconds since the last, the jobs since, a restart, and a missing value.
TICKS = st.tuples(st.integers(1, 40), st.integers(0, 9), st.booleans(), st.booleans())


@settings(max_examples=20)
@given(st.lists(st.lists(TICKS, min_size=1, max_size=12), min_size=1, max_size=3), st.data())
def test_the_result_is_the_same_however_the_reading_is_cut_up(daemons, data):
    seconds = data.draw(st.sampled_from([1, 10, 60]))
    history, rises, highs = Written(), {}, {}
    for name, ticks in zip("abc", daemons, strict=False):
        time, count, started, unseen = 0, 0, 1, 0
        history.add(name, [0], JobsSubmitted=0, DaemonStartTime=1)
        highs[0, name] = 0
        for elapsed, jobs, restart, missing in ticks:
            if restart:
                count, unseen, started = 0, 0, started + 1
            time, count, unseen = time + elapsed, count + jobs, unseen + jobs
            shown = None if missing else count
            history.add(name, [time], JobsSubmitted=[shown], DaemonStartTime=started)
            closed, within = ((t // seconds * seconds, name) for t in (time - 1, time))
            rises.setdefault(closed, None)
            highs.setdefault(within, None)
            if not missing:
                rises[closed], unseen = (rises[closed] or 0) + unseen, 0
                highs[within] = max(highs[within] or 0, count)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(aggregates, "_VALUES_PER_PAGE", data.draw(st.sampled_from([12, 10**6])))
        patch.setattr(slices, "MAX_VALUES_PER_SLICE", data.draw(st.sampled_from([90, 10**6])))
        for agg, expected in (("increase", rises), ("max", highs)):
            rows = [(*key, value) for key, value in sorted(expected.items())]
            assert stepped(history, "JobsSubmitted", seconds, agg) == rows


@pytest.mark.parametrize(
    ("patterns", "names"),
    [
        (["*@x"], ["a[1]@x", "al@x", "bo@x"]),
        (["??@*"], ["al@x", "bo@x", "bo@y"]),
        (["a[1]*"], ["a[1]@x"]),
        (["bo@y", "bo*"], ["bo@y", "bo@x"]),
        (["b*"], ["b*"]),
    ],
)
def test_names_take_wildcards_and_a_stored_name_stands_for_itself(patterns, names):
    history = Written()
    for name in ("al@x", "bo@x", "bo@y", "a[1]@x", "b*"):
        history.add(name, [0], JobsSubmitted=1)
    assert [row["name"] for row in exported(history, names=tuple(patterns))] == names


def test_a_pattern_that_matches_nothing_is_a_mistake():
    with pytest.raises(InputError, match=r"unknown schedd 'z\*'; use one of al"):
        exported(Written().add("al", [0], JobsSubmitted=1), names=("z*",))
