"""Ads saved at real sites."""

from statistics import mean

import pytest

from caraway.errors import InputError
from collectors.live.addresses import split_collectors
from tests.collectors.files.importing import importer_fixture  # noqa: F401

ALLOCATED, MAIN = "NEGOTIATOR_ALLOCATED@cm-1.ospool.osg-htc.org", "cm-1.ospool.osg-htc.org"
DAEMONS = {"schedd": 2, "negotiator": 2, "submitter": 2, "accounting": 2}
CONTENTS = {
    "cms-2014-schedd.xml": {"schedd": 3},
    "ospool-2026-any.ads": DAEMONS | {"collector": 2},
    "ospool-2026-collector.ads": {"collector": 2},
    "ospool-2026-daemons.json": DAEMONS,
    "ospool-2026-negotiator.ads": {"negotiator": 2},
    "ospool-2026-schedd.ads": {"schedd": 2},
    "ospool-2026-submitter-accounting.ads": {"submitter": 2, "accounting": 2},
}


@pytest.fixture
def ads(site_files):
    return site_files / "ads"


@pytest.mark.parametrize("name", CONTENTS)
def test_each_file_imports(importer, ads, name):
    importer.add(ads / name)
    assert {kind: len(importer.rows(kind)) for kind in CONTENTS[name]} == CONTENTS[name]


def test_json_gives_the_samples_of_the_long_form(importer, ads):
    importer.add(ads / "ospool-2026-daemons.json", pool="json")
    importer.add(ads / "ospool-2026-any.ads")
    for kind in (*DAEMONS, "cycle"):
        assert importer.export(kind, "json").replace(",json,", ",p,") == importer.export(kind)


def test_the_mean_period_leaves_out_the_false_zero(importer, ads):
    importer.add(ads / "ospool-2026-negotiator.ads", ads / "ospool-2026-negotiator.ads")
    periods = importer.column("Period", "cycle", names=(MAIN,))
    assert periods == ["", "97", "94"]
    assert mean(map(int, periods[1:])) == 95.5


def test_two_negotiators_on_one_machine_stay_apart(importer, ads):
    importer.add(ads / "ospool-2026-any.ads")
    durations = {
        row["name"]: row["LastNegotiationCycleDuration0"] for row in importer.rows("negotiator")
    }
    assert durations == {ALLOCATED: "34", MAIN: "84"}
    with pytest.raises(InputError, match="would count things twice"):
        importer.export("negotiator", total=True)
    assert f"<none>/{ALLOCATED}" in importer.store.names("p", "accounting")


def test_partitionable_slots_are_counted_once(importer, ads):
    importer.add(ads / "ospool-2026-any.ads")
    cores = {row["name"]: int(row["Cpus"]) for row in importer.rows("slots")}
    assert (sum(cores.values()), cores["Claimed"]) == (242, 168)


@pytest.mark.parametrize("name", ["ospool-2026-schedd.ads", "ospool-2026-daemons.json"])
def test_an_expression_is_no_value(importer, ads, name):
    importer.add(ads / name)
    assert "CurbMatchmaking" in importer.store.latest_ads("p", "schedd")[0].ad
    assert "CurbMatchmaking" not in importer.store.attributes("p", "schedd")


def test_a_schedds_collector_list_splits_into_three(importer, ads):
    importer.add(ads / "ospool-2026-schedd.ads")
    listed = importer.store.latest_ads("p", "schedd")[0].ad["CollectorHost"]
    addresses = split_collectors(listed)
    assert len(addresses) == 3
    assert addresses[0] == MAIN
    assert addresses[2].endswith(".edu:9618?sock=ap_collector")
