"""A schedd's verdict, where its time goes, and its Recent graphs."""

import numpy as np
import pytest

from caraway.condor.ads.long_form import write_long
from caraway.model.records import Batch, Poll, PoolInfo, Sample
from tests.caraway.analysis.test_profile import ad

ROOMY = {"MaxJobsRunning": 100, "ShadowsRunning": 10, "TotalRunningJobs": 10}
SCHEDDS = {
    "calm": lambda t: ad(t, t / 10, **ROOMY, TotalIdleJobs=0, ann_handle_q=t / 10),
    "brisk": lambda t: ad(t, t / 10, **ROOMY, TotalIdleJobs=20, JobsStarted=t),
    "backlog": lambda t: ad(t, t / 10, **ROOMY, TotalIdleJobs=900, JobsStarted=t // 60),
    "full": lambda t: ad(t, t / 10, **ROOMY | {"MaxJobsRunning": 10}, TotalIdleJobs=900),
    "swamped": lambda t: ad(t, t, **ROOMY, TotalIdleJobs=900, bob_actOnJobs=0.9 * t),
}


@pytest.fixture
def pool(site, load, tmp_path):
    ads = [
        make(time) | {"Name": name, "RecentJobsSubmitted": 5}
        for time in range(60, 1800, 60)
        for name, make in SCHEDDS.items()
    ]
    (path := tmp_path / "schedds.ads").write_text("".join(write_long(ads)))
    load("p", path)
    return site


def test_the_list_has_each_verdict_and_recent_graphs(pool):
    page = pool.open("/schedulers")
    assert {row["name"]: row["verdict"] for row in page.card("Schedds").rows} == {
        "calm": "keeping up",
        "brisk": "keeping up",
        "backlog": "waiting for slots",
        "full": "at a limit",
        "swamped": "swamped: job-actions by bob@x",
    }
    assert "5 schedds: 1 swamped, 1 at a limit, 1 waiting for slots, 2 keeping up" in page.text
    assert set(page.card("RecentJobsSubmitted").lines) == set(SCHEDDS)


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("swamped", "with job-actions by bob@x (90% of that time)"),
        ("swamped", "Ask bob@x to stop holding"),
        ("full", "MAX_JOBS_RUNNING = 20"),
        ("backlog", "10% busy, so its load is not what holds back its 900 idle jobs"),
        ("backlog", "--via direct"),
    ],
)
def test_a_schedds_page_says_why_and_what_to_do(pool, name, told):
    assert told in pool.open(f"/schedulers?name={name}").text


def test_the_bands_the_table_and_the_csv_agree(site, load, recordings):
    load("p", recordings / "schedd-load" / "schedd.ads")
    page = site.open("/schedulers")
    card = page.card("Where the schedd's time goes")
    stack = np.sum(list(card.lines.values()), axis=0)[:-1]
    duty = [value for value in page.card("Duty cycle").lines["true"] if value == value]
    assert stack.tolist() == pytest.approx(duty, abs=0.03)
    exported = [float(row["DutyCycleQuery"]) for row in site.csv(card.href("CSV"))[1:]]
    assert exported == pytest.approx(card.lines["query"][:-1])
    table = page.card("The schedd's time by activity")
    assert (table.rows[0]["activity"], table.rows[0]["user"]) == ("job-actions", "hc@example.org")
    assert "waiting for the disk" in table.text


def test_one_switch_turns_recent_into_lifetime_and_teeth_are_explained(site, load, recordings):
    load("p", recordings / "quantum-20" / "schedd-direct.csv")
    page = site.open("/schedulers")
    assert "every 20 s, when the oldest STATISTICS_WINDOW_QUANTUM leaves" in page.text
    lifetime = site.open(page.href("Lifetime"))
    assert lifetime.card("Jobs since the start").lines
    assert not lifetime.cards("Recent jobs")
    assert "The teeth are" not in lifetime.text


def test_there_is_no_verdict_while_the_collector_fails(site, store):
    live, now = PoolInfo("p", "live", "p"), int(site.console.clock())
    sample = Sample("schedd", "s", now - 30, {"RecentDaemonCoreDutyCycle": 0.1})
    store.append([Batch(live, [sample], polls=[Poll(now - 30, True, 0.1)])])
    assert "Keeping up" in site.open("/schedulers").text
    store.append([Batch(live, polls=[Poll(now - 15, False, 0.1, "refused")])])
    assert "was not reporting" in site.open("/schedulers?name=s").text
