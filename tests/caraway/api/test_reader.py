"""`caraway.open`, beside the commands that give the same."""

import io
import json
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

import pandas as pd
import pytest

import caraway
from caraway.analysis.series import export
from caraway.model.records import Batch, PoolInfo, Sample
from caraway.store import Store
from dashboard.cli.main import run
from tests.caraway.histories import T0
from tests.serving import ROOT


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("CARAWAY_DATA", str(tmp_path))
    samples = [
        Sample("schedd", name, T0 + time, {"JobsSubmitted": time * rate, "DaemonStartTime": T0})
        for name, rate in (("a", 1), ("b", 0.5))
        for time in range(0, 300, 15)
    ]
    with Store.open(str(tmp_path)) as store:
        store.append([Batch(PoolInfo("p", "imported", "p"), samples)])
        store.append([Batch(PoolInfo("new", "live", "new"))])
    with caraway.open() as opened:
        yield opened


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"name": "?", "metrics": "jobssubmitted,TotalIdleJobs"},
        {"step": "1m", "agg": "increase"},
        {"window": "60", "quantum": "20", "metrics": "RecentJobsSubmitted"},
    ],
)
def test_samples_are_what_export_prints(data, capfd, options):
    assert run(["export", "--pool", "p", *(f"--{k}={v}" for k, v in options.items())]) == 0
    printed = pd.read_csv(io.StringIO(capfd.readouterr().out), parse_dates=["time"])
    assert len(printed) >= 10
    pd.testing.assert_frame_equal(data.samples("p", **options), printed, check_dtype=False)


def test_an_empty_frame_has_the_columns_and_types_of_a_full_one(data, caplog):
    empty = data.samples("p", end="2020-01-01")
    assert empty.empty
    assert empty.dtypes.to_dict() == data.samples("p").dtypes.to_dict()
    assert "no samples in this range" in caplog.text


@pytest.mark.parametrize(
    "start",
    [
        T0 + 60,
        T0 + 60.0,
        "2026-01-01 00:01",
        datetime(2026, 1, 1, 0, 1, tzinfo=UTC),
        pd.Timestamp("2026-01-01 00:01"),
        pd.Timestamp("2025-12-31 18:01", tz="America/Chicago"),
    ],
)
def test_a_time_may_be_any_of_pythons(data, start):
    assert data.samples("p", start=start)["time"].min().timestamp() == T0 + 60


def test_arguments_may_be_python_values(data):
    frame = data.samples(
        ["p"],
        metrics=pd.Index(["JobsSubmitted"]),
        name=["b"],
        start=date(2026, 1, 1),
        step=timedelta(minutes=2),
        agg="MAX",
    )
    assert frame["JobsSubmitted"].tolist() == [52.5, 112.5, 142.5]


@pytest.mark.parametrize(
    ("option", "value"),
    [("kind", "x"), ("name", "z*"), ("metrics", "Nope"), ("step", "0"), ("agg", "max")],
)
def test_a_mistake_has_the_commands_message_without_its_flags(data, capfd, option, value):
    with pytest.raises(caraway.CarawayError) as raised:
        data.samples("p", **{option: value})
    assert "--" not in str(raised.value)
    if option != "kind":
        assert run(["export", "--pool", "p", f"--{option}", value]) == 1
        flag = f" (see --{raised.value.option})" if raised.value.option else ""
        assert capfd.readouterr().err == f"caraway: {raised.value}{flag}\n"


def test_a_folder_without_a_store_is_not_given_one(tmp_path):
    with pytest.raises(caraway.CarawayError):
        caraway.open(tmp_path / "typo")
    assert not (tmp_path / "typo").exists()


def test_a_frame_past_its_limit_is_refused(data, monkeypatch):
    monkeypatch.setattr(export, "MAX_FRAME_CELLS", 100)
    with pytest.raises(caraway.CarawayError, match="give a step"):
        data.samples("p")
    assert len(data.samples("p", step="1h")) == 2


def test_pools_and_list_include_one_without_samples(data, capfd):
    pools = data.pools().set_index("pool")
    assert pools.loc["p", "last"].timestamp() == T0 + 285
    assert pd.isna(pools.loc["new", "last"])
    assert run(["list"]) == 0
    assert [line.split() for line in capfd.readouterr().out.splitlines()] == [
        ["pool", "origin", "first", "last", "kinds"],
        ["p", "imported", "2026-01-01T00:00:00Z", "2026-01-01T00:04:45Z", "schedd"],
        ["new", "live"],
    ]


@pytest.mark.usefixtures("data")
def test_list_gives_a_pools_names_and_what_can_be_exported(capfd):
    assert run(["list", "--pool", "p"]) == 0
    listed = {tuple(line.split()[:2]) for line in capfd.readouterr().out.splitlines()}
    assert {("schedd", n) for n in ("a", "b", "JobsSubmitted", "JobSubmissionRate")} <= listed
    assert run(["list", "--pool", "p", "--kind", "slots"]) == 0
    assert capfd.readouterr() == ("", "note: p has no slots samples\n")
    assert (run(["list", "--pool", "q"]), run(["list", "--kind", "slots"])) == (1, 2)


def test_findings_are_what_check_prints(data, capfd):
    run(["check", "--pool", "new", "--json"])
    printed = json.loads(capfd.readouterr().out)
    assert len(printed) == 1
    assert data.findings("new").to_dict("records") == printed


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import caraway, caraway.twin.pool", "pandas"),
        ("from dashboard.cli.main import run; run(['--help'])", "pandas"),
        (
            "import caraway.experiments.workers.runners, caraway.experiments.workers.work",
            "sqlalchemy dash",
        ),
        ("from caraway import *", "dash flask apscheduler dashboard collectors"),
    ],
)
def test_only_what_is_needed_is_loaded(code, unwanted):
    code += f"\nimport sys; assert not set(sys.modules).intersection({unwanted.split()})"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True, capture_output=True)


def test_a_pools_names_and_metrics_are_rows_too(data):
    rows = data.pools("p", "schedd")
    assert list(rows["name"].dropna()) == ["a", "b"]
    assert "JobsSubmitted" in set(rows["metric"])
    assert set(rows["pool"]) == {"p"}


def test_why_is_what_the_command_prints(tmp_path, recordings, capfd):
    files = [str(recordings / "mixed-queue" / name) for name in ("queue.ads", "status-any.ads")]
    where = ["--pool", "q", "--data", str(tmp_path)]
    assert run(["import", *files, *where]) == 0
    capfd.readouterr()
    assert run(["why", "--json", *where]) == 0
    printed = json.loads(capfd.readouterr().out)
    assert len(printed) > 1
    with caraway.open(tmp_path) as opened:
        assert json.loads(json.dumps(opened.why("q").to_dict("records"))) == printed
