"""/metrics, as Prometheus reads it."""

import gzip
import math
import random
import subprocess

import pytest
from prometheus_client.parser import text_string_to_metric_families

from caraway.condor.ads.ad import Expression, figure
from caraway.model.kinds import KINDS
from caraway.model.records import AD_LIFETIME
from dashboard.http.prometheus import exposed_metrics, metric_name
from tests.dashboard.consoles import schedd
from tests.serving import need_program

HOSTILE = 'a"} 1 \\nforged_total{b="\\'


def scrape(site):
    families = text_string_to_metric_families(site.client().get("/metrics").text)
    return {(s.name, s.labels.get("name")): s.value for family in families for s in family.samples}


def submitter(name, running):
    return {"MyType": "Submitter", "Name": name, "RunningJobs": running}


def slot(name, state):
    return {"MyType": "Machine", "Name": name, "State": state, "Cpus": 2, "Memory": 2048}


def test_counters_are_the_daemons_own_and_units_are_base_units(site):
    site.poll(
        schedd(JobsSubmitted=9417791875190, MonitorSelfImageSize=3, TotalIdleJobs=None),
        slot("slot1@a", "Claimed"),
    )
    values = scrape(site)
    assert values["htcondor_schedd_jobs_submitted_total", "submit"] == 9417791875190
    assert values["htcondor_schedd_monitor_self_image_size_bytes", "submit"] == 3072
    assert values["htcondor_slots_memory_bytes", "Claimed"] == 2**31
    assert ("htcondor_schedd_total_idle_jobs", "submit") not in values
    assert values["caraway_pool_up", None] == 1


def test_a_name_that_has_gone_has_no_series(site):
    site.poll(submitter("alice", 50), submitter("bob", 1))
    assert ("htcondor_submitter_running_jobs", "alice") in scrape(site)
    site.poll(submitter("bob", 2))
    names = [name for metric, name in scrape(site) if metric == "htcondor_submitter_running_jobs"]
    assert names == ["bob"]


@pytest.mark.parametrize("trouble", ["failed poll", "no poll", "old ad"])
def test_stale_values_are_left_out(site, trouble):
    ad = schedd(JobsSubmitted=5, LastHeardFrom=site.clock())
    site.poll(ad)
    if trouble == "failed poll":
        site.fail_poll()
    else:
        site.clock.run(AD_LIFETIME + 1)
    if trouble == "old ad":
        site.poll(ad)
    values = scrape(site)
    assert not [name for name, _ in values if name.startswith("htcondor_")]
    assert values["caraway_pool_up", None] == (trouble == "old ad")


def test_the_collector_stays_between_its_ads_of_every_900_seconds(site):
    ad = {"MyType": "Collector", "Name": "cm", "HostsTotal": 4, "LastHeardFrom": site.clock()}
    site.poll(ad)
    site.clock.run(870)
    site.poll(ad)
    site.clock.run(14)
    assert scrape(site)["htcondor_collector_total_hosts", "cm"] == 4


def test_a_name_stays_a_label(site):
    site.poll(schedd(HOSTILE, JobsSubmitted=5))
    values = scrape(site)
    assert values["htcondor_schedd_jobs_submitted_total", HOSTILE] == 5
    assert not [name for name, _ in values if "forged" in name]


@pytest.mark.parametrize("seed", range(3))
def test_a_scrape_gives_the_newest_ads_whatever_was_scraped_before(site, seed):
    chance, ads = random.Random(seed), {}
    values = [0, -3, 0.1, 2**70, 1e300, math.inf, True, None, "7", Expression("A + 1")]
    for _ in range(12):
        for name in chance.sample(["a", "b", "c", HOSTILE, "é"], 2):
            ads[name] = submitter(name, chance.choice(values)) | {"LastHeardFrom": site.clock()}
        ads.pop(chance.choice("abcdef"), None)
        site.poll(*ads.values())
        numbers = {name: figure(ad, "RunningJobs") for name, ad in ads.items()}
        metric = "htcondor_submitter_running_jobs"
        found = {name: value for (each, name), value in scrape(site).items() if each == metric}
        assert found == {name: value for name, value in numbers.items() if value is not None}


def test_a_scraper_that_takes_gzip_gets_the_same_text(site):
    site.poll(schedd(JobsSubmitted=5))
    client = site.client()
    packed = client.get("/metrics", headers={"Accept-Encoding": "gzip"})
    assert packed.content_encoding == "gzip"
    assert gzip.decompress(packed.data) == client.get("/metrics").data


def test_no_two_attributes_share_a_name():
    names = [metric_name(kind, metric) for kind in KINDS for metric in exposed_metrics(kind)]
    assert len(set(names)) == len(names)


def test_promtool_accepts_every_name_that_can_be_exposed(site):
    def everything(kind, my_type):
        values = {metric.name: site.clock() for metric in exposed_metrics(kind)}
        return values | {"MyType": my_type, "Name": HOSTILE}

    cycle = {f"LastNegotiationCycle{m.name}0": site.clock() for m in exposed_metrics("cycle")}
    site.poll(
        everything("schedd", "Scheduler"),
        everything("negotiator", "Negotiator") | cycle,
        everything("submitter", "Submitter"),
        everything("accounting", "Accounting"),
        everything("collector", "Collector"),
        slot("slot1@a", "Claimed"),
    )
    text = site.client().get("/metrics").text
    expected = [metric_name(kind, metric) for kind in KINDS for metric in exposed_metrics(kind)]
    assert [name for name in expected if f"\n{name}" not in text] == []
    command = [need_program("promtool"), "check", "metrics"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
