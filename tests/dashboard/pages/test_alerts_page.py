"""The Alerts page, and alerts on charts and in /metrics."""

from contextlib import closing

import pytest
from werkzeug.datastructures import Authorization

from caraway.alerts.silences import read_silences
from caraway.experiments.workers.run_queue import RunQueue
from caraway.store import Store
from caraway.timeline import timeline
from collectors.sampler.health import Health
from dashboard.context.console import Console, Role
from dashboard.http.roles import Access
from dashboard.http.server import build_server
from tests.caraway.alerts.watching import CONSOLE, IDLE_RULE, POOL, Watched, notify
from tests.dashboard.consoles import TOKEN
from tests.dashboard.pages.reading import Site
from tests.receivers import SECRET, Webhook
from tests.serving import PATIENCE

SILENCE = {
    "pool": "*",
    "finding": "many-idle",
    "name": "*",
    "end": "2h",
    "reason": "a big campaign",
}


@pytest.fixture
def webhook():
    with Webhook() as webhook:
        yield webhook


@pytest.fixture
def pool(tmp_path, webhook):
    with Store.open(str(tmp_path / "data")) as store:
        yield Watched(store, IDLE_RULE + notify(webhook.url)).poll(0, times=2).poll(500)


@pytest.fixture
def site(pool):
    health = Health(sampling=True, pools=(POOL.name,), intervals=(15,))
    with closing(RunQueue()) as runs:
        yield Site(Console(pool.store, runs, pool.clock, health=lambda: health))


def test_it_shows_what_fires_and_then_its_history(pool, site):
    assert "TotalIdleJobs is 500, above 100" in site.open("/alerts").card("Firing now").text
    pool.poll(0)
    assert "clearing" in site.open("/alerts").card("Firing now").text
    pool.poll(0, times=4)
    page = site.open("/alerts", zone="Europe/Berlin")
    assert "No warning or critical alert is firing" in page.text
    [row] = page.card("History").rows
    assert (row["fired"], row["seconds"]) == ("2026-06-01 14:00:45 CEST", 15)


def test_the_link_of_a_notice_opens_the_chart_with_the_alert_marked(pool, site):
    pool.poll(0, times=5)
    link = pool.notices()[0].body.splitlines()[-1]
    page = site.open("/" + link.removeprefix(CONSOLE))
    layout = page.card("TotalIdleJobs").figure["layout"]
    (_, strip), [label] = layout["shapes"], layout["annotations"]
    assert (strip["x0"][11:19], strip["x1"][11:19]) == ("12:00:45", "12:01:00")
    assert label["hovertext"].endswith("12:00:45 many-idle")


def test_a_failing_receiver_is_shown_without_its_address(pool, site, webhook):
    webhook.status = 500
    pool.watcher.dispatcher.dispatch()
    pool.watcher.dispatcher.wait(PATIENCE)
    page = site.open("/alerts")
    assert "error=500. Caraway keeps trying, with 1 notice waiting" in page.text
    assert SECRET not in str(page.tree)
    assert "127.0.0.1" not in str(page.tree)


def test_a_silence_is_added_and_ended(pool, site):
    filled_in = site.open("/alerts").href("Silence…")
    assert [box["value"] for box in site.open(filled_in).props("Input")][:3] == [
        POOL.name,
        "many-idle",
        "submit",
    ]
    assert site.submit(filled_in, "silence", **SILENCE) == "/alerts"
    [silence] = read_silences(pool.store)
    assert silence.end == pool.clock() + 7200
    assert "a big campaign" in site.open("/alerts").card("Firing now").text
    site.submit("/alerts", "end-silence", id=str(silence.id))
    page = site.open("/alerts")
    assert "Silenced" not in page.card("Firing now").text
    assert page.card("Past silences").rows[0]["reason"] == "a big campaign"


def test_who_made_and_ended_a_silence_is_on_the_timeline(pool, site):
    anns = Site(site.console)
    access = Access(TOKEN, "open sesame", user_header="X-User", admins=("ann",))
    anns.client = build_server(site.console, access).test_client()
    password = Authorization("basic", {"username": "proxy", "password": "open sesame"})
    anns.client.environ_base |= {"HTTP_AUTHORIZATION": password.to_header(), "HTTP_X_USER": "ann"}
    anns.submit("/alerts", "silence", **SILENCE)
    for _ in range(2):
        site.submit("/alerts", "end-silence", id=str(read_silences(pool.store)[0].id))
    done = {each.event: each.author for each in timeline(pool.store, POOL.name) if each.author}
    assert done == {"silence": "ann", "silence-ended": "an administrator"}


def test_silences_and_rules_say_what_they_cover(pool, site):
    site.submit("/alerts", "silence", **SILENCE | {"name": "Submit"})
    site.submit("/alerts", "silence", **SILENCE | {"name": "sumbit"})
    page = site.open("/alerts")
    assert "covers 1 alert firing now, and applies to submit" in page.card("Silences").text
    assert "no name that is known; did you mean submit?" in page.card("Silences").text
    assert page.card("Rules").rows[0]["covers"] == "submit"


@pytest.mark.parametrize(
    ("end", "hours"), [("18:00", 4), ("03:00", 13), ("Tomorrow", 10), ("tomorrow at 15:00", 25)]
)
def test_a_silence_ends_at_the_next_such_time(pool, site, end, hours):
    site.submit("/alerts", "silence", "Europe/Berlin", **SILENCE | {"end": end})
    assert read_silences(pool.store)[0].end == pool.clock() - 45 + hours * 3600


def test_the_history_says_who_was_notified_and_what_was_silenced(pool, site):
    def history():
        [row] = site.open("/alerts").card("History").rows
        return row["pool"], row["notified"], row["silenced"]

    assert history() == (POOL.label, "json 1 (not yet taken)", "")
    assert "json 1 (not yet taken)" in site.open("/alerts").card("Firing now").text
    pool.notices()
    site.submit("/overview", "display-name", pool=POOL.name, text="Campus")
    site.submit("/alerts", "silence", **SILENCE | {"pool": "Campus"})
    pool.poll(0, times=5)
    assert history() == ("Campus", "json 1", "a big campaign")


def test_a_silence_may_end_at_a_time_of_the_viewers(pool, site):
    site.submit("/alerts", "silence", "Europe/Berlin", **SILENCE | {"end": "2026-06-01 18:00"})
    assert read_silences(pool.store)[0].end == pool.clock() - 45 + 4 * 3600


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("pool", "other"),
        ("end", "soon"),
        ("end", "2"),
        ("end", ""),
        ("end", "2020-01-01"),
        ("reason", " "),
    ],
)
def test_a_mistake_is_reported_beside_its_field(pool, site, field, value):
    assert site.outcome("/alerts", "silence", **SILENCE | {field: value})["field"] == field
    assert read_silences(pool.store) == []


def test_a_public_viewer_changes_nothing(pool, site):
    site.submit("/alerts", "silence", **SILENCE)
    before = read_silences(pool.store)
    public = Site(site.console, Role.READER)
    assert public.open("/alerts").props("Input") == []
    assert "public" in public.submit("/alerts", "silence", **SILENCE)
    assert "public" in public.submit("/alerts", "end-silence", id=str(before[0].id))
    assert read_silences(pool.store) == before


def test_a_finding_is_a_metric_while_it_holds(pool, site):
    line = (
        'caraway_finding{id="many-idle",kind="schedd",name="submit",origin="live",'
        'pool="cm.example.org",severity="warning"} 1.0'
    )
    assert line in site.client.get("/metrics").text
    pool.poll(0)
    assert "caraway_finding{" not in site.client.get("/metrics").text
