import numpy as np
import pytest

from caraway.analysis.series.query import Query
from caraway.analysis.series.thinning import lines
from tests.caraway.histories import T0, Written, column, exported, only_name, series, simulated

RATE = "JobSubmissionRate"


def schedd(times, submitted, started, lifetimes=None, history=None, name="s"):
    lifetimes = lifetimes or [time - start for time, start in zip(times, started, strict=True)]
    return (history or Written()).add(
        name,
        times,
        JobsSubmitted=submitted,
        DaemonStartTime=[T0 + start for start in started],
        StatsLifetime=lifetimes,
    )


def test_the_true_rate_is_level_where_the_naive_one_swings(recordings, load):
    store = load(recordings / "quantum-20" / "schedd-direct.csv")
    frame = series(store, "p", "schedd", only_name(store), [RATE, f"Naive{RATE}"]).iloc[60:]
    assert set(frame[RATE]) == {1.0}
    assert frame[f"Naive{RATE}"].min() == pytest.approx(0.68, abs=0.01)
    assert frame[f"Naive{RATE}"].max() == 1.0


def test_half_a_job_a_second_is_not_rounded_away():
    history = schedd([0, 10, 20], [0, 5, 10], [-100] * 3)
    assert [row[RATE] for row in exported(history, RATE)] == ["", "0.5", "0.5"]


def test_the_daemons_own_clock_times_the_rate():
    history = schedd([0, 15], [0, 20], [-100] * 2, lifetimes=[100, 110])
    assert column(history, RATE) == [None, 2]


def test_without_that_clock_the_sample_times_do():
    history = Written().add("s", [0, 10, 40, 45], JobsSubmitted=[0, 20, 50, 70])
    assert column(history, RATE) == [None, 2, 1, 4]


def test_a_lifetime_that_stands_still_is_no_restart_and_loses_no_job():
    history = Written().add("s", [0, 30, 31], JobsSubmitted=[0, 30, 36], StatsLifetime=[9, 39, 39])
    assert column(history, RATE) == [None, 1, None]
    assert column(history, f"{RATE}_1m") == [None, 1, 1.2]


def test_daemons_are_differenced_before_they_are_added():
    history = schedd([0, 300], [1000, 1300], [-5000, -5000], name="a")
    schedd([0, 300], [5000, 30], [-5000, 240], history=history, name="b")
    assert column(history, RATE, "a")[1] * 300 + column(history, RATE, "b")[1] * 60 == 330
    assert [row[RATE] for row in exported(history, RATE, total=True)] == ["", "1.5"]


def test_a_restart_is_caught_when_the_counter_ends_up_higher():
    assert column(schedd([0, 300], [10, 400], [-20, 100]), RATE) == [None, 2]


def test_a_shorter_lifetime_shows_a_restart_when_no_start_time_does():
    history = Written().add("s", [0, 300], JobsSubmitted=[10, 100], StatsLifetime=[900, 50])
    assert column(history, RATE) == [None, 2]


def test_a_fall_that_no_restart_explains_is_a_gap():
    history = Written().add("s", [0, 10, 20], JobsSubmitted=[500, 5, 15])
    assert column(history, RATE) == [None, None, 1]


def test_an_ad_from_the_second_of_a_restart_has_no_rate():
    assert column(schedd([0, 10, 20], [50, 0, 10], [-50, 10, 10]), RATE) == [None, None, 1]


def test_a_missing_counter_is_a_gap_and_not_a_spike():
    history = schedd([0, 10, 20, 30], [100, None, 120, 130], [-50] * 4)
    assert column(history, RATE) == [None, None, None, 1]


def test_a_trailing_rate_does_not_count_a_gap_as_idle_time():
    history = schedd([0, 10, 20, 30, 40], [100, 110, None, 130, 140], [-50] * 5)
    assert column(history, f"{RATE}_1m") == [None, 1, None, None, 1]


def test_five_polls_of_one_ad_are_one_sample():
    def ad(time, submitted):
        return {
            "MyType": "Scheduler",
            "Name": "s",
            "LastHeardFrom": T0 + time,
            "JobsSubmitted": submitted,
        }

    replies = {time: [ad(0, 0)] for time in range(0, 300, 60)} | {300: [ad(300, 300)]}
    assert column(Written().replies("schedd", replies), RATE) == [None, 1]


def test_the_first_rate_of_a_range_uses_the_sample_before_it():
    history = schedd([0, 5000], [0, 2500], [-1, -1])
    assert column(history, RATE, start=T0 + 4000) == [0.5]


def test_a_trailing_rate_spans_a_whole_minute_across_a_restart():
    times = [0, 30, 60, 90, 400, 430, 460]
    history = schedd(times, [0, 60, 60, 90, 400, 20, 30], [-50] * 5 + [420] * 2)
    # The last two reach back to the samples at 90 and 400.
    assert column(history, f"{RATE}_1m") == [None, 2, 1, 0.5, 1, 330 / 340, 0.5]
    assert column(history, f"{RATE}_1m", start=T0 + 90, end=T0 + 90) == [0.5]


@pytest.mark.parametrize("file", ["schedd-direct.csv", "schedd-collector.csv"])
def test_a_real_restart_leaves_a_gap_and_a_mark_but_no_spike(recordings, load, file):
    store = load(recordings / "schedd-restart" / file)
    [restart] = [event for event in store.events("p") if event.what == "restart"]
    [line] = lines(store, Query(("p",), metrics=(RATE,)))
    [gap] = np.flatnonzero(np.isnan(line.values))
    assert line.times[gap - 1] < restart.time < line.times[gap + 1]
    for side in (line.values[:gap], line.values[gap + 1 :]):
        assert side.mean() == pytest.approx(1, abs=0.05)
        # One job of jitter in a 5 s interval is a fifth of the rate.
        assert 0 < side.min() <= side.max() <= 1.2


def test_rates_do_not_depend_on_the_quantum():
    rates = []
    for quantum in (1, 240):
        settings = {"STATISTICS_WINDOW_QUANTUM": quantum}
        history, pool = simulated(settings, "poisson rate=0.5 runtime=5", 600, 10, metrics=(RATE,))
        rates.append(column(history, RATE, only_name(history, pool), pool=pool))
    assert rates[0] == rates[1]
    assert np.mean(rates[0][1:]) == pytest.approx(0.5, abs=0.1)


def test_means_and_goodput_are_gaps_until_there_is_something_to_divide_by():
    history = Written().add(
        "s",
        [0, 10],
        JobsStarted=[0, 4],
        JobsAccumTimeToStart=[0, 10],
        RecentJobsCompleted=[0, 2],
        RecentJobsAccumRunningTime=[0, 90],
        RecentJobsAccumBadputTime=[0, 30],
    )
    assert column(history, "MeanTimeToStart") == [None, 2.5]
    assert column(history, "RecentMeanRunningTime") == [None, 45]
    assert column(history, "RecentGoodput") == [None, 0.75]


def test_without_a_lifetime_the_start_time_times_the_first_rate_after_a_restart():
    history = Written().add("s", [0, 300], JobsSubmitted=[9, 50], DaemonStartTime=[T0, T0 + 200])
    assert column(history, RATE) == [None, 0.5]


def test_a_long_downtime_dilutes_a_trailing_rate_only_within_its_span():
    history = schedd([0, 9000, 9030, 9060], [500, 30, 60, 90], [-500] + [8970] * 3)
    assert column(history, f"{RATE}_1m") == [None, 0.5, 1, 1]


@pytest.mark.parametrize(("span", "seconds"), [("1m", 60), ("10m", 600), ("1h", 3600)])
def test_no_trailing_rate_spikes_at_a_simulated_restart(span, seconds):
    metric = f"{RATE}_{span}"
    history, pool = simulated(
        {}, "steady rate=1 runtime=2", 900, 15, events=("600:restart",), metrics=(metric,)
    )
    rates = column(history, metric, only_name(history, pool), pool=pool)
    # The jobs of the ten seconds' downtime are submitted late, and so may fall into a later span.
    assert max(rate for rate in rates if rate is not None) <= 1 + 10 / seconds


@pytest.mark.parametrize("file", ["schedd-direct.csv", "schedd-collector.csv"])
def test_completions_over_ten_minutes_stay_below_submissions_at_a_real_restart(
    recordings, load, file
):
    store = load(recordings / "schedd-restart" / file)
    assert series(store, "p", "schedd", only_name(store), ["JobCompletionRate_10m"]).max().max() < 1


def test_the_duty_cycle_between_two_ads_follows_from_the_lifetime_figure():
    # Busy for 100, 110 and 210 s in all, then for 5 s of a new life's first 20.
    history = Written().add(
        "s",
        [0, 100, 200, 300],
        DaemonCoreDutyCycle=[100 / 1000, 110 / 1100, 210 / 1200, 5 / 20],
        DaemonStartTime=[T0 - 1000] * 3 + [T0 + 280],
    )
    assert column(history, "DutyCycle")[1:] == pytest.approx([0.1, 1, 0.25])
    assert column(history, "DutyCycle", start=T0 + 200)[0] == pytest.approx(1)
    assert "DutyCycle" not in exported(history)[0]


def test_a_duty_cycle_is_never_negative():
    history = Written().add("s", [0, 10], DaemonCoreDutyCycle=[0.3, -0.02], StatsLifetime=[9, 19])
    assert column(history, "DutyCycle") == [None, 0]
