"""What Caraway asks of real daemons through the bindings: configs, and histories from a cursor.

To try other bindings, put them first on PYTHONPATH.
"""

import time
from contextlib import closing

import pytest

from caraway.state import PoolState
from caraway.state.config import knob_changes
from caraway.store import Store
from collectors.live.configs import ConfigPoll
from collectors.live.jobs import history
from collectors.live.jobs.questions import JOB_ATTRIBUTES
from collectors.live.jobs.queue import read_queue
from collectors.live.query import QueryProcess
from collectors.live.source import LivePool
from tests.real.pool import QUICK, RealPool
from tests.serving import wait_until

CONFIG = """
GROUP_NAMES = physics
GROUP_QUOTA_physics = 3
MATLAB_LIMIT = 2
NEGOTIATOR.NEGOTIATOR_SLOT_CONSTRAINT = Cpus > 0
MY_TOKEN_LIMIT = hush
SEC_PASSWORD_FILE = /hush
SCHEDD.MAX_JOBS_PER_OWNER = 77
HISTORY_HELPER_MAX_HISTORY = 6
"""


@pytest.fixture
def site(monkeypatch):
    # Jobs are submitted with the usual bindings, since 24.0 cannot read a plain `queue 3`.
    monkeypatch.delenv("PYTHONPATH", raising=False)
    with RealPool(QUICK + CONFIG, machines={}) as pool:
        for name, value in pool.environment().items():
            monkeypatch.setenv(name, value)
        yield pool


def test_configs_are_sampled_and_a_changed_knob_is_kept_with_both_values(site, tmp_path):
    name = site.address
    with (
        closing(Store.open(str(tmp_path))) as store,
        closing(LivePool(name, history=store, configs=ConfigPoll(name, store))) as live,
    ):

        def poll():
            time.sleep(1)
            store.append([live.sample(time.time())])
            return PoolState(store, name)

        wait_until(
            lambda: {"negotiator", "schedd"} <= {c.kind for c in poll().daemon_configs}, "configs"
        )
        config = poll().config
        assert config.names("GROUP_QUOTA_") == ["GROUP_QUOTA_physics"]
        assert config.text("NEGOTIATOR_SLOT_CONSTRAINT", "NEGOTIATOR") == "Cpus > 0"
        assert (config.text("MATLAB_LIMIT"), config.integer("MAX_JOBS_PER_OWNER")) == ("2", 77)
        stock = (
            "PRIORITY_HALFLIFE",
            "GROUP_SORT_EXPR",
            "PREEMPTION_RANK",
            "NEGOTIATOR_POST_JOB_RANK",
        )
        assert not any(map(config.is_set, stock))
        assert "hush" not in str(store.configs(name))

        site.reconfigure("cm", "MATLAB_LIMIT = 5")
        wait_until(lambda: poll().config.text("MATLAB_LIMIT") == "5", "the new config")
        [change] = knob_changes(store, name)
        assert (change.kind, *change[3:]) == ("negotiator", "MATLAB_LIMIT", "2", "5")


def test_a_history_is_read_on_from_its_cursor_up_to_the_scan_limit(site):
    def remove(count):
        cluster = site.submit(f"hold = true\nqueue {count}")
        site.run("condor_rm", cluster)
        wait_until(lambda: not site.ads("condor_q", "-allusers"), "the jobs to leave")

    [ad] = site.ads("condor_status", "-schedd")
    reader, cursor = history.HistoryReader("ap"), None
    with closing(QueryProcess()) as process:

        def read():
            nonlocal cursor
            jobs, cursor, gaps = reader.read(
                process.ask, ad, JOB_ATTRIBUTES, cursor, int(time.time())
            )
            more = read() if reader.behind else (0, [])
            return len(jobs) + more[0], [gap.cause for gap in gaps] + more[1]

        remove(3)
        assert read() == (3, [])
        remove(2)
        assert read() == (2, [])
        remove(9)
        assert read() == (6, ["limit"])
        site.submit("hold = true\nqueue 2")
        queue = read_queue(process.ask, "ap", history.ScheddAddress.of(ad), (), 0)
        assert [(group.status, group.size) for group in queue.groups] == [("held", 2)]
