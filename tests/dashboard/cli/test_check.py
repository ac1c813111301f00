"""`caraway check` on several pools, with a config, and as a monitoring plugin."""

import json
import time

import pytest

from caraway.api.site_files import load_thresholds
from caraway.findings.judge import THRESHOLDS_KEY
from caraway.model.records import Batch, Poll, PoolInfo, Sample
from caraway.store import Store
from dashboard.context.console import Console
from tests.dashboard.cli import test_commands

caraway = test_commands.caraway

LENIENT = "signal,kind,warning,critical\nduty-cycle,schedd,,\n"


@pytest.fixture
def add(tmp_path):
    """Stores a live pool with one sample of a schedd, and polls that failed so long ago."""

    def add(pool, age=0, failed=(), name="s", **values):
        now = int(time.time())
        samples = [Sample("schedd", name, now - age, values)] if values else []
        polls = [Poll(now - ago, False, 1, "no route") for ago in failed]
        with Store.open(str(tmp_path / "data")) as store:
            store.append([Batch(PoolInfo(pool, "live", pool), samples, polls=polls)])

    return add


@pytest.mark.parametrize("pools", [("--pool", "a", "--pool", "b"), ("--all",)])
def test_every_pool_is_judged_and_named(caraway, add, pools):
    add("a", RecentDaemonCoreDutyCycle=0.99)
    add("b", RecentDaemonCoreDutyCycle=0.91)
    result = caraway("check", *pools, "--json")
    seen = [(each["evidence"]["pool"], each["severity"]) for each in json.loads(result.out)]
    assert (result.status, seen) == (2, [("a", "critical"), ("b", "warning")])
    assert caraway("check", *pools).out.startswith("critical: duty-cycle (s) in a: ")


@pytest.mark.parametrize(("duty", "status"), [(0.1, 3), (0.91, 3), (0.99, 2)])
def test_a_pool_that_nobody_samples_is_unknown_unless_another_is_critical(
    caraway, add, duty, status
):
    add("old", age=1000, JobsStarted=1)
    add("new", RecentDaemonCoreDutyCycle=duty)
    result = caraway("check", "--all")
    assert result.status == status
    assert "unknown: not-sampled (old): The newest sample" in result.out


@pytest.mark.parametrize("values", [{}, {"JobsStarted": 1}])
def test_a_pool_that_does_not_answer_is_critical_however_old_its_samples(caraway, add, values):
    add("cm", age=5000, failed=(20, 5), **values)
    result = caraway("check", "--pool", "cm")
    assert result.status == 2
    assert "no route" in result.out.splitlines()[0]


def test_the_output_has_no_bar_for_nagios_to_split_at(caraway, add):
    add("cm", name="a|b", RecentJobsExitException=30, RecentJobsNotStarted=50)
    out = caraway("check", "--pool", "cm").out
    assert out.count("critical: shadow-exceptions") == 1
    assert "|" not in out
    assert "NumShadowStarts - NumJobStarts > 10" in out


def test_with_its_config_a_pool_is_not_advised_what_it_has(caraway, add, tmp_path):
    add("cm", RecentDaemonCoreDutyCycle=0.99, RecentJobsExitException=30)
    advice = [each["remedy"] for each in json.loads(caraway("check", "--pool", "cm", "--json").out)]
    (tmp_path / "site.conf").write_text("\n".join([*advice, "NEGOTIATOR_INTERVAL = 5"]))
    result = caraway("check", "--pool", "cm", "--config", "site.conf", "--json")
    remedies = {each["id"]: each["remedy"] for each in json.loads(result.out)}
    assert all("=" in remedy for remedy in advice)
    assert "=" not in remedies["duty-cycle"] + remedies["shadow-exceptions"]
    assert remedies["interval-below-delay"] == "NEGOTIATOR_CYCLE_DELAY = 5"


def test_a_thresholds_file_wins_over_saved_ones_here_and_in_the_console(caraway, add, tmp_path):
    add("cm", RecentDaemonCoreDutyCycle=0.99)
    (tmp_path / "strict.csv").write_text("signal,kind,warning\nduty-cycle,schedd,0.5\n")
    with Store.open(str(tmp_path / "data")) as store:
        store.put(THRESHOLDS_KEY, LENIENT.encode())
        console = Console(store, None, thresholds=load_thresholds(("strict.csv",)))
        assert console.current_thresholds().of("duty-cycle", "schedd").warning == 0.5
    assert caraway("check", "--pool", "cm").status == 0
    assert caraway("check", "--pool", "cm", "--thresholds", "strict.csv").status == 2


@pytest.mark.parametrize("knob", ["SYSTEM_PERIODIC_HOLD_REASON", "SYSTEM_PERIODIC_REMOVE"])
def test_a_policy_that_does_not_parse_is_reported_and_left_out(caraway, tmp_path, knob):
    (path := tmp_path / "policy.conf").write_text(f"SYSTEM_PERIODIC_HOLD = false\n{knob} = ((1)\n")
    checked = caraway("check", "--config", str(path))
    assert checked.status == 1
    assert f"policy.conf:2: {knob} is no ClassAd expression (expected ')'" in checked.out
    simulated = caraway("simulate", "--config", str(path), "--duration", "5")
    assert (simulated.status, "and is ignored" in simulated.err) == (0, True)
