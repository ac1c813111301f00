"""Finds what changed in a pool as its batches go by, to be stored with them."""

from collections.abc import Iterable, Iterator
from typing import Any

from caraway.ingest.ad_fields import as_time, numbers_of
from caraway.ingest.timeline.floods import Floods
from caraway.ingest.timeline.machines import MachineChanges, version_of
from caraway.model.history import History
from caraway.model.kinds import DAEMON_KINDS
from caraway.model.records import Batch, LatestAd, PoolInfo, Sample, TimelineEntry

# The attributes of accounting ads that only an administrator changes, and their events.
_SETTINGS = {"PriorityFactor": "factor", "ConfigQuota": "quota"}


class ChangeFinder:
    """It carries on from what `history` holds. What is older than the last starts afresh."""

    def __init__(self, history: History, pool: str) -> None:
        self._machines, self._floods = MachineChanges(history, pool), Floods()
        # By kind, name and event: the last value, and its time.
        self._values: dict[tuple[str, str, str], tuple[Any, int]] = {}
        kinds = *DAEMON_KINDS, "submitter", "accounting"
        ads = [latest for kind in kinds for latest in history.latest_ads(pool, kind)]
        samples = (Sample(kind, name, time, numbers_of(ad)) for kind, name, time, ad in ads)
        self.add(Batch(PoolInfo(pool, "imported", pool), list(samples), ads=ads))

    def add(self, batch: Batch) -> None:
        """Adds to the batch's timeline."""
        batch.timeline += [*self.upgrades(batch.ads), *self._in_samples(batch.samples)]
        for snapshot in batch.machines:
            batch.timeline += self._machines.add(snapshot)
        if batch.polls and batch.polls[-1].ok:
            self._floods.listed_at = batch.polls[-1].time

    def upgrades(self, ads: Iterable[LatestAd]) -> Iterator[TimelineEntry]:
        """For a caller with more ads than the newest, which is all that a batch keeps."""
        for kind, name, time, ad in ads:
            version = version_of(ad) if kind in DAEMON_KINDS else ""
            if version and (old := self._replace((kind, name, "upgrade"), version, time)):
                started = as_time(ad.get("DaemonStartTime")) or time
                when = started if old[1] < started <= time else time
                yield TimelineEntry(kind, name, when, "upgrade", f"from {old[0]} to {version}")

    def _in_samples(self, samples: Iterable[Sample]) -> Iterator[TimelineEntry]:
        for sample in samples:
            kind, name, time, values = sample
            if flood := self._floods.add(sample):
                yield flood
            for attribute, event in _SETTINGS.items() if kind == "accounting" else ():
                new = values.get(attribute)
                if new is not None and (old := self._replace((kind, name, event), new, time)):
                    yield TimelineEntry(kind, name, time, event, f"from {old[0]:,g} to {new:,g}")

    def _replace(
        self, key: tuple[str, str, str], value: object, time: int
    ) -> tuple[Any, int] | None:
        """The earlier value and its time, if this one is a change."""
        old, self._values[key] = self._values.get(key), (value, time)
        return old if old and old[0] != value and old[1] < time else None
