"""What the negotiator, the schedds and the accountant said at the time of a queue."""

from collections import defaultdict
from functools import cached_property

from caraway.condor.ads.ad import Ad, figure
from caraway.model.history import History
from caraway.model.records import AD_LIFETIME, LatestAd
from caraway.state.current import current_ads, latest_time
from caraway.state.quotas import QUOTA_ATTRIBUTES

_CYCLE_NUMBERS = tuple(f"LastNegotiationCycle{each}" for each in ("End0", "Time1", "Period0"))
_SCHEDD_NUMBERS = (
    *("MaxJobsRunning", "TotalRunningJobs", "TotalLocalJobsRunning", "TotalSchedulerJobsRunning"),
    *("ShadowsRunning", "CurbMatchmaking", "StartLocalUniverse", "StartSchedulerUniverse"),
)
_ACCOUNTING_NUMBERS = (*QUOTA_ATTRIBUTES, "Priority", "Ceiling")
# A negotiator that still sends its ad has stalled if its last cycle is this old, and three periods.
_STALL_SECONDS = 1800


class Daemons:
    """`until` is the latest time that may be looked at, or None for no such bound."""

    def __init__(self, history: History, pool: str, time: int, until: int | None) -> None:
        self._history, self._pool = history, pool
        self._is_sampled = history.last_poll(pool) is not None
        if self._is_sampled:
            last, good = history.last_poll(pool, time), history.last_good_poll(pool, time)
            self._time = good.time if good and last and not last.ok else time
            self._until = self._time
        else:
            # Files are saved one after another, so a daemon's may be later than the queue's.
            self._time, self._until = time, min(time + AD_LIFETIME, until or time + AD_LIFETIME)

    @cached_property
    def negotiators(self) -> list[LatestAd]:
        return self._ads("negotiator", _CYCLE_NUMBERS)

    @cached_property
    def schedds(self) -> dict[str, Ad]:
        return {each.name: each.ad for each in self._ads("schedd", _SCHEDD_NUMBERS)}

    @cached_property
    def accounts(self) -> dict[str, Ad]:
        """By the name of the submitter or group. Of several negotiators, the largest counts."""
        found = self._ads("accounting", _ACCOUNTING_NUMBERS)
        found.sort(key=lambda each: (figure(each.ad, "WeightedResourcesUsed") or 0, each.time))
        return {each.name.partition("/")[0]: each.ad for each in found}

    @cached_property
    def last_but_one_cycle(self) -> float:
        """When it began: whatever was queued and free by then has surely been looked at."""
        starts = (figure(each.ad, "LastNegotiationCycleTime1") for each in self.negotiators)
        return max(filter(None, starts), default=0)

    @cached_property
    def cycle_period(self) -> float | None:
        periods = (figure(each.ad, "LastNegotiationCyclePeriod0") for each in self.negotiators)
        return max(filter(None, periods), default=None)

    @cached_property
    def stalled_since(self) -> int | None:
        """The end of the last cycle, if every negotiator's own ad shows it to be long ago."""
        allowed = max(_STALL_SECONDS, 3 * (self.cycle_period or 0))
        ends = [(figure(e.ad, "LastNegotiationCycleEnd0"), e.time) for e in self.negotiators]
        old = [int(end) for end, time in ends if end and time - end > allowed]
        return max(old) if old and len(old) == len(ends) else None

    @cached_property
    def lacks_negotiator(self) -> bool:
        """False where its ad may merely not have been imported."""
        if self._is_sampled:
            return not self.negotiators and bool(self.schedds)
        kinds: defaultdict[int, set[str]] = defaultdict(set)
        for event in self._history.events(self._pool, self._time - AD_LIFETIME, self._until):
            if event.what == "listed":
                kinds[event.time].add(event.kind)
        # Only the output of condor_status -any has these together.
        whole = [time for time, found in kinds.items() if {"schedd", "collector"} <= found]
        if not whole:
            return False
        nearest = min(whole, key=lambda time: abs(time - self._time))
        is_listed = any("negotiator" in found for time, found in kinds.items() if time >= nearest)
        return not is_listed

    def _ads(self, kind: str, numbers: tuple[str, ...]) -> list[LatestAd]:
        where = self._history, self._pool
        if self._is_sampled:
            return current_ads(*where, kind, self._time, numbers)
        ads = current_ads(*where, kind, self._time, numbers)
        later = latest_time(*where, self._until, kind) or 0
        return ads or (current_ads(*where, kind, later, numbers) if later > self._time else [])
