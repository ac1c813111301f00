"""The pool collector: it keeps each daemon's latest ad, however stale, until a sweep drops it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from caraway.condor.ads.ad import Ad, Value
from caraway.condor.config import Config
from caraway.twin.clock import LAST, TICK, Clock, Timer
from caraway.twin.fairshare.accounting_ads import AccountingAds
from caraway.twin.protocol import RequestList
from caraway.twin.spec import InitialAccount
from caraway.twin.startd.slot_ads import DOMAIN
from caraway.twin.startd.slots import Slots

HOST = f"cm.{DOMAIN}"
_FIRST_BUCKETS, _MAX_LOAD = 7, 0.8


@dataclass(slots=True)
class SubmitterAd:
    """A submitter ad, and whom to contact about it. Few are asked for, so the ad is built late."""

    name: str
    requests: RequestList
    schedd_identity: Ad
    heard: int
    sequence: int
    idle: int
    running: int
    held: int
    idle_weight: int
    running_weight: float
    _ad: Ad | None = None

    def ad(self) -> Ad:
        if self._ad is None:
            self._ad = self.schedd_identity | {
                "MyType": "Submitter",
                "Name": self.name,
                "ScheddName": self.requests.schedd.name,
                "MyCurrentTime": self.heard,
                "LastHeardFrom": self.heard,
                "UpdateSequenceNumber": self.sequence,
                "IdleJobs": self.idle,
                "RunningJobs": self.running,
                "HeldJobs": self.held,
                "WeightedIdleJobs": self.idle_weight,
                "WeightedRunningJobs": self.running_weight,
            }
        return self._ad


def daemon_ad(my_type: str, name: str, machine: str, started: int) -> Ad:
    return {
        "MyType": my_type,
        "Name": name,
        "Machine": machine,
        "DaemonStartTime": started,
        "DaemonLastReconfigTime": started,
    }


class PoolCollector:
    def __init__(
        self, config: Config, clock: Clock, slots: Slots, accounts: Iterable[InitialAccount]
    ) -> None:
        self._clock = clock
        self._slots = slots
        self._lifetime = config.integer("CLASSAD_LIFETIME", "COLLECTOR")
        self._update_interval = config.integer("COLLECTOR_UPDATE_INTERVAL", "COLLECTOR")
        self._daemon_ads: dict[str, dict[Value, Ad]] = {"Scheduler": {}, "Negotiator": {}}
        self._submitters: dict[RequestList, SubmitterAd] = {}
        self._with_jobs: dict[RequestList, SubmitterAd] = {}
        self._has_real_names = bool(config.items("SIM_SCHEDD_NAMES"))
        self._places = {
            (account.submitter, schedd): places
            for account in accounts
            for schedd, places in zip(
                config.items("SIM_SCHEDD_NAMES"), account.places, strict=False
            )
        }
        self._buckets, self._growths = _FIRST_BUCKETS, 0
        self.accounting = AccountingAds()
        self.demand_changes = 0  # how often a submitter's count of idle jobs has changed
        self.own_ad = daemon_ad("Collector", HOST, HOST, clock.start)
        self._updates = 0
        self._sweeper = Timer(clock, self._sweep, TICK)
        self._sweeper.set_in(self._lifetime)
        self._updater = Timer(clock, self._update_own_ad, LAST)
        self._updater.set(0)

    def update(self, ad: Ad) -> None:
        """Take a schedd's or the negotiator's ad."""
        self._daemon_ads[str(ad["MyType"])][ad["Name"]] = ad

    def update_submitter(self, ad: SubmitterAd) -> None:
        self._submitters[ad.requests] = ad
        if len(self._submitters) >= _MAX_LOAD * self._buckets:
            self._buckets = 2 * self._buckets + 1
            self._growths += 1
        before = self._with_jobs.get(ad.requests)
        if ad.idle or ad.running:
            self._with_jobs[ad.requests] = ad
            self.demand_changes += before is None or before.idle != ad.idle
        elif before:
            self._drop_demand(ad.requests)

    def daemon_ads(self, my_type: str) -> list[Ad]:
        return list(self._daemon_ads[my_type].values())

    def submitter_ads(self) -> list[Ad]:
        return [submitter.ad() for submitter in self._submitters.values()]

    def submitters_with_jobs(self) -> Iterable[SubmitterAd]:
        """In the order of HTCondor's hash table. With made-up names, in order of arrival."""
        if not self._has_real_names:
            return self._with_jobs.values()
        newest_first = [
            ad for key, ad in reversed(self._submitters.items()) if key in self._with_jobs
        ]
        return sorted(newest_first, key=self._bucket)

    def next_read_time(self) -> float:
        """The earliest time at which a sweep or a query can see the ads."""
        return min(self._clock.until, self._sweeper.due)

    def reconfig(self) -> None:
        self.own_ad = self.own_ad | {"DaemonLastReconfigTime": self._clock.epoch()}
        self._update_own_ad()

    def _bucket(self, ad: SubmitterAd) -> int:
        key = ad.name, ad.requests.schedd.name
        given = self._places.get(key, ())[self._growths :]
        return given[0] if given else _hash("".join(key)) % self._buckets

    def _sweep(self) -> None:
        oldest = self._clock.epoch() - self._lifetime

        def is_fresh(ad: Ad) -> bool:
            heard = ad["LastHeardFrom"]
            return isinstance(heard, int) and heard >= oldest

        for ads in self._daemon_ads.values():
            for name in [name for name, ad in ads.items() if not is_fresh(ad)]:
                del ads[name]
        self.accounting.sweep(oldest)
        self._submitters = {key: ad for key, ad in self._submitters.items() if ad.heard >= oldest}
        for submitter in self._with_jobs.keys() - self._submitters.keys():
            self._drop_demand(submitter)
        self._sweeper.set_in(self._lifetime)

    def _drop_demand(self, submitter: RequestList) -> None:
        del self._with_jobs[submitter]
        self.demand_changes += 1

    def _update_own_ad(self) -> None:
        slots, now = self._slots, self._clock.epoch()
        slots.catch_up()
        count = slots.count + slots.hidden
        self._updates += 1
        self.own_ad = self.own_ad | {
            "MyCurrentTime": now,
            "LastHeardFrom": now,
            "UpdateSequenceNumber": self._updates,
            "HostsTotal": count,
            "HostsClaimed": slots.claimed,
            "HostsUnclaimed": count - slots.claimed,
            "HostsOwner": 0,
            "MachineAds": count,
            "SubmitterAds": len(self._submitters),
            "IdleJobs": sum(ad.idle for ad in self._with_jobs.values()),
            "RunningJobs": sum(ad.running for ad in self._with_jobs.values()),
        }
        self._updater.set_in(self._update_interval)


def table_places(keys: Sequence[tuple[str, str]]) -> dict[tuple[str, str], tuple[int, ...]]:
    """The rank of each submitter at a schedd in the hash table, at each size that it grows to."""
    sizes = [_FIRST_BUCKETS]
    while len(keys) >= _MAX_LOAD * sizes[-1]:
        sizes.append(2 * sizes[-1] + 1)
    columns = []
    for size in sizes:
        buckets = [_hash("".join(key)) % size for key in keys]
        ranks = {bucket: rank for rank, bucket in enumerate(sorted(set(buckets)))}
        columns.append([ranks[bucket] for bucket in buckets])
    return dict(zip(keys, zip(*columns, strict=True), strict=True))


@lru_cache(maxsize=65_536)
def _hash(key: str) -> int:
    value = 0
    for byte in key.encode(errors="replace"):
        value = (33 * value + byte) % 2**64
    return value
