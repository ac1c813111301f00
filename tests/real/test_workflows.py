"""Workflows that are stuck on real daemons, sampled live and from condor_q's own output."""

import time
from contextlib import closing

import pytest

import caraway
from caraway.store import Store
from collectors.live.jobs import poll
from collectors.live.source import LivePool
from tests.collectors.files.importing import Importer
from tests.real.pool import QUICK, RealPool
from tests.real.workflows import CONFIG, submit_stuck_workflows
from tests.serving import wait_until

COLUMNS = ["type", "total", "done", "failed", "running", "held", "failed_nodes", "held_back_by"]
# By submitter, what the scenario comes to. The factory's count of done jobs depends on timing.
EXPECTED = {
    "bob": ["dag", 5, 2, 1, 0, 0, "align", "1 node is in a PRE script"],
    "carol": ["dag", 2, 0, 0, 0, 1, "", "1 job is held: first"],
    "lee": ["dag", 4, 0, 0, 1, 0, "", "-maxjobs of 1"],
    "kim": ["factory", 20, 0, 0, 1, 0, "", "max_materialize = 1"],
    "eve": ["batch", 5, 2, 0, 0, 3, "", "3 jobs are held"],
}


def is_as_expected(store, name):
    frame = caraway.StoreReader(store).workflows(name)
    rows = {
        row.submitter.partition("@")[0]: row for row in frame.astype(object).fillna(-1).itertuples()
    }
    return (
        rows.keys() == {*EXPECTED, "dave"}
        and rows["dave"].state == "paused"
        and all(
            [getattr(rows[user], column) for column in COLUMNS[:-1]] == figures[:-1]
            and figures[-1] in rows[user].held_back_by
            for user, figures in EXPECTED.items()
        )
    )


@pytest.fixture
def site(monkeypatch):
    with RealPool(QUICK + CONFIG, machines={"node": "NUM_CPUS = 8"}) as pool:
        for name, value in pool.environment().items():
            monkeypatch.setenv(name, value)
        yield pool


def test_each_stuck_workflow_has_its_cause_live_and_from_files(site, tmp_path, monkeypatch):
    monkeypatch.setattr(poll, "QUEUE_SECONDS", 5)
    submit_stuck_workflows(site)
    name = site.address
    with (
        closing(Store.open(str(tmp_path))) as store,
        closing(LivePool(name, history=store, jobs=poll.JobPoll(name, store))) as live,
    ):

        def sampled():
            time.sleep(2)
            store.append([live.sample(time.time())])
            return is_as_expected(store, name)

        wait_until(sampled, "the workflows to stick", 180)
        saved = site.run("condor_q", "-allusers", "-l"), site.run("condor_history", "-l")
        Importer(store).add(*saved)
        assert is_as_expected(store, "p")
