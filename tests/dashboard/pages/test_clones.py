"""What if on a clone of a stored pool, its back-test, and a waiting job's forecast."""

import re

import pytest

from caraway.condor.ads.long_form import write_long
from caraway.condor.config import read_config
from caraway.text.source import Source
from caraway.text.times import parse_time
from caraway.twin.pool import Pool
from caraway.twin.spec import PoolSpec
from caraway.twin.workload import read_workload
from tests.caraway.clone.pools import T, job, machine
from tests.dashboard.pages.reading import text_of

START = 1_798_200_000
CLONE = "/compare/what-if?clone=lab"
# Every 1,000 s, 16 jobs of 300 s come to 8 cores, so that half of them wait for 300 s.
CONFIG = "SIM_MACHINES = 2\nNUM_CPUS = 4\nMEMORY = 8000"
WORKLOAD = "steady every=1000 until=2500 count=16 runtime=300 submitter=alice memory=1000"


@pytest.fixture
def record(load, tmp_path):
    """Imports into the pool `lab` what a twin has to show after so many seconds."""

    def import_ads(seconds, kinds=("slots", "history", "queue")):
        spec = PoolSpec(read_config([Source("c", CONFIG)]), read_workload(Source("w", WORKLOAD)))
        pool = Pool(spec, START, keep_jobs=True)
        pool.advance(0)
        ads = {"slots": pool.poll("slots")}
        pool.advance(seconds)
        ads |= {"history": pool.finished_job_ads()[0], "queue": list(pool.queued_job_ads())}
        for kind in filter(ads.get, kinds):
            (path := tmp_path / f"{kind}.ads").write_text("".join(write_long(ads[kind])))
            load("lab", path)

    return import_ads


def ask(site, address, **typed):
    """Presses Run with the form as the page shows it, but for what is typed."""
    page = site.finished(address)
    boxes = page.props("Input") + page.props("Textarea")
    shown = {box["id"]["field"]: box["value"] for box in boxes if box["id"]["form"] == "clone"}
    return site.outcome(address, "clone", **shown | typed)


def test_the_memory_of_added_machines_follows_their_cores(site, record):
    record(3000)
    address = ask(site, CLONE, **{"add-machines": "2", "add-cores": "8"})["address"]
    assert site.finished(address).cards("2 more machines of 8 cores and 15.62 GiB")


def test_from_overview_only_the_number_of_machines_is_typed(site, record):
    record(3000)
    address = ask(site, site.open("/overview").href("What if…"), **{"add-machines": "2"})["address"]
    assert address == f"{CLONE}&add-machines=2x4"
    page = site.finished(address)
    answer = page.card("2 more machines of 4 cores and 7.812 GiB").text
    assert "Waiting less: alice. Nobody waits longer." in answer
    [row] = page.card("Waits by submitter").rows
    assert [row["jobs"], row["mean0"], row["mean1"]] == pytest.approx([48, 150, 0], abs=25)
    assert "The back-test is good" in page.text
    assert "What the clone rests on" in page.text
    assert site.csv(page.card("TotalIdleJobs").href("CSV"))[0]["pool"] == "sim:clone:present"

    backtest = site.finished(page.href("See the back-test"))
    for side, idle in backtest.card("Idle jobs").lines.items():
        assert max(idle) >= 8, side
    rows = site.csv(backtest.card("Running jobs").href("CSV"))
    assert max(float(row["observed_running"]) for row in rows) == pytest.approx(8)
    named, nameless = (
        site.client.get(backtest.href(link)).text
        for link in ("Save as a scenario", "Save without names")
    )
    assert "[clone]" in nameless
    assert ("alice" in named, "alice" in nameless) == (True, False)


def test_what_is_missing_is_said_and_an_import_is_seen_at_once(site, record):
    record(1000, ["history"])
    page = site.open(CLONE)
    assert "has no slot ads; import the output of condor_status -l" in page.text
    assert (page.href("Open Overview"), page.props("Input")) == ("/overview", [])
    record(1000, ["slots"])
    site.console.clock.run(61)
    assert "2 machines and 16 jobs" in site.finished(CLONE).text
    record(3000)
    site.console.clock.run(61)
    assert "2 machines and 48 jobs" in site.finished(CLONE).text
    assert "no finished job in this period" in site.finished(f"{CLONE}&until=2020-01-01").text


def test_a_mistake_is_shown_by_its_field_and_a_run_can_be_cancelled(site, record):
    record(3000)
    for field, text in {"scale-load": "x", "remove-machines": "3", "since": "soon"}.items():
        assert ask(site, CLONE, **{field: text})["field"] == field
    page = site.open(site.submit(f"{CLONE}&scale-load=2", "cancel"))
    assert "This run was cancelled" in page.text
    assert "Run again" in [text_of(button["children"]) for button in page.props("Button")]


def test_a_waiting_jobs_page_has_a_forecast(site, record):
    # The third burst came 100 s ago, so its second half has about 200 s to go.
    record(2100)
    unasked = site.open("/jobs?pool=lab&job=3.15").card("When it may start")
    assert "start at" not in unasked.text
    assert not unasked.props("Progress")
    [address] = [each["href"] for each in unasked.props("Link") + unasked.props("A")]
    text = site.finished(address).card("When it may start").text
    likely = parse_time(f"2026-12-25 {re.search(r'start at about ([0-9:]+)', text)[1]}", 0)
    assert likely - (START + 2100) in range(170, 240)
    assert not site.finished("/jobs?pool=lab&job=1.0").cards("When it may start")


def test_the_fewest_machines_are_found_from_the_form_and_the_rest_is_folded(site, record):
    record(3000)
    address = ask(site, CLONE, least="machines", **{"for": "p95_wait<2m"})["address"]
    page = site.finished(address)
    assert "It takes 2 more machines of 4 cores" in page.card("The answer").text
    assert [row["meets"] for row in page.card("The best first").rows] == ["yes", "no"]
    folded = " ".join(text_of(each) for d in page.props("Details") for each in d["children"])
    for title in ("Add machines", "Waits by submitter", "Settings that ran"):
        assert title in folded
    assert not any(each["open"] for each in page.props("Details") if "card" in each["className"])


@pytest.mark.parametrize(("limit", "is_doubted"), [("2m", True), ("1h", False)])
def test_a_limit_that_is_kept_by_less_than_the_twins_error_is_doubted(
    site, load, tmp_path, limit, is_doubted
):
    """Something that no ad shows kept each job waiting for 300 s, on a free machine."""
    jobs = [job(n, 1000 * n, 1000 * n + 300) for n in range(1, 26)]
    for name, ads in ("slots", [machine(MyType="Machine", MyCurrentTime=T)]), ("history", jobs):
        (path := tmp_path / f"{name}.ads").write_text("".join(write_long(ads)))
        load("lab", path)
    address = ask(site, CLONE, least="machines", **{"for": f"mean_wait<{limit}"})["address"]
    text = site.finished(address).card("The answer").text
    assert "No more machines are needed" in text
    assert ("The real pool may miss that limit: the back-test was" in text) == is_doubted


def test_fewer_machines_that_keep_a_limit_only_because_jobs_stop_coming_are_doubted(site, record):
    """One machine works off 48 jobs of 300 s in an hour, and they came in well under that."""
    record(3000)
    address = ask(site, CLONE, least="machines", **{"for": "p95_wait<2h"})["address"]
    text = site.finished(address).card("The answer").text
    assert "1 machine of 4 cores and 7.812 GiB could go" in text
    assert "it falls behind, and jobs come for only" in text
    assert "followed beyond that, until every job has ended" in text


def test_the_form_takes_machines_as_people_type_them(site, record):
    record(3000)
    typed = {"add-machines": "1,000", "add-cores": "8", "add-gpus": "2"}
    assert ask(site, CLONE, **typed)["address"] == f"{CLONE}&add-machines=1000x8xx2"
    assert "nothing is changed yet" in ask(site, CLONE)["error"]
    reversed_period = ask(site, CLONE, since="2026-12-26", until="2026-12-25")
    assert reversed_period == {"error": "the period ends before it begins", "field": "until"}
