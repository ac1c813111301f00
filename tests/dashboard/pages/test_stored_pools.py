import io
from datetime import datetime
from random import Random

import pytest

from caraway.model.records import Batch, Event, LatestAd, Poll, PoolInfo, Sample
from collectors.files.importer import import_files
from collectors.sampler.health import Health
from dashboard.pages.menu import PAGES
from dashboard.pages.page import Page
from dashboard.shell.screen import MAX_ADDRESS
from tests.dashboard.pages.conftest import NOW
from tests.dashboard.pages.reading import refresh_request

STORE_PAGES = [
    f"/{path}" for path, page in PAGES.items() if not page.shows_run and path != "my-jobs"
]
LIVE = PoolInfo("cm", "live", "cm")
THRESHOLDS = "signal,kind,warning,critical\nduty-cycle,schedd,%s,0.99\n"


def schedds(values_by_time, name="s1", pool=LIVE):
    samples = [Sample("schedd", name, time, values) for time, values in values_by_time.items()]
    ads = [LatestAd("schedd", name, samples[-1].time, dict(samples[-1].values))]
    return Batch(pool, samples, ads=ads)


@pytest.fixture
def quanta(load, recordings):
    for pool in ("quantum-20", "quantum-1"):
        load(pool, recordings / pool / "schedd-direct.csv")


def test_compare_measures_the_teeth_of_real_daemons_on_one_scale(site, quanta):
    page = site.open("/")
    toothed, flat = page.card("Sawtooth figures").rows[:2]
    assert (toothed["low"], toothed["high"], toothed["period"]) == (41, 60, 20)
    assert flat["drop"] is None
    assert "every 20 s" in page.text
    assert "No visible teeth" in page.text
    left, right = (card.figure["layout"] for card in page.cards("RecentJobsSubmitted"))
    assert left["yaxis"]["range"] == right["yaxis"]["range"]
    assert left["xaxis"]["range"] == right["xaxis"]["range"]


def test_an_overlay_has_a_line_per_pool_and_one_csv_for_both(site, quanta):
    page = site.open("/compare?overlay=1")
    assert page.text.count("imported") == 2
    card = page.card("RecentJobsSubmitted")
    # The two pools did not start in the same second, so each has a true count of its own.
    pools = ["quantum-20", "quantum-1"]
    assert list(card.lines) == [*pools, *(f"{pool}, true count" for pool in pools)]
    assert {row["pool"] for row in site.csv(card.href("CSV"))} == {"quantum-20", "quantum-1"}


def test_every_chart_of_a_schedd_has_help_units_and_a_csv_of_its_numbers(site, quanta):
    page = site.open("/schedulers?pool=quantum-20&metric=ShadowsStarted")
    for title in ("ShadowsStarted", "Jobs in the queue", "Recent jobs", "Duty cycle"):
        card = page.card(title)
        assert card.props("P")[0]["children"]
        assert card.figure["layout"]["yaxis"]["title"]["text"]
        rows = site.csv(card.href("CSV"))
        columns = [[float(row[name]) for row in rows if row[name]] for name in list(rows[0])[4:]]
        assert list(card.lines.values()) == columns


def test_the_true_rate_is_steady_where_the_naive_one_swings(site, quanta):
    lines = site.open("/schedulers?pool=quantum-20").card("True and naive submission rate").lines
    assert lines["true"][70:] == pytest.approx([1] * len(lines["true"][70:]), abs=0.05)
    assert min(lines["naive"][70:]) == pytest.approx(41 / 60)


def test_a_restart_is_marked_and_the_downtime_is_a_gap(site, load, recordings):
    load("restarted", recordings / "schedd-restart" / "schedd-direct.csv")
    card = site.open("/schedulers?counts=lifetime").card("Jobs since the start")
    assert [mark["text"] for mark in card.figure["layout"]["annotations"]] == ["▾restart"]
    assert card.lines["submitted"].count(None) == 1


def test_the_axis_does_not_fold_back_when_the_clocks_do(site, store):
    # 00:30Z and 01:30Z on 2024-10-27 are both 02:30 on a clock in Berlin.
    store.append([schedds({t: {"TotalIdleJobs": 1} for t in range(1729989000, 1729992601, 600)})])
    page = site.open("/schedulers", zone="Europe/Berlin")
    card = page.card("Jobs in the queue")
    times = card.figure["data"][0]["x"]
    assert times == sorted(set(times))
    assert (times[0], times[-1]) == ("2024-10-27T01:30:00", "2024-10-27T02:30:00")
    assert "CET (UTC+01:00)" in page.text
    rows = site.csv(card.href("CSV"))
    assert (rows[0]["time"], rows[-1]["time"]) == ("2024-10-27T00:30:00Z", "2024-10-27T01:30:00Z")
    utc = site.open("/schedulers?utc=1", zone="Europe/Berlin").card("Jobs in the queue")
    assert utc.figure["data"][0]["x"][0] == "2024-10-27T00:30:00"


def test_a_typed_range_is_in_the_viewers_zone_and_the_link_in_utc(site, quanta):
    typed = {"from": "2026-03-04 22:00", "to": "now-2h"}
    address = site.submit("/schedulers", "range", "America/Chicago", **typed)
    assert address == "/schedulers?from=2026-03-05T04:00:00Z&to=now-2h"


def test_re_windowing_a_flat_pool_gives_it_the_teeth_of_the_other(site, quanta):
    address = site.submit("/compare/re-window?pool=quantum-1", "rewindow", window="1m", quanta="20")
    published, redrawn = site.open(address).card("Sawtooth figures").rows[:2]
    assert published["drop"] is None
    assert (redrawn["low"], redrawn["high"]) == pytest.approx((41, 60), abs=2)


def test_re_window_says_when_samples_are_too_coarse(site, load, recordings):
    load("history", recordings / "daemon-history" / "schedd_daemon_history")
    assert "too coarse" in site.open("/compare/re-window?window=60&quanta=5").text
    assert "too coarse" not in site.open("/compare/re-window?window=60&quanta=30").text


def test_the_negotiator_page_shows_the_false_zero_beside_the_true_period(site, load, recordings):
    load("delayed", recordings / "cycle-delay" / "negotiator.csv")
    page = site.open("/negotiator")
    lines = page.card("True and published period").lines
    assert lines["true period"] == pytest.approx([20] * len(lines["true period"]), abs=1)
    assert set(lines["published for the oldest cycle"]) == {0}
    assert len(page.card("Cycles").rows) == int(page.tiles["Cycles seen"])


def store_cycles(store, cycles, events=()):
    """One cycle a minute."""
    samples = [Sample("cycle", "cm", 1_798_000_000 + 60 * n, c) for n, c in enumerate(cycles)]
    store.append([Batch(PoolInfo("p", "imported", "p"), samples, events=list(events))])


def test_cycles_of_no_duration_still_show_on_the_timeline(site, store):
    phases = [(0, 0), (0, 2), (0, 0)]
    store_cycles(store, [{"Phase1Duration": one, "Phase4Duration": four} for one, four in phases])
    lines = site.open("/negotiator").card("Cycles and their phases").lines
    assert (lines["negotiate"], lines["zero"]) == ([0, 2, 0], [0, 0])


@pytest.mark.parametrize("restarted", [False, True])
def test_a_cycle_with_no_period_is_a_warning_unless_it_follows_a_restart(site, store, restarted):
    restart = Event("negotiator", "cm", 1_798_000_060, "restart")
    store_cycles(store, [{"Period": 60}, {"Matches": 1}, {"Period": 60}], [restart] * restarted)
    assert ("may have been missed" in site.open("/negotiator").text) != restarted


def test_the_quota_tree_adds_children_up(site, load, recordings):
    load("groups", recordings / "group-quotas" / "accounting.csv")
    rows = site.open("/fair-share").card("Quota tree").rows
    assert [(row["group"], row["depth"], row["used"], row["used_below"]) for row in rows] == [
        ("<none>", 0, 0, 20),
        ("chem", 1, 6, 6),
        ("physics", 1, 0, 14),
        ("physics.astro", 2, 3, 3),
        ("physics.hep", 2, 11, 11),
    ]


def test_the_memory_floor_decides_what_is_stranded(site, load, site_files):
    load("site", site_files / "ads" / "ospool-2026-any.ads")
    tiles = site.open("/slots").tiles
    assert [tiles[f"{which}ores"] for which in ("C", "Claimed c", "Stranded c")] == [
        "242",
        "168",
        "26",
    ]
    assert site.open(site.submit("/slots", "floor", floor="351")).tiles["Stranded cores"] == "0"


def test_every_site_file_of_ads_draws_every_page(site, site_files):
    for path in sorted((site_files / "ads").iterdir()):
        with path.open("rb") as file:
            import_files(site.console.store, [(path.name, file)], path.name, None, NOW - 60)
        pages = [site.open(f"{page}?pool={path.name}") for page in STORE_PAGES]
        assert not any("Reset this page" in page.text for page in pages), path.name
        assert sum(len(page.props("AgGrid")) for page in pages) > 0


@pytest.mark.parametrize("path", STORE_PAGES)
def test_with_no_data_a_page_says_what_to_do(site, path):
    assert "Import saved ads" in site.open(path).text


@pytest.mark.parametrize(
    ("address", "named"),
    [
        ("/schedulers?pool=nowhere", "'nowhere'"),
        ("/schedulers?name=nobody", "'nobody'"),
        ("/schedulers?metric=Bogus", "'Bogus'"),
        ("/compare?metric=Bogus", "'Bogus'"),
        ("/compare?from=now-1h&to=now-2h", "reversed"),
        ("/compare?to=9999-12-31", "9999-12-31"),
        ("/compare?from=03/04/2026", "03/04/2026"),
        ("/compare/re-window?window=60&quanta=0", "'0'"),
        ("/compare/re-window?window=sixty", "'sixty'"),
        ("/nowhere", "/nowhere"),
    ],
)
def test_a_bad_link_gives_one_notice_that_names_the_value(site, quanta, address, named):
    notices = [d for d in site.open(address).props("Div") if "notice" in d.get("className", "")]
    notices = [each for each in notices if "The schedd is" not in str(each)]
    assert len(notices) == 1
    assert named in str(notices[0]["children"])


def test_a_failing_pool_is_named_on_every_page_and_the_others_carry_on(make_site, store, quanta):
    store.append([Batch(LIVE, polls=[Poll(NOW, False, 5, "cm did not answer in 5 s")])])
    site = make_site(health=lambda: Health(sampling=True, pools=("cm",), intervals=(15,)))
    for path in STORE_PAGES:
        text = site.open(path).text
        assert "cm did not answer in 5 s" in text
        assert "1 pool failing" in text
    assert site.open("/schedulers?pool=quantum-20").card("Recent jobs").lines


def test_a_snapshot_of_schedds_heard_at_different_times_is_one_total(site, store):
    samples = [Sample("schedd", f"s{n}", NOW - 40 * n, {"TotalHeldJobs": 4 + n}) for n in (0, 1)]
    store.append([Batch(PoolInfo("saved", "imported", "saved"), samples)])
    page = site.open("/schedulers")
    [bars] = page.card("Jobs in the queue").figure["data"]
    assert (bars["x"], bars["y"]) == (["held"], [9])
    assert "there is only one" in page.card("Job rates").text


def test_markup_in_a_name_stays_text(site, store):
    names = ['<a href="//example.org">x</a>', "<b>y"]
    samples = [
        Sample("accounting", name, time, {"WeightedResourcesUsed": 1})
        for name in names
        for time in (NOW - 60, NOW)
    ]
    store.append([Batch(LIVE, samples)])
    labels = site.open("/fair-share").card("Cores held by submitter").lines
    assert not any("<" in label for label in labels)
    assert "&lt;b&gt;y" in labels


def test_a_hundred_schedds_give_a_list_a_total_and_a_page_each(site, store):
    rising = {NOW - 60: {"TotalIdleJobs": 2}, NOW: {"TotalIdleJobs": 3}}
    store.append([schedds(rising, f"submit {number}") for number in range(100)])
    page = site.open("/schedulers")
    rows = page.card("Schedds").rows
    assert len(rows) == 100
    assert page.card("Jobs in the queue").lines == {"idle": [200, 300]}
    assert site.open(rows[7]["href"]).card("Jobs in the queue").lines == {"idle": [2, 3]}


def test_a_refresh_sends_only_what_changed_and_a_paused_page_keeps_its_charts(site, store):
    store.append([schedds({NOW - 60: {"TotalIdleJobs": 2}, NOW: {"TotalIdleJobs": 3}})])
    addresses = ("/schedulers", "/schedulers?paused=1")
    digests = [site.refresh(address)["digests"]["data"] for address in addresses]
    site.console.clock.now += 10
    live, paused = (
        set(site.refresh(address, digests=shown, tick=True)) - {"digests", "wait"}
        for address, shown in zip(addresses, digests, strict=True)
    )
    assert live == {"body", "status"}
    assert paused == {"status"}


@pytest.mark.parametrize(("seconds", "drawings"), [(0, 2), (1, 1)])
def test_a_page_that_is_slow_to_draw_is_kept_longer(site, monkeypatch, seconds, drawings):
    drawn = []

    def body(view):
        drawn.append(view.now)
        site.console.clock.run(seconds)
        return []

    page = Page("slow", "Slow", body, has_range=lambda view: False)
    monkeypatch.setitem(PAGES, "slow", page)
    site.refresh("/slow")
    site.console.clock.run(5)
    site.refresh("/slow")
    assert len(drawn) == drawings


def test_links_keep_the_prefix(make_site, quanta):
    site = make_site(url_prefix="/condor/")
    page = site.open("/condor/schedulers")
    assert all(link["href"].startswith("/condor/") for link in page.props("A"))
    assert site.csv(page.card("Recent jobs").href("CSV"))


def upload(site, name, data, **fields):
    reply = site.client.post("/upload", data={"file": (io.BytesIO(data), name), **fields})
    return reply.status_code, reply.text.splitlines()[-1]


def test_an_upload_shows_its_findings_at_once(site, recordings):
    site.open("/overview")
    history = (recordings / "daemon-history" / "schedd_daemon_history").read_bytes()
    assert "Stored 21 samples in my pool" in upload(site, "history", history, pool="my pool")[1]
    page = site.open("/overview")
    assert "the window is 60 s and the quantum 20 s" in page.text
    assert "pool=my+pool" in page.href("Compare quanta on this data")


def test_a_bad_upload_names_the_line_and_stores_nothing(site, store):
    ads = b'MyType = "Scheduler"\nName = "s"\nMyCurrentTime = 1798219288\n\nnot an attribute\n'
    assert "bad.ads:5" in upload(site, "bad.ads", ads)[1]
    assert store.pools() == []


def test_thresholds_edited_on_the_page_change_the_findings(site, store):
    busy = {"RecentDaemonCoreDutyCycle": 0.5, "DaemonCoreDutyCycle": 0.5}
    store.append([schedds(dict.fromkeys(range(NOW - 1800, NOW + 1, 60), busy))])
    assert "duty-cycle," not in site.open("/overview").text
    assert "thresholds:2" in site.submit("/overview", "thresholds", text=THRESHOLDS % "high")
    assert site.submit("/overview", "thresholds", text=THRESHOLDS % 0.4) == "/overview"
    assert "duty-cycle," in site.open("/overview").text


def test_a_public_viewer_changes_nothing(make_site, store, recordings):
    site = make_site(read_only=True)
    ad = (recordings / "quantum-20" / "schedd.ad").read_bytes()
    assert upload(site, "schedd.ad", ad)[0] == 403
    assert "public" in site.submit("/overview", "thresholds", text=THRESHOLDS % 0.4)
    assert (store.pools(), store.get("thresholds")) == ([], None)


def test_a_clock_that_is_set_back_does_not_freeze_a_page(site, store):
    store.append([schedds({NOW - 7200: {"TotalIdleJobs": 2}})])
    assert site.open("/schedulers").card("Schedds").rows[0]["age"] == 7200
    site.console.clock.now -= 3600
    assert site.open("/schedulers").card("Schedds").rows[0]["age"] == 3600


def test_an_endless_address_is_refused(site):
    request = refresh_request("/compare?pool=" + "x" * MAX_ADDRESS)
    assert site.client.post("/_dash-update-component", json=request).status_code == 414


def test_a_finding_judged_from_a_config_links_to_a_page_that_draws(site, store):
    pool = PoolInfo("sim:own:default", "simulated", "own", "SCHEDD_ROUND_ATTR_CommittedTime = 2")
    store.append([schedds({NOW - 60: {"TotalIdleJobs": 2}, NOW: {"TotalIdleJobs": 3}}, pool=pool)])
    overview = site.open("/overview")
    assert "rounded-sum," in overview.text
    assert site.open(overview.href("See the chart")).card("Jobs in the queue").lines


def test_only_pages_answer_with_success(site):
    assert {site.client.get(f"/{path}").status_code for path in ("", *PAGES)} == {200}
    assert site.client.get("/export/typo.csv").status_code == 404


def test_no_address_breaks_a_page(site, load, recordings):
    load("p", recordings / "quantum-20" / "schedd-direct.csv")
    for kind in ("negotiator.ad", "slot.ad", "submitters.ad", "userprio.txt"):
        load("p", recordings / "quantum-20" / kind)
    names = ("pool", "name", "metric", "from", "to", "window", "quanta", "floor", "submitter")
    values = ("p", "all", "now", "now-900d", "9999-12-31", "1970-01-01", "0", "-1", "1e400", "nan")
    values += ("%00", "%ff", "<b>", "²", "cycle:Period", "JobsSubmitted", "TrueRecentJobsStarted")
    chance = Random(0)
    for _ in range(150):
        query = "&".join(f"{name}={chance.choice(values)}" for name in chance.sample(names, 2))
        zone = chance.choice(("Pacific/Kiritimati", "America/Adak", "../x", "America", ""))
        assert site.open(f"{chance.choice(STORE_PAGES)}?{query}", zone=zone).props("H1")


@pytest.mark.parametrize("page", ["/compare", "/compare/re-window"])
@pytest.mark.parametrize(("window", "seconds"), [(60, 300), (1200, 3600)])
def test_a_simulated_pool_opens_on_several_of_its_windows(site, store, page, window, seconds):
    values = {"RecentJobsSubmitted": 1, "JobsSubmitted": 1, "RecentStatsLifetime": window}
    times = range(NOW - 7200, NOW + 1, 20)
    store.append([schedds(dict.fromkeys(times, values), pool=PoolInfo("sim:a", "simulated", "a"))])
    chart = site.open(page).cards("RecentJobsSubmitted")[0]
    first, last = map(datetime.fromisoformat, chart.figure["layout"]["xaxis"]["range"])
    assert (last - first).total_seconds() == seconds
