"""A pool's slots in the three ways that a job is tried against them."""

from collections.abc import Callable, Iterable
from functools import cached_property
from threading import Lock

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from caraway.condor.classad.budget import free_of_charge
from caraway.model.machines.slots import parent_slots
from caraway.model.snapshots import MachineSnapshot
from caraway.state import PoolState
from caraway.state.availability import Unavailable, unavailable_slots
from caraway.why.matching.fit import Fitter
from caraway.why.matching.room import Room
from caraway.why.matching.slot_table import Rows, SlotTable, rows_where

# Of all pools, each of which counts as a hundredth of this at least.
MAX_SLOTS_KEPT = 100_000


class Slots:
    """`gone` is called only for a job that no machine here suits."""

    def __init__(
        self, snapshot: MachineSnapshot, gone: Callable[[], Iterable[Unavailable]]
    ) -> None:
        self.snapshot, self._gone = snapshot, gone
        classes = tuple(c._replace(slots=tuple(parent_slots(c))) for c in snapshot.classes)
        self._parents = snapshot._replace(classes=classes)
        self._unavailable = unavailable = unavailable_slots(self._parents)
        table = SlotTable.when_empty(self._parents)
        states = [each and each.state for each in map(unavailable.get, table.names)]
        drained, refusing, closed = (
            rows_where(np.array([state in some for state in states], np.bool_))
            for some in (("drained",), ("refusing",), ("drained", "refusing", "offline"))
        )
        # Each static and partitionable slot, with no job on it and with no fault.
        self.empty = Fitter(table, snapshot.time, snapshot.omitted, drained, refusing)
        # The rows of `empty` that do take jobs.
        self.available: Rows = table.all ^ closed

    @cached_property
    @free_of_charge()
    def free(self) -> Fitter:
        """What is unclaimed now."""
        snapshot = self._parents
        return Fitter(SlotTable.free_now(snapshot), snapshot.time, snapshot.omitted)

    @cached_property
    def changed(self) -> NDArray[np.float64]:
        """When each row of `free` last changed by its own account, or NaN."""
        table = self.free.table
        entered, carved = map(table.numbers, ("enteredcurrentstate", "numdynamicslotstime"))
        # A partitionable slot keeps its State while jobs come and go.
        return np.where(table.flags(table.divisible), np.maximum(entered, carved), entered)

    @cached_property
    def room(self) -> Room:
        """Of `free`, with nothing given out."""
        return Room(self.free)

    @cached_property
    @free_of_charge()
    def gone(self) -> Fitter:
        """The machines that have lately left, as they would be if they came back."""
        time, omitted = self.snapshot.time, self.snapshot.omitted
        classes = tuple(each.slots for each in self._gone_slots.values())
        table = SlotTable.when_empty(MachineSnapshot(time, classes))
        return Fitter(table, time, omitted, refusing=table.all)

    def unavailable_among(self, rows: Rows, gone: Rows) -> list[Unavailable]:
        """One for each machine, of these rows of `empty` and of `gone`."""
        found = [self._unavailable[name] for name in self.empty.table.names_of(rows)]
        if gone:
            found += map(self._gone_slots.__getitem__, self.gone.table.names_of(gone))
        return list({each.machine: each for each in found}.values())

    @cached_property
    def _gone_slots(self) -> dict[str, Unavailable]:
        return {
            str(own["Name"]): each._replace(slots=each.slots._replace(slots=(own,)))
            for each in self._gone()
            for own in each.slots.slots
        }


def _weight(slots: Slots) -> int:
    count = sum(len(each.slots) for each in slots.snapshot.classes)
    return min(max(count, MAX_SLOTS_KEPT // 100), MAX_SLOTS_KEPT)


_kept: LRUCache[object, Slots] = LRUCache(MAX_SLOTS_KEPT, _weight)
_lock = Lock()


def slots_of(state: PoolState) -> Slots:
    """Queues are read more often than machines, so what has been matched is kept for the next."""
    snapshot = state.queue_machines or MachineSnapshot(state.time, ())
    if not (state.is_polled and state.at is None and snapshot.time == state.machines_time):
        return Slots(snapshot, lambda: state.gone.values())
    with _lock:
        kept = _kept.get(key := (state.history, state.pool))
        if kept is None or kept.snapshot is not snapshot:
            kept = _kept[key] = Slots(snapshot, lambda: state.gone.values())
        return kept
