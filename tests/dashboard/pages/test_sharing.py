"""What viewers share: drawings, findings, and turns at drawing."""

import threading
from concurrent.futures import ThreadPoolExecutor

from caraway.analysis.pool import shares
from caraway.model.records import Batch, PoolInfo, Sample
from dashboard.context.turns import SoftLimit
from dashboard.context.view import Viewer
from dashboard.shell.screen import Screens
from tests.dashboard.pages.conftest import NOW, T


def test_a_drawing_outlasts_the_turn_of_a_minute_but_not_a_clock_set_back(site):
    screens, clock = Screens(site.console), site.console.clock

    def drawn_at(time):
        clock.now = time
        return screens.page("/schedulers", "", Viewer())

    minute = NOW - NOW % 60
    first = drawn_at(minute - 1)
    assert drawn_at(minute + 1) is first
    assert drawn_at(minute - 30) is not first


def test_a_drawing_waits_for_its_turn_and_healthz_does_not(make_site):
    limit = SoftLimit(1, patience=600)
    site = make_site(drawings=limit)
    site.open("/scenarios")
    has_drawn = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        with limit.take():
            drawing = thread.submit(Screens(site.console).page, "/scenarios", "", Viewer())
            drawing.add_done_callback(lambda _: has_drawn.set())
            assert site.client.get("/healthz").json["status"] == "failing"
            assert not has_drawn.wait(0.2)
        assert drawing.result().parts


def test_a_drawing_that_hangs_holds_nobody_up_for_ever(make_site):
    limit = SoftLimit(1, patience=0)
    with limit.take():
        assert "Scenarios" in make_site(drawings=limit).open("/scenarios").text


def test_the_negotiators_findings_follow_the_pool_while_nobody_watches_overview(site, store):
    def add_cycles(start, seconds):
        values = {"Duration": seconds, "Period": 900}
        cycles = [Sample("cycle", "n", start + 900 * each, values) for each in range(4)]
        store.append([Batch(PoolInfo("p", "imported", "p"), cycles)])

    add_cycles(T, 1)
    site.open("/overview")
    add_cycles(T + 3600, 800)
    [card] = site.open("/negotiator").cards("Findings now")
    assert "800 s" in card.text


def test_the_others_band_is_the_same_whether_samples_are_kept_or_read_again(
    store, write, monkeypatch
):
    for user in range(3):
        times = [0, 60, 100 + 10 * user]
        write("accounting", f"u{user}@x/n", times, WeightedResourcesUsed=2**user)
    for kept in 100, 0:
        monkeypatch.setattr(shares, "MAX_SAMPLES_KEPT", kept)
        accounts = shares.Accounts(store, "p", "n", T, T + 120)
        largest, *rest = accounts.by_use(accounts.submitters)
        held = accounts.cores_held(rest, [largest])
        assert largest == "u2@x/n"
        assert (held.times - T).tolist() == [0, 60, 100, 110, 120]
        assert held[shares.CORES_HELD].tolist() == [3] * 5
