"""The rule of what is current at a time."""

import numpy as np
import pytest

from caraway.analysis.series.query import Query
from caraway.analysis.series.thinning import lines
from caraway.state.current import Presence, current_ads, latest_time
from tests.caraway.histories import T0, Written


def current(history, time, kind="schedd"):
    return [each.name for each in current_ads(history, "p", kind, T0 + time)]


def stack_heights(history):
    query = Query(("p",), "accounting", ("a/n", "b/n"), ("Held",))
    return np.nansum([line.values for line in lines(history, query, shared=True)], axis=0).tolist()


@pytest.mark.parametrize(
    ("kind", "step", "hold"),
    [
        ("schedd", 15, 360),
        ("schedd", 300, 600),
        ("schedd", 600, 915),
        ("schedd", 86_400, 900),
        ("negotiator", 60, 480),
        ("collector", 15, 915),
    ],
)
def test_an_ad_is_overdue_by_its_own_rhythm(kind, step, hold):
    history = Written().add("s", range(-5 * step, 1, step), kind, X=1)
    assert (current(history, hold, kind), current(history, hold + 1, kind)) == (["s"], [])


@pytest.mark.parametrize(("silence", "gaps"), [(300, 0), (840, 1)])
def test_a_line_bridges_a_quiet_schedd_but_not_a_hole(silence, gaps):
    times = [*range(-300, 1, 15), *range(silence, silence + 300, 15)]
    history = Written().add("s", times, TotalIdleJobs=1)
    for total, shared in ((False, False), (True, False), (False, True)):
        [line] = lines(history, Query(("p",), metrics=("TotalIdleJobs",), total=total), 99, shared)
        assert np.isnan(line.values).sum() == gaps


def test_nothing_is_current_while_polls_fail_and_a_quiet_daemon_is_afterwards():
    history = Written().add("s", [0], X=1).poll(0).poll(15, ok=False).poll(30)
    assert [current(history, time) for time in (14, 15, 29, 30)] == [["s"], [], [], ["s"]]


def test_a_past_time_has_the_values_of_then():
    history = Written().add("s", [0, 60], X=[1, 2], Y=[None, 5])
    [then] = current_ads(history, "p", "schedd", T0 + 59, ["X", "Y"])
    assert (then.time, then.ad) == (T0, {"Name": "s", "X": 1})


def test_a_snapshot_ends_only_the_names_that_were_saved_with_one_of_its_own():
    history = Written()
    for time, names in ((0, "ab"), (20, "c"), (60, "a")):
        for name in names:
            history.add(name, [time], X=1).event(name, time, "listed")
    assert (current(history, 59), current(history, 60)) == (["a", "b", "c"], ["a", "c"])


def test_a_round_of_accounting_ads_takes_effect_at_once_though_it_straddles_a_second():
    history = Written().add("<none>/n", [0, 61], "accounting", Held=12)
    history.add("a/n", [0, 60], "accounting", Held=[4, 12])
    history.add("b/n", [0, 61], "accounting", Held=[8, 0])
    assert stack_heights(history) == [12, 12]


def test_a_slow_round_is_told_from_a_leftover_by_last_update():
    history = Written().add("<none>/n", [0, 60], "accounting", LastUpdate=[0, 45])
    history.add("a/n", [0, 50], "accounting", Held=[4, 12], LastUpdate=[0, 45])
    history.add("b/n", [0, 30], "accounting", Held=[8, 5], LastUpdate=[0, 29])
    assert stack_heights(history) == [12, 12]
    assert current(history, 60, "accounting") == ["<none>/n", "a/n"]


def test_one_negotiators_round_ends_nothing_of_anothers():
    history = Written().add("a/n", [0], "accounting", X=1).add("<none>/m", [60], "accounting", X=1)
    assert current(history, 60, "accounting") == ["<none>/m", "a/n"]


def test_a_polled_pool_answers_for_its_last_poll_even_with_a_sample_from_the_future():
    history = Written().add("s", [0, 10**7], X=1).poll(30)
    assert 30 <= latest_time(history, "p") - T0 <= 45
    assert latest_time(history, "p", T0 + 10) == T0 + 10
    assert latest_time(history, "other") is None


@pytest.mark.parametrize(("failures", "end"), [([30], 30), ([], 15 + 361)])
def test_a_band_ends_where_its_value_does_and_not_halfway_through_the_outage(failures, end):
    history = Written().add("s", [0, 15, 86_400], X=1)
    for time in failures:
        history.poll(time, ok=False)
    [band] = lines(history, Query(("p",), metrics=("X",)), shared=True)
    assert band.times[np.isnan(band.values)].tolist() == [T0 + end]


@pytest.mark.parametrize("kind", ["accounting", "submitter", "schedd"])
def test_names_that_share_a_span_get_what_each_would_alone(kind):
    random, history = np.random.default_rng(0), Written()
    names = [f"{user}/{sender}" for user in ("<none>", "a", "b", "c") for sender in "mn"]
    for name in names:
        times = np.unique(random.integers(60, size=4 if "<none>" in name else 30))
        history.add(name, times, kind, LastUpdate=random.integers(4, size=len(times)))
    for name in random.choice(names, 3):
        history.event(name, int(random.integers(60)), "gone", kind)
    presence = Presence(history, "p", kind, T0, T0 + 60)
    for name in names:
        for time in range(T0, T0 + 60, 2):
            assert presence.span(name, time) == tuple(
                np.ravel(presence.spans(name, np.array([time])))
            )
