"""The pool's slots. Unclaimed ones are kept in classes, so that nothing scans them one by one."""

from collections import Counter, deque
from collections.abc import Iterator
from functools import lru_cache
from operator import add, sub

from caraway.condor.ads.ad import Ad
from caraway.condor.classad import evaluate
from caraway.condor.config import Config
from caraway.twin.clock import Clock, Integral
from caraway.twin.startd.fleet import Fleet
from caraway.twin.startd.slot import Assets, Holder, Limits, Machine, Slot, SlotClass
from caraway.twin.startd.slot_ads import STOCK_WEIGHT, class_ad, slot_ad

REPORT_DELAY = 1  # a startd tells the pool collector of a change about this much later
_MEMORY_STEP_MIB = 128
_UPDATE_INTERVAL = 300


class Slots:
    """The counts and weights are of the slots that the negotiator sees."""

    def __init__(self, config: Config, clock: Clock, fleet: Fleet) -> None:
        self._clock = clock
        self.fleet = fleet
        self.weighted = config.boolean("NEGOTIATOR_USE_SLOT_WEIGHTS", "NEGOTIATOR")
        self.weight_of = lru_cache(maxsize=2**15)(self._weigh)
        self._released: deque[tuple[float, Slot]] = deque()
        self.holders: dict[str, Holder] = {}
        self.offers: dict[SlotClass, dict[Slot, None]] = {}
        self.weights: Counter[float] = Counter()
        self.limits_held: Counter[Limits] = Counter()  # how many claims hold each combination
        self.count = self.claimed = self.hidden = self.partitionable = self.uncarved_cores = 0
        self.changes = 0  # other than claims and releases
        self.any_ranked_below_zero = False
        self.cores = sum(slot.whole.cpus for slot in fleet.slots())
        self.cores_present = Integral()
        self.cores_drained = Integral()

    def holder(self, name: str) -> Holder:
        return self.holders.setdefault(name, Holder(name))

    def total_weight(self) -> float:
        return sum([weight * slots for weight, slots in self.weights.items()])

    def tell_apart(self, names: frozenset[str]) -> None:
        """An expression reads these attributes, so slots that differ in them are not alike."""
        if self.fleet.tell_apart(names):
            offered = [slot for slots in self.offers.values() for slot in slots]
            self.offers.clear()
            for slot in offered:
                self._offer(slot)

    def add_machines(self, machines: list[Machine]) -> None:
        slots = [slot for machine in machines for slot in machine.slots]
        for machine in machines:
            machine.present = True
        for slot in slots:
            self._count_whole(slot, +1)
            self.touch(slot, self._clock.now)
        for slot in reversed(slots):
            self._offer(slot)

    def remove_machine(self, machine: Machine) -> None:
        """It must be drained first."""
        self.set_draining(machine, False)
        for slot in machine.slots:
            self._withdraw(slot)
            self._count_whole(slot, -1)
        machine.present = False

    def set_draining(self, machine: Machine, draining: bool) -> None:
        self.catch_up()
        self.changes += 1
        machine.draining = draining
        idle = [slot for slot in machine.slots if not slot.holder]
        cores = sum(slot.kind.cpus for slot in idle)
        self.cores_drained.change(self._clock.now, cores if draining else -cores)
        for slot in reversed(idle):
            if draining:
                self._withdraw(slot)
            elif not slot.matched:
                self._offer(slot)
        for slot in machine.all_slots():
            self.touch(slot, self._clock.now)

    def match(self, kind: SlotClass) -> Slot:
        """Take a slot of this class off offer, until `unmatch`."""
        offered = self.offers[kind]
        slot, _ = offered.popitem()
        if not offered:
            del self.offers[kind]
        slot.matched = True
        return slot

    def unmatch(self, slot: Slot) -> None:
        slot.matched = False
        if slot.holder is None:
            self._offer(slot)

    def carve(self, parent: Slot, kind: SlotClass) -> Slot:
        parent.carved += 1
        slot = Slot(parent.machine, parent.carved, kind, parent)
        parent.children[slot] = None
        self._count_in(slot)
        left = parent.kind
        assets = left.assets and tuple(map(sub, left.assets, kind.assets))
        self._resize(parent, -kind.cpus, -kind.memory, assets, self._clock.now)
        return slot

    def claim(self, slot: Slot, holder: Holder, limits: Limits) -> None:
        slot.holder = holder
        holder.slots += 1
        holder.weight += slot.weight
        self.claimed += 1
        if limits:
            slot.limits = limits
            self.limits_held[limits] += 1
        self.touch(slot, self._clock.now)

    def unclaim(self, slot: Slot) -> None:
        """End a claim at once, and keep the slot for another."""
        holder = slot.holder
        assert holder is not None
        holder.slots -= 1
        holder.weight = holder.weight - slot.weight if holder.slots else 0.0
        slot.holder = slot.closing = None
        self.claimed -= 1
        if slot.limits:
            self.limits_held[slot.limits] -= 1
            slot.limits = ()

    def release(self, slot: Slot, was_idle: bool = False) -> None:
        """Idle claims go as others are made, so the startd may hand them out as leftovers."""
        if was_idle and slot.parent and slot.parent.matched:
            self._free(self._clock.now, slot)
            return
        self._released.append((self._clock.now + REPORT_DELAY, slot))

    def catch_up(self) -> None:
        """Free the released slots that their startds have reported by now."""
        while self._released and self._released[0][0] <= self._clock.now:
            self._free(*self._released.popleft())

    def running(self) -> Iterator[Slot]:
        present = (whole for each in self.fleet.machines if each.present for whole in each.slots)
        return (slot for whole in present for slot in (whole, *whole.children) if slot.tenant)

    def ads(self) -> Iterator[Ad]:
        self.catch_up()
        refreshed = int(self._clock.now) // _UPDATE_INTERVAL * _UPDATE_INTERVAL
        for machine in self.fleet.machines:
            for slot in machine.all_slots() if machine.present else ():
                if slot.ad is None or slot.changed < refreshed:
                    slot.changed = max(slot.changed, refreshed)
                    slot.ad = slot_ad(slot, slot.changed, self._clock.start)
                yield slot.ad

    @staticmethod
    def touch(slot: Slot, time: float) -> None:
        """The startd sends the slot's ad."""
        if time > slot.changed:
            slot.changed = time
        slot.ad = None

    def _weigh(self, kind: SlotClass) -> float:
        if self.weighted and kind.profile.ad["SlotWeight"] == STOCK_WEIGHT:
            return float(kind.cpus)
        weight = evaluate("SlotWeight", class_ad(kind)) if self.weighted else 1
        return float(weight) if isinstance(weight, int | float) and 0 <= weight < 1e15 else 1.0

    def _count_whole(self, slot: Slot, sign: int) -> None:
        self.changes += 1
        self.cores_present.change(self._clock.now, sign * slot.kind.cpus)
        if slot.hidden:
            slot.weight = self.weight_of(slot.kind)
            self.hidden += sign
            return
        if sign > 0:
            self._count_in(slot)
        else:
            self._count_out(slot)
        if slot.kind.partitionable:
            self.partitionable += sign
            self.uncarved_cores += sign * slot.kind.cpus

    def _count_in(self, slot: Slot) -> None:
        slot.weight = self.weight_of(slot.kind)
        self.weights[slot.weight] += 1
        self.count += 1

    def _count_out(self, slot: Slot) -> None:
        self.weights[slot.weight] -= 1
        if not self.weights[slot.weight]:
            del self.weights[slot.weight]
        self.count -= 1

    def _offer(self, slot: Slot) -> None:
        machine = slot.machine
        if slot.kind.cpus and machine.present and not machine.draining and not slot.hidden:
            self.offers.setdefault(slot.kind, {})[slot] = None

    def _withdraw(self, slot: Slot) -> None:
        offered = self.offers.get(slot.kind)
        if offered and slot in offered:
            del offered[slot]
            if not offered:
                del self.offers[slot.kind]

    def _resize(self, parent: Slot, cpus: int, memory: int, assets: Assets, time: float) -> None:
        """Add cores and memory to what is left of a partitionable slot, and set its assets."""
        self._count_out(parent)
        kind = parent.kind
        parent.kind = SlotClass(kind.cpus + cpus, kind.memory + memory, assets, True, kind.profile)
        self._count_in(parent)
        self.uncarved_cores += cpus
        self.touch(parent, time)

    def _free(self, time: float, slot: Slot) -> None:
        self.unclaim(slot)
        kind, parent = slot.kind, slot.parent
        if slot.machine.draining:
            self.cores_drained.change(time, kind.cpus)
        if parent is None:
            self.touch(slot, time)
            self._offer(slot)
            return
        del parent.children[slot]
        self._count_out(slot)
        self._withdraw(parent)
        assets = kind.assets and tuple(map(add, parent.kind.assets, kind.assets))
        self._resize(parent, kind.cpus, kind.memory, assets, time)
        if not parent.matched:
            self._offer(parent)


def dynamic_class(parent: SlotClass, cpus: int, memory: int, assets: Assets) -> SlotClass:
    """The slot that a request carves from what is left of a partitionable one."""
    memory = min(-(-memory // _MEMORY_STEP_MIB) * _MEMORY_STEP_MIB, parent.memory)
    if parent.assets:
        assets = tuple(map(min, assets, parent.assets)) or (0,) * len(parent.assets)
    return SlotClass(cpus, memory, assets, False, parent.profile)
