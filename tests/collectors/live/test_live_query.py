"""Real child processes, with stand-ins for the bindings."""

import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from caraway.condor.ads.ad import Expression
from caraway.errors import CarawayError
from collectors.live import source
from collectors.live.query import AdQuery, QueryError, QueryProcess, require_bindings
from collectors.live.source import LivePool

BINDINGS = Path(__file__).parent / "fake_bindings"
PATIENCE = 30


@pytest.fixture
def process(monkeypatch):
    monkeypatch.syspath_prepend(BINDINGS)
    with closing(QueryProcess()) as process:
        yield process


@pytest.fixture
def hung():
    """A collector that accepts and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE)
        yield server


def address_of(server):
    return f"127.0.0.1:{server.getsockname()[1]}"


def ask(process, address, seconds=PATIENCE):
    process.start(AdQuery(address, "Schedd"), seconds)
    return process.reply()


def test_undefined_is_no_number_and_an_expression_is_no_boolean(process):
    loaded = sys.modules.get("htcondor2")  # by the tests that compare with the real bindings
    (ad,) = ask(process, "good")
    assert ad["JobsStarted"] is ad["JobsExited"] is None
    assert ad["CurbMatchmaking"] == Expression("RecentDaemonCoreDutyCycle > 0.98")
    assert ad["Ports"] == Expression("{ 1,2 }")
    assert ad["WantResAd"] is True
    assert sys.modules.get("htcondor2") is loaded


def test_a_refusal_is_reported_and_the_child_carries_on(process):
    pid = ask(process, "good")[0]["Pid"]
    with pytest.raises(QueryError, match="Failed communication with collector"):
        ask(process, "refusing")
    assert ask(process, "good")[0]["Pid"] == pid


def test_a_hung_query_ends_at_its_deadline_with_its_process(process, hung):
    pid = ask(process, "good")[0]["Pid"]
    with pytest.raises(QueryError, match=r"did not answer within 0\.1 s"):
        ask(process, address_of(hung), 0.1)
    assert not psutil.pid_exists(pid)
    assert ask(process, "good")


def test_a_child_that_cannot_even_end_itself_is_killed(process):
    child = psutil.Process(ask(process, "good")[0]["Pid"])
    child.suspend()
    with pytest.raises(QueryError, match="did not answer"):
        ask(process, "good", 0.1)
    assert not child.is_running()


def test_a_child_that_dies_in_a_query_is_replaced(process):
    with pytest.raises(QueryError, match="ended with status 4"):
        ask(process, "fatal")
    assert ask(process, "good")


def test_a_child_that_dies_between_queries_is_replaced(process):
    child = psutil.Process(ask(process, "good")[0]["Pid"])
    child.kill()
    with suppress(psutil.NoSuchProcess):
        while child.status() != psutil.STATUS_ZOMBIE:
            pass
    assert ask(process, "good")[0]["Pid"] != child.pid


def test_closing_ends_a_query_in_flight_on_another_thread(process, hung):
    with ThreadPoolExecutor() as threads:
        reply = threads.submit(ask, process, address_of(hung), 10 * PATIENCE)
        with hung.accept()[0]:
            process.close()
            assert isinstance(reply.exception(PATIENCE), QueryError)
    with pytest.raises(QueryError, match="sampling has stopped"):
        ask(process, "good")


def test_a_hung_child_does_not_outlive_a_parent_that_was_killed(hung):
    program = (
        f"import sys; sys.path[:0] = {[str(BINDINGS), *sys.path]!r}\n"
        "from collectors.live.query import AdQuery, QueryProcess\n"
        f"process = QueryProcess(); process.start(AdQuery({address_of(hung)!r}, 'Schedd'), 1)\n"
        "process.reply()"
    )
    with subprocess.Popen([sys.executable, "-c", program]) as parent, hung.accept()[0] as child:
        parent.kill()
        child.settimeout(PATIENCE)
        assert child.recv(1) == b""


@pytest.mark.usefixtures("process")
def test_a_pool_is_sampled_from_the_second_collector_when_the_first_hangs(hung, monkeypatch):
    monkeypatch.setattr(source, "MAX_PROBE_SECONDS", 0.1)
    with closing(LivePool(f"{address_of(hung)}, good")) as pool:
        batch = pool.sample(1_800_000_000)
    assert batch.polls[0].ok
    assert f"collector {address_of(hung)} did not answer" in batch.polls[0].message
    assert batch.samples[0].values.keys() == {"Pid", "WantResAd"}


def test_without_the_bindings_one_line_says_how_to_install_them(monkeypatch):
    monkeypatch.setitem(sys.modules, "htcondor2", None)
    with pytest.raises(CarawayError, match=r"^[^\n]*pip install 'htcondor[^\n]*$"):
        require_bindings()
