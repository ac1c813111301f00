"""Run the real `caraway serve` on a free loopback port, and stop it by its process id."""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import pytest

ROOT = Path(__file__).parent.parent
CARAWAY = (sys.executable, str(ROOT / "app.py"))
PATIENCE = 90
# Options for a single simulated pool, which starts quicker than the default three.
ONE_POOL = ("--vary", "STATISTICS_WINDOW_QUANTUM=20")
ONE_POOL_NAME = "sim:sawtooth:STATISTICS_WINDOW_QUANTUM=20"

# By port, so that a browser can sign in to whichever server it is sent to.
TOKENS = {}

_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Reply(NamedTuple):
    status: int
    headers: dict
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    def json(self):
        return json.loads(self.body)


def fetch(url, headers=None, data=None):
    """An HTTP error is a reply like any other."""
    try:
        response = _OPENER.open(urllib.request.Request(url, data, headers or {}), timeout=PATIENCE)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return Reply(response.status, response.headers, response.read())


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=PATIENCE):
    """Return the condition's first true value. A refused connection counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(urllib.error.URLError, ConnectionError):
            if value := condition():
                return value
        time.sleep(0.05)
    raise TimeoutError(f"waited {seconds} s for {what}")


def clean_environment(**extra):
    """The developer's own CARAWAY_* settings must not reach a test."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("CARAWAY_")}
    # Without compiled files, each start of an installed copy takes three times as long.
    return kept | {"PYTHONDONTWRITEBYTECODE": ""} | extra


def need_program(name):
    """The path of a program from Debian. In CI its absence is a failure, not a skip."""
    path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


@contextlib.contextmanager
def running(command, log):
    """Another program, for the length of a `with` block."""
    with log.open("wb") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            yield process
        finally:
            process.terminate()


class Server:
    """`with Server("--scenario", "rounding") as server:` waits for the back-fill to be stored.

    `data` defaults to a temporary folder. `server.url` ends in a slash, after any `prefix`.
    With `ready=False` it waits only until the server answers, and with None until its page does.
    """

    def __init__(
        self,
        *options,
        data=None,
        prefix="/",
        ready=True,
        command=CARAWAY,
        cwd=None,
        env=None,
        port=None,
    ):
        self._folder = Path(tempfile.mkdtemp(prefix="caraway-"))
        self._ready = ready
        self.data = str(data or self._folder / "data")
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}{prefix}"
        arguments = ["--data", self.data, "--port", str(self.port), "--url-prefix", prefix]
        with (self._folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [*command, "serve", *arguments, *map(str, options)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=cwd or self._folder,
                env=clean_environment(**(env or {})),
            )

    def __enter__(self):
        try:
            wait_until(self._is_up, "the server to start")
        except BaseException as error:
            error.add_note(self.log)
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def _is_up(self):
        if self.process.poll() is not None:
            raise RuntimeError(f"the server exited with {self.process.returncode}:\n{self.log}")
        fetch(f"{self.url}healthz")  # By its answer, the sign-in link has been printed.
        TOKENS[self.port] = self.token
        if self._ready is None:
            return self.get().status == 200
        health = self.health()
        return not self._ready or (health["status"] == "ok" and not health["catching_up"])

    @property
    def log(self):
        return (self._folder / "log").read_text()

    def get(self, path="", headers=None):
        """As the administrator, unless `headers` say otherwise."""
        return fetch(self.url + path, self.signed_in | (headers or {}))

    @property
    def token(self):
        """None until the server has printed its sign-in link."""
        found = re.search(r"\?token=(\w+)\n", self.log)
        return found and found[1]

    @property
    def signed_in(self):
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    def health(self):
        return self.get("healthz").json()

    def samples(self, pool, *metrics):
        """The schedd's rows as (epoch seconds, value, ...)."""
        reply = self.get("export.csv?" + urlencode({"pool": pool, "metrics": ",".join(metrics)}))
        assert reply.status == 200, reply.text
        rows = (line.split(",") for line in reply.text.splitlines()[1:])
        return [
            (int(datetime.fromisoformat(row[0]).timestamp()), *map(float, row[4:])) for row in rows
        ]

    def wait_for_new_sample(self):
        """Wait for a sample taken after this call."""
        since = time.time()

        def arrived():
            waited = time.time() - since
            ages = [pool["sample_age"] for pool in self.health().get("pools", [])]
            return ages and all(age is not None and age < waited for age in ages)

        wait_until(arrived, "a new sample")

    def stop(self):
        """Send SIGTERM, and return the exit status."""
        self.process.terminate()
        try:
            return self.process.wait(30)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
            raise
