import numpy as np
import pytest

from caraway.analysis.recent.sawtooth import measure
from caraway.analysis.series.query import Query, rewindow_notes
from tests.caraway.histories import T0, Written, column, exported, only_name, simulated

RECENT = "RecentJobsSubmitted"
TRUE = f"True{RECENT}"


@pytest.mark.parametrize("metric", [RECENT, "RecentDCSelectWaittime"])
def test_a_real_quantum_of_1_redrawn_at_20_has_the_levels_of_a_real_20(recordings, load, metric):
    load(recordings / "quantum-1" / "schedd-direct.csv", pool="fine")
    store = load(recordings / "quantum-20" / "schedd-direct.csv", pool="coarse")
    name = only_name(store, "fine")
    redrawn = measure(store, "fine", name, metric, window=60, quantum=20)
    real = measure(store, "coarse", name, metric)
    assert (redrawn.low, redrawn.high, redrawn.mean) == pytest.approx(
        (real.low, real.high, real.mean), abs=2
    )
    assert redrawn.period == real.period == 20


def test_a_real_schedd_redrawn_under_its_own_ring_is_what_it_published(recordings, load):
    store = load(recordings / "quantum-20" / "schedd-direct.csv")
    rows = exported(store, RECENT, window=60, quantum=20)
    assert len(rows) > 200
    assert [row[RECENT] for row in rows] == [row[f"Published{RECENT}"] for row in rows]


@pytest.mark.parametrize("seed", range(10))
def test_redrawing_agrees_with_the_engines_own_ring(seed):
    window, quantum = np.random.default_rng(seed).integers(1, (90, 40)).tolist()

    def values(metric, settings, **ring):
        jobs = "poisson rate=0.7 runtime=3"
        history, pool = simulated(settings, jobs, 200, seed=seed, metrics=(RECENT,))
        return np.array(column(history, metric, only_name(history, pool), pool=pool, **ring))

    own = {"STATISTICS_WINDOW_SECONDS": window, "STATISTICS_WINDOW_QUANTUM": quantum}
    error = values(RECENT, {}, window=window, quantum=quantum) - values(RECENT, own)
    # Samples cannot show on which side of an edge the jobs of the second before it fell.
    assert 0 <= error.min() <= error.max() <= np.diff(values("JobsSubmitted", own)).max()


def steady(times, started=0, **more):
    ages = np.array(times) - started
    counters = dict.fromkeys(("JobsSubmitted", "DCSelectWaittime", "StatsLifetime"), ages)
    return Written().add("s", times, DaemonStartTime=T0 + np.array(started), **counters, **more)


def test_the_job_ring_rounds_down_and_daemon_cores_rounds_up():
    history = steady(range(400))
    assert max(column(history, RECENT, window=100, quantum=30)) == 90
    assert max(column(history, "RecentDCSelectWaittime", window=100, quantum=30)) == 120
    [note] = rewindow_notes(history, Query(("p",), window=100, quantum=30))
    assert "up to 90 s and DaemonCore's up to 120 s" in note


def test_the_naive_rate_follows_the_redrawn_window():
    history = steady(range(200), RecentStatsLifetime=1200)
    naive = column(history, "NaiveJobSubmissionRate", start=T0 + 60, window=60, quantum=20)
    assert (min(naive), max(naive)) == (41 / 60, 1)


def test_the_true_count_slides_and_starts_again_at_a_restart():
    times = [10, 20, 30, 40, 50, 60, 70]
    history = steady(times, np.array([0, 0, 0, 0, 45, 45, 45]), RecentWindowMax=15)
    assert column(history, TRUE) == [10, 15, 15, 15, 5, 15, 15]
    assert column(history, TRUE, start=T0 + 40, end=T0 + 40) == [15]


def test_the_true_count_is_a_gap_until_a_window_of_history_has_been_seen():
    history = steady([0, 30, 60, 90], started=-9000, RecentStatsLifetime=60)
    assert column(history, TRUE) == [None, None, 60, 60]


def test_the_true_count_is_not_guessed_across_a_long_silence():
    history = steady([0, 60, 9000, 9060, 9090], started=-9000, RecentStatsLifetime=60)
    assert column(history, TRUE) == [None, 60, None, 60, 60]


def test_the_true_count_of_a_daemon_just_one_window_old_is_its_counter():
    assert column(steady([60], RecentWindowMax=60), TRUE) == [60]


def test_daemon_core_has_a_window_of_its_own():
    history = steady(range(0, 300, 10), RecentWindowMax=100, DCRecentWindowMax=120)
    assert column(history, TRUE)[-1] == 100
    assert column(history, "TrueRecentDCSelectWaittime")[-1] == 120


@pytest.mark.parametrize(
    ("step", "quantum", "coarse"), [(1, 1, False), (10, 20, False), (15, 20, True), (300, 1, True)]
)
def test_samples_too_coarse_for_the_quantum_are_said_to_be(step, quantum, coarse):
    notes = rewindow_notes(steady(range(0, 900, step)), Query(("p",), window=60, quantum=quantum))
    assert [f"{step} s apart, too coarse" in note for note in notes] == [True] * coarse


def test_what_cannot_be_redrawn_is_named():
    query = Query(("p",), metrics=(RECENT, "RecentJobsStarted"), window=60, quantum=20)
    assert rewindow_notes(steady([500]), query) == [
        "RecentJobsStarted cannot be redrawn: p has no samples of JobsStarted.",
        "One sample cannot be redrawn: that takes at least a window of history.",
    ]


def test_a_quantum_longer_than_the_window_leaves_one_slot():
    values = column(steady(range(100)), RECENT, start=T0 + 30, window=10, quantum=30)
    assert (min(values), max(values)) == (1, 30)


def test_the_true_count_does_not_reach_back_across_a_cleared_counter():
    cleared = Written().add("s", [0, 10, 20, 30], JobsSubmitted=[90, 99, 2, 7], RecentWindowMax=10)
    assert column(cleared, TRUE) == [None, 9, None, 5]


def test_a_restart_cuts_the_true_count_even_if_the_counter_ends_up_higher():
    history = Written().add(
        "s",
        [0, 300],
        JobsSubmitted=[5, 40],
        DaemonStartTime=[T0 - 900, T0 + 280],
        RecentWindowMax=60,
    )
    assert column(history, TRUE) == [None, 40]


def test_at_level_1_daemon_cores_window_is_where_its_lifetime_stopped():
    history = steady(
        [80, 200], RecentStatsLifetime=100, DCRecentStatsLifetime=120, DCStatsLifetime=180
    )
    assert column(history, "TrueRecentDCSelectWaittime")[-1] == 120


def test_daemon_cores_lifetime_in_whole_quanta_is_no_window_while_it_fills():
    history = steady([50], RecentStatsLifetime=50, DCRecentStatsLifetime=40, DCStatsLifetime=40)
    assert column(history, "TrueRecentDCSelectWaittime") == [50]
