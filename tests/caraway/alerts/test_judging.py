"""The sampler judges its pools and sends their notices, if it holds the lock."""

import threading
from contextlib import closing

import pytest

from caraway.alerts.stored import firing_alerts
from caraway.alerts.watcher import PROBLEM_SECONDS, Alerting, Watcher
from caraway.findings.rules import rules_in_force
from caraway.store import Store, StoreError
from collectors.sampler import schedule
from collectors.sampler.sampler import STALLED_SECONDS, Sampler
from collectors.sampler.schedule import sampling
from tests.caraway.alerts.watching import notify, settings_of
from tests.collectors.sampling import Clock, Counter
from tests.receivers import Webhook
from tests.serving import wait_until

RULE = '[[rule]]\nid = "polled"\nkind = "schedd"\nmetric = "JobsSubmitted"\nabove = 0\n'


@pytest.fixture
def store(tmp_path):
    with Store.open(str(tmp_path)) as store:
        yield store


def sampler_of(store, clock, text):
    alerting = Alerting(settings_of(text))
    return closing(Sampler(store, [Counter().sampled()], clock, alerting, clock.monotonic))


def round_of(*samplers):
    for sampler in samplers:
        sampler.heartbeat()
        sampler.judge("cm.example.org")
        sampler.poll("cm.example.org")
        sampler.judge("cm.example.org")
        sampler.deliver()


def test_of_two_servers_one_notifies_and_the_other_carries_on_from_it(store):
    clock = Clock()
    with Webhook() as webhook, sampler_of(store, clock, notify(webhook.url)) as second:
        with sampler_of(store, clock, RULE + notify(webhook.url)) as first:
            round_of(first, second)
            wait_until(lambda: webhook.titles, "the first notice")
            assert [rule.id for rule in rules_in_force(store)] == ["polled"]
        # The second has no such rule.
        for _ in range(6):
            clock.run(15)
            round_of(second)
        wait_until(lambda: webhook.titles[1:], "the second notice")
    assert webhook.titles == [
        f"[{state}] cm.example.org: polled" for state in ("warning", "closed")
    ]
    assert rules_in_force(store) == []


def test_new_rules_are_in_force_without_a_restart(store):
    clock = Clock()
    with sampler_of(store, clock, RULE) as sampler:
        round_of(sampler)
        sampler.change_alerting(Alerting(settings_of(RULE.replace("polled", "renamed"))))
        clock.run(15)
        round_of(sampler)
    assert [alert.finding.id for alert in firing_alerts(store)] == ["renamed"]


def test_pools_are_judged_without_an_alerts_file(store):
    clock, source = Clock(), Counter()
    source.failure = "refused"
    with closing(Sampler(store, [source.sampled()], clock, Alerting())) as sampler:
        for _ in range(2):
            clock.run(15)
            round_of(sampler)
    assert [alert.finding.id for alert in firing_alerts(store)] == ["no-answer"]


def test_a_judgement_of_jobs_that_hangs_delays_neither_an_outage_nor_a_stop(store, monkeypatch):
    entered, let_go, source = threading.Event(), threading.Event(), Counter()
    monkeypatch.setattr(Watcher, "judge_jobs", lambda *_: (entered.set(), let_go.wait()))
    monkeypatch.setattr(schedule, "JUDGE_SECONDS", 0.1)
    monkeypatch.setattr("collectors.sampler.repeating.STOPPING_SECONDS", 0.1)
    source.failure = "refused"
    try:
        with sampling(Sampler(store, [source.sampled(interval=1)], alerting=Alerting())):
            wait_until(lambda: entered.is_set() and firing_alerts(store), "the outage")
    finally:
        let_go.set()
    assert [alert.finding.id for alert in firing_alerts(store)] == ["no-answer"]


def test_judging_that_has_stalled_is_a_problem_until_it_goes_on(store):
    clock = Clock()
    with sampler_of(store, clock, RULE) as sampler:
        round_of(sampler)
        clock.step(86_400)
        assert sampler.health().problem == ""
        clock.run(STALLED_SECONDS["alerts"] + 1)
        assert "the alerts of cm.example.org are 121 s out of date" in sampler.health().problem
        clock.run(STALLED_SECONDS["alerts on jobs"])
        round_of(sampler)
        assert "the alerts on jobs of cm.example.org" in sampler.health().problem
        sampler.judge_jobs("cm.example.org")
        assert sampler.health().problem == ""


def test_receivers_are_told_of_a_store_that_cannot_be_used(store, monkeypatch):
    def fail(*_, **__):
        raise StoreError("the disk is full")

    clock = Clock()
    with Webhook() as webhook, sampler_of(store, clock, notify(webhook.url)) as sampler:
        round_of(sampler)
        with monkeypatch.context() as patch:
            patch.setattr(store, "writing", fail)
            patch.setattr(store, "rows", fail)
            for _ in range(3):
                clock.run(PROBLEM_SECONDS / 2)
                round_of(sampler)
            wait_until(lambda: webhook.titles, "the notice")
        wait_until(lambda: round_of(sampler) or webhook.titles[1:], "the notice of its end")
    assert [each["type"] for each in webhook.received] == ["failure", "success"]
    assert "the disk is full" in webhook.received[0]["message"]


def test_a_poll_that_a_stop_cuts_short_is_not_logged_as_a_fault(store, caplog):
    source = Counter()
    with closing(Sampler(store, [source.sampled()], Clock())) as sampler:
        source.failure, source.before_reply = "gave no reply", sampler.stop_sampling
        round_of(sampler)
    assert (source.polls, "gave no reply" in caplog.text) == (1, False)
