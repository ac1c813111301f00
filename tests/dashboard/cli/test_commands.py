"""The command line, run in this process."""

import csv
import io
import json
import os
import re
import socket
import tempfile
import time
from typing import NamedTuple

import pytest

from caraway.experiments.reports import samples_csv
from caraway.model.records import AD_LIFETIME, Batch, PoolInfo, Sample
from caraway.store import Store
from collectors.sampler.health import Health, write_health
from dashboard.cli.main import cli, run

QUANTUM_20 = "sim:sawtooth:quantum-20"


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture
def caraway(capfd, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("CARAWAY_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("CARAWAY_DATA", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)

    def caraway(*arguments):
        status = run([str(argument) for argument in arguments])
        return Result(status, *capfd.readouterr())

    return caraway


@pytest.fixture
def jobs(tmp_path):
    """Two jobs of alice's and one of bob's, on the default machine."""
    path = tmp_path / "jobs.csv"
    path.write_text("time,submitter,runtime,count,Project\n0,alice,50,2,=SUM(1)\n10,bob,5000,1,x\n")
    return ("--workload", path)


@pytest.fixture
def history(caraway, recordings):
    file = recordings / "daemon-history" / "schedd_daemon_history"
    assert caraway("import", file, "--pool", "site").status == 0


def table_row(out, *first_cells):
    rows = [re.split(r"\s{2,}", line) for line in out.splitlines()]
    return next(row for row in rows if row[: len(first_cells)] == list(first_cells))


def test_simulate_runs_the_sawtooth_for_ten_minutes_by_default(caraway):
    rows = caraway("simulate", "--metrics", "RecentJobsSubmitted").rows
    assert len(rows) == 3 * 601
    assert [rows[0]["time"], rows[-1]["time"]] == ["2026-01-01T00:00:00Z", "2026-01-01T00:10:00Z"]
    settled = [int(row["RecentJobsSubmitted"]) for row in rows[60:601]]
    assert (rows[600]["pool"], min(settled), max(settled)) == (QUANTUM_20, 41, 60)


@pytest.mark.parametrize("via", ["direct", "collector"])
def test_rows_written_as_the_run_goes_are_those_written_at_its_end(caraway, monkeypatch, via):
    monkeypatch.setattr(samples_csv, "_POLLS_PER_WRITE", 1)
    options = ["simulate", "--duration", "20m", "--via", via]
    metrics = ["JobSubmissionRate", "RecentJobsStarted"]
    streamed = caraway(*options, "--metrics", ",".join(metrics)).rows
    columns = ["time", "pool", "kind", "name", *metrics]
    assert streamed == [{name: row[name] for name in columns} for row in caraway(*options).rows]


@pytest.mark.parametrize("kind", ["schedd", "cycle", "submitter"])
def test_a_long_run_waits_on_disk_and_leaves_nothing(caraway, monkeypatch, tmp_path, kind):
    options = ["simulate", "--duration", "10m", "--event", "2m:restart", "--kind", kind]
    held = caraway(*options).out
    monkeypatch.setattr(samples_csv, "MAX_POLLS_IN_MEMORY", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert caraway(*options).out == held
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "command", ["simulate", "simulate --kind job", "compare --vary NUM_CPUS=1"]
)
def test_what_lies_past_the_end_of_a_run_is_noted(caraway, jobs, command):
    options = [*command.split(), *jobs, "--event", "8:restart", "--duration"]
    notes = caraway(*options, "5").err
    assert "ends at 5s, before the restart at 8s" in notes
    assert "before job 3 of the workload's 3; all are submitted in a duration of 1m" in notes
    assert "ends at" not in caraway(*options, "10").err


@pytest.mark.parametrize("kind", ["negotiator", "cycle", "submitter", "accounting", "slots"])
def test_simulate_prints_each_kind(caraway, jobs, kind):
    rows = caraway("simulate", *jobs, "--step", "30", "--kind", kind).rows
    assert {row["kind"] for row in rows} == {kind}


def test_an_attribute_of_a_late_submitter_can_be_asked_for(caraway, tmp_path):
    (tmp_path / "jobs.csv").write_text("time,submitter,runtime\n900,alice,5\n")
    options = ["--workload", "jobs.csv", "--duration", "1000", "--kind", "submitter"]
    rows = caraway("simulate", *options, "--metrics", "JobQueueBirthdate").rows
    assert {row["JobQueueBirthdate"] for row in rows} == {"1767225600"}


def test_a_run_may_be_shorter_than_its_scenarios_step(caraway):
    rows = caraway("simulate", "--scenario", "priority-factor", "--duration", "3").rows
    assert {row["time"][17:] for row in rows} == {"00Z", "03Z"}


def test_simulate_lists_jobs(caraway, jobs):
    rows = caraway("simulate", *jobs, "--kind", "job", "--metrics", "jobstatus,Project").rows
    assert [(row["time"][14:], row["name"], row["JobStatus"], row["Project"]) for row in rows] == [
        ("00:00Z", "1.0", "4", "'=SUM(1)"),
        ("00:00Z", "1.1", "4", "'=SUM(1)"),
        ("00:10Z", "2.0", "2", "x"),
    ]


def test_notes_go_to_standard_error_once(caraway):
    result = caraway("simulate", "--duration", "5", "--set", "ALLOW_WRITE=x")
    assert result.err.count("ALLOW_WRITE") == 1
    assert "note" not in result.out


def test_options_come_from_the_environment(caraway, monkeypatch):
    monkeypatch.setenv("CARAWAY_DURATION", "2m")
    monkeypatch.setenv(
        "CARAWAY_SET", "STATISTICS_WINDOW_SECONDS=40;STATISTICS_TO_PUBLISH=SCHEDD:2 DC:2"
    )
    rows = caraway("simulate", "--step", "1m").rows
    assert [row["RecentWindowMax"] for row in rows] == ["40"] * 9


def test_compare_prints_teeth_and_waits(caraway):
    out = caraway("compare", "--vary", "STATISTICS_WINDOW_QUANTUM=30,1").out
    _, _, low, high, _, drop, period, _ = table_row(out, "STATISTICS_WINDOW_QUANTUM=30")
    assert (low, high, drop, period) == ("31", "60", "48%", "30 s")
    smooth = table_row(out, "STATISTICS_WINDOW_QUANTUM=1")
    assert (smooth[2], smooth[3], smooth[-1]) == ("60", "60", "no visible teeth")
    assert all(word in out for word in ("median wait", "95% wait", "utilisation"))


def test_compare_prints_shares(caraway):
    out = caraway("compare", "--scenario", "priority-factor").out
    assert table_row(out, "a1.user2") == ["a1.user2", "50%", "80%"]
    # Half of the 200 jobs never get one of the 100 slots.
    assert table_row(out, "7.6.3")[1:4] == ["200", "100", "100"]
    assert "at least 240 s" in out


def test_compare_shows_teeth_only_where_they_are_the_point(caraway):
    assert "RecentJobsSubmitted" in caraway("compare", "--duration", "3m").out
    out = caraway("compare", "--duration", "3m", "--vary", "NEGOTIATOR_INTERVAL=5,60").out
    assert "median wait" in out
    assert "RecentJobsSubmitted" not in out


def test_compare_shows_the_false_zero_beside_its_remedy(caraway):
    out = caraway("compare", "--scenario", "cycle-statistics").out
    highs = [table_row(out, variant, "OldestCyclePeriod")[3] for variant in ("stock", "exact")]
    assert highs == ["0", "60"]


def test_the_numbered_userprio_of_a_run_is_imported(caraway, jobs, tmp_path):
    text = caraway("simulate", *jobs, "--setfactor", "bob=7", "--userprio").out
    assert "NumSubmittors = 3\n" in text  # alice, bob and the group <none>
    (tmp_path / "userprio").write_text(text)
    assert caraway("import", "userprio").status == 0
    rows = caraway("export", "--pool", "imported", "--kind", "accounting").rows
    assert {row["name"]: row["PriorityFactor"] for row in rows}["bob@example.org"] == "7"


def test_compare_finds_the_kind_of_its_metrics(caraway):
    out = caraway("compare", "--vary", "NEGOTIATOR_CYCLE_DELAY=20,40", "--metrics", "period").out
    assert table_row(out, "NEGOTIATOR_CYCLE_DELAY=40", "Period")[2] == "40"


def test_compare_shows_what_rounding_overstates(caraway, tmp_path):
    (tmp_path / "jobs.csv").write_text("time,submitter,runtime,DiskUsage\n0,alice,5,80\n")
    vary = "SCHEDD_ROUND_ATTR_DiskUsage=1,2"
    out = caraway("compare", "--workload", "jobs.csv", "--vary", vary).out
    assert table_row(out, "DiskUsage") == ["DiskUsage", "0%", "25%"]


def test_compare_prints_every_variants_samples(caraway):
    rows = caraway("compare", "--vary", "NUM_CPUS=1,2", "--duration", "9", "--csv").rows
    pools = [row["pool"] for row in rows]
    assert pools == ["sim:sawtooth:NUM_CPUS=1"] * 10 + ["sim:sawtooth:NUM_CPUS=2"] * 10


def test_what_simulate_prints_is_imported_and_exported_unchanged(caraway, tmp_path):
    printed = caraway("simulate", "--duration", "90").out
    (tmp_path / "run.csv").write_text(printed)
    assert caraway("import", "run.csv").status == 0
    pools = [f"--pool=sim:sawtooth:quantum-{quantum}" for quantum in (20, 10, 1)]
    assert caraway("export", *pools).out == printed


def test_a_pool_in_the_environment_does_not_rename_an_export(caraway, monkeypatch, tmp_path):
    monkeypatch.setenv("CARAWAY_POOL", "cm")
    (tmp_path / "export").write_text("time,pool,kind,name,JobsSubmitted\n2026-03-04,a,schedd,s,1\n")
    (tmp_path / "polled").write_text("time,Name,JobsSubmitted\n2026-03-04,s,1\n")
    assert caraway("import", "export", "polled").out == "Stored 2 samples in a, cm.\n"
    assert caraway("import", "export", "--pool", "b").out == "Stored 1 sample in b.\n"


@pytest.mark.usefixtures("history")
def test_an_empty_export_says_what_the_pool_has(caraway):
    everything = caraway("export", "--pool", "site")
    assert everything.err == ""
    first, last = (everything.rows[index]["time"] for index in (0, -1))
    early = caraway("export", "--pool", "site", "--to", "2020-01-01")
    assert (early.status, early.rows) == (0, [])
    assert f"from {first} to {last}" in early.err
    assert "one of schedd" in caraway("export", "--pool", "site", "--kind", "cycle").err


def test_an_ad_with_no_time_takes_the_one_given(caraway, tmp_path):
    (tmp_path / "ad").write_text('MyType = "Scheduler"\nName = "a"\nJobsSubmitted = 4\n\n')
    assert "--time" in caraway("import", "ad", "--pool", "site").err
    caraway("import", "ad", "--pool", "site", "--time", "2026-03-04 05:06")
    [row] = caraway("export", "--pool", "site").rows
    assert (row["time"], row["JobsSubmitted"]) == ("2026-03-04T05:06:00Z", "4")


def test_a_failed_import_stores_nothing(caraway, recordings, tmp_path):
    (tmp_path / "cut").write_text('MyType = "Scheduler"\nName = "a')
    good = recordings / "daemon-history" / "schedd_daemon_history"
    assert caraway("import", good, "cut", "--pool", "site").status == 1
    assert "unknown pool" in caraway("export", "--pool", "site").err


@pytest.mark.usefixtures("history")
def test_export_redraws_under_another_quantum(caraway):
    options = ["--metrics", "RecentJobsSubmitted", "--window", "1m", "--quantum", "1"]
    result = caraway("export", "--pool", "site", *options)
    assert list(result.rows[0])[4:] == ["RecentJobsSubmitted", "PublishedRecentJobsSubmitted"]
    assert "too coarse" in result.err


@pytest.mark.usefixtures("history")
def test_a_pool_is_deleted_only_with_consent_and_not_while_sampled(caraway, tmp_path):
    before = caraway("export", "--pool", "site")
    assert "would erase the imported pool site" in caraway("delete", "site").err
    with Store.open(str(tmp_path / "data")) as store:
        write_health(store, Health(sampling=True, heartbeat=time.time(), pools=("site",)))
        assert "being sampled" in caraway("delete", "site", "--yes").err
        write_health(store, Health())
    assert caraway("export", "--pool", "site") == before
    assert caraway("delete", "site", "--yes").status == 0
    assert "unknown pool 'site'" in caraway("delete", "site", "--yes").err


@pytest.mark.usefixtures("history")
def test_a_backup_is_restored_elsewhere_and_never_over_history(caraway):
    assert caraway("backup", "copy").status == 0
    assert caraway("restore", "copy", "--data", "again").status == 0
    before = caraway("export", "--pool", "site")
    assert caraway("export", "--pool", "site", "--data", "again") == before
    assert "already holds history" in caraway("restore", "copy").err


@pytest.mark.usefixtures("history")
def test_check_reports_the_sawtooth_of_an_old_import(caraway):
    result = caraway("check", "--pool", "site", "--json")
    [found] = [finding for finding in json.loads(result.out) if finding["id"] == "sawtooth"]
    assert list(found) == ["id", "severity", "name", "summary", "evidence", "remedy"]
    assert (found["evidence"]["quantum"], found["evidence"]["window"]) == (20, 60)
    assert "sawtooth" in caraway("check", "--pool", "site").out


@pytest.mark.parametrize(
    ("duty_cycle", "age", "status"),
    [(0.1, 0, 0), (0.92, 0, 1), (0.99, 0, 2), (0.1, AD_LIFETIME + 60, 3)],
)
def test_check_exits_as_a_monitoring_plugin_does(caraway, tmp_path, duty_cycle, age, status):
    newest = int(time.time()) - age
    values = {"RecentDaemonCoreDutyCycle": duty_cycle}
    samples = [Sample("schedd", "a", t, values) for t in range(newest - 1800, newest + 1, 60)]
    with Store.open(str(tmp_path / "data")) as store:
        store.append([Batch(PoolInfo("cm", "live", "cm"), samples)])
    assert caraway("check", "--pool", "cm").status == status


def test_check_reads_config_files_in_order(caraway, tmp_path, monkeypatch):
    monkeypatch.setenv("CARAWAY_POOL", "cm.example.org")
    (tmp_path / "a").write_text("NEGOTIATOR_INTERVAL = 5\n")
    (tmp_path / "b").write_text("NEGOTIATOR_CYCLE_DELAY = 5\n")
    assert "interval-below-delay" in caraway("check", "--config", "a").out
    assert "interval-below-delay" not in caraway("check", "--config", "a", "b").out


@pytest.mark.parametrize(
    ("command", "named", "status"),
    [
        ("simulat", "'simulat'", 2),
        ("simulate --duration ten", "'ten'", 2),
        ("simulate --seed x", "'x'", 2),
        ("simulate --kind startd", "'startd'", 2),
        ("simulate --set STATISTICS_WINDOW_QUANTUM=0", "STATISTICS_WINDOW_QUANTUM = 0", 1),
        ("simulate --set STATISTICS_WINDOW_QUANTUM=fast", "fast", 1),
        ("simulate --config missing.conf", "missing.conf", 1),
        ("simulate --workload .", "directory", 1),
        ("simulate --scenario sawtoth", "sawtooth", 1),
        ("simulate --event 5:explode", "explode", 1),
        ("simulate --duration 9999d", "400 days", 1),
        ("simulate --duration 30d --metrics JobsSubmited", "JobsSubmitted", 1),
        ("simulate --duration 9 --kind job --metrics Colour", "'Colour'", 1),
        ("compare --vary NEGOTIATOR_INTERVALL=5,6", "NEGOTIATOR_INTERVAL?", 1),
        ("compare --duration 9 --metrics Colour", "'Colour'", 1),
        ("compare --metrics Period,JobsStarted", "Period, JobsStarted", 1),
        ("compare --config file", "--vary", 1),
        ("import missing.ads", "missing.ads", 1),
        ("export", "--pool", 2),
        ("export --pool site", "no history is stored here", 1),
        ("export --pool site --from 03/04/2026", "03/04/2026", 1),
        ("backup copy", "no history is stored here", 1),
        ("restore file", "file", 1),
        ("check", "--pool NAME or --config", 3),
        ("check --colour", "--colour", 3),
        ("check --pool site", "no history is stored here", 3),
        ("check --config missing.conf", "missing.conf", 3),
        ("--port 99999", "99999", 2),
        ("--interval 0", "--interval 0", 1),
        ("--interval -5", "-5", 2),
        ("--retention 90", "90d", 1),
        ("--host 0.0.0.0", "--password-file", 1),
        ("--public --password-file file", "exclude each other", 1),
        ("--password-file file", "no password", 1),
        ("--url-prefix /a/../b", "/a/../b", 1),
        ("--set SCHEDD_ROUND_ATTR_ImageSize=big", "big", 1),
        ("--port 0 --data file/data", "file/data", 1),
    ],
)
def test_a_mistake_is_one_line_that_names_it(caraway, tmp_path, command, named, status):
    (tmp_path / "file").write_text("\n")
    result = caraway(*command.split())
    assert result.status == status
    assert re.fullmatch(r"unknown: .*\n" if status == 3 else "", result.out)
    assert re.fullmatch(r"caraway: .*\n", result.err)
    assert named in result.err


def test_a_port_in_use_is_named_before_anything_is_stored(caraway, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = caraway("serve", "--port", port)
    assert f"--port {port}: address already in use" in result.err
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("name", cli.commands)
def test_every_option_has_help(caraway, name):
    assert caraway(name, "--help").out.startswith(f"Usage: caraway {name}")
    options = [param for param in cli.commands[name].params if param.param_type_name == "option"]
    assert [option.name for option in options if not option.help] == []


def test_the_version_is_printed_and_no_server_started(caraway):
    assert re.fullmatch(r"caraway, version \d+\.\d+\.\d+\n", caraway("--version").out)
