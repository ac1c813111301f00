"""Sorts imported slot ads into snapshots of the whole pool.

One file may hold many snapshots, and one snapshot may be spread over a file for each machine.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter

from caraway.condor.ads.ad import Ad, Value
from caraway.errors import InputError
from caraway.ingest.ad_fields import name_of, time_of
from caraway.ingest.machines import SlotSplitter, SplitSlot, machine_snapshot
from caraway.limits import MAX_SLOTS
from caraway.model.records import AD_LIFETIME
from caraway.model.snapshots import MachineSnapshot

# A slot's name and address.
_Key = tuple[str, Value]


@dataclass(slots=True)
class _Part:
    time: int = 0
    slots: dict[_Key, SplitSlot] = field(default_factory=dict)
    heard: dict[_Key, int] = field(default_factory=dict)
    splitter: SlotSplitter = field(default_factory=SlotSplitter)
    # From the first repeated ad on. The next snapshot may have begun there, with an unchanged ad.
    since_repeat: dict[_Key, SplitSlot] = field(default_factory=dict)


class SlotSnapshots:
    def __init__(self, deliver: Callable[[MachineSnapshot], None]) -> None:
        self._deliver = deliver
        self._part = _Part()
        self._waiting: list[_Part] = []
        self._waiting_slots = 0

    def add(self, ad: Ad, time: int | None) -> None:
        """Within a file, the next snapshot begins where a slot comes round with another time."""
        key, heard = (name_of(ad, "slots"), ad.get("MyAddress")), time_of(ad, time)
        if self._part.heard.get(key, heard) != heard:
            unchanged = self._part.since_repeat
            self.end_file()
            self._part.slots.update(unchanged)
        part = self._part
        part.slots[key] = part.splitter.split(ad)
        if part.since_repeat or key in part.heard:
            part.since_repeat[key] = part.slots[key]
        part.time, part.heard[key] = max(part.time, heard), heard
        _check_size(len(part.slots))

    def end_file(self) -> None:
        if self._part.slots:
            self._waiting.append(self._part)
            self._waiting_slots += len(self._part.slots)
            self._part = _Part()
        if self._waiting_slots > MAX_SLOTS:
            self.flush()

    def flush(self) -> None:
        """Deliver what waits, oldest first. Parts of one time with no machine in common join."""
        slots: list[SplitSlot] = []
        machines: set[Value] = set()
        first = last = 0
        for part in sorted(self._waiting, key=attrgetter("time")):
            own = {_machine(slot.own) for slot in part.slots.values()}
            if slots and (part.time - first > AD_LIFETIME or not machines.isdisjoint(own)):
                self._deliver(machine_snapshot(last, slots))
                slots, machines = [], set()
            if not slots:
                first = part.time
            slots += part.slots.values()
            _check_size(len(slots))
            machines |= own
            last = part.time
        if slots:
            self._deliver(machine_snapshot(last, slots))
        self._waiting, self._waiting_slots = [], 0


def _machine(ad: Ad) -> Value:
    """The startd's name: several glideins may share a host."""
    name = str(ad["Name"])
    return name.partition("@")[2] or ad.get("Machine") or name


def _check_size(slots: int) -> None:
    if slots > MAX_SLOTS:
        raise InputError(f"more than the limit of {MAX_SLOTS:,} slots")
