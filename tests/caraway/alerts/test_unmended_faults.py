"""An alert is resolved only by the end of its fault, however long that takes."""

import pytest

from caraway.alerts.stored import alerts_between, firing_alerts
from caraway.findings.judge import judge_pool
from caraway.ingest.normaliser import Normaliser
from caraway.model.kinds import AD_KINDS
from caraway.model.records import Batch, Poll
from tests.caraway.alerts.watching import Watched, notify
from tests.caraway.findings.test_findings_of_outages import whole_pool
from tests.caraway.histories import T0
from tests.collectors.sampling import DAY, HOUR


class Sampled(Watched):
    def __init__(self, store, webhook):
        super().__init__(store, notify(webhook.url))
        self.normaliser = Normaliser(self.pool)

    def run(self, seconds, step=300, judge_every=1, **state):
        for count in range(1, seconds // step + 1):
            self.clock.run(step)
            now = int(self.clock())
            batch = Batch(self.pool, polls=[Poll(now, True, 0.1)])
            ads = [ad for kind in whole_pool(now - T0, **state).values() for ad in kind]
            self.normaliser.add(batch, ads, now, AD_KINDS)
            self.store.append([batch])
            if count % judge_every == 0:
                self.judge()
        return self


@pytest.mark.parametrize(
    ("id", "fault"),
    [("cores-collapse", {"cores": 5, "running": 5}), ("hold-storm", {"held": 5000})],
)
def test_a_collapse_fires_until_it_is_mended(store, webhook, id, fault):
    pool = Sampled(store, webhook).run(900).run(900, **fault)
    assert pool.states() == ["critical"]
    [fired] = firing_alerts(store)
    pool.run(DAY + 3 * HOUR, step=360, judge_every=30, **fault)
    assert pool.states() == []
    [found] = judge_pool(store, pool.pool.name, pool.clock())
    assert (found.id, found.since) == (id, fired.finding.since)
    assert pool.run(900).states() == ["resolved"]


def test_the_alert_of_a_schedd_that_never_returns_is_closed_and_not_resolved(store, webhook):
    pool = Sampled(store, webhook).run(900, schedds=("ap", "old")).run(900)
    assert pool.states() == ["critical"]
    pool.run(DAY + 2 * HOUR, step=720, judge_every=40)
    [alert] = [a for a in alerts_between(store, None, 0) if a.finding.id == "schedd-gone"]
    assert alert.closed_because == "old has not been heard from for a day"
    assert "resolved" not in pool.states()
