"""What every chart does, wherever it is."""

from datetime import UTC

import numpy as np
import pytest

from caraway.state.quotas import quota_tree
from dashboard.charts.figures import Axes, Mark, Trace, time_figure
from dashboard.charts.palette import LIGHT
from dashboard.context.zone import Zone
from tests.dashboard.pages.conftest import T, between

DAY = 86_400


def drawn(values, unit="", marks=()):
    trace = Trace("a", T + np.arange(len(values)), np.array(values, float), LIGHT.blue)
    axes = Axes(T, T + 1000, Zone.over(UTC, T, T + 1000), unit)
    return time_figure([trace], "lines", axes, marks, LIGHT)


def colours(card):
    return {trace["name"]: trace["line"]["color"] for trace in card.figure["data"]}


@pytest.mark.parametrize(
    ("unit", "value", "title", "shown"),
    [("MiB", 2**20, "GiB", 1024), ("MiB", 512, "MiB", 512), ("s", 36_000, "hours", 10)],
)
def test_an_axis_is_in_a_unit_that_people_read(unit, value, title, shown):
    figure = drawn([0, value], unit)
    assert (figure["layout"]["yaxis"]["title"]["text"], figure["data"][0]["y"][1]) == (title, shown)


def test_marks_close_together_share_a_sign_and_words_stop_short_of_the_next():
    marks = [Mark(T, "restart"), Mark(T + 5, "<b>reconfig"), Mark(T + 100, "drain of node7")]
    first, second = drawn([1, 2], marks=marks)["layout"]["annotations"]
    assert (first["text"], second["text"]) == ("▾", "▾drain of node7")
    assert "restart<br>" in first["hovertext"]
    assert first["hovertext"].endswith("&lt;b&gt;reconfig")


def test_a_submitter_has_one_colour_whoever_is_drawn_beside_it(site, write):
    for start, name in enumerate(("zoe", "amy", "max")):
        write("accounting", f"{name}@x/n", [start, 60], WeightedResourcesUsed=1, Priority=5)
    every = colours(site.open(f"/fair-share?{between(T, T + 60)}").card("Effective priority"))
    page = site.open(f"/fair-share?{between(T, T + 60)}&submitter=max@x/n")
    assert len(set(every.values())) == 3
    assert colours(page.card("Effective priority")) == {"max": every["max"]}


def test_a_chart_fills_the_screen_by_its_address(site, write):
    write("accounting", "amy@x/n", [0, 60], WeightedResourcesUsed=1, Priority=5)
    card = site.open(f"/fair-share?{between(T, T + 60)}").card("Effective priority")
    [address] = [link["href"] for link in card.props("A") if "full=" in link["href"]]
    page = site.open(address)
    assert [graph["figure"] for graph in page.props("Graph")] == [card.figure]
    assert "full=" not in page.href("Close")
    [low, high] = card.figure["layout"]["yaxis"]["range"]
    assert low < 0 < 5 < high


def test_the_day_before_is_overlaid_and_exported(site, write):
    for name, cores in (("amy", 2), ("max", 3)):
        write(
            "accounting",
            f"{name}@x/n",
            [-DAY, 60 - DAY],
            WeightedResourcesUsed=cores,
            Priority=cores,
        )
        write("accounting", f"{name}@x/n", [0, 60], WeightedResourcesUsed=9, Priority=9)
    page = site.open(f"/fair-share?{between(T, T + 60)}&earlier=1d")
    priority, stack = page.card("Effective priority"), page.card("Cores held by submitter")
    assert (priority.lines["amy"], priority.lines["amy, day before"]) == ([9, 9], [2, 2])
    assert colours(priority)["amy"] == colours(priority)["amy, day before"]
    assert len({tuple(trace["x"]) for trace in priority.figure["data"]}) == 1
    assert set(stack.lines["these together, day before"]) == {5}
    assert "stackgroup" not in stack.figure["data"][-1]
    assert {row["Priority"] for row in site.csv(priority.href("CSV day before"))} == {"2", "3"}


def test_a_range_inside_a_gap_has_no_samples(site, write):
    write("negotiator", "n", [0, DAY], LastNegotiationCycleTime0=1)
    write("schedd", "s", [0, DAY], TotalRunningJobs=1)
    page = site.open(f"/schedulers?{between(T + 40_000, T + 41_000)}")
    assert "No samples were taken in this range." in page.card("Jobs in the queue").text


@pytest.mark.parametrize(
    ("quotas", "note"),
    [
        ({"a": (80, 80), "b": (60, 60)}, "Cannot all be met: static quotas total 140 of 100"),
        ({"a": (70, 70), "b": (0.5, 15)}, "A share of the 30 left after static quotas of 70"),
        ({"a": (40, 40), "b": (60, 60)}, ""),
    ],
)
def test_the_quota_tree_says_why_a_quota_is_less_than_it_seems(quotas, note):
    ads = [
        {"Name": name, "IsAccountingGroup": 1, "ConfigQuota": asked, "SubtreeQuota": given}
        for name, (asked, given) in ({"<none>": (0, 100)} | quotas).items()
    ]
    assert quota_tree(ads)[-1].note == note
