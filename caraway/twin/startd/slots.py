"""The pool's slots. Unclaimed ones are kept in classes, so that nothing scans them one by one."""

from collections import Counter, deque
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from caraway.condor.ads.ad import Ad
from caraway.condor.classad import evaluate
from caraway.condor.config import Config
from caraway.twin.clock import Clock
from caraway.twin.startd.machine_shapes import MachineShape, SlotType, read_machine_shapes

DOMAIN = "sim.example.org"
_MEMORY_STEP_MIB = 128
_REPORT_DELAY = 1  # a startd tells the pool collector of a change about this much later
_UPDATE_INTERVAL = 300


class SlotClass(NamedTuple):
    """All that matching can know of a slot. For a partitionable one, what is left of it."""

    cpus: int
    memory: int
    slot_type: int
    partitionable: bool
    machine_cpus: int
    machine_memory: int

    def resources(self) -> Ad:
        return {
            "Cpus": self.cpus,
            "Memory": self.memory,
            "SlotTypeID": self.slot_type,
            "PartitionableSlot": self.partitionable,
            "TotalCpus": self.machine_cpus,
            "TotalMemory": self.machine_memory,
        }

    def resized(self, cpus: int, memory: int, partitionable: bool = True) -> "SlotClass":
        return SlotClass(cpus, memory, self.slot_type, partitionable, *self[4:])


class Holder:
    """The slots that one submitter has claimed, through any schedd."""

    __slots__ = ("name", "slots", "weight")

    def __init__(self, name: str) -> None:
        self.name = name
        self.slots = 0
        self.weight = 0.0


class Slot:
    __slots__ = (
        *("ad", "carved", "changed", "children", "holder", "kind", "machine", "matched"),
        *("number", "parent", "weight", "whole"),
    )

    def __init__(
        self, machine: int, number: int, kind: SlotClass, parent: "Slot | None" = None
    ) -> None:
        self.machine = machine
        self.number = number
        self.kind = self.whole = kind
        self.parent = parent
        self.weight = 0.0
        self.holder: Holder | None = None
        self.matched = False
        self.children: dict[Slot, None] = {}
        self.carved = 0
        self.changed = 0.0
        self.ad: Ad | None = None


class Slots:
    def __init__(self, config: Config, clock: Clock) -> None:
        self._clock = clock
        self._weight_expression = config.text("SLOT_WEIGHT", "STARTD") or "Cpus"
        self.weighted = config.boolean("NEGOTIATOR_USE_SLOT_WEIGHTS", "NEGOTIATOR")
        self.weight_of = lru_cache(maxsize=4096)(self._weigh)
        self._released: deque[tuple[float, Slot]] = deque()
        self._slots: list[Slot] = []
        self.holders: dict[str, Holder] = {}
        self.offers: dict[SlotClass, dict[Slot, None]] = {}
        self.weights: Counter[float] = Counter()
        self.count = self.claimed = self.cores = self.machines = self.partitionable = 0
        self.uncarved_cores = 0
        for shape in read_machine_shapes(config):
            self._add_machines(shape)
        for slot in reversed(self._slots):
            self._offer(slot)
        self.empty_classes = tuple(self.offers)

    def holder(self, name: str) -> Holder:
        return self.holders.setdefault(name, Holder(name))

    def total_weight(self) -> float:
        return sum([weight * slots for weight, slots in self.weights.items()])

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

    def claim(self, slot: Slot, holder: Holder, cpus: int, memory: int) -> Slot:
        """Claim a matched slot, or a dynamic slot carved from it, and return what was claimed."""
        if slot.kind.partitionable:
            slot = self._carve(slot, cpus, memory)
        slot.holder = holder
        holder.slots += 1
        holder.weight += slot.weight
        self.claimed += 1
        self._touch(slot, self._clock.now)
        return slot

    def release(self, slot: Slot) -> None:
        self._released.append((self._clock.now + _REPORT_DELAY, slot))

    def catch_up(self) -> None:
        """Free the released slots that their startds have reported by now."""
        while self._released and self._released[0][0] <= self._clock.now:
            self._free(*self._released.popleft())

    def ads(self) -> Iterator[Ad]:
        self.catch_up()
        refreshed = int(self._clock.now) // _UPDATE_INTERVAL * _UPDATE_INTERVAL
        for whole in self._slots:
            for slot in (whole, *whole.children):
                if slot.ad is None or slot.changed < refreshed:
                    slot.changed = max(slot.changed, refreshed)
                    slot.ad = _slot_ad(slot, self._clock.start + int(slot.changed))
                yield slot.ad

    def _add_machines(self, shape: MachineShape) -> None:
        kinds = [k for each in shape.slot_types for k in _classes_of(each, shape)]
        for machine in range(self.machines + 1, self.machines + shape.machines + 1):
            for number, kind in enumerate(kinds, start=1):
                slot = Slot(machine, number, kind)
                self._count_in(slot)
                self._slots.append(slot)
        self.machines += shape.machines
        self.cores += shape.machines * sum(kind.cpus for kind in kinds)
        self.partitionable += shape.machines * sum(kind.partitionable for kind in kinds)
        self.uncarved_cores += shape.machines * sum(k.cpus for k in kinds if k.partitionable)

    def _weigh(self, kind: SlotClass) -> float:
        weight = evaluate(self._weight_expression, kind.resources()) if self.weighted else 1
        return float(weight) if isinstance(weight, int | float) and 0 <= weight < 1e15 else 1.0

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
        if slot.kind.cpus:
            self.offers.setdefault(slot.kind, {})[slot] = None

    def _withdraw(self, slot: Slot) -> None:
        if slot.kind.cpus:
            del self.offers[slot.kind][slot]
            if not self.offers[slot.kind]:
                del self.offers[slot.kind]

    def _carve(self, parent: Slot, cpus: int, memory: int) -> Slot:
        memory = min(-(-memory // _MEMORY_STEP_MIB) * _MEMORY_STEP_MIB, parent.kind.memory)
        parent.carved += 1
        slot = Slot(parent.machine, parent.carved, parent.kind.resized(cpus, memory, False), parent)
        parent.children[slot] = None
        self._count_in(slot)
        self._grow(parent, -cpus, -memory, self._clock.now)
        return slot

    def _grow(self, parent: Slot, cpus: int, memory: int, time: float) -> None:
        self._count_out(parent)
        parent.kind = parent.kind.resized(parent.kind.cpus + cpus, parent.kind.memory + memory)
        self._count_in(parent)
        self.uncarved_cores += cpus
        self._touch(parent, time)

    def _free(self, time: float, slot: Slot) -> None:
        assert slot.holder is not None
        slot.holder.slots -= 1
        slot.holder.weight = slot.holder.weight - slot.weight if slot.holder.slots else 0.0
        slot.holder = None
        self.claimed -= 1
        parent = slot.parent
        if parent is None:
            self._touch(slot, time)
            self._offer(slot)
            return
        del parent.children[slot]
        self._count_out(slot)
        if not parent.matched:
            self._withdraw(parent)
        self._grow(parent, slot.kind.cpus, slot.kind.memory, time)
        if not parent.matched:
            self._offer(parent)

    @staticmethod
    def _touch(slot: Slot, time: float) -> None:
        if time > slot.changed:
            slot.changed = time
        slot.ad = None


def _classes_of(slot_type: SlotType, shape: MachineShape) -> list[SlotClass]:
    number, per_machine, cpus, memory, partitionable = slot_type
    return [SlotClass(cpus, memory, number, partitionable, shape.cpus, shape.memory)] * per_machine


def _slot_ad(slot: Slot, time: int) -> Ad:
    machine = f"node{slot.machine}.{DOMAIN}"
    number, slot_type = str(slot.number), "Partitionable" if slot.kind.partitionable else "Static"
    if slot.parent:
        number, slot_type = f"{slot.parent.number}_{slot.number}", "Dynamic"
    ad: Ad = {
        "MyType": "Machine",
        "Name": f"slot{number}@{machine}",
        "Machine": machine,
        "MyCurrentTime": time,
        "LastHeardFrom": time,
        "State": "Claimed" if slot.holder else "Unclaimed",
        "Activity": "Busy" if slot.holder else "Idle",
        "SlotID": (slot.parent or slot).number,
        "SlotType": slot_type,
        "DynamicSlot": slot.parent is not None,
        "SlotWeight": slot.weight,
        "TotalSlotCpus": slot.whole.cpus,
        "TotalSlotMemory": slot.whole.memory,
        **slot.kind.resources(),
    }
    if slot.holder:
        ad["RemoteUser"] = ad["AccountingGroup"] = slot.holder.name
    return ad
