"""Files that are dropped on Overview with no name for their pool."""

import io
from itertools import permutations

import pytest

from caraway.alerts.links import ChartLinks
from caraway.analysis.series.lookup import find_pool
from caraway.errors import InputError
from caraway.findings import Finding
from caraway.model.records import Batch, PoolInfo
from tests.caraway.why.pools import T, as_text, daemon, job, static


def drop(site, ads, **fields):
    data = as_text(ads) if isinstance(ads, list) else ads
    reply = site.client.post("/upload", data={"file": (io.BytesIO(data), "f"), **fields})
    return reply.text.splitlines()[-1]


def pool_of(domain, schedd=None):
    schedd = daemon("Scheduler", schedd or f"ap.{domain}", TotalIdleJobs=1)
    return [daemon("Collector", f"Pool@cm.{domain}", HostsTotal=1), schedd, static(f"n.{domain}")]


def names(store):
    return [pool.name for pool in store.pools()]


def test_another_pool_is_kept_apart_and_its_later_files_follow_it(site, store):
    assert "in imported." in drop(site, pool_of("a.org"))
    assert "in cm.b.org.\\nThis seems to be another pool" in drop(site, pool_of("b.org"))
    assert "in cm.b.org" in drop(site, [job("1.0", schedd="ap.b.org")])
    assert "in imported" in drop(site, [job("1.0", schedd="ap.a.org")])
    assert store.names("imported", "schedd") == ["ap.a.org"]
    assert "in imported" in drop(site, pool_of("c.org"), pool="imported")


def test_a_schedd_that_flocks_does_not_make_two_pools_one(site):
    drop(site, pool_of("a.org"))
    assert "in cm.b.org" in drop(site, pool_of("b.org", schedd="ap.a.org"))


@pytest.mark.parametrize(("machine", "pool"), [("n.a.org", "imported"), ("n.b.org", "n.b.org")])
def test_slots_join_a_queue_of_their_own_site(site, machine, pool):
    drop(site, [job("1.0", schedd="ap.a.org")])
    assert f"in {pool}." in drop(site, [static(machine)])


@pytest.mark.parametrize("files", [*permutations(["queue.ads", "EventLog", "status-any.ads"], 2)])
def test_the_files_of_one_pool_stay_together_in_any_order(site, store, recordings, files):
    for name in files:
        assert "Stored" in drop(site, (recordings / "mixed-queue" / name).read_bytes())
    assert names(store) == ["imported"]


def test_a_live_pool_of_that_name_is_left_alone(site, store):
    store.append([Batch(PoolInfo("cm.b.org", "live", "cm.b.org"))])
    drop(site, pool_of("a.org"))
    assert "in cm.b.org-2." in drop(site, pool_of("b.org"))


@pytest.mark.parametrize(("span", "bars"), [("1h", 1), ("7d", 2)])
def test_snapshots_far_apart_are_bars_and_no_empty_stack(site, span, bars):
    for time in (T, T + 86_400):
        drop(site, [static("n", 4, LastHeardFrom=time)])
    graphs = site.open(f"/overview?last={span}").props("Graph")
    [free] = [t for g in graphs for t in g["figure"]["data"] if t.get("name") == "Unclaimed"]
    assert (free["type"], free["y"].count(4)) == ("bar", bars)


def test_a_rule_on_one_submitter_links_to_that_one_alone(site, store):
    drop(site, [daemon("Submitter", name, IdleJobs=n) for n, name in enumerate(["a@x", "b@x"], 7)])
    rule = Finding("long", "warning", "a@x", "", {}, "", "", "submitter", ("IdleJobs",))
    link = ChartLinks(store).to("imported", rule)
    assert link == ("compare", {"metric": ["submitter:IdleJobs"], "name": ["a@x"]})
    page = site.open("/compare?pool=imported&metric=submitter:IdleJobs&name=a@x")
    assert [trace["y"] for trace in page.card("IdleJobs").figure["data"]] == [[7]]
    assert "name=" not in page.href("Not only a@x")


def test_a_pool_asked_for_by_its_label_is_suggested(store):
    store.append([Batch(PoolInfo("sim:campus:pool", "simulated", "campus"))])
    with pytest.raises(InputError, match="did you mean sim:campus:pool"):
        find_pool(store, "Campus")


def test_a_pool_of_job_records_alone_is_not_called_ok(site):
    drop(site, [job("1.0")])
    assert "1 pool 1 with too little to judge" in site.open("/overview").text
    drop(site, [static("n")])
    assert "1 pool 1 ok" in site.open("/overview").text
