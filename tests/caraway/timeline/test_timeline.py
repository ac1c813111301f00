"""What a pool's ads put on its timeline, polled or imported."""

import logging

import pytest

import caraway
from caraway.ingest.machines import snapshot_of
from caraway.ingest.normaliser import Normaliser
from caraway.ingest.timeline import ChangeFinder
from caraway.model.records import Batch, DaemonConfig, Poll, PoolInfo
from caraway.store import Store
from caraway.store.opening import back_up
from caraway.store.timeline import record_action
from caraway.timeline import timeline
from dashboard.cli.main import run
from tests.caraway.alerts.watching import IDLE_RULE, POOL, Watched
from tests.collectors.sampling import DAY, NOON


class Polled:
    def __init__(self, store):
        self.store, self.now = store, NOON
        self.restart()

    def restart(self):
        self._normaliser = Normaliser.resume(POOL, self.store)
        self._finder = ChangeFinder(self.store, POOL.name)

    def poll(self, *ads, slots=None, knobs=None, after=60):
        self.now += after
        batch = Batch(POOL, polls=[Poll(self.now, True, 0.1)])
        self._normaliser.add(batch, ads, self.now, ("schedd", "submitter", "accounting"))
        if slots is not None:
            batch.machines.append(snapshot_of(self.now, slots, {}))
        if knobs is not None:
            batch.configs.append(DaemonConfig("schedd", "ap", self.now, knobs))
        self._finder.add(batch)
        self.store.append([batch])
        return self

    @property
    def lines(self):
        entries = timeline(self.store, POOL.name)
        return [f"{e.time - NOON} {e.event} {e.name} {e.detail}".strip() for e in entries]


def schedd(started=-DAY, version="25.0.1", **more):
    stated = {"DaemonStartTime": NOON + started, "CondorVersion": f"$CondorVersion: {version} x $"}
    return {"MyType": "Scheduler", "Name": "ap", **stated, **more}


def submitter(idle, name="eve"):
    return {"MyType": "Submitter", "Name": name, "ScheddName": "ap", "IdleJobs": idle}


def slot(machine, **more):
    named = {"MyType": "Machine", "Name": f"slot1@{machine}", "Machine": machine}
    return named | {"State": "Unclaimed", "Cpus": 1} | more


@pytest.fixture
def store(tmp_path):
    with Store.open(str(tmp_path / "data")) as store:
        yield store


@pytest.fixture
def pool(store):
    return Polled(store)


def test_an_upgrade_with_a_new_knob_is_seen_across_a_stop_of_caraway(pool):
    pool.poll(schedd(), knobs={"STATISTICS_WINDOW_QUANTUM": "240"}).restart()
    pool.poll(schedd(100, "25.7.2"), knobs={"STATISTICS_WINDOW_QUANTUM": "1", "MAX_JOBS": "5"})
    assert pool.lines == [
        "100 restart ap",
        "100 upgrade ap from 25.0.1 to 25.7.2",
        "120 knob ap MAX_JOBS from (not set) to 5",
        "120 knob ap STATISTICS_WINDOW_QUANTUM from 240 to 1",
    ]


@pytest.mark.parametrize(
    ("polls_away", "events"),
    [(1, ["restart", "upgrade"]), (5, ["left", "restart", "upgrade", "joined"])],
)
def test_a_daemon_that_leaves_and_comes_back_upgraded(pool, polls_away, events):
    pool.poll(schedd())
    for _ in range(polls_away):
        pool.poll()
    pool.poll(schedd(pool.now - NOON + 50, "25.7.2"))
    assert [line.split()[1] for line in pool.lines] == events


def test_a_range_that_ends_within_a_restart_has_no_departure(pool):
    pool.poll(schedd()).poll().poll(schedd(170))
    assert timeline(pool.store, POOL.name, end=NOON + 169) == []


def test_factors_and_quotas(pool):
    for factor, quota in (1000, 0.25), (1000, 0.25), (50000, 0.25), (50000, 0.5):
        ad = {"MyType": "Accounting", "Name": "g", "PriorityFactor": factor, "ConfigQuota": quota}
        pool.poll(ad)
    assert pool.lines == ["180 factor g from 1,000 to 50,000", "240 quota g from 0.25 to 0.5"]


class TestFloods:
    def test_one_over_several_polls_is_one_entry_that_names_its_submitter(self, pool):
        pool.poll(schedd(TotalIdleJobs=0))
        for idle in 3000, 9000, 12000, 11900, *[11000] * 20:
            pool.poll(schedd(TotalIdleJobs=idle), submitter(idle))
        assert pool.lines == ["120 flood eve/ap its jobs in the queue rose from 0 to 12,000"]

    def test_that_of_many_submitters_is_the_schedds(self, pool):
        pool.poll(schedd(TotalIdleJobs=5))
        pool.poll(schedd(TotalIdleJobs=905), *(submitter(300, name) for name in "abc"))
        assert pool.lines == ["120 flood ap its jobs in the queue rose from 5 to 905"]

    def test_a_second_one_after_the_first_was_removed(self, pool):
        for idle in 0, 2000, 0, 900:
            pool.poll(submitter(idle))
        assert [line.split()[0] for line in pool.lines] == ["120", "240"]

    @pytest.mark.parametrize(
        "counts",
        [[9000, 9000], [9000, None, None, 9000], [9000, 9900, 9000], range(0, 3000, 40)],
        ids=["a backlog at the start", "a lost ad", "a batch on a backlog", "slow growth"],
    )
    def test_these_are_none(self, pool, counts):
        for idle in counts:
            pool.poll(*[submitter(idle)] * (idle is not None))
        assert pool.lines == []

    def test_what_came_while_nothing_was_sampled_is_none(self, pool):
        pool.poll(submitter(0)).restart()
        assert pool.poll(submitter(9000), submitter(9000, "bob"), after=DAY).lines == []


class TestMachines:
    def test_a_drain_has_its_own_time_and_reason(self, pool):
        drain = {"LastDrainStartTime": NOON + 70, "DrainReason": "by root"}
        pool.poll(slots=[slot("a"), slot("b")]).restart()
        pool.poll(slots=[slot("a", Draining=True, **drain), slot("b")])
        pool.poll(slots=[slot("a", LastDrainStopTime=NOON + 150, **drain), slot("c")])
        assert pool.lines == [
            "70 drain a by root",
            "150 drain-ended a",
            "180 left b",
            "180 joined c",
        ]

    def test_a_drain_between_two_snapshots(self, pool):
        pool.poll(slots=[slot("a")])
        pool.poll(slots=[slot("a", LastDrainStartTime=NOON + 70, LastDrainStopTime=NOON + 80)])
        assert pool.lines == ["70 drain a", "80 drain-ended a"]

    def test_many_share_an_entry(self, pool):
        pool.poll(slots=[slot(name) for name in "abcde"]).poll(slots=[slot("a")])
        assert pool.lines == ["120 left  4 machines: b, c, d, e"]

    def test_they_can_be_limited_without_losing_other_events(self, pool):
        for name in "abc":
            pool.poll(schedd(30 if name > "a" else 0), slots=[slot(name)])
        entries = timeline(pool.store, POOL.name, most_of_machines=2)
        assert [each.time - NOON for each in entries] == [30, 180, 180]


def test_an_import_gives_the_same_however_often_it_is_made(tmp_path, capsys):
    ads = [
        schedd(LastHeardFrom=NOON, TotalIdleJobs=0),
        schedd(30, "25.7.2", LastHeardFrom=NOON + 60, TotalIdleJobs=0),
        schedd(30, "25.7.2", LastHeardFrom=NOON + 120, TotalIdleJobs=800),
    ]
    text = "\n".join("".join(f"{k} = {v!r}\n" for k, v in ad.items()) for ad in ads)
    (tmp_path / "ads").write_text(text.replace("'", '"'))
    where = ["--pool", "p", "--data", str(tmp_path / "data")]
    for _ in range(2):
        run(["import", str(tmp_path / "ads"), *where])
    capsys.readouterr()
    assert run(["events", *where]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "time,pool,kind,name,event,detail",
        "2026-06-01T12:00:30Z,p,schedd,ap,restart,",
        "2026-06-01T12:00:30Z,p,schedd,ap,upgrade,from 25.0.1 to 25.7.2",
        "2026-06-01T12:02:00Z,p,schedd,ap,flood,its jobs in the queue rose from 0 to 800",
    ]
    with caraway.open(tmp_path / "data") as stored:
        assert list(stored.events("p", start=NOON + 31)["event"]) == ["flood"]
        assert list(stored.events("p", end=NOON).columns)[-1] == "detail"


def test_alerts_fire_and_resolve_on_it(store):
    Watched(store, IDLE_RULE).poll(0).poll(500).poll(0, times=5)
    entries = timeline(store, POOL.name)
    assert [(e.time - NOON, e.event) for e in entries] == [(30, "alert"), (45, "resolved")]


def test_an_action_is_logged_and_goes_on_the_live_pools_timelines(pool, store, caplog, tmp_path):
    caplog.set_level(logging.INFO)
    simulated = PoolInfo("sim:a", "simulated", "a")
    store.append([Batch(simulated)])
    pool.poll()
    for board in "a\nb", "c":
        record_action(store, "ann", "edit", f"the board {board}", NOON)
    assert "edit by 'ann': 'the board a\\nb'" in caplog.text
    assert timeline(store, simulated.name) == []
    back_up(store.location, tmp_path / "backup")
    with Store.open(str(tmp_path / "restored")) as restored:
        restored.restore(tmp_path / "backup")
        assert [entry.author for entry in timeline(restored, POOL.name)] == ["ann", "ann"]
