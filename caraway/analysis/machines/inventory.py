"""A pool's machines at one time, added up in the ways that a page asks for."""

from collections import defaultdict
from functools import cached_property
from weakref import WeakKeyDictionary

from caraway.analysis.machines.gpus import GpuUse, gpu_use
from caraway.analysis.machines.states import MachineRow, machine_rows
from caraway.analysis.machines.totals import (
    SlotTotals,
    is_claimed,
    total_of,
    totals_by,
    unsaved_claims,
)
from caraway.condor.ads.ad import Value
from caraway.condor.ads.values import format_value
from caraway.model.history import History
from caraway.model.machines.slots import Slot, all_slots, machine_name, own_part, slot_submitter
from caraway.model.snapshots import MachineSnapshot
from caraway.state import PoolState
from caraway.state.availability import Unavailable, unavailable_machines

MAX_GROUPINGS_KEPT = 8

# An inventory of this many slots takes long enough to be worth keeping.
_LARGE = 2000
_kept: WeakKeyDictionary[History, dict[str, "Inventory"]] = WeakKeyDictionary()


class Inventory:
    def __init__(self, snapshot: MachineSnapshot) -> None:
        self.snapshot, self.time = snapshot, snapshot.time
        saved = list(all_slots(snapshot))
        stand_ins = unsaved_claims(saved)
        self.slots = saved + stand_ins
        self.unsaved_cpus = total_of(stand_ins).cpus.total
        self._groupings: dict[str, dict[str, SlotTotals]] = {}
        self._rows: dict[float, list[MachineRow]] = {}

    @cached_property
    def attributes(self) -> list[str]:
        """Those that any slot has, each in one spelling."""
        return sorted({name.lower(): name for name in self._names}.values(), key=str.lower)

    @cached_property
    def _names(self) -> list[str]:
        return sorted(set().union(*(ad for c in self.snapshot.classes for ad in (c.ad, *c.slots))))

    @cached_property
    def gpus(self) -> list[GpuUse]:
        return gpu_use(self.snapshot)

    @cached_property
    def by_submitter(self) -> dict[str, SlotTotals]:
        def submitter(slot: Slot) -> str | None:
            return slot_submitter(own) if is_claimed(own := own_part(slot)) else None

        return totals_by(self.slots, submitter)

    @cached_property
    def by_machine(self) -> dict[str, list[Slot]]:
        slots = defaultdict(list)
        for slot in self.slots:
            slots[machine_name(slot)].append(slot)
        return dict(slots)

    @cached_property
    def unavailable(self) -> dict[str, Unavailable]:
        return unavailable_machines(self.snapshot)

    def by_attribute(self, attribute: str) -> dict[str, SlotTotals]:
        """By its value as text, which is empty for the slots that lack it."""
        if (found := self._groupings.get(attribute)) is None:
            spellings = [name for name in self._names if name.lower() == attribute.lower()]

            def text(slot: Slot) -> str:
                for name in spellings:
                    if (value := slot.get(name)) is not None:
                        return value_text(value)
                return ""

            if len(self._groupings) >= MAX_GROUPINGS_KEPT:
                self._groupings.clear()
            found = self._groupings[attribute] = totals_by(self.slots, text)
        return found

    def machines(self, memory_floor: float) -> list[MachineRow]:
        if (found := self._rows.get(memory_floor)) is None:
            found = machine_rows(self.slots, self.time, memory_floor)
            self._rows = {memory_floor: found}
        return found


def inventory_of(state: PoolState) -> Inventory | None:
    of_history = _kept.setdefault(state.history, {})
    kept = of_history.get(state.pool)
    is_as_old = kept is not None and kept.time == state.machines_time
    # An import can replace a snapshot by another of the same second.
    if kept and is_as_old and (state.is_polled or kept.snapshot == state.machines):
        state.machines = kept.snapshot
        return kept
    inventory = state.machines and Inventory(state.machines)
    if inventory and len(inventory.slots) >= _LARGE:
        of_history[state.pool] = inventory
    return inventory


def value_text(value: Value) -> str:
    return value if isinstance(value, str) else format_value(value)
