"""The real command under signals, a full disk and company."""

import contextlib
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import psutil
import pytest

from caraway.store import Store
from tests.postgres import PASSWORD, postgres  # noqa: F401
from tests.serving import (
    CARAWAY,
    ONE_POOL,
    ONE_POOL_NAME,
    ROOT,
    Server,
    clean_environment,
    wait_until,
)

LONG_WHAT_IF = (
    "whatif.csv?vary=STATISTICS_WINDOW_QUANTUM=20&duration=100d&step=20"
    f"&pool={ONE_POOL_NAME}&metrics=JobsSubmitted"
)


def lives(server):
    """Check that each second was sampled once, by one pool at a time, and count the pools."""
    rows = server.samples(ONE_POOL_NAME, "DaemonStartTime")
    assert {later[0] - earlier[0] for earlier, later in pairwise(rows)} == {1}
    starts = [start for _, start in rows]
    assert starts == sorted(starts)
    return len(set(starts))


def samples_in(server):
    health = server.health()
    return health["sampling"] and health["sampler"].endswith(f":{server.process.pid}")


def is_running(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def start_what_if(server, threads):
    """The server's descendants, once one of them is computing."""
    threads.submit(server.get, LONG_WHAT_IF)
    family = psutil.Process(server.process.pid)
    wait_until(lambda: any(child.children() for child in family.children()), "a worker")
    return family.children(recursive=True)


@pytest.mark.parametrize("signal", ["terminate", pytest.param("kill", marks=pytest.mark.long)])
def test_no_child_outlives_the_server(signal):
    with ThreadPoolExecutor() as threads, Server(*ONE_POOL, "--interval", "60") as server:
        children = start_what_if(server, threads)
        getattr(server.process, signal)()
        assert server.process.wait(30) == (0 if signal == "terminate" else -9)
        wait_until(lambda: not any(map(is_running, children)), "the children to end", 10)
        assert "Traceback" not in server.log


@pytest.mark.long
@pytest.mark.parametrize("seconds", [1, 1.5, 2, 3])
def test_sigterm_during_start_up_is_quiet_and_loses_nothing(tmp_path, seconds):
    first = Server(*ONE_POOL, data=tmp_path)
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            first.process.wait(seconds)
        assert first.stop() == 0
        assert "Traceback" not in first.log
    finally:
        first.__exit__()
    with Server(*ONE_POOL, data=tmp_path) as second:
        assert lives(second) <= 2


def check_fail_over(first, second):
    second.wait_for_new_sample()
    assert (samples_in(first), samples_in(second), lives(second)) == (True, False, 1)
    seen = second.samples(ONE_POOL_NAME, "JobsSubmitted")

    first.process.kill()
    wait_until(lambda: samples_in(second), "the second process to take over")
    second.wait_for_new_sample()
    assert lives(second) == 2
    assert second.samples(ONE_POOL_NAME, "JobsSubmitted")[: len(seen)] == seen


def test_two_processes_on_one_folder_have_one_sampler_and_the_second_takes_over():
    with Server(*ONE_POOL) as first, Server(*ONE_POOL, data=first.data) as second:
        assert "standing by" in second.log
        check_fail_over(first, second)


@pytest.mark.long
def test_two_replicas_on_postgresql_fail_over_and_outlast_a_database_restart(postgres):  # noqa: F811
    url = postgres.new_database()
    with Server(*ONE_POOL, data=url) as first, Server(*ONE_POOL, data=url) as second:
        check_fail_over(first, second)

        postgres.stop("immediate")
        try:
            wait_until(lambda: second.health()["problem"], "the outage to be noticed")
            replies = [second.get(path) for path in ("", "healthz", "metrics", "ads/a/schedd")]
        finally:
            postgres.start()
        assert [reply.status for reply in replies] == [200, 503, 503, 503]
        second.wait_for_new_sample()
        assert lives(second) <= 3
        for text in (first.log, second.log, *(reply.text for reply in replies)):
            assert PASSWORD not in text
            assert "Traceback" not in text


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_with_a_full_disk_it_serves_says_so_and_then_makes_up_what_it_missed(tmp_path):
    with Server(*ONE_POOL) as server:
        # To the server, a limit on the size of its files is a disk with no room.
        room = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (2048, room[1]))
        assert "full" in wait_until(lambda: server.health()["problem"], "the disk to be full")
        assert server.get("healthz").status == 503
        assert server.get().status == 200
        assert lives(server) == 1

        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, room)
        server.wait_for_new_sample()
        wait_until(lambda: server.get("healthz").status == 200, "the problem to clear")
        assert lives(server) == 1

        before = len(server.samples(ONE_POOL_NAME, "JobsSubmitted"))
        backup = [*CARAWAY, "backup", tmp_path / "copy", "--data", server.data]
        subprocess.run(backup, check=True, capture_output=True)
    with Store.open(str(tmp_path / "restored")) as store:
        store.restore(tmp_path / "copy")
        first, last = store.span(ONE_POOL_NAME, "schedd")
    assert last - first + 1 >= before


def test_a_long_simulation_streams_and_ends_quietly_when_its_reader_leaves():
    command = [*CARAWAY, "simulate", "--duration", "30d", "--metrics", "JobsSubmitted"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=clean_environment(), **pipes) as process:
        assert process.stdout.readline() == b"time,pool,kind,name,JobsSubmitted\n"
        assert process.stdout.readline().startswith(b"2026-01-01T00:00:00Z")
        process.stdout.close()
        assert process.stderr.read() == b""


def test_help_loads_no_heavy_library():
    code = (
        "import sys, dashboard.cli.main as c; c.run(['serve', '-h']);"
        " sys.exit('numpy' in sys.modules)"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True).returncode == 0
    )
