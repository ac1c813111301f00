"""On random pools, tile, table, chart, CSV and /metrics agree, and no stack exceeds its whole."""

import io
import random

import pytest
from prometheus_client.parser import text_string_to_metric_families

from caraway.condor.ads.long_form import write_long
from caraway.ingest.normaliser import Normaliser
from caraway.model.records import Batch, Poll, PoolInfo
from caraway.text.times import format_time
from collectors.files.importer import import_files
from collectors.sampler.health import Health
from dashboard.http.prometheus import exposition
from tests.dashboard.pages.conftest import NOW
from tests.dashboard.pages.test_what_is_current import between, heights

MACHINES, CORES = 6, 48
START = NOW - 40_000
# In 12 and 18, ads that were sent while polls failed are left over afterwards. In 17, the
# submitters of the last band are overdue when the others have news.
QUICK = (0, 1, 12, 17, 18)
SEEDS = [pytest.param(seed, marks=() if seed in QUICK else pytest.mark.long) for seed in range(40)]


class RandomPool:
    """A pool collector's ads. It keeps those of daemons that died and of users who left."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.time = START
        self.ads = {}
        self.cores_held = {}

    def advance(self):
        self.time += self.random.choice([15, 15, 60, 300, 700, 1200])
        self.ads = {k: ad for k, ad in self.ads.items() if ad["LastHeardFrom"] > self.time - 1800}
        for name in ("ap1", "ap2", "ap3"):
            fate = self.random.choice(["reports", "reports", "is quiet", "leaves"])
            if fate == "reports" or name == "ap1":
                # A total has a row only where there is news, so one ad is of the very time.
                age = 0 if name == "ap1" else self.random.randrange(10)
                self._send("Scheduler", name, age, TotalRunningJobs=self.random.randrange(1, 99))
            elif fate == "leaves":
                self.ads.pop(("Scheduler", name), None)
        self._negotiate()
        return list(self.ads.values())

    def _negotiate(self):
        states = self.random.sample(["Unclaimed", "Drained", "Owner"], 1) + ["Claimed"] * 4
        users = self.random.sample(range(12), 3)
        self.cores_held = {}
        for machine in range(MACHINES):
            state = self.random.choice(states) if machine else "Claimed"
            self._send("Machine", f"slot1@m{machine}", 0, State=state, Cpus=8, Memory=8192)
            if state == "Claimed":
                name = f"u{self.random.choice(users)}@x"
                self.cores_held[name] = self.cores_held.get(name, 0) + 8
        for name, cores in {**self.cores_held, "<none>": 0}.items():
            is_root = name == "<none>"
            age = 0 if is_root else self.random.randrange(2)
            record = {"IsAccountingGroup": is_root, "WeightedResourcesUsed": cores}
            self._send("Accounting", name, age, NegotiatorName="n", **record)

    def _send(self, my_type, name, age, **attributes):
        identity = {"MyType": my_type, "Name": name, "LastHeardFrom": self.time - age}
        self.ads[my_type, name] = identity | attributes


def scraped(site, metric):
    families = text_string_to_metric_families(exposition(site.console).decode())
    found = (each for family in families for each in family.samples if each.name == metric)
    return {each.labels["name"].partition("/")[0]: each.value for each in found}


def present(site):
    """What Overview and /metrics say now."""
    tiles = site.open("/overview").card("p").tiles
    running = scraped(site, "htcondor_schedd_total_running_jobs")
    cores = scraped(site, "htcondor_slots_cpus")
    assert tiles["Running jobs"] == (f"{sum(running.values()):g}" if running else "–")
    claimed = f"{cores['Claimed']:g} of {sum(cores.values()):g}" if cores else "–"
    assert tiles["Cores claimed"] == claimed
    held = scraped(site, "htcondor_accounting_weighted_resources_used")
    return running, {name: cores for name, cores in held.items() if name != "<none>"}


def column(card, key):
    return {row["name"]: row[key] for row in card.rows} if card.props("AgGrid") else {}


def check_past(site, time, cores_held):
    """Compares the pages of a range that ends at `time`, and gives the schedds' running jobs."""
    past = between(START, time)
    page = site.open(f"/schedulers?name=&{past}")
    running = column(page.card("Schedds"), "running")
    total = sum(running.values()) or None
    query = "pool=p&metrics=TotalRunningJobs&total=1"
    rows = site.csv(f"/export.csv?{query}&{between(time, time + 1)}")
    assert [float(row["TotalRunningJobs"]) for row in rows if row["TotalRunningJobs"]] == (
        [total] if total else []
    )
    if total:
        assert page.card("Jobs in the queue").lines["running"][-1] == total

    page = site.open(f"/fair-share?{past}")
    assert column(page.card("Priorities"), "cores") == cores_held
    stack = heights(page.card("Cores held by submitter"))
    assert max(filter(None, stack)) <= CORES

    page = site.open(f"/slots?{past}")
    assert set(heights(page.card("Cores by state"))) - {None} == {CORES}
    if cores_held:
        rows = site.csv(f"/export.csv?pool=p&kind=slots&name=Claimed&from={format_time(time)}")
        claimed = [stack[-1], int(page.tiles["Claimed cores"]), int(rows[0]["Cpus"])]
        assert claimed == [sum(cores_held.values())] * 3
    return running


@pytest.mark.parametrize("seed", SEEDS)
def test_a_polled_pool_says_later_what_it_said_at_the_time(make_site, store, seed):
    site = make_site(health=lambda: Health(sampling=True, pools=("p",), intervals=(15,)))
    pool, info = RandomPool(seed), PoolInfo("p", "live", "p")
    normaliser, said = Normaliser(info), {}
    for step in range(24):
        ads, ok = pool.advance(), step < 3 or pool.random.random() > 0.2
        batch = Batch(info, polls=[Poll(pool.time, ok, 0.1)])
        if ok:
            normaliser.add(batch, ads, pool.time, ("schedd", "accounting", "slots"))
        store.append([batch])
        if step % 4 == 3:
            site.console.clock.now = pool.time + 5
            said[pool.time] = running, held = present(site)
            assert held == (pool.cores_held if ok else {})
            assert bool(running) == ok
    for time, (running, held) in said.items():
        assert check_past(site, time, held) == running


@pytest.mark.parametrize("seed", SEEDS)
def test_snapshots_imported_in_any_order_replace_each_other(site, store, seed):
    pool = RandomPool(seed)
    snapshots = [(pool.advance(), pool.time, pool.cores_held) for _ in range(12)]
    for ads, _, _ in pool.random.sample(snapshots, len(snapshots)):
        file = io.BytesIO("".join(write_long(ads)).encode())
        import_files(store, [("snapshot", file)], "p", None)
    for ads, time, cores_held in snapshots[3::2]:
        schedds = [ad for ad in ads if ad["MyType"] == "Scheduler"]
        ages = {ad["Name"]: time - ad["LastHeardFrom"] for ad in schedds}
        running = check_past(site, time, cores_held)
        assert {name for name, age in ages.items() if age <= 360} <= running.keys()
        assert running.keys() <= {name for name, age in ages.items() if age <= 915}
    assert site.open("/overview").card("p").tiles["Running jobs"] == f"{sum(running.values()):g}"
