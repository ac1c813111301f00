"""One row per slot state, out of the ads of all a pool's slots."""

from collections.abc import Iterable

from caraway.analysis.pool.slots import TOTALS, state_totals
from caraway.condor.ads.ad import Ad
from caraway.ingest.ad_fields import slot_fields, time_of
from caraway.model.records import Batch, Event, Sample, SlotAds


def _kept_fields(ad: Ad) -> Ad:
    """Start can be kilobytes long, and matters only while a slot is free."""
    kept = slot_fields(ad)
    if kept.get("State") == "Claimed":
        kept.pop("Start", None)
    return kept


class SlotRows:
    """Remembers the last reply, so that slots that have not changed are not counted again."""

    def __init__(self, earlier_states: Iterable[str] = ()) -> None:
        self._states = list(earlier_states)
        self._reply: list[Ad] | None = None
        self._kept: list[Ad] = []
        self._totals: dict[str, dict[str, float]] = {}

    def add(self, batch: Batch, ads: list[Ad], time: int | None) -> None:
        if time is None:
            time = max(time_of(ad, None) for ad in ads)
        if ads != self._reply:
            self._reply = ads
            self._kept = [_kept_fields(ad) for ad in ads]
            self._count(batch, time)
        batch.samples.extend(
            Sample("slots", state, time, totals) for state, totals in self._totals.items()
        )
        if batch.slots is None or time >= batch.slots.time:
            batch.slots = SlotAds(time, self._kept)

    def _count(self, batch: Batch, time: int) -> None:
        """A state that no slot is in counts 0, but a reply with no slots at all is a gap."""
        if self._kept:
            emptied = {state: dict.fromkeys(TOTALS, 0.0) for state in self._states}
            self._totals = emptied | state_totals(self._kept)
        else:
            self._totals = {}
            batch.events.extend(Event("slots", state, time, "gone") for state in self._states)
        self._states = list(self._totals)
