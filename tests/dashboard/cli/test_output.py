import os
import subprocess
import sys

from tests.conftest import ROOT
from tests.pausing import read_with_pauses


def test_a_command_that_is_paused_at_a_full_pipe_loses_no_output():
    command = [sys.executable, ROOT / "app.py", "simulate", "--duration", "10m"]
    options = {"stdout": subprocess.PIPE, "env": os.environ | {"PYTHONUNBUFFERED": "1"}}
    whole = subprocess.run(command, check=True, **options).stdout
    with subprocess.Popen(command, **options) as process:
        assert len(read_with_pauses(process)) == len(whole)
