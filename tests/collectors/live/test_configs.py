"""When daemons are asked for their configs, what is kept, and what the pool's state makes of it."""

from contextlib import closing

import pytest

from caraway.condor.config import read_config
from caraway.findings.judge import judge_pool
from caraway.ingest.normaliser import Normaliser
from caraway.model.records import Batch, Poll, PoolInfo
from caraway.state import PoolState
from caraway.state.config import knob_changes
from caraway.store import Store
from caraway.text.source import Source
from collectors.live.configs import ConfigPoll
from collectors.live.query import QueryError
from tests.collectors.live.jobs.schedds import AtOnce

T = 1_800_000_000
POOL = PoolInfo("cm", "live", "cm")
TYPES = {"cm": "Negotiator", "ap": "Scheduler", "ap2": "Scheduler"}


class Site:
    def __init__(self, store):
        self.store, self.now, self.asked = store, T, []
        self.reconfigured = dict.fromkeys(TYPES, T - 100)
        self.knobs = {
            "cm": {"MATLAB_LIMIT": "2", "NEGOTIATOR_INTERVAL": "60", "START": "false"},
            "ap": {"MAX_JOBS_PER_OWNER": "5", "SEC_X_LIMIT": "hush", "POOL_PASSWORD": "hush"},
            "ap2": {"MAX_JOBS_PER_OWNER": "7"},
        }
        self.knobs["cm"] |= {"SEC_X_LIMIT": "hush", "MY_TOKEN_LIMIT": "hush"}
        self.normaliser = Normaliser(POOL)
        self.restart()

    def restart(self):
        self.configs = ConfigPoll("cm", self.store, lambda: self, AtOnce())

    def ask(self, query, seconds):
        self.asked.append(query.address)
        if query.address not in self.knobs:
            raise QueryError("refused")
        return [{k: text for k, text in self.knobs[query.address].items() if query.wanted(k)}]

    def stop(self):
        pass

    def poll(self, count=2):
        for _ in range(count):
            self.now += 15
            ads = [
                {"MyType": kind, "Name": name, "MyAddress": name, "LastHeardFrom": self.now}
                | {"DaemonStartTime": T - 100, "DaemonLastReconfigTime": self.reconfigured[name]}
                for name, kind in TYPES.items()
            ]
            batch = Batch(POOL, polls=[Poll(self.now, True, 0)])
            self.normaliser.add(batch, ads, self.now)
            self.configs.collect(batch, ads, self.now)
            self.store.append([batch])
        return PoolState(self.store, "cm")


@pytest.fixture
def site(tmp_path):
    with closing(Store.open(str(tmp_path))) as store:
        yield Site(store)


def test_each_daemon_is_asked_once_for_its_own_knobs_and_no_secret(site):
    state = site.poll(10)
    assert site.asked == ["cm", "ap", "ap2"]
    assert "hush" not in str(site.store.configs("cm"))
    assert [each.name for each in state.config.macros] == ["MAX_JOBS_PER_OWNER", "MATLAB_LIMIT"]
    assert state.config_of("schedd", "ap2").integer("MAX_JOBS_PER_OWNER", "SCHEDD") == 7
    assert site.configs.negotiator_knob("matlab_limit") == "2"


def test_a_change_is_dated_by_the_reconfig_and_the_past_keeps_its_value(site):
    site.poll(4)
    site.knobs["cm"] = {"MATLAB_LIMIT": "3", "NEGOTIATOR_INTERVAL": "60", "SAS_LIMIT": "1"}
    site.reconfigured["cm"] = T + 70
    assert site.poll().config.text("MATLAB_LIMIT") == "3"
    assert PoolState(site.store, "cm", T + 60).config.text("MATLAB_LIMIT") == "2"
    site.restart()
    site.poll()
    assert knob_changes(site.store, "cm") == [
        (T + 70, "negotiator", "cm", "MATLAB_LIMIT", "2", "3"),
        (T + 70, "negotiator", "cm", "SAS_LIMIT", None, "1"),
    ]
    assert len(site.store.configs("cm")) == 4


def test_files_stand_in_only_for_a_daemon_that_refuses(site):
    del site.knobs["cm"]
    state = site.poll(62)
    assert site.asked.count("cm") == 2
    state.given_config = read_config([Source("f", "MATLAB_LIMIT = 9\nMAX_JOBS_PER_OWNER = 9")])
    assert [state.config.text(knob) for knob in ("MATLAB_LIMIT", "MAX_JOBS_PER_OWNER")] == [
        "9",
        "5",
    ]


def test_check_judges_the_config_of_every_daemon(site):
    site.knobs["cm"]["NEGOTIATOR_INTERVAL"] = "5"
    site.knobs["ap2"]["SCHEDD_ROUND_ATTR_CommittedTime"] = "2"
    site.poll()
    found = {each.id: each.name.upper() for each in judge_pool(site.store, "cm", site.now)}
    assert found == {
        "interval-below-delay": "NEGOTIATOR_INTERVAL",
        # Cycles 20 s apart come to fifteen for each ad, which holds three.
        "missed-cycles": "NEGOTIATOR_UPDATE_AFTER_CYCLE",
        "rounded-sum": "SCHEDD_ROUND_ATTR_COMMITTEDTIME",
    }
