"""`caraway.simulate` and `caraway.compare`."""

import io
import subprocess
import sys
from datetime import timedelta

import pandas as pd
import pytest

from caraway import compare, simulate
from caraway.errors import CarawayError
from dashboard.cli.main import run


@pytest.fixture
def jobs(tmp_path):
    path = tmp_path / "jobs.csv"
    path.write_text("time,submitter,runtime,count,Project\n0,alice,1d,61,=SUM(1)\n")
    return path


def printed(capfd, command):
    assert run(command.split()) == 0
    return pd.read_csv(io.StringIO(capfd.readouterr().out), parse_dates=["time"])


def test_simulate_gives_what_the_command_prints(capfd):
    frame = simulate(set={"NUM_CPUS": 2}, event="30:restart", duration=timedelta(minutes=1), step=5)
    expected = printed(capfd, "simulate --set NUM_CPUS=2 --event 30:restart --duration 1m --step 5")
    pd.testing.assert_frame_equal(frame, expected, check_dtype=False)
    assert list(map(str, frame.dtypes[:5])) == [
        "datetime64[s, UTC]",
        "str",
        "str",
        "str",
        "float64",
    ]


def test_compare_gives_what_the_command_prints_for_a_grid(capfd):
    vary = {"NUM_CPUS": [1, 2], "NEGOTIATOR_CYCLE_DELAY": "20,30"}
    frame = compare(vary=vary, duration="2m", metrics=["Period"])
    command = "compare --vary NUM_CPUS=1,2 --vary NEGOTIATOR_CYCLE_DELAY=20,30 --duration 2m"
    expected = printed(capfd, f"{command} --metrics Period --csv")
    pd.testing.assert_frame_equal(frame, expected, check_dtype=False)
    assert frame["pool"].nunique() == 4


def test_the_outcomes_count_jobs_that_never_started(jobs, capfd):
    table = compare(vary="NUM_CPUS=4,61", workload=jobs, csv=False).set_index("pool")
    stuck, roomy = table.loc["sim:custom:NUM_CPUS=4"], table.loc["sim:custom:NUM_CPUS=61"]
    assert (stuck.jobs_started, stuck.jobs_waiting, stuck.wait_median) == (4, 57, 600)
    assert (stuck.wait_median_at_least, roomy.wait_median_at_least) == (True, False)
    run(["compare", "--vary", "NUM_CPUS=4", "--workload", str(jobs)])
    assert "at least 600 s" in capfd.readouterr().out


def test_jobs_of_two_workloads_come_with_their_text_as_it_was_written(jobs, capfd):
    frame = simulate(workload=[jobs, str(jobs)], kind="job", metrics="Project")
    assert list(frame["Project"]) == ["=SUM(1)"] * 122
    assert len(printed(capfd, f"simulate --kind job --workload {jobs} --workload {jobs}")) == 122


def test_jobs_of_two_schedds_have_names_of_their_own(tmp_path):
    (tmp_path / "jobs").write_text("once submitter=alice,bob")
    names = simulate(workload=tmp_path / "jobs", set="SIM_SCHEDDS=2", kind="job")["name"]
    assert [name[:4] for name in set(names)] == ["1.0/", "1.0/"]


def test_numbers_are_those_of_the_csv_to_the_last_digit(capfd):
    metric = "RecentDCSelectWaittime"
    run(["simulate", "--duration", "2m", "--metrics", metric])
    cells = [line.rpartition(",")[2] for line in capfd.readouterr().out.splitlines()[1:]]
    assert list(simulate(duration="2m", metrics=metric)[metric]) == list(map(float, cells))


def test_a_run_with_no_rows_is_an_empty_frame(tmp_path):
    (tmp_path / "late").write_text("once start=1h")
    frame = simulate(workload=tmp_path / "late", kind="submitter", metrics="IdleJobs", duration=5)
    assert (len(frame), list(frame)) == (0, ["time", "pool", "kind", "name", "IdleJobs"])


def test_notes_are_logged(caplog):
    simulate(set="NUM_CPU=2", duration=1)
    assert "did you mean NUM_CPUS?" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"duration": "long"}, "not a duration"),
        ({"kind": "startd"}, "unknown kind"),
        ({"via": "post"}, "direct or collector"),
        ({"seed": 1.5}, "whole number"),
        ({"config": "absent.conf"}, "absent.conf: No such file"),
        ({"metrics": "JobsSubmited"}, "JobsSubmitted"),
    ],
)
def test_a_mistake_is_one_error_that_names_it(arguments, message):
    with pytest.raises(CarawayError, match=message):
        simulate(**arguments)


def test_a_script_needs_no_main_guard_and_loads_no_dash(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys\n"
        "from caraway import compare\n"
        "print(len(compare(vary='NUM_CPUS=1,2', duration=9)), 'dash' in sys.modules)\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert done.stdout == "20 False\n"
