from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from caraway.analysis.usage.accounts import read_accounts
from caraway.analysis.usage.billing import Billing, Prices
from caraway.model.records import Batch, Sample
from caraway.text.source import Source
from caraway.text.times import format_time
from dashboard.cli.main import run as run_command
from tests.caraway.store.jobs.examples import add, job, run
from tests.caraway.store.records import DAY, HOUR, IMPORTED, LIVE, T0, batch
from tests.dashboard.pages.conftest import NOW, between

CHICAGO = "America/Chicago"


def _since_t0(text, zone=CHICAGO):
    return int(datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone)).timestamp()) - T0


@pytest.fixture
def autumn(store):
    """Ann's job holds two cores from before November until after it, and Bob's one for an hour."""
    start, end = _since_t0("2026-10-30"), _since_t0("2026-12-03")
    noon = _since_t0("2026-11-10 12:00")
    add(
        store,
        job(1, run(start, end, cpus=2, committed=end - start), memory_used=900, ad={"Site": "a"}),
        job(2, run(noon, noon + HOUR, "node2"), submitter="bob@x", memory_used=250, exit_code=1),
        pool=IMPORTED,
    )


def _csv_of(card, site):
    return site.csv(card.href("CSV"))


@pytest.mark.usefixtures("autumn")
@pytest.mark.parametrize(("zone", "first_day"), [(CHICAGO, 25), ("UTC", 24)])
def test_last_month_is_one_click_and_the_viewers_own(site, zone, first_day):
    page = site.open(site.open("/usage", zone=zone).href("Last month"), zone=zone)
    hours = first_day + 29 * 24
    rows = page.card("Usage by submitter").rows
    assert [(row["name"], row["core_hours"]) for row in rows] == [
        ("ann@x", 2 * hours),
        ("bob@x", 1),
    ]
    assert rows[1]["href"].startswith("/jobs?pool=saved&")
    assert rows[1]["href"].endswith("&submitter=bob%40x")
    bars = page.card("Core-hours by submitter").lines
    assert bars["ann"] == [2 * first_day] + [48] * 29
    assert bars["bob"].index(1) == 9
    assert sum(page.card("Goodput").lines["Lost"]) == 1
    assert (page.tiles["Jobs"], page.tiles["Failed"]) == ("2", "1")
    assert not page.cards("GPU-hours by submitter")


@pytest.mark.usefixtures("autumn")
@pytest.mark.parametrize("zone", ["Asia/Kolkata"])
@pytest.mark.parametrize("by", ["group", "machine", "Site"])
@pytest.mark.parametrize("end", ["2026-11-10T19:00:00Z", "2026-11-14T00:07:00Z", "2027-11-01"])
def test_the_table_the_bars_and_both_downloads_agree(site, store, capfd, zone, by, end):
    start = "2026-11-10T17:41:00Z"
    page = site.open(f"/usage?by={by}&from={start}&to={end}", zone=zone)
    table, chart = page.card(f"Usage by {by}"), page.card(f"Core-hours by {by}")
    total = pytest.approx(sum(row["core_hours"] for row in table.rows))
    assert sum(map(sum, chart.lines.values())) == total
    assert sum(float(row["core_hours"]) for row in _csv_of(chart, site)) == total
    options = ["--pool", "saved", "--by", by, "--from", start, "--to", end]
    run_command(["usage", *options, "--compare", "--data", store.description])
    assert site.client.get(table.href("CSV")).text == capfd.readouterr().out


@pytest.mark.usefixtures("autumn")
def test_departments_costs_and_the_report_are_a_click_away(make_site):
    billing = Billing(read_accounts(Source("a.csv", "user,department\nann,=A1")), Prices(10))
    site = make_site(billing=lambda: billing)
    month = site.open(site.open("/usage", zone=CHICAGO).href("Last month"), zone=CHICAGO)
    page = site.open(month.href("Department"), zone=CHICAGO)
    table = page.card("Usage by department")
    assert [(r["name"], r["cost"]) for r in table.rows] == [("=A1", 14_420), ("(not listed)", 10)]
    assert page.tiles["Cost"] == "14,430.00"
    assert "belong to nobody in the accounts file, which lacks bob@x" in page.text
    ann, bob = _csv_of(table, site)
    assert (ann["name"], bob["failed_jobs"], float(bob["share"])) == (
        "'=A1",
        "1",
        pytest.approx(1 / 1443),
    )
    assert len(_csv_of(page.card("Core-hours by department"), site)) == 31
    report = site.client.get(page.href("Report"))
    assert "report-saved-2026-11.html" in report.headers["Content-Disposition"]
    assert "used 1,443 core-hours, at a cost of 14,430.00" in report.text


@pytest.mark.usefixtures("autumn")
def test_the_waste_says_whose_memory_is_unused(site):
    ann, bob = site.open("/usage").card("Waste by submitter").rows
    hours = 34 * 24 + 1
    assert ann["unused_gib_hours"] == pytest.approx(100 / 1024 * hours)
    assert (bob["unused_gib_hours"], bob["memory_efficiency"]) == (750 / 1024, 0.25)
    assert (bob["lost_core_hours"], bob["idle_core_hours"]) == (1, None)


@pytest.mark.usefixtures("autumn")
def test_a_bad_grouping_leaves_the_page_usable(site, monkeypatch):
    assert site.submit("/usage", "by", by=" site ") == "/usage?by=site"
    assert "not the name of a job attribute" in site.submit("/usage", "by", by="a b")
    rows = site.open("/usage?by=site").card("Usage by site").rows
    assert [(row["name"], row["href"]) for row in rows] == [("a", None), ("(not known)", None)]
    machine = site.open("/usage?by=machine").card("Usage by machine").rows[0]
    assert machine["href"] == "/slots/machine?pool=saved&machine=node1"
    monkeypatch.setattr("dashboard.pages.usage.MAX_JOBS_READ_FOR_A_PAGE", 1)
    assert "give a shorter one" in site.open("/usage?by=Site").text
    page = site.open("/usage?by=Sight&from=2026-11-20")
    assert "no job in the range has Sight" in page.text
    assert page.cards("Usage by submitter")


def test_a_few_minutes_of_jobs_fill_the_chart(site, load, recordings):
    load("mixed", recordings / "mixed-queue" / "history.ads")
    chart = site.open("/usage").card("GPU-hours by submitter")
    assert "A bar is 10s" in chart.text
    assert sum(chart.lines["bob"]) == pytest.approx(16 / 3600)


def test_a_sampled_pool_opens_on_thirty_days_and_names_the_others(site, store):
    start = NOW - T0 - 40 * DAY
    add(
        store, *(job(n, run(start, NOW - T0 - 60, cpus=n), submitter=f"u{n}") for n in range(1, 12))
    )
    store.append([batch([NOW - 5])])
    bars = site.open("/usage").card("Core-hours by submitter").lines
    assert len(bars) == 9
    assert sum(bars["others (3)"]) == pytest.approx((1 + 2 + 3) * (30 * 24 - 1 / 60))


def test_an_empty_range_and_a_pool_with_no_jobs_say_what_to_do(site, store, autumn):
    page = site.open("/usage?from=2025-01-01&to=2025-02-01")
    assert "saved has usage from 2026-10-30 to 2026-12-03" in page.text
    assert site.open(page.href("Show all")).cards("Usage by submitter")
    store.append([batch([T0])])
    assert "has no job records; import" in site.open(f"/usage?pool={LIVE.name}").text


def test_the_accountants_counters_stand_in(site, store):
    counters = [
        Sample("accounting", "a@x", T0 + n, {"WeightedAccumulatedUsage": n * 60}) for n in (0, 60)
    ]
    store.append([Batch(IMPORTED, counters)])
    page = site.open("/usage")
    assert "the accountant's" in page.text
    assert [row["core_hours"] for row in page.card("Usage by submitter").rows] == [1]


def test_what_lies_after_the_last_reading_of_running_jobs_is_told_apart(site, store, capfd):
    def running(schedd, seen):
        return [job(1, run(0, seen, over=False), schedd=schedd, status="running")]

    readings = {"gone": 60, "slow": DAY, "ap": DAY + 120}
    store.append([Batch(LIVE, started={n: running(n, seen) for n, seen in readings.items()})])
    add(store, job(2, run(DAY - 60, DAY + 170)))
    page = site.open(f"/usage?{between(T0 + DAY - 600, T0 + DAY + 180)}")
    bars = page.card("Core-hours by submitter").figure["data"][0]
    assert [each < 1 for each in bars["marker"]["opacity"]] == [False] * 10 + [True] * 3
    options = ["usage", "--pool", LIVE.name, "--data", store.description]
    run_command(options)
    assert f"still run count up to {format_time(T0 + DAY)}" in capfd.readouterr().err
    run_command([*options, "--to", format_time(T0 + DAY)])
    assert "still run" not in capfd.readouterr().err
