"""The pool collector: it keeps each daemon's latest ad, however stale, until a sweep drops it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from caraway.condor.ads.ad import Ad
from caraway.condor.config import Config
from caraway.twin.clock import LAST, TICK, Clock, Timer
from caraway.twin.fairshare.accounting_ads import AccountingAds
from caraway.twin.schedd.jobs import Submitter
from caraway.twin.startd.slots import DOMAIN, Slots

if TYPE_CHECKING:
    from caraway.twin.schedd.schedd import Schedd

HOST = f"cm.{DOMAIN}"


@dataclass(slots=True)
class Demand:
    """A submitter ad, and whom to contact about it. Few are asked for, so the ad is built late."""

    submitter: Submitter
    schedd: "Schedd"
    schedd_identity: Ad
    heard: int
    sequence: int
    idle: int
    running: int
    idle_weight: int
    running_weight: float
    _ad: Ad | None = None

    def ad(self) -> Ad:
        if self._ad is None:
            self._ad = self.schedd_identity | {
                "MyType": "Submitter",
                "Name": self.submitter.name,
                "ScheddName": self.schedd.name,
                "MyCurrentTime": self.heard,
                "LastHeardFrom": self.heard,
                "UpdateSequenceNumber": self.sequence,
                "IdleJobs": self.idle,
                "RunningJobs": self.running,
                "HeldJobs": 0,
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
    def __init__(self, config: Config, clock: Clock, slots: Slots) -> None:
        self._clock = clock
        self._slots = slots
        self._lifetime = config.integer("CLASSAD_LIFETIME", "COLLECTOR")
        self._update_interval = config.integer("COLLECTOR_UPDATE_INTERVAL", "COLLECTOR")
        self.schedds: dict[str, Ad] = {}
        self.negotiators: dict[str, Ad] = {}
        self.accounting = AccountingAds()
        self.submitters: dict[Submitter, Demand] = {}
        self.demands: dict[Submitter, Demand] = {}  # of those whose ads show jobs
        self.demand_changes = 0
        self.own_ad = daemon_ad("Collector", HOST, HOST, clock.start)
        self._updates = 0
        self._sweeper = Timer(clock, self._sweep, TICK)
        self._sweeper.set_in(self._lifetime)
        self._updater = Timer(clock, self._update_own_ad, LAST)
        self._updater.set(0)

    def update_submitter(self, demand: Demand) -> None:
        self.submitters[demand.submitter] = demand
        before = self.demands.get(demand.submitter)
        if demand.idle or demand.running:
            self.demands[demand.submitter] = demand
            self.demand_changes += before is None or before.idle != demand.idle
        elif before:
            self._drop_demand(demand.submitter)

    def next_look(self) -> float:
        """The earliest time at which a sweep or a query can see the ads."""
        return min(self._clock.until, self._sweeper.due)

    def reconfig(self) -> None:
        self.own_ad = self.own_ad | {"DaemonLastReconfigTime": self._clock.epoch()}
        self._update_own_ad()

    def _sweep(self) -> None:
        oldest = self._clock.epoch() - self._lifetime

        def is_fresh(ad: Ad) -> bool:
            heard = ad["LastHeardFrom"]
            return isinstance(heard, int) and heard >= oldest

        for ads in (self.schedds, self.negotiators):
            for name in [name for name, ad in ads.items() if not is_fresh(ad)]:
                del ads[name]
        self.accounting.sweep(oldest)
        self.submitters = {who: d for who, d in self.submitters.items() if d.heard >= oldest}
        for submitter in self.demands.keys() - self.submitters.keys():
            self._drop_demand(submitter)
        self._sweeper.set_in(self._lifetime)

    def _drop_demand(self, submitter: Submitter) -> None:
        del self.demands[submitter]
        self.demand_changes += 1

    def _update_own_ad(self) -> None:
        slots, now = self._slots, self._clock.epoch()
        slots.catch_up()
        self._updates += 1
        self.own_ad = self.own_ad | {
            "MyCurrentTime": now,
            "LastHeardFrom": now,
            "UpdateSequenceNumber": self._updates,
            "HostsTotal": slots.count,
            "HostsClaimed": slots.claimed,
            "HostsUnclaimed": slots.count - slots.claimed,
            "HostsOwner": 0,
            "MachineAds": slots.count,
            "SubmitterAds": len(self.submitters),
            "IdleJobs": sum(demand.idle for demand in self.demands.values()),
            "RunningJobs": sum(demand.running for demand in self.demands.values()),
        }
        self._updater.set_in(self._update_interval)
