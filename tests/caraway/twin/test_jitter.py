"""SIM_JITTER makes runs differ by seed, as little as real daemons' runs do."""

from itertools import pairwise
from statistics import mean

import pytest

from tests.caraway.twin.pools import STATIC, cycles, held, make_pool, rows

JITTER = "SIM_JITTER = true\n"


def starts(config, seed):
    pool = make_pool(STATIC + config, rows("0,alice,40,10", "0,bob,40,10"), seed=seed)
    pool.advance(400)
    return [job["JobStartDate"] for job in pool.jobs()]


def test_the_seed_fixes_a_run_and_matters_only_with_jitter():
    assert starts("", 1) == starts("", 2)
    assert starts(JITTER, 1) == starts(JITTER, 1) != starts(JITTER, 2)


def test_a_cycle_is_now_and_then_a_second_late_and_never_early():
    _, *later = cycles(make_pool(JITTER + "NEGOTIATOR_INTERVAL = 20"), 4000)
    periods = [b["Time"] - a["Time"] for a, b in pairwise(later)]
    assert set(periods) == {20, 21}
    assert mean(periods) < 20.15


def test_either_of_two_equal_submitters_may_be_served_first():
    winners = set()
    for seed in range(8):
        pool = make_pool(JITTER + "NUM_CPUS = 1", rows("0,alice,1,99", "0,bob,1,99"), seed=seed)
        pool.advance(50)
        winners |= held(pool).keys()
    assert winners == {"alice", "bob"}


def test_runs_take_as_long_on_average():
    pool = make_pool(JITTER + "SIM_JOB_OVERHEAD = 2", rows("0,alice,400,10"))
    pool.advance(2000)
    lasted = [job["RemoteWallClockTime"] for job in pool.jobs()]
    assert len(set(lasted)) > 2
    assert mean(lasted) == pytest.approx(12, abs=0.2)
