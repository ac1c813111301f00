"""The sampler judges its pools and sends their notices, if it holds the lock."""

from contextlib import closing

import pytest

from caraway.alerts.stored import firing_alerts
from caraway.alerts.watcher import Alerting
from caraway.findings.rules import rules_in_force
from caraway.store import Store
from collectors.sampler.sampler import Sampler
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
    return closing(Sampler(store, [Counter().sampled()], clock, alerting))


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
        f"[{state}] cm.example.org: polled" for state in ("warning", "resolved")
    ]
    assert rules_in_force(store) == []


def test_pools_are_judged_without_an_alerts_file(store):
    clock, source = Clock(), Counter()
    source.failure = "refused"
    with closing(Sampler(store, [source.sampled()], clock, Alerting())) as sampler:
        for _ in range(2):
            clock.run(15)
            round_of(sampler)
    assert [alert.finding.id for alert in firing_alerts(store)] == ["no-answer"]
