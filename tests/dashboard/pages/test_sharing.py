"""What viewers share: drawings, findings, and turns at drawing."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from caraway.analysis.pool import shares
from caraway.model.records import Batch, PoolInfo, Sample
from caraway.state.current import Presence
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


@pytest.mark.parametrize("seed", range(3))
def test_accounts_that_are_published_together_give_what_each_would_alone(
    store, write, monkeypatch, seed
):
    random, rounds = np.random.default_rng(seed), np.arange(0, 3000, 60)
    write("accounting", "<none>/n", rounds.tolist(), IsAccountingGroup=1)
    for user in range(12):
        # Some are stamped late, begin late, miss rounds, lack a value or have their usage reset.
        times = (rounds + random.integers(0, 1 + user % 2 * 3, len(rounds)))[user % 3 * 10 :]
        times = times[random.random(len(times)) >= 0.1 * (user > 9)].tolist()
        cores = random.choice([0, 1, 2.5, 8, np.nan], len(times)).tolist()
        usage = np.arange(len(times)) * 60 % (10**6 if user % 4 else 900)
        attributes = "WeightedResourcesUsed", "WeightedAccumulatedUsage", "BeginUsageTime"
        rows = zip(cores, usage.tolist(), [T + 100 * user] * len(times), strict=True)
        samples = [
            Sample("accounting", f"u{user}@x/n", T + time, dict(zip(attributes, row, strict=True)))
            for time, row in zip(times, rows, strict=True)
        ]
        store.append([Batch(PoolInfo("p", "live", "p"), samples)])
    monkeypatch.setattr(shares, "_NAMES_KEPT_TOGETHER", 2)

    def answers():
        accounts = shares.Accounts(store, "p", "n", T + 130, T + 2800)
        first, *rest = ranked = accounts.by_use(accounts.submitters)
        held = accounts.cores_held(rest, [first]).frame().to_csv()
        return (
            ranked,
            held,
            {each.name: each.core_hours_in_range for each in accounts.at(T + 2800)[0]},
        )

    together = answers()
    monkeypatch.setattr(Presence, "pattern", lambda self, name, times: name)
    assert answers() == together
    # A core from T + 130 to the last sample, at T + 2760.
    assert together[2]["u6@x"] * 3600 == pytest.approx(2760 - 130)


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
