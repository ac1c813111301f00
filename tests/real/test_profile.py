"""Loads of known kinds and users on a real schedd, and the profile that Caraway gives of each."""

import csv
import subprocess
import time

import pytest

from tests.real.pool import QUICK, RealPool
from tests.serving import CARAWAY, Server, clean_environment

CONFIG = f"""{QUICK}
SCHEDD_QUERY_WORKERS = 0
COLLECTOR_UPDATE_INTERVAL = 10
COLLECTOR.STATISTICS_TO_PUBLISH = DC:2
"""
SECONDS = 16


def profile(server, pool, *options):
    arguments = [*CARAWAY, "profile", "--data", server.data, "--pool", pool.address, *options]
    done = subprocess.run(arguments, env=clean_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    print(options, done.stdout, done.stderr, sep="\n")
    return list(csv.DictReader(done.stdout.splitlines()))


def busy_seconds(pool):
    """By the schedd's own account."""
    [ad] = pool.ads("condor_status", "-schedd", "-direct", "ap.test", "-statistics", "DC:2")
    return ad["DCPumpCycleSum"] - ad["DCSelectWaittime"]


def run_load(pool, step):
    """The range of a load with a quiet moment at either end, and the time that it took."""
    time.sleep(3)
    start, before = int(time.time()), busy_seconds(pool)
    time.sleep(3)
    while time.time() < start + SECONDS:
        step()
    time.sleep(4)
    return start, int(time.time()), busy_seconds(pool) - before


def test_each_load_leads_the_profile_with_its_user():
    options = "--via", "direct", "--interval", "2s"
    with (
        RealPool(CONFIG) as pool,
        Server("--pool", pool.address, *options, env=pool.environment()) as server,
    ):
        cluster = pool.submit("requirements = false\nqueue 300", user="alice")

        def hold_and_release():
            for tool in "condor_hold", "condor_release":
                pool.run(tool, cluster, user="alice")

        def submit():
            pool.submit("hold = true\nrank = $(Process)\nqueue 100", user="bob")

        loads = {
            ("job-actions", "alice@test"): hold_and_release,
            ("submit", "bob@test"): submit,
            ("query", "alice@test"): lambda: pool.run("condor_q", "-l", user="alice"),
        }
        ranges = {cause: run_load(pool, step) for cause, step in loads.items()}
        time.sleep(3)  # A range reaches to the sample after its end.
        pool.run("condor_rm", "-all")
        pool.submit("arguments = 0\nqueue 400", user="bob")
        start = int(time.time()) + 10
        time.sleep(10 + SECONDS)
        assert profile(server, pool, "--from", str(start))[0]["activity"] == "shadows"
        for cause, (start, end, busy) in ranges.items():
            rows = profile(server, pool, "--from", str(start), "--to", str(end))
            assert (rows[0]["activity"], rows[0]["user"]) == cause
            assert sum(float(row["seconds"]) for row in rows) == pytest.approx(busy, 0.05)
        for kind, activity in ("negotiator", "matchmaking"), ("collector", "query"):
            assert activity in [row["activity"] for row in profile(server, pool, "--kind", kind)]
