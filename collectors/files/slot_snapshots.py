"""Sorts imported slot ads into snapshots of the whole pool.

One file may hold many snapshots, and one snapshot may be spread over a file for each machine.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter

from caraway.condor.ads.ad import Ad, Value
from caraway.errors import InputError
from caraway.ingest.ad_fields import name_of, slot_fields, time_of
from caraway.ingest.machines import SlotSplitter, SplitSlot, machine_snapshot
from caraway.limits import MAX_SLOTS
from caraway.model.records import AD_LIFETIME, SlotAds
from caraway.model.snapshots import MachineSnapshot


@dataclass(slots=True)
class _Part:
    time: int = 0
    slots: dict[tuple[str, Value], Ad] = field(default_factory=dict)
    splitter: SlotSplitter = field(default_factory=SlotSplitter)
    split: list[SplitSlot] = field(default_factory=list)


class SlotSnapshots:
    def __init__(self, deliver: Callable[[SlotAds, MachineSnapshot], None]) -> None:
        self._deliver = deliver
        self._part = _Part()
        self._waiting: list[_Part] = []
        self._waiting_slots = 0

    def add(self, ad: Ad, time: int | None) -> None:
        """Within a file, the next snapshot begins where a slot comes round again."""
        key = name_of(ad, "slots"), ad.get("MyAddress")
        if key in self._part.slots:
            self.end_file()
        _check_size(len(self._part.slots) + 1)
        self._part.time = max(self._part.time, time_of(ad, time))
        self._part.slots[key] = slot_fields(ad)
        self._part.split.append(self._part.splitter.split(ad))

    def end_file(self) -> None:
        if self._part.slots:
            self._waiting.append(self._part)
            self._waiting_slots += len(self._part.slots)
            self._part = _Part()
        if self._waiting_slots > MAX_SLOTS:
            self.flush()

    def flush(self) -> None:
        """Deliver what waits, oldest first. Parts of one time with no machine in common join."""
        slots: list[Ad] = []
        split: list[SplitSlot] = []
        machines: set[Value] = set()
        first = last = 0
        for part in sorted(self._waiting, key=attrgetter("time")):
            own = {_machine(ad) for ad in part.slots.values()}
            if slots and (part.time - first > AD_LIFETIME or not machines.isdisjoint(own)):
                self._deliver(SlotAds(last, slots), machine_snapshot(last, split))
                slots, split, machines = [], [], set()
            if not slots:
                first = part.time
            slots.extend(part.slots.values())
            split += part.split
            _check_size(len(slots))
            machines |= own
            last = part.time
        if slots:
            self._deliver(SlotAds(last, slots), machine_snapshot(last, split))
        self._waiting, self._waiting_slots = [], 0


def _machine(ad: Ad) -> Value:
    """The startd's name: several glideins may share a host."""
    name = str(ad["Name"])
    return name.partition("@")[2] or ad.get("Machine") or name


def _check_size(slots: int) -> None:
    if slots > MAX_SLOTS:
        raise InputError(f"more than the limit of {MAX_SLOTS:,} slots")
