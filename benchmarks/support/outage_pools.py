"""Healthy pools of the twin, polled every 15 s through the pool collector as a live one is."""

import math
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from caraway.condor.ads.ad import Ad
from caraway.condor.config import read_config
from caraway.ingest.normaliser import Normaliser
from caraway.model.kinds import AD_KINDS
from caraway.model.records import Batch, Poll, PoolInfo
from caraway.store.memory import MemoryHistory
from caraway.text.source import Source
from caraway.twin.pool import Pool
from caraway.twin.spec import PoolEvent, PoolSpec
from caraway.twin.workload import parse_pattern

START = 1_767_225_600
POLL = 15
HOUR = 3600
DAY = 86_400
POOL = PoolInfo("cm", "live", "cm")

# The ads of one poll by kind, or None for a poll that failed.
Reply = dict[str, list[Ad]] | None
# Changes the reply of a poll, given its seconds since the start.
Alteration = Callable[[int, dict[str, list[Ad]]], Reply]

_MACHINES = "NUM_CPUS = 8\nSIM_MACHINES = 6\nSIM_SCHEDDS = 2\n"
_GROUPS = (
    "GROUP_NAMES = a, b\nGROUP_QUOTA_DYNAMIC_a = 0.6\nGROUP_QUOTA_DYNAMIC_b = 0.4\n"
    "GROUP_ACCEPT_SURPLUS_a = true\n"
)
_JOB_COUNTS = ("TotalRunningJobs", "TotalIdleJobs", "RecentJobsSubmitted")
_RESTART_EVERY = 8 * HOUR


class Site(NamedTuple):
    config: str
    workload: str
    alter: Alteration = lambda second, ads: ads
    restarts: tuple[int, ...] = ()


def replies(site: Site, seed: int, seconds: int) -> Iterator[tuple[int, Reply]]:
    config = read_config([Source("site", site.config)])
    events = tuple(PoolEvent(second, "restart") for second in site.restarts)
    pool = Pool(PoolSpec(config, parse_pattern(site.workload), (), events, seed), START)
    # Polls are in no step with the daemons' timers.
    for second in range(1 + 4 * seed % POLL, seconds, POLL):
        pool.advance(second)
        yield second, site.alter(second, {kind: pool.poll(kind) for kind in AD_KINDS})


def sampled(polls: Iterator[tuple[int, Reply]]) -> Iterator[Batch]:
    normaliser, batch = Normaliser(POOL), Batch(POOL)
    for second, reply in polls:
        for kind, ads in (reply or {}).items():
            normaliser.add(batch, ads, START + second, complete=(kind,))
        batch.polls.append(Poll(START + second, reply is not None, 0.1))
        if len(batch.polls) == HOUR // POLL:
            yield batch
            batch = Batch(POOL)
    yield batch


class Recording(MemoryHistory):
    """The polls' history, kept unpacked because it is judged at thousands of moments."""

    _REFUSED = ()

    def __init__(self, polls: list[tuple[int, Reply]]) -> None:
        super().__init__()
        batches = list(sampled(iter(polls)))
        self.append(batches)
        self._polls = [poll for batch in batches for poll in batch.polls]
        self._failures = [poll for poll in self._polls if not poll.ok]
        self._events = super().events(POOL.name)
        self._whole, self.attributes = cache(super().read), cache(super().attributes)
        self.span, self.latest_ads = cache(super().span), cache(super().latest_ads)

    def read(
        self, pool, kind, name, attributes, start=None, end=None, *, lead_in=False, hourly=False
    ):
        whole = self._whole(pool, kind, name, tuple(attributes))
        first, last = whole.times.searchsorted([start or 0, (end or 2**40) + 1])
        return whole.rows(slice(max(0, first - lead_in), last))

    def events(self, pool, start=None, end=None):
        return _between(self._events, start, end)

    def failures(self, pool, start=None, end=None):
        return _between(self._failures, start, end)

    def last_poll(self, pool, end=None):
        place = bisect_right(self._polls, end or 2**40, key=attrgetter("time"))
        return self._polls[place - 1] if place else None

    def last_good_poll(self, pool, end):
        return next((poll for poll in reversed(_between(self._polls, None, end)) if poll.ok), None)


def _between(records: list, start: int | None, end: int | None) -> list:
    time = attrgetter("time")
    first = bisect_left(records, start or 0, key=time)
    return records[first : bisect_right(records, end or 2**40, key=time)]


def heard(ad: Ad) -> int:
    return ad["LastHeardFrom"] - START


def _breathe(second: int, ads: dict[str, list[Ad]]) -> Reply:
    """Glideins come and go in a tide of four hours, and leave at once when they have no job."""

    def tide(at: int) -> int:
        return round(6.5 + 3.5 * math.sin(2 * math.pi * at / (4 * HOUR)))

    busy = {ad["Machine"] for ad in ads["slots"] if ad["State"] == "Claimed"}
    slots = [ad | {"Cpus": ad["Cpus"] * tide(second)} for ad in ads["slots"]]
    schedds = [
        ad | {name: ad[name] * tide(heard(ad)) for name in _JOB_COUNTS} for ad in ads["schedd"]
    ]
    return ads | {"slots": [ad for ad in slots if ad["Machine"] in busy], "schedd": schedds}


def _restart_daemons(second: int, ads: dict[str, list[Ad]]) -> Reply:
    """Every eight hours the negotiator, a schedd, the machines and the pool collector restart."""
    hour, into = divmod(second % _RESTART_EVERY, HOUR)
    for kind, at, lasts in (("negotiator", 2, 45), ("schedd", 3, 120), ("slots", 4, 120)):
        if hour == at and into < lasts:
            return ads | {kind: ads[kind][1:] if kind == "schedd" else []}
    restarted = (second - 5 * HOUR) // _RESTART_EVERY * _RESTART_EVERY + 5 * HOUR
    if restarted < 0:
        return ads
    if second < restarted + POLL:
        return None
    life = {
        "DaemonStartTime": None,
        "MonitorSelfTime": START + restarted + POLL,
        "MonitorSelfAge": 1,
    }
    own = [
        ad | life | {"LastHeardFrom": START + max(heard(ad), restarted + POLL)}
        for ad in ads["collector"]
    ]
    if second > restarted + 2 * 300:
        return ads | {"collector": own}
    # It starts empty, and hears from each daemon at that daemon's next update.
    known = {
        kind: [ad for ad in ads[kind] if heard(ad) > restarted] for kind in ads if kind != "slots"
    }
    slots = [
        ad for ad in ads["slots"] if zlib.crc32(ad["Machine"].encode()) % 300 < second - restarted
    ]
    return known | {"slots": slots, "collector": own}


# Full pools. The schedds of the first report with each submission, and those of the second,
# which only works off a queue, every five minutes.
BUSY = (
    Site(
        _MACHINES + _GROUPS,
        "once count=100 runtime=5m..15m submitter=a.alice,b.bob;"
        "poisson rate=2.6/m runtime=5m..15m submitter=a.alice,b.bob",
    ),
    Site(_MACHINES + _GROUPS, "once count=600 runtime=5m..15m submitter=a.alice,b.bob"),
)
HEALTHY = {
    "work that ends": Site(
        _MACHINES,
        "bursts every=5h count=300 runtime=20m submitter=alice;"
        "bursts every=7h count=400 runtime=40s submitter=bob;"
        "bursts every=11h count=12 cpus=8 runtime=1h submitter=carol;"
        "once count=3 cpus=64 submitter=dave",
    ),
    "nightly waves": Site(
        _MACHINES + _GROUPS,
        "daily rate=1/m swing=0.9 runtime=1m..30m submitter=a.alice,a.carol;"
        "bursts start=22h every=1d count=300 runtime=5m..55m submitter=b.bob;"
        "bursts start=23h every=1d count=400 runtime=1m..20m submitter=a.dave",
    ),
    "a glidein pool that breathes": Site(
        _MACHINES,
        "bursts every=12h count=800 runtime=20m submitter=alice;"
        "poisson every=3h count=40 runtime=1m..9m submitter=bob",
        _breathe,
    ),
    "planned restarts": Site(
        _MACHINES,
        "poisson rate=2/m runtime=2m..20m submitter=alice,bob",
        _restart_daemons,
        tuple(range(HOUR, 7 * DAY, _RESTART_EVERY)),
    ),
}
