import csv
import io
from dataclasses import replace

import pytest

from collectors.sampler.health import Health
from dashboard.http.routes import csv_response
from tests.collectors.sampling import NOON
from tests.dashboard.consoles import POOL, schedd

HOSTILE = "=1+1\";<b>'); DROP TABLE pools; --"


@pytest.fixture
def client(site):
    for jobs in (30, 60, 105):
        site.poll(schedd(JobsSubmitted=jobs, Machine="a"), schedd("other", JobsSubmitted=7))
    return site.client()


def export(client, **params):
    return client.get("/export.csv", query_string={"pool": POOL, **params})


def test_export_is_a_streamed_csv_download(client):
    reply = export(client, name="submit", metrics="JobsSubmitted,jobsubmissionrate")
    assert reply.mimetype == "text/csv"
    assert "Content-Length" not in reply.headers
    assert reply.headers["Content-Disposition"].endswith(
        "=cm.example.org-9618-schedd-submit-JobsSubmitted-and-1-more.csv"
    )
    assert reply.text.splitlines() == [
        "time,pool,kind,name,JobsSubmitted,JobSubmissionRate",
        f"2026-06-01T12:00:15Z,{POOL},schedd,submit,30,",
        f"2026-06-01T12:00:30Z,{POOL},schedd,submit,60,2",
        f"2026-06-01T12:00:45Z,{POOL},schedd,submit,105,3",
    ]


def test_export_stays_streamed_for_a_browser_that_takes_compression(client):
    reply = client.get(f"/export.csv?pool={POOL}", headers={"Accept-Encoding": "gzip, br, zstd"})
    assert reply.status_code == 200
    assert "Content-Length" not in reply.headers


@pytest.mark.parametrize(
    "start", ["now-15s", str(NOON + 30), "2026-06-01T12:00:30Z", "2026-06-01 14:00:30+02:00"]
)
def test_export_takes_times_as_people_type_them(client, start):
    reply = export(client, name="submit", metrics="JobsSubmitted", **{"from": start})
    assert [line.split(",")[-1] for line in reply.text.splitlines()[1:]] == ["60", "105"]


@pytest.mark.parametrize("zone", ["+02:00", "+0200", "+02", "%2B02:00"])
def test_a_plus_sign_need_not_be_escaped(client, zone):
    query = f"name=submit&metrics=JobsSubmitted&from=2026-06-01T14:00:30{zone}&to=now+1h"
    reply = client.get(f"/export.csv?pool={POOL}&{query}")
    assert [line.split(",")[-1] for line in reply.text.splitlines()[1:]] == ["60", "105"]


def test_export_adds_daemons_up(client):
    last = export(client, metrics="JobsSubmitted", total=1).text.splitlines()[-1]
    assert last.endswith(",total,112")


@pytest.mark.parametrize(
    ("params", "named"),
    [
        ({"pool": ""}, "no pool"),
        ({"pool": "elsewhere"}, "'elsewhere'"),
        ({"kind": "startd"}, "'startd'"),
        ({"metrics": "JobsSubmited"}, "JobsSubmitted"),
        ({"name": "nobody"}, "'nobody'"),
        ({"from": "soon"}, "from: "),
        ({"from": "now", "to": "now-1h"}, "earlier time first"),
        ({"from": ["now-1h", "now-2h"]}, "from is given twice"),
        ({"total": "maybe"}, "'maybe'"),
        ({"window": "60"}, "both a window and a quantum"),
        ({"window": "60", "quantum": "0"}, "quantum: '0'"),
        ({"metric": "JobsSubmitted"}, "unknown parameter 'metric'"),
    ],
)
def test_a_bad_export_is_one_line_of_text(client, params, named):
    reply = export(client, **params)
    assert (reply.status_code, reply.mimetype) == (400, "text/plain")
    assert named in reply.text
    assert reply.text.count("\n") == 1


def test_names_stay_text_in_queries_headers_and_spreadsheets(site):
    site.poll(schedd(HOSTILE, JobsSubmitted=1))
    reply = export(site.client(), name=HOSTILE, metrics="JobsSubmitted")
    [row] = csv.DictReader(io.StringIO(reply.text, newline=""))
    assert row["name"] == f"'{HOSTILE}"


def test_a_pools_name_cannot_break_out_of_the_file_name():
    header = csv_response([], f"../../{HOSTILE}\r\nSet-Cookie: x=1.csv").headers[
        "Content-Disposition"
    ]
    assert not set(header.partition("filename=")[2]) & set('/\\"\r\n;<')


@pytest.mark.parametrize("path", ["/ads", "/ads/", f"/ads/{POOL}", f"/ads/{POOL}/"])
def test_ads_with_no_kind_are_not_found_rather_than_a_page(client, path):
    reply = client.get(path)
    assert (reply.status_code, reply.mimetype) == (404, "text/plain")
    assert "/KIND" in reply.text


def test_ads_take_a_final_slash_and_any_letter_case(client):
    assert client.get(f"/ads/{POOL}/Schedd/").text == client.get(f"/ads/{POOL}/schedd").text


def test_ads_are_in_the_long_form(client):
    reply = client.get(f"/ads/{POOL}/schedd")
    assert reply.mimetype == "text/plain"
    other, submit = (set(ad.splitlines()) for ad in reply.text.strip().split("\n\n"))
    assert {'Name = "other"', "JobsSubmitted = 7"} <= other
    assert {'Name = "submit"', "JobsSubmitted = 105", 'Machine = "a"'} <= submit


def test_slot_ads_are_served_too(site):
    site.poll({"MyType": "Machine", "Name": "slot1@a", "State": "Claimed", "Cpus": 2})
    assert 'State = "Claimed"' in site.client().get(f"/ads/{POOL}/slots").text


@pytest.mark.parametrize(
    ("path", "offered"), [("nowhere/schedd", POOL), (f"{POOL}/cycle", "negotiator")]
)
def test_unknown_ads_are_not_found(client, path, offered):
    reply = client.get(f"/ads/{path}")
    assert (reply.status_code, reply.mimetype) == (404, "text/plain")
    assert offered in reply.text


def test_health_gives_the_age_of_samples_and_survives_a_failing_pool(site, client):
    site.fail_poll()
    reply = client.get("/healthz")
    assert (reply.status_code, reply.json["status"]) == (200, "ok")
    assert reply.json["pools"] == [
        {"pool": POOL, "sample_age": 15, "ok": False, "message": "refused"}
    ]


def test_health_fails_with_no_sampler_or_a_full_disk(site, client):
    for health in (replace(site.health, problem="the disk is full"), Health()):
        site.health = health
        reply = client.get("/healthz")
        assert (reply.status_code, reply.json["status"]) == (503, "failing")
        assert reply.json["problem"] == site.health.problem


def test_an_export_takes_steps_and_wildcards(site):
    for count in (10, 25, 4):
        site.poll(schedd("a1", JobsSubmitted=count), schedd("b1", JobsSubmitted=1))
    client = site.client()
    reply = client.get(f"/export.csv?pool={POOL}&name=a?&step=1000d&agg=increase")
    assert [line.split(",")[3:] for line in reply.text.splitlines()[1:]] == [["a1", "19"]]
    assert client.get(f"/export.csv?pool={POOL}&step=1h&agg=sum").text.startswith("agg: ")


def test_downloads_of_different_charts_have_different_names(site):
    site.poll(schedd(JobsSubmitted=1, TotalIdleJobs=1))
    charts = ["TotalIdleJobs", "JobsSubmitted", "JobsSubmitted&total=1", "JobsSubmitted&step=1h"]
    replies = [site.client().get(f"/export.csv?pool={POOL}&metrics={chart}") for chart in charts]
    assert len({reply.headers["Content-Disposition"] for reply in replies}) == len(charts)
