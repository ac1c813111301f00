"""The one path from ads to stored records, for simulated pools, live pools and files alike."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Self

from caraway.condor.ads.ad import Ad
from caraway.errors import InputError
from caraway.ingest.ad_fields import kind_of, name_of, numbers_of, time_of, without_secrets
from caraway.ingest.busy_time import UserTimeRows, busy_time
from caraway.ingest.cycle_rows import new_cycles
from caraway.ingest.restarts import LIFE_ATTRIBUTES, Life, life_events, life_of, stored_lives
from caraway.ingest.slot_rows import SlotRows
from caraway.limits import MAX_NAMES_PER_KIND
from caraway.model.activities import DETAIL
from caraway.model.history import History
from caraway.model.kinds import DAEMON_KINDS, KINDS
from caraway.model.machines.slots import all_slots
from caraway.model.records import (
    SIMULATED_USER_TIMES_STEP,
    Batch,
    Event,
    LatestAd,
    PoolInfo,
    Sample,
)
from caraway.model.snapshots import MachineSnapshot
from caraway.store.changes import is_sampled

_CLOCK_SKEW_SECONDS = 5


@dataclass(slots=True)
class _Seen:
    """The last ad of one name."""

    ad: Ad
    time: int
    present: bool = True


class Normaliser:
    """Turns one pool's ads into samples and events. `attributes` narrows what samples keep."""

    def __init__(self, pool: PoolInfo, attributes: frozenset[str] | None = None) -> None:
        self.pool = pool
        self._wanted = sorted(source_attributes(attributes)) if attributes else None
        self._seen: dict[str, dict[str, _Seen]] = {kind: {} for kind in KINDS}
        self._batch_ads: list[LatestAd] = []
        self._places: dict[tuple[str, str], int] = {}
        self._slots = SlotRows()
        self._keeps_activities = not attributes or DETAIL in attributes
        step = SIMULATED_USER_TIMES_STEP if pool.origin == "simulated" else 0
        self._user_times: defaultdict[str, UserTimeRows] = defaultdict(partial(UserTimeRows, step))

    @classmethod
    def resume(cls, pool: PoolInfo, history: History) -> Self:
        """Carry on from what is stored, so that a restart or departure meanwhile is noticed."""
        normaliser = cls(pool)
        for kind, seen in normaliser._seen.items():
            for latest in history.latest_ads(pool.name, kind):
                seen[latest.name] = _Seen(latest.ad, latest.time)
            if kind in DAEMON_KINDS:
                for name in set(history.names(pool.name, kind)) - set(seen):
                    seen[name] = _departed(history, pool.name, kind, name)
        normaliser._slots = SlotRows(history.names(pool.name, "slots"))
        return normaliser

    def add(
        self, batch: Batch, ads: Iterable[Ad], time: int | None, complete: Collection[str] = ()
    ) -> None:
        """Append to `batch` what is new in `ads`, which were obtained at `time`.

        For the kinds in `complete` they are a whole good reply, so a name that is absent has
        gone. Slot ads are always taken as the whole pool. Raises InputError for an ad with no
        name or no time.
        """
        listed: dict[str, set[str]] = {kind: set() for kind in complete if kind != "slots"}
        slot_ads = []
        for ad in ads:
            kind = kind_of(ad)
            if kind == "slots":
                slot_ads.append(ad)
            elif kind is not None:
                name = name_of(ad, kind)
                if kind in listed and time is not None:
                    listed[kind].add(name)
                    self._note_arrival(batch, kind, name, time)
                self._add_ad(batch, kind, name, ad, time)
        if slot_ads or "slots" in complete:
            self._slots.add(batch, slot_ads, time or max(time_of(ad, None) for ad in slot_ads))
        if time is not None:
            for kind, names in listed.items():
                self._note_departures(batch, kind, names, time)

    def add_machines(self, batch: Batch, machines: MachineSnapshot) -> None:
        """Append a snapshot, and the samples that it adds up to."""
        batch.machines.append(machines)
        self._slots.add(batch, list(all_slots(machines)), machines.time)

    def _add_ad(self, batch: Batch, kind: str, name: str, ad: Ad, given: int | None) -> None:
        seen = self._seen[kind].get(name)
        if seen is not None and seen.present and seen.ad is ad:
            return
        time = time_of(ad, given)
        if seen is not None and seen.present and _is_repeat(ad, time, seen):
            return
        kept = ad if self._wanted is None else {key: ad[key] for key in self._wanted if key in ad}
        batch.samples.append(Sample(kind, name, time, numbers_of(kept)))
        if kind in ("schedd", "collector") and self._keeps_activities:
            self._add_busy_time(batch, ad)
        if kind == "negotiator":
            cycles = new_cycles(ad, time, seen.ad if seen else None, seen.time if seen else 0)
            batch.samples.extend(Sample("cycle", name, *cycle) for cycle in cycles.items())
        # Submitter and accounting ads repeat a daemon's start time, but only it gets the mark.
        if seen is not None and kind in DAEMON_KINDS and not _is_same_life(ad, seen.ad):
            batch.events.extend(life_events(kind, name, (life_of(seen.ad), life_of(ad))))
        self._keep_latest(batch, LatestAd(kind, name, time, without_secrets(ad)))
        self._remember(kind, name, ad, time)

    def _add_busy_time(self, batch: Batch, ad: Ad) -> None:
        """To the batch's last sample, which is of that ad."""
        kind, name, time, values = batch.samples[-1]
        found = busy_time(kind, values if self._wanted is None else numbers_of(ad))
        if found is None:
            return
        values.update(found.counters)
        for attribute in found.per_user_names:
            values.pop(attribute, None)
        started = values.get("DaemonStartTime")
        rows = self._user_times[name]
        if found.per_user_names and (row := rows.row(name, time, started, found.by_user)):
            batch.user_times.append(row)

    def _remember(self, kind: str, name: str, ad: Ad, time: int) -> None:
        seen = self._seen[kind]
        if name not in seen and len(seen) >= MAX_NAMES_PER_KIND:
            if is_sampled(self.pool):
                # The store drops the excess and says so. The rest of the poll is still good.
                return
            raise InputError(f"more than the limit of {MAX_NAMES_PER_KIND:,} {kind} names")
        seen[name] = _Seen(ad, time)

    def _keep_latest(self, batch: Batch, latest: LatestAd) -> None:
        """A batch may span many polls, and holds only the newest ad of each name."""
        if batch.ads is not self._batch_ads or len(batch.ads) < len(self._places):
            self._batch_ads = batch.ads
            self._places = {(each.kind, each.name): at for at, each in enumerate(batch.ads)}
        place = self._places.setdefault((latest.kind, latest.name), len(batch.ads))
        if place == len(batch.ads):
            batch.ads.append(latest)
        elif latest.time >= batch.ads[place].time:
            batch.ads[place] = latest

    def _note_arrival(self, batch: Batch, kind: str, name: str, time: int) -> None:
        seen = self._seen[kind].get(name)
        if seen is None or not seen.present:
            batch.events.append(Event(kind, name, time, "appeared"))

    def _note_departures(self, batch: Batch, kind: str, listed: set[str], time: int) -> None:
        seen = self._seen[kind]
        for name in sorted(seen.keys() - listed):
            if seen[name].present:
                batch.events.append(Event(kind, name, time, "gone"))
            # A daemon is remembered so that its return shows as a restart, while there is room.
            if kind in DAEMON_KINDS and len(seen) < MAX_NAMES_PER_KIND:
                seen[name] = _absent(seen[name])
            else:
                del seen[name]


def source_attributes(attributes: frozenset[str]) -> frozenset[str]:
    """What ads must have: the bucket JobsCompletedSizes_3 comes from JobsCompletedSizes."""
    return attributes | {name.rpartition("_")[0] for name in attributes}


def _absent(seen: _Seen) -> _Seen:
    return _Seen(
        {attribute: seen.ad.get(attribute) for attribute in LIFE_ATTRIBUTES}, seen.time, False
    )


def _departed(history: History, pool: str, kind: str, name: str) -> _Seen:
    _, last = history.span(pool, kind, name) or (0, 0)
    life = (stored_lives(history, pool, kind, name, last) or [Life(0, 0)])[0]
    return _Seen(dict(zip(LIFE_ATTRIBUTES, life, strict=True)), last, present=False)


def _is_same_life(ad: Ad, earlier: Ad) -> bool:
    return [*map(ad.get, LIFE_ATTRIBUTES)] == [*map(earlier.get, LIFE_ATTRIBUTES)]


def _is_repeat(ad: Ad, time: int, seen: _Seen) -> bool:
    if time == seen.time:
        return without_secrets(ad) == without_secrets(seen.ad)
    # Each collector of a high-availability pair stamps its copy of an ad with its own clock.
    identity = ("UpdateSequenceNumber", "MyCurrentTime", "DaemonStartTime")
    return (
        ad.get("UpdateSequenceNumber") is not None
        and all(ad.get(attribute) == seen.ad.get(attribute) for attribute in identity)
        and ad.get("LastNegotiationCycleEnd0") == seen.ad.get("LastNegotiationCycleEnd0")
        and abs(time - seen.time) <= _CLOCK_SKEW_SECONDS
    )
