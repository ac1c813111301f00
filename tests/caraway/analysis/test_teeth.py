import pytest

from caraway.analysis.recent.sawtooth import measure
from tests.caraway.histories import T0, Written, only_name, simulated

RECENT = "RecentJobsSubmitted"


def ring(window, quantum, level=1):
    return {
        "STATISTICS_WINDOW_SECONDS": window,
        "STATISTICS_WINDOW_QUANTUM": quantum,
        "STATISTICS_TO_PUBLISH": f"SCHEDD:{level} DC:{level}",
    }


def teeth(settings, workload, duration, metric=RECENT, **options):
    history, pool = simulated(settings, workload, duration, metrics=(metric,), **options)
    return measure(history, pool, only_name(history, pool), metric)


def test_a_real_quantum_of_20_swings_from_41_to_60(recordings, load):
    store = load(recordings / "quantum-20" / "schedd-direct.csv")
    found = measure(store, "p", only_name(store), RECENT.lower())
    assert (found.low, found.high, found.period, found.window, found.quantum) == (
        41,
        60,
        20,
        60,
        20,
    )
    assert found.drop == pytest.approx(19 / 60)
    # The values 41 to 60 are 19 to 0 short of the true 60.
    assert found.mean_error == pytest.approx(9.5, abs=0.3)
    assert found.summary == "drops 32% every 20 s"


@pytest.mark.parametrize("file", ["schedd-direct.csv", "schedd-collector.csv"])
@pytest.mark.parametrize(("folder", "period"), [("quantum-20", 20), ("quantum-1", None)])
def test_real_teeth_are_told_from_a_workloads_ups_and_downs(recordings, load, folder, period, file):
    store = load(recordings / folder / file)
    for metric in (RECENT, "RecentJobsStarted", "RecentDCSelectWaittime", "NaiveJobStartRate"):
        found = measure(store, "p", only_name(store), metric)
        assert found.period == period, metric
        assert (found.summary == "no visible teeth") == (period is None)


def test_the_first_window_after_each_start_is_left_out(recordings, load):
    store = load(recordings / "schedd-restart" / "schedd-direct.csv")
    found = measure(store, "p", only_name(store), RECENT)
    assert (found.low, found.high, found.period) == (41, 60, 20)


@pytest.mark.parametrize("level", [1, 2])
def test_no_figures_are_given_while_the_first_window_fills(level):
    found = teeth(ring(1200, 240, level), "steady rate=1 runtime=2", 600, step=5)
    assert (found.summary, found.samples, found.low) == (
        "the first window is still filling",
        0,
        None,
    )


def test_stock_settings_drop_a_fifth_every_four_minutes():
    found = teeth({}, "steady every=5 runtime=2", 3600, step=5)
    assert (found.period, found.window) == (240, 1200)
    assert found.drop == pytest.approx(0.2, abs=0.01)
    assert (found.low, found.high) == pytest.approx((193, 240), abs=2)


@pytest.mark.parametrize("level", [1, 2])
@pytest.mark.parametrize(
    "workload", ["bursts every=45 count=30 runtime=2", "poisson rate=0.1 runtime=2"]
)
def test_jobs_leaving_a_smooth_window_are_no_teeth(workload, level):
    found = teeth(ring(60, 1, level), workload, 600)
    assert found.high > 1.5 * found.low
    assert (found.drop, found.period) == (None, None)


def test_a_lone_job_leaving_a_coarse_window_is_no_tooth():
    found = teeth(ring(100, 20, 2), "steady every=150 runtime=2", 900)
    assert (found.quantum, found.summary) == (20, "no visible teeth")


def test_teeth_finer_than_the_samples_are_not_measured():
    found = teeth(ring(60, 20, 2), "steady rate=1 runtime=2", 900, step=17)
    assert (found.summary, found.drop) == ("samples too far apart to show 20 s teeth", None)


def test_a_published_value_keeps_its_own_teeth_beside_a_redrawn_one(recordings, load):
    store = load(recordings / "quantum-20" / "schedd-direct.csv")
    periods = [
        measure(store, "p", only_name(store), metric, window=60, quantum=10).period
        for metric in (RECENT, f"Published{RECENT}", f"True{RECENT}")
    ]
    assert periods == [10, 20, None]


def test_any_other_metric_has_levels_but_no_teeth():
    history = Written().add("s", range(4), TotalIdleJobs=[9, 1, None, 5])
    assert measure(history, "p", "s", "TotalIdleJobs")[1:7] == (3, 1, 9, 5, None, None)
    assert measure(history, "p", "s", "TotalIdleJobs", start=T0 + 9).summary == "no samples"


def test_one_snapshot_tells_nothing_of_teeth():
    history = Written().add(
        "s", [0], RecentJobsSubmitted=5, StatsLifetime=9000, RecentStatsLifetime=60
    )
    assert measure(history, "p", "s", RECENT).summary == "too few samples to tell"


def test_coarse_samples_say_why_they_show_less_than_the_finding(recordings, load):
    store = load(recordings / "daemon-history" / "schedd_daemon_history")
    found = measure(store, "p", only_name(store), RECENT)
    # Of the 20 jobs that leave a window of 60 at each edge, 10 are made up by the next sample.
    assert found.summary == (
        "drops 20% every 20 s in samples 10 s apart, which miss the tips of teeth of 33%"
    )
