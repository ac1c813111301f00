"""`simulate` and `compare` on a changed pool, and on a clone."""

import json

import pytest

from tests.dashboard.cli.test_commands import caraway as caraway


@pytest.fixture
def busy(caraway, recordings):
    """The options for a clone of a real pool: 12 cores, and 81 jobs of three people."""
    files = (recordings / "busy-pool" / name for name in ("history.ads", "slots-before.ads"))
    assert caraway("import", *files, "--pool", "busy").status == 0
    return "--from-pool", "busy"


def test_more_cores_shorten_a_real_pools_waits(caraway, busy):
    answer = json.loads(caraway("compare", *busy, "--add-machines", 3, "--json").out)
    present, changed = answer["variants"]
    assert "alice@example.org" in changed["gain"]
    assert changed["lose"] == []
    assert changed["pool"]["jobs"]["mean"] == answer["backtest"]["observed"]["jobs"] == 81
    # With nothing changed, a what-if's seeds are among those of its back-test.
    low, high = answer["backtest"]["mean_wait_range"]
    assert low <= present["pool"]["mean_wait"]["mean"] <= high


def test_a_setting_on_a_clone_is_a_change_and_the_error_stands_beside_it(caraway, busy):
    out = caraway("compare", *busy, "--set", "CLAIM_WORKLIFE=0", "--seeds", 2).out
    assert "CLAIM_WORKLIFE = 0: Mean wait: up from" in out
    assert "The back-test is" in out
    assert "\nassumed " in out


def test_a_clone_is_simulated_at_its_own_time(caraway, busy):
    result = caraway("simulate", *busy, "--scale-load", 2, "--kind", "job")
    assert len(result.rows) == 2 * 81
    assert {row["time"][:13] for row in result.rows} == {"2026-12-26T11"}
    assert "The back-test is" in result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--from", "now-1d"], "no pool to clone"),
        (["--from-pool", "busy", "--scenario", "campus"], "exclude each other"),
        (["--variant", "new.conf"], "give NAME=FILE"),
        (["--csv", "--json"], "exclude each other"),
    ],
)
def test_a_mistake_gets_one_line(caraway, arguments, message):
    result = caraway("compare", *arguments)
    assert (bool(result.status), result.out, result.err.count("\n")) == (True, "", 1)
    assert message in result.err


@pytest.mark.parametrize("change", [("--vary", "NUM_CPUS=8,16"), ("--set", "SIM_MACHINES=10")])
def test_a_knob_that_cannot_change_a_clones_machines_is_refused(caraway, busy, change):
    done = caraway("compare", *busy, *change)
    assert done.status == 1
    assert "cannot change a clone" in done.err
    assert "--add-machines" in done.err
