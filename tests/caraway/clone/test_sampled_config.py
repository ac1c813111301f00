"""A sampled pool's clone runs with what its daemons said, and needs no config file."""

import pytest

from caraway.clone.cloning import clone_pool
from caraway.condor.config import read_config
from caraway.experiments.plan.pools import plan_pools
from caraway.experiments.request.clone_file import scenario_text
from caraway.experiments.request.options import PoolOptions, StoredPool
from caraway.ingest.machines import snapshot_of
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.from_ad import job_from_ad
from caraway.model.jobs.job import Job
from caraway.model.records import Batch, DaemonConfig, LatestAd, Poll, PoolInfo, Sample
from caraway.state import PoolState
from caraway.store import Store
from caraway.text.source import Source
from tests.caraway.clone.pools import T, facts, job, machine

KNOBS = {
    "NEGOTIATOR_INTERVAL": "45",
    "NEGOTIATOR_CYCLE_DELAY": "20",
    "GROUP_NAMES": "physics",
    "GROUP_QUOTA_physics": "3",
    "PRIORITY_HALFLIFE": "many",
}


@pytest.fixture
def store(tmp_path):
    ads = [job(1, 0, 10), job(2, 300, 320)]
    batch = Batch(
        PoolInfo("p", "live", "p"),
        [Sample("negotiator", "cm", T + time, {"DaemonStartTime": T}) for time in (0, 400, 420)],
        ads=[LatestAd("negotiator", "cm", T + 420, {"Name": "cm"})],
        polls=[Poll(T + 420, True, 0, "")],
        jobs=[Job(job_from_ad(JobAttributes(ad)), ad) for ad in ads],
        machines=[snapshot_of(T, [machine(cpus=4)])],
        configs=[
            DaemonConfig("negotiator", "cm", T, KNOBS | {"NEGOTIATOR_INTERVAL": "90"}),
            DaemonConfig("negotiator", "cm", T + 200, KNOBS),
        ],
    )
    with Store.open(str(tmp_path)) as opened:
        opened.append([batch])
        yield opened


def test_the_clone_and_the_pools_state_agree_whatever_an_old_file_says(store):
    old = Source("old", "NEGOTIATOR_CYCLE_DELAY = 5\nGROUP_QUOTA_bio = 1\nCLAIM_WORKLIFE = 77")
    clone, state = clone_pool(store, "p", configs=[old]), PoolState(store, "p")
    state.given_config = read_config([old])
    expected = {"NEGOTIATOR_INTERVAL": "45", "NEGOTIATOR_CYCLE_DELAY": "20", "CLAIM_WORKLIFE": "77"}
    for knob, text in (expected | {"GROUP_QUOTA_physics": "3", "GROUP_QUOTA_bio": None}).items():
        assert clone.spec().config.text(knob) == state.config.text(knob) == text
    assert "NEGOTIATOR_CYCLE_DELAY, GROUP_QUOTA_bio: the daemons' values" in facts(clone, "known")
    assert "NEGOTIATOR_INTERVAL: changed in the period" in facts(clone, "assumed")
    assert "PRIORITY_HALFLIFE: the twin cannot take" in facts(clone, "assumed")


def test_a_clone_is_of_the_config_at_its_end_and_a_default_is_no_assumption(store):
    clone = clone_pool(store, "p", end=T + 150)
    assert clone.spec().config.integer("NEGOTIATOR_INTERVAL") == 90
    assert "NEGOTIATOR_" not in facts(clone, "assumed")


def test_a_change_wins_over_the_daemons_and_a_whole_config_replaces_them(store):
    def intervals(**asked):
        options = PoolOptions(from_pool=StoredPool(store.location, "p"), compares=True, **asked)
        return [pool.spec.config.integer("NEGOTIATOR_INTERVAL") for pool in plan_pools(options)]

    assert intervals(sets=("NEGOTIATOR_INTERVAL=10",)) == [45, 10]
    assert intervals(variants=(("new", Source("new", "CLAIM_WORKLIFE = 1")),)) == [45, 60]


def test_a_saved_clone_keeps_them_and_an_anonymous_one_not_their_names(store):
    clone = clone_pool(store, "p")
    assert "GROUP_QUOTA_physics = 3" in scenario_text(clone)
    nameless = scenario_text(clone, anonymise=True)
    assert "NEGOTIATOR_INTERVAL = 45" in nameless
    assert "physics" not in nameless
