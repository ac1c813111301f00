"""A pool's machines in a period: their slots and policies, and when they came and went."""

import math
from collections import ChainMap, defaultdict, deque
from collections.abc import Collection, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from caraway.clone.reading.job_attributes import can_be_parsed
from caraway.condor.ads.ad import Ad, Expression
from caraway.errors import InputError
from caraway.limits import MAX_CORES
from caraway.model.history import History
from caraway.model.machines.attributes import OWN_ATTRIBUTES, names_in
from caraway.model.machines.slots import Slot, amount, machine_name, parent_slots
from caraway.model.records import AD_LIFETIME
from caraway.model.snapshots import MachineSnapshot
from caraway.state.staleness import MACHINES_HOLD
from caraway.twin.startd.machine_shapes import MIB_PER_CORE, MachineShape, SlotType, shape_of
from caraway.twin.startd.policy import constant_or_expression

# Half are spread evenly over the period. The rest narrow down when machines came and went.
MAX_SNAPSHOTS_READ = 300

_POLICY = frozenset({"start", "rank", "slotweight", "maxjobretirementtime", "machinemaxvacatetime"})
_STANDARD = ("cpus", "memory", "disk", "swap")
# The twin works these out.
_OF_THE_TWIN = frozenset(
    {*map(str.lower, OWN_ATTRIBUTES), "requirements", "withinresourcelimits", "machineresources"}
    | {"mycurrenttime", "lastheardfrom", "clockmin", "clockday", "currentrank", "totalslots"}
    | {"condorloadavg", "totalloadavg", "totalcondorloadavg", "numdynamicslots"}
    | {f"total{slot}{name}" for slot in ("", "slot") for name in ("cpus", "memory", "gpus")}
)


class PastStartd(NamedTuple):
    """A startd's static and partitionable slots, in the pool between two epoch seconds."""

    slots: list[Slot]
    arrives: float
    leaves: float
    # For each slot, how many of its GPUs meet each of the jobs' constraints.
    suitable_gpus: tuple[dict[str, int], ...] = ()


class PastMachines(NamedTuple):
    startds: list[PastStartd]
    # The snapshot that stands for the period's start, and how many were read.
    first: MachineSnapshot
    snapshots: int
    # Of the concurrency limits that any of them had in use.
    caps: dict[str, float]
    # The machines that stood drained and empty in any of them, and then count as absent.
    drained: frozenset[str] = frozenset()

    def descriptions(self) -> Iterator[Slot]:
        return (slot for startd in self.startds for slot in startd.slots)

    def names_read(self) -> frozenset[str]:
        """What their policies name, of either ad, and the requests for their custom resources."""
        names: set[str] = set()
        for slot in self.descriptions():
            names.update(*map(names_in, _attributes(slot, ()).values()))
            names.update(f"request{name.lower()}" for name in _custom_resources(slot))
        return frozenset(names)

    def least_disk_per_core(self) -> float:
        disks = ((_total(slot, "Disk"), _total(slot, "Cpus")) for slot in self.descriptions())
        return min((disk / cpus for disk, cpus in disks if disk), default=math.inf)


def read_past_machines(history: History, pool: str, start: int, end: int) -> PastMachines | None:
    times = _snapshot_times(history, pool, start, end)
    if not times or (first := history.machines(pool, times[0])) is None:
        return None
    seen: dict[int, frozenset[object]] = {}
    startds: dict[object, list[Slot]] = {}
    caps: dict[str, float] = {}
    drained: set[str] = set()

    def look(place: int) -> None:
        snapshot = history.machines(pool, times[place]) or first
        caps.update(dict(snapshot.caps) | caps)
        found = _startds(snapshot)
        empty = [key for key, slots in found.items() if all(map(_is_drained_and_empty, slots))]
        drained.update(machine_name(found[key][0]) for key in empty)
        seen[place] = frozenset(found).difference(empty)
        for key, slots in found.items():
            # A draining machine shows another START than its own.
            if key not in startds or startds[key][0].get("State") == "Drained":
                startds[key] = slots

    stride = math.ceil(2 * len(times) / MAX_SNAPSHOTS_READ)
    for place in sorted({*range(0, len(times), stride), len(times) - 1}):
        look(place)
    spans = deque(pairwise(sorted(seen)))
    while spans and len(seen) < MAX_SNAPSHOTS_READ:
        low, high = spans.popleft()
        if high - low > 1 and seen[low] != seen[high]:
            look(middle := (low + high) // 2)
            spans += (low, middle), (middle, high)
    sightings = [(times[place], seen[place]) for place in sorted(seen)]
    past = [
        PastStartd(startds[key], arrives, leaves)
        for key, spans_of_key in sorted(_presence(sightings).items(), key=repr)
        for arrives, leaves in spans_of_key
    ]
    return PastMachines(past, first, len(seen), caps, frozenset(drained)) if past else None


def machine_shapes(
    machines: PastMachines, origin: int, wanted: Collection[str], count_disk: bool
) -> tuple[MachineShape, ...]:
    """With the attributes that `wanted` names in lower case, and times counted from `origin`."""
    shapes: dict[str, MachineShape] = {}
    names: defaultdict[str, list[str]] = defaultdict(list)
    for slots, arrives, leaves, suitable in machines.startds:
        each = [_slot_type(slot, wanted, count_disk) for slot in slots]
        for place, counts in enumerate(suitable):
            each[place] = each[place]._replace(assets={**each[place].assets, **counts})
        types = tuple(kind._replace(per_machine=len([*alike])) for kind, alike in groupby(each))
        shape = shape_of(types)._replace(arrives=max(arrives - origin, 0), leaves=leaves - origin)
        shapes.setdefault(key := repr(shape), shape)
        names[key].append(machine_name(slots[0]))
    cores = sum(shape.cpus * len(names[key]) for key, shape in shapes.items())
    if cores > MAX_CORES:
        message = f"{cores:,} cores were in the pool in this period, and a clone takes"
        raise InputError(f"{message} {MAX_CORES:,}; give a shorter one", option="from")
    return tuple(
        shape._replace(machines=len(names[key]), names=tuple(names[key]))
        for key, shape in shapes.items()
    )


def _snapshot_times(history: History, pool: str, start: int, end: int) -> list[int]:
    """The first stands for the start. One that no longer held then gives way to a nearer one."""
    before = history.machine_times(pool, None, start)[-1:]
    within = history.machine_times(pool, start + 1, end)
    after = within or history.machine_times(pool, end + 1)[:1]
    if before and after and start - before[0] > max(MACHINES_HOLD, after[0] - start):
        return after
    return before + within or after


def _startds(snapshot: MachineSnapshot) -> dict[object, list[Slot]]:
    """By name and size: a machine that is divided anew is another."""
    found: defaultdict[str, list[Slot]] = defaultdict(list)
    for machines in snapshot.classes:
        for own in parent_slots(machines):
            slot = ChainMap(own, machines.ad)
            if slot.get("Offline") is not True and slot.get("BackfillSlot") is not True:
                name = str(own["Name"])
                found[name.partition("@")[2] or name].append(slot)
    startds: dict[object, list[Slot]] = {}
    for name, slots in found.items():
        if usable := [slot for slot in slots if _total(slot, "Cpus") >= 1]:
            usable.sort(key=lambda slot: amount(slot, "SlotID") or 0)
            startds[name, sum(_total(slot, "Cpus") for slot in usable), len(usable)] = usable
    return startds


def _is_drained_and_empty(slot: Slot) -> bool:
    return slot.get("State") == "Drained" and (amount(slot, "Cpus") or 0) >= _total(slot, "Cpus")


def _presence(sightings: list[tuple[int, frozenset[object]]]) -> dict[object, list[list[float]]]:
    """A pool collector that has restarted lacks ads for a while, so a short absence is none."""
    spans: defaultdict[object, list[list[float]]] = defaultdict(list)
    before: frozenset[object] = frozenset()
    for place, (time, present) in enumerate(sightings):
        for key in present - before:
            if spans[key] and time - spans[key][-1][1] < AD_LIFETIME:
                spans[key][-1][1] = math.inf
            else:
                spans[key].append([time if place else -math.inf, math.inf])
        for key in before - present:
            spans[key][-1][1] = time
        before = present
    return spans


def _total(slot: Slot, resource: str) -> float:
    """An ad that was cut down may say only what a partitionable slot's machine has."""
    names = [f"TotalSlot{resource}", f"Total{resource}", resource]
    if slot["SlotType"] == "Static":
        del names[1]
    found = (value for name in names if (value := amount(slot, name)) is not None)
    return min(max(next(found, 0), 0), 2**53)


def _custom_resources(slot: Slot) -> list[str]:
    listed = str(slot.get("MachineResources") or "").replace(",", " ").split()
    own = [name for name in listed if name.isidentifier() and name.lower() != "gpus"]
    return [name for name in ("GPUs", *own) if name.lower() not in _STANDARD]


def _slot_type(slot: Slot, wanted: Collection[str], count_disk: bool) -> SlotType:
    cpus = int(_total(slot, "Cpus"))
    resources = [*_custom_resources(slot), *(["Disk"] if count_disk else [])]
    return SlotType(
        int(amount(slot, "SlotTypeID") or 0),
        1,
        cpus,
        int(_total(slot, "Memory")) or cpus * MIB_PER_CORE,
        slot["SlotType"] == "Partitionable",
        {name: total for name in resources if (total := int(_total(slot, name)))},
        _attributes(slot, wanted),
    )


def _attributes(slot: Slot, wanted: Collection[str]) -> Ad:
    """Its policy, the wanted attributes, and all that these read."""
    spellings = {key: name for name in slot if (key := name.lower()) not in _OF_THE_TWIN}
    if amount(slot, "SlotWeight") == amount(slot, "Cpus"):
        spellings.pop("slotweight", None)
    pending = sorted(key for key in spellings if key in _POLICY or key in wanted)
    found: Ad = {}
    for key in pending:
        value = slot[spellings[key]]
        if type(value) is Expression:
            if not can_be_parsed(value.text):
                continue
            pending += sorted((names_in(value) & spellings.keys()).difference(pending))
            value = constant_or_expression(value.text) if key in _POLICY else value
        found[spellings[key]] = value
    return found
