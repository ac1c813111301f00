"""Caraway's record of a real pool, held against HTCondor's own tools."""

import csv
import subprocess

from tests.real.pool import sleep_job
from tests.serving import CARAWAY, Server, clean_environment, wait_until


def rows(server, command, *options):
    arguments = [*CARAWAY, command, "--data", server.data, *options]
    done = subprocess.run(arguments, env=clean_environment(), capture_output=True, text=True)
    return list(csv.DictReader(done.stdout.splitlines()))


def test_every_finished_job_of_two_schedds_and_a_dag_is_kept_once(pool):
    options = "--pool", pool.address, "--jobs", "--interval", "2s"
    with Server(*options, env=pool.environment()) as server:
        pool.submit("arguments = 1\nqueue 3")
        pool.submit("arguments = 1\nqueue 2", user="bob", host="ap2")
        pool.write("node.sub", sleep_job("arguments = 1\nqueue"))
        pool.write("two.dag", "JOB A node.sub\nJOB B node.sub\nPARENT A CHILD B\n")
        pool.submit_dag("two.dag", user="carol")

        def finished():
            return [ad for host in pool.schedds for ad in pool.ads("condor_history", host=host)]

        def kept():
            return rows(server, "jobs", "--pool", pool.address, "--attributes", "User")

        # Five jobs, two nodes and DAGMan.
        wait_until(lambda: len(finished()) == 8, "the jobs to end")
        wait_until(lambda: len(kept()) >= 8, "the history to be read", 180)
        assert sorted(row["User"] for row in kept()) == sorted(ad["User"] for ad in finished())
