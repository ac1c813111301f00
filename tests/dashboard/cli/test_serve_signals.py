import subprocess
import sys

from tests.serving import clean_environment, free_port

# In a process of its own, where Dash has yet to load.
SCRIPT = """
import signal, sys
from dashboard.cli.main import main

def at_serving(frame, event, argument):
    if event == "call" and frame.f_code.co_qualname == "Listener.serve":
        print(signal.getsignal(signal.SIGTERM) is signal.default_int_handler)
        raise KeyboardInterrupt

sys.setprofile(at_serving)
main()
"""


def test_a_server_is_stopped_by_a_handler_that_takes_no_lock(tmp_path):
    options = "serve", "--data", tmp_path, "--port", str(free_port())
    command = [sys.executable, "-c", SCRIPT, *options]
    done = subprocess.run(command, env=clean_environment(), capture_output=True, timeout=120)
    assert (done.stdout, done.returncode) == (b"True\n", 0)
