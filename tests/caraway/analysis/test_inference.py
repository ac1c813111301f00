import random

import pytest

from caraway.analysis.recent.inference import RING_ATTRIBUTES, infer_ring
from caraway.analysis.series.derived import SeriesReader
from tests.caraway.histories import T0, only_name, simulated

LEVEL_2 = ("RecentWindowMax", "RecentStatsTickTime", "StatsLastUpdateTime")
TIMER = ("MonitorSelfTime",)


def inferred(history, pool="p", without=(), start=None, daemon_core=False):
    attributes = sorted(RING_ATTRIBUTES - set(without))
    samples = SeriesReader(history, pool, "schedd").read(
        only_name(history, pool), attributes, start, None
    )
    return infer_ring(samples, daemon_core)


def run(window, quantum, workload, duration, level=1, **options):
    settings = {
        "STATISTICS_WINDOW_SECONDS": window,
        "STATISTICS_WINDOW_QUANTUM": quantum,
        "STATISTICS_TO_PUBLISH": f"SCHEDD:{level} DC:{level}",
    }
    return simulated(settings, workload, duration, metrics=("JobsSubmitted",), **options)


@pytest.mark.parametrize("without", [(), TIMER])
def test_a_real_daemon_history_gives_away_its_ring(recordings, load, without):
    found = inferred(load(recordings / "daemon-history" / "schedd_daemon_history"), without=without)
    assert (found.window, found.quantum) == (60, 20)


@pytest.mark.parametrize("without", [(), LEVEL_2])
@pytest.mark.parametrize(
    ("folder", "quantum"), [("quantum-20", 20), ("quantum-1", 1), ("schedd-restart", 20)]
)
def test_real_rings_are_found_with_or_without_tick_times(
    recordings, load, folder, quantum, without
):
    found = inferred(load(recordings / folder / "schedd-direct.csv"), without=without)
    assert (found.window, found.quantum) == (60, quantum)


def random_case(seed, steps):
    dice = random.Random(seed)
    quantum = dice.choice([1, 2, 3, 5, 7, 10, 15, 20, 30, 45])
    window = dice.choice([quantum * dice.randint(1, 8), dice.randint(1, 8 * quantum)])
    step = dice.choice(steps(quantum))
    duration = max(window, quantum, step, 10) * dice.randint(8, 12)
    return dice, window, quantum, step, duration


@pytest.mark.parametrize("seed", range(60))
def test_the_answer_is_right_or_there_is_none(seed):
    dice, window, quantum, step, duration = random_case(seed, lambda _: [2, 5, 10, 15, 60])
    workload = dice.choice(["steady every=5", "poisson rate=0.2", "bursts every=30 count=7"])
    history, pool = run(
        window,
        quantum,
        f"{workload} runtime={dice.choice([2, 40])}",
        duration,
        level=dice.choice([1, 1, 2]),
        step=step,
        via=dice.choice(["direct", "collector"]),
        seed=seed,
        events=dice.choice([(), (f"{duration // 2}:restart",), (f"{duration // 3}:reconfig",)]),
    )
    for without in ((), TIMER):
        for daemon_core in (False, True):
            found = inferred(history, pool, without, T0 + duration // 5, daemon_core)
            assert not found.quanta or quantum in found.quanta
            assert daemon_core or found.window in (window, None)


@pytest.mark.parametrize("seed", range(15))
def test_fine_samples_of_a_busy_schedd_always_tell(seed):
    _, window, quantum, step, duration = random_case(seed, lambda q: [max(1, q // 10)])
    history, pool = run(window, quantum, "poisson rate=1 runtime=2", duration, step=step, seed=seed)
    found = inferred(history, pool, without=TIMER)
    assert (found.window, found.quantum) == (window, quantum)


def test_a_stock_daemon_history_tells_through_the_timer():
    history, pool = run(1200, 240, "poisson rate=0.02 runtime=60", 8 * 3600, step=900)
    assert inferred(history, pool, start=T0 + 3600) == (1200, (240,))
    assert inferred(history, pool, TIMER, start=T0 + 3600).quantum is None


def test_a_timer_that_the_counters_contradict_is_not_believed():
    settings = {
        "STATISTICS_WINDOW_SECONDS": 60,
        "STATISTICS_WINDOW_QUANTUM": 5,
        "STATISTICS_WINDOW_QUANTUM_DC": 30,
    }
    history, pool = simulated(settings, "steady rate=1 runtime=2", 300, metrics=("JobsStarted",))
    assert inferred(history, pool).quantum == 5
    assert inferred(history, pool, daemon_core=True).quantum == 30


def test_a_window_that_has_not_filled_is_not_taken_for_the_window():
    history, pool = run(1200, 240, "steady rate=1 runtime=2", 600, step=10)
    assert inferred(history, pool) == (None, ())
