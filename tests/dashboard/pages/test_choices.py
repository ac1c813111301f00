"""What every page does with the choices in its address."""

import pytest

from caraway.errors import InputError
from caraway.model.records import Batch, PoolInfo, Sample
from dashboard.context.view import Viewer
from dashboard.pages.negotiator import MAX_LISTED_CYCLES
from dashboard.shell.screen import Screens
from tests.dashboard.pages.conftest import NOW

ATTRIBUTES = [f"Extra{number}" for number in range(9)]


@pytest.fixture(autouse=True)
def pool(store):
    values = dict.fromkeys([*ATTRIBUTES, "Autoclusters"], 1)
    samples = [Sample("schedd", "s1", time, values) for time in (NOW - 60, NOW)]
    store.append([Batch(PoolInfo("mine", "imported", "mine"), samples)])


def metric_list(page):
    return next(each for each in page.props("Dropdown") if each["id"]["param"] == "metric")


def asking_for(path, metrics):
    return f"{path}?" + "&".join(f"metric={metric}" for metric in metrics)


@pytest.mark.parametrize("path", ["/schedulers", "/compare"])
def test_a_ninth_attribute_cannot_be_ticked_and_in_a_link_is_left_out(site, path):
    options = metric_list(site.open(asking_for(path, ATTRIBUTES[:8])))["options"]
    assert [option["value"] for option in options if not option["disabled"]] == ATTRIBUTES[:8]
    page = site.open(asking_for(path, ATTRIBUTES))
    assert "the limit is 8" in page.text
    assert [bool(page.cards(metric)) for metric in ATTRIBUTES] == [True] * 8 + [False]


@pytest.mark.parametrize("path", ["/schedulers", "/compare"])
def test_an_attribute_that_the_pool_lacks_is_named_and_can_be_unticked(site, path):
    page = site.open(asking_for(path, ["Extra1", "Gone"]))
    assert "no metric named 'Gone'" in page.text
    assert page.card("Extra1").figure
    assert metric_list(page)["options"][0]["label"] == "Gone (not here)"


@pytest.mark.parametrize("path", ["/schedulers", "/compare"])
def test_no_two_graphs_share_an_id(site, path):
    page = site.open(asking_for(path, ["Autoclusters", "autoclusters", "Extra1"]))
    ids = [graph["id"] for graph in page.props("Graph")]
    assert len(ids) == len(set(ids)) >= 2


def test_an_empty_chart_names_no_metric_of_our_own(site):
    page = site.open("/schedulers")
    assert "Rate" not in page.card("Job rates").text
    assert "have no TotalRunningJobs" in page.card("Jobs in the queue").text


def test_a_page_of_one_pool_names_it_in_its_links_and_its_address(site):
    assert site.open("/schedulers").href("1h") == "/schedulers?pool=mine&from=now-1h"
    addresses = ("/schedulers", "/schedulers?pool=mine", "/overview", "/compare")
    defaults = [site.refresh(address)["wait"]["data"]["defaultPool"] for address in addresses]
    assert defaults == ["mine", None, None, None]


def test_the_cycles_csv_has_every_cycle_and_a_zone(site, store):
    times = range(NOW - 20 * (MAX_LISTED_CYCLES + 100), NOW, 20)
    cycles = [Sample("cycle", "n", time, {"Period": 20, "Matches": 1}) for time in times]
    store.append([Batch(PoolInfo("mine", "imported", "mine"), cycles)])
    page = site.open("/negotiator", zone="America/Chicago")
    assert "The newest 500 of 600" in page.text
    assert page.card("Cycles").rows[0]["start"] == "2026-12-26 09:46:20 CST"
    rows = site.csv(page.href("CSV of every cycle"))
    assert (len(rows), rows[-1]["time"]) == (600, "2026-12-26T15:46:20Z")


def test_reading_a_views_history_starts_no_run(site, monkeypatch):
    monkeypatch.setattr(site.console.runs, "status", lambda request: pytest.fail("a run started"))
    _, view = Screens(site.console).view("/compare/what-if", "?scenario=sawtooth", Viewer())
    with pytest.raises(InputError, match="no finished run"):
        view.history.pools()
