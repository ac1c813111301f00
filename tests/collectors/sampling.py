"""A clock that a test moves by hand, and pools to sample under it."""

from functools import partial

from caraway.experiments.plan.pools import plan_pools
from caraway.experiments.request.options import PoolOptions
from caraway.model.records import Batch, Poll, PoolInfo, Sample
from collectors.embedded import EmbeddedPool
from collectors.sampler.feed import SampledPool

NOON = 1_780_315_200  # 2026-06-01T12:00:00Z
HOUR, DAY = 3600, 86_400


class Clock:
    def __init__(self, now=NOON):
        self.now = now
        self.elapsed = 0

    def __call__(self):
        return self.now

    def monotonic(self):
        return self.elapsed

    def run(self, seconds):
        self.now += seconds
        self.elapsed += seconds

    def step(self, seconds):
        """Setting the clock, or a suspend: the monotonic clock does not see it."""
        self.now += seconds


def planned_pool(**options):
    """The first pool of the default scenario: one job a second."""
    return plan_pools(PoolOptions(**options))[0]


def simulated(history, clock, interval, retention=7 * DAY, **options):
    planned = planned_pool(**options)
    source = partial(EmbeddedPool, planned, interval, history, clock.monotonic)
    return SampledPool(planned.info, interval, retention, source)


def schedd_frame(history, pool, *attributes):
    [name] = history.names(pool, "schedd")
    return history.read(pool, "schedd", name, attributes).frame()


def schedd_times(history, pool):
    return [int(time.timestamp()) for time in schedd_frame(history, pool, "JobsSubmitted").index]


class Counter:
    """Stands in for a live pool. Its one value is how often it has been polled."""

    behind = False

    def __init__(self, name="cm.example.org", before_reply=lambda: None):
        self.info = PoolInfo(name, "live", name)
        self.before_reply = before_reply
        self.polls = self.opened = self.closed = 0
        self.failure = ""
        self.schedd = "submit"

    def sampled(self, interval=15, retention=90 * DAY):
        return SampledPool(self.info, interval, retention, self.open)

    def open(self):
        self.opened += 1
        return self

    def sample(self, now):
        self.polls += 1
        self.before_reply()
        if self.failure:
            return Batch(self.info, polls=[Poll(int(now), False, 0, self.failure)])
        sample = Sample("schedd", self.schedd, int(now), {"JobsSubmitted": self.polls})
        return Batch(self.info, [sample], polls=[Poll(int(now), True, 0)])

    def close(self):
        self.closed += 1
