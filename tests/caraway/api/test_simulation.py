"""`caraway.simulate` and `caraway.compare`."""

import io
import subprocess
import sys
from datetime import timedelta

import pandas as pd
import pytest

from caraway.api.simulation import compare, simulate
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


def test_jobs_of_two_workloads_come_with_their_text_as_it_was_written(jobs, capfd):
    frame = simulate(workload=[jobs, str(jobs)], kind="job", metrics="Project")
    assert list(frame["Project"]) == ["=SUM(1)"] * 122
    assert len(printed(capfd, f"simulate --kind job --workload {jobs} --workload {jobs}")) == 122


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
        "from caraway.api.simulation import compare\n"
        "print(len(compare(vary='NUM_CPUS=1,2', duration=9)), 'dash' in sys.modules)\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert done.stdout == "20 False\n"
