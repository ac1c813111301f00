"""A rule is judged like any other check."""

import pytest

import caraway
from caraway.findings import check_pool
from caraway.findings.rules import Rule, rule_check
from caraway.findings.thresholds_file import DEFAULT_THRESHOLDS
from tests.caraway.alerts.watching import IDLE_RULE, POOL, Watched
from tests.caraway.histories import T0, Written

IDLE = Rule("own", "schedd", "TotalIdleJobs", 100)


def broken(history, rule=IDLE):
    """By name, since when."""
    now = history.span("p")[1]
    found = check_pool(history, "p", DEFAULT_THRESHOLDS, now, None, [rule_check(rule)])
    return {each.name: each.since - T0 for each in found if each.id == rule.id}


def each_minute(*values):
    return Written().add("s", range(0, 60 * len(values), 60), TotalIdleJobs=values)


@pytest.mark.parametrize(
    ("values", "seconds", "expected"),
    [
        ((100,), 0, {}),
        ((101,), 0, {"s": 0}),
        ((101,), 60, {}),
        ((500, 500, 0), 0, {}),
        ((0, 500, 500, 500), 120, {"s": 60}),
        ((0, 500, 500, 500), 121, {}),
        ((500, 0, 500, 500), 120, {}),
        ((500, None, 500, 500), 120, {}),
        ((500, 500, None), 0, {}),
        ((0, *[500] * 200), 60, {"s": 60}),
    ],
)
def test_it_fires_once_the_limit_has_been_passed_without_a_break(values, seconds, expected):
    assert broken(each_minute(*values), IDLE._replace(seconds=seconds)) == expected


def test_a_gap_is_not_below_anything():
    below = IDLE._replace(is_upper_limit=False)
    assert broken(each_minute(500, None), below) == {}
    assert broken(each_minute(500, 0), below) == {"s": 60}


def test_time_without_samples_does_not_count():
    history = Written().add("s", [0, 60, 120, 3000, 3060], TotalIdleJobs=500)
    assert broken(history) == {"s": 3000}
    assert broken(history, IDLE._replace(seconds=600)) == {}


def test_a_daemon_that_has_gone_breaks_no_rule():
    history = each_minute(500, 500).add("t", [0, 60, 120], TotalIdleJobs=500)
    assert broken(history.event("s", 90, "gone")) == {"t": 0}


def test_a_rate_can_be_limited():
    clocks = {"DaemonStartTime": T0 - 1000, "StatsLifetime": [1000, 1060, 1120]}
    history = Written().add("s", [0, 60, 120], JobsSubmitted=[0, 60, 240], **clocks)
    assert broken(history, IDLE._replace(metric="JobSubmissionRate", limit=2)) == {"s": 60}


@pytest.mark.parametrize(
    ("pattern", "count"), [("*", 2), ("Alice*", 1), ("alice@site", 1), ("*/ap", 2), ("al", 0)]
)
def test_names_are_chosen_by_a_pattern(pattern, count):
    history = Written()
    for name in ("alice@site/ap", "bob@site/ap"):
        history.add(name, [0], "submitter", HeldJobs=9)
    assert len(broken(history, Rule("own", "submitter", "HeldJobs", 5, name=pattern))) == count


def test_the_rules_of_a_server_hold_for_every_reader_of_its_store(store, tmp_path):
    Watched(store, IDLE_RULE, POOL._replace(origin="simulated")).poll(500)
    with caraway.open(tmp_path / "data") as data:
        [finding] = data.findings(POOL.name).to_dict("records")
    assert (finding["id"], finding["evidence"]["value"]) == ("many-idle", 500)
