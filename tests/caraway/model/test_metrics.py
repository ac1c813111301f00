from collections import Counter

import pytest

from caraway.condor.ads.reader import read_ads
from caraway.findings import CHECKS
from caraway.model.kinds import KINDS
from caraway.model.metrics import (
    HISTOGRAMS,
    METRICS,
    canonical,
    describe,
    histogram_labels,
    is_declared,
)


def test_each_metric_is_declared_once_with_a_line_of_help():
    names = Counter(metric.name.lower() for metric in (*METRICS, *HISTOGRAMS))
    assert [name for name, count in names.items() if count > 1] == []
    for metric in METRICS:
        assert 5 < len(metric.help) < 100, metric.name
        assert set(metric.kinds) <= set(KINDS)


def test_formulas_and_findings_refer_only_to_declared_metrics():
    used = [(m.kinds[0], name) for m in METRICS for name in m.inputs]
    used += [(check.kind, name) for check in CHECKS for name in check.metrics]
    assert [each for each in used if not is_declared(*each)] == []


def test_every_figure_of_a_real_cycle_is_declared(recordings):
    with (recordings / "quantum-20" / "negotiator.ad").open("rb") as file:
        [(ad, _)] = read_ads("negotiator.ad", file)
    figures = [k for k, v in ad.items() if "NegotiationCycle" in k and not isinstance(v, str)]
    assert len(figures) > 25
    assert [name for name in figures if not is_declared("negotiator", name)] == []


@pytest.mark.parametrize(
    ("name", "value", "unit"),
    [
        ("JobsSubmitted", "counter", "jobs"),
        ("RecentJobsSubmitted", "recent", "jobs"),
        ("TrueRecentDCSelectWaittime", "recent", "s"),
        ("PublishedRecentJobsStarted", "recent", "jobs"),
        ("RecentDaemonCoreDutyCycle", "gauge", "ratio"),
        ("RecentDCPumpCycleAvg", "gauge", "s"),
        ("RecentJobsCompletedSizes_12", "recent", "jobs"),
        ("JobsRunningRuntimes_14", "gauge", "jobs"),
        ("LastNegotiationCyclePhase1Duration12", "gauge", "s"),
        ("JobStartRate", "rate", "jobs/s"),
    ],
)
def test_names_that_follow_a_pattern_are_known_in_any_case(name, value, unit):
    metric = describe("schedd", name.upper())
    assert (metric.name, metric.value, metric.unit) == (name, value, unit)
    assert canonical(name.lower()) == name


@pytest.mark.parametrize(
    "name",
    [
        "SiteThing",
        "",
        "JobsCompletedSizes_13",
        "TrueRecentDaemonCoreDutyCycle",
        "RecentJobStartRate",
    ],
)
def test_any_other_name_is_a_plain_gauge(name):
    assert not is_declared("schedd", name)
    assert describe("schedd", name)[:4] == (name, ("schedd",), "gauge", "")
    assert canonical(name) == name


def test_histograms_have_as_many_labels_as_a_real_ad_has_counts(recordings):
    with (recordings / "quantum-20" / "schedd.ad").open("rb") as file:
        [(ad, _)] = read_ads("schedd.ad", file)
    for histogram in HISTOGRAMS:
        assert len(histogram_labels(histogram.name)) == len(ad[histogram.name].split(","))
    assert histogram_labels("JobsCompletedRuntimes")[:2] == ["under 30 s", "30 s – 1 min"]
    assert histogram_labels("RecentJobsBadputSizes")[-1] == "256 GiB or more"
