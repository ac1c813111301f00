"""Runs on a real Dask cluster, whose workers are processes of this machine."""

import os
import signal
import socket
from functools import partial

import pytest

from caraway.errors import CarawayError
from caraway.experiments.workers import cluster
from caraway.experiments.workers.cluster import cluster_runner
from dashboard.cli.main import run as run_command
from tests.caraway.experiments.test_answers import QUOTAS, compared
from tests.caraway.experiments.test_what_if_runs import as_csv

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def address():
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as running:
        yield running.scheduler_address


def killing_its_first_worker(marker, task, progress):
    def die_halfway(fraction):
        if fraction > 0.5 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)

    return task(die_halfway)


@pytest.mark.long
def test_results_equal_local_ones_though_a_worker_is_killed(address, tmp_path):
    marker = tmp_path / "killed"
    with cluster_runner(address, print) as runner:

        def with_a_death(tasks, progress):
            doomed = partial(killing_its_first_worker, marker, tasks[-1])
            return runner([*tasks[:-1], doomed], progress)

        remote = compared(QUOTAS, with_a_death).run
    local = compared(QUOTAS).run
    assert marker.exists()
    assert (remote.answer, remote.variants) == (local.answer, local.variants)
    assert as_csv(remote) == as_csv(local)


@pytest.mark.long
def test_the_command_prints_the_same_search(address, capsys):
    command = ["compare", "--scenario=campus", "--duration=10m", "--seeds=2", "--json"]
    command += ["--least=machines", "--for=physics.production:mean_wait<1m", "--right-size"]
    assert not run_command(command)
    local = capsys.readouterr().out
    assert not run_command([*command, "--workers", address])
    assert capsys.readouterr().out == local


def test_a_scheduler_that_is_not_there_is_one_line(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for given, named in (
            (f"tcp://127.0.0.1:{unused.getsockname()[1]}", "no Dask scheduler answers"),
            ("8", "give a Dask scheduler's address"),
        ):
            with pytest.raises(CarawayError, match=named), cluster_runner(given, print):
                pass
