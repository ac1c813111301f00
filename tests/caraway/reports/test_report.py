"""What a report says, against sums of the ads."""

import re
import statistics

import pytest
from sqlalchemy import select

from caraway.alerts.firing import Alert
from caraway.alerts.stored import pool_id, write_alerts
from caraway.api.command import Context
from caraway.api.report import Report
from caraway.errors import InputError
from caraway.findings import Finding
from caraway.model.records import Batch, Poll, PoolInfo, Sample
from caraway.reports.page import report_html
from tests.caraway.reports.campus import (
    ADS,
    MARKUP,
    NOVEMBER,
    at,
    hours,
    of_department,
    table_of,
    text_of,
)
from tests.caraway.store.jobs.examples import add, job, run
from tests.caraway.store.records import DAY, HOUR, LIVE, T0


def page(store, pool="p", now="2026-12-10", **options):
    return report_html(Report(pool, **options).figures(Context(lambda: store, at(now))))


def test_its_figures_are_the_sums_of_the_ads(filled, accounts):
    html = page(filled, month="last", accounts=accounts, price="core=0.02,gpu=0.5,currency=EUR")
    text, rows, total = text_of(html), table_of(html, "usage"), hours(ADS, *NOVEMBER)
    last_year = at("2025-11-01"), at("2025-12-01")
    departments = {name or "(not listed)": of_department(name) for name in ("Physics", MARKUP, "")}
    for name, ads in (departments | {"Total": ADS}).items():
        cores = hours(ads, *NOVEMBER)
        gpus = hours(ads, *NOVEMBER, lambda ad: ad.get("RequestGPUs", 0))
        assert rows[name]["Core-hours"] == f"{cores:,.0f}"
        assert rows[name]["Share"] == f"{cores / total:.0%}"
        assert rows[name]["Cost (EUR)"] == f"{0.02 * cores + 0.5 * gpus:,.2f}"
        assert rows[name]["Jobs"] == str(sum(hours([ad], *NOVEMBER) > 0 for ad in ads))
        assert rows[name]["Core-hours a year before"] == f"{hours(ads, *last_year):,.0f}"
    for ends, when in ((at("2026-10-01"), NOVEMBER[0]), "month"), (last_year, "same period a"):
        change = total / hours(ADS, *ends) - 1
        assert f"{abs(change):.0%} {'more' if change > 0 else 'less'} than in the {when}" in text
    started = [ad for ad in ADS if ad["JobStartDate"] in range(*NOVEMBER)]
    wait = statistics.median(ad["JobStartDate"] - ad["QDate"] for ad in started)
    assert f"Of the {len(started)} jobs that first started" in text
    assert float(re.search(r"half had waited (\S+) min", text)[1]) == pytest.approx(wait / 60, 0.03)
    assert (
        f"failed used {hours([ad for ad in ADS if ad['ExitCode']], *NOVEMBER):,.0f} core-h" in text
    )
    idle = total - hours(ADS, *NOVEMBER, lambda ad: ad["RemoteUserCpu"] / ad["RemoteWallClockTime"])
    assert f"{idle:,.0f} core-hours ({idle / total:.0%}) that they left idle" in text
    tenth = hours(of_department("Physics"), at("2026-11-10"), at("2026-11-11"))
    bar = re.search(r"<title>10 Nov, Physics: ([^<]*)", html)[1]
    assert float(bar) == pytest.approx(tenth, 0.005)
    assert text.count("Not known: ") == 2
    assert not re.search(r"<script|src=|url\(|@import|https?:", html)


@pytest.mark.parametrize("end", ["2026-12-01", "2026-11-03", "2026-11-02 12:00"])
def test_a_users_note_has_nobody_else(filled, accounts, end):
    html = page(filled, start="2026-11-01", end=end, user="ann@example.org", accounts=accounts)
    own = hours([ad for ad in ADS if ad["Owner"] == "ann"], NOVEMBER[0], at(end))
    [row] = table_of(html, "usage").values()
    assert float(row["Core-hours"].replace(",", "")) == pytest.approx(own, 0.005)
    bars = re.findall(r"<title>[^<]*, Physics: ([^<]*)", html)
    assert sum(map(float, bars)) == pytest.approx(own, 0.01)
    assert not re.search(r"\b(bob|cy|di|eve|Biology)\b|not listed", text_of(html))


def test_a_period_that_is_partly_on_record_is_held_against_nothing(filled):
    text = text_of(page(filled, month="2026-12", now="2027-01-05"))
    assert "Job records end on 2026-12-0" in text
    assert " than in " not in text
    text = text_of(page(filled, month="this", now="2026-11-16"))
    assert "November 2026 so far" in text
    assert "month before" not in text
    change = hours(ADS, NOVEMBER[0], at("2026-11-16")) / hours(
        ADS, at("2025-11-01"), at("2025-11-16")
    )
    assert f"that is {abs(change - 1):.0%} " in text


def test_a_young_pools_first_hours_are_no_measure_for_the_next(store):
    add(store, job(1, run(0, 3 * HOUR)))
    assert " than in " not in page(store, LIVE.name, start=T0 + HOUR, end=T0 + 3 * HOUR)
    text = text_of(page(store, LIVE.name, start=T0 + HOUR, end=T0 + 2 * HOUR))
    assert "about as much as in the period before" in text


def test_an_empty_period_says_so_and_one_to_come_is_refused(filled):
    assert "No job whose Owner is zed ran" in page(filled, month="2026-11", user="zed")
    assert "has usage from 2025-10-20" in page(filled, month="2020-01")
    assert "2026-11-01 to 2026-12-09</h1>" in page(filled, start="2026-11-01", end="9999-12-31")
    for options in ({"month": "2030-01"}, {"month": "0001-01"}, {}):
        with pytest.raises(InputError):
            page(filled, **options)


def test_utilisation_is_of_the_sampled_hours_and_outages_count_once(store):
    add(store, job(1, run(0, DAY)))
    samples = [
        Sample("slots", state, T0 + time, {"Cpus": cores, "GPUs": 0})
        for time in range(0, 12 * HOUR, 60)
        for claimed in [10 if time < 6 * HOUR else 50]
        for state, cores in (("Claimed", claimed), ("Unclaimed", 80 - claimed), ("Drained", 20))
    ]
    store.append([Batch(LIVE, samples, polls=[Poll(T0 + 12 * HOUR, True, 1)])])

    def alert(number, id, since, ended):
        finding = Finding(id, "critical", "ap", "", {}, "", "", "schedd", (), since=T0 + since)
        return Alert(
            LIVE.name, number, T0 + since + 300, finding, "critical", ended=ended and T0 + ended
        )

    alerts = [
        alert(1, "no-negotiator", -HOUR, 2 * HOUR),
        alert(2, "schedd-gone", HOUR, 3 * HOUR),
        alert(3, "wasted-memory", 0, 9 * HOUR),
        alert(4, "no-answer", 9 * HOUR, None),
    ]
    with store.writing() as connection:
        write_alerts(connection, connection.scalar(select(pool_id(LIVE.name))), alerts)
    text = text_of(page(store, LIVE.name, start=T0, end=T0 + DAY))
    assert "jobs held 30% of the pool's 100 cores. The pool's machines were watched for 50%" in text
    assert "3 outages of the pool or of a part of it took 6 h in all, which is 25%" in text


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [(0, "Not known: no record"), (HOUR + 1800, "were watched for 3% of the period")],
)
def test_machines_are_watched_only_between_samples(store, seconds, expected):
    """90 minutes touch three of the 50 hours. One snapshot of an empty pool is no utilisation."""
    add(store, job(1, run(0, DAY)))
    times = range(T0 + 2700, T0 + 2700 + seconds + 1, 60)
    states = ("Claimed", 0), ("Unclaimed", 10)
    store.append(
        [Batch(LIVE, [Sample("slots", s, t, {"Cpus": n}) for t in times for s, n in states])]
    )
    text = text_of(page(store, LIVE.name, start=T0, end=T0 + 50 * HOUR))
    assert expected in text.partition("Utilisation")[2]
    assert ("jobs held 0%" in text) == bool(seconds)


def test_a_user_who_is_charged_for_anothers_jobs_is_not_said_to_have_had_none(store):
    add(store, job(1, run(0, HOUR), submitter="ann@x", owner="robot"))
    text = text_of(page(store, LIVE.name, start=T0, end=T0 + DAY, user="ann"))
    assert "were charged to ann in this range, but none whose Owner is ann ran" in text


def test_a_simulated_pool_is_labelled_and_many_names_still_add_up(store):
    pool = PoolInfo("sim:x", "simulated", "X")
    add(store, *(job(n, run(0, HOUR), submitter=f"u{n}") for n in range(250)), pool=pool)
    html = page(store, pool.name, month="2026-01")
    rows = table_of(html, "usage")
    assert "(simulated), January 2026</h1>" in html
    assert (rows["50 others"]["Core-hours"], rows["Total"]["Core-hours"]) == ("50", "250")
