"""Slot ads to a snapshot of machines, in which like machines share one description."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.classad import try_evaluate
from caraway.ingest.ad_fields import without_secrets
from caraway.model.jobs.privacy import safe_value, without_private
from caraway.model.machines.attributes import OWN_ATTRIBUTES, without_bookkeeping
from caraway.model.machines.limits import caps_of, limits_in_use
from caraway.model.machines.slots import amount, parent_name, slot_type
from caraway.model.records import Batch
from caraway.model.snapshots import MachineClass, MachineSnapshot

# A pool's machines are stored when a slot has changed, but no more often than this.
MIN_SNAPSHOT_SECONDS = 30
# A larger pool waits longer, up to the lifetime of an ad.
MAX_SNAPSHOT_SECONDS = 900

_QUIET_SNAPSHOT_SECONDS = 300
_SLOTS_PER_SECOND = 20
_OWN = frozenset(OWN_ATTRIBUTES)
_OWN_SPELLINGS = {name.lower(): name for name in OWN_ATTRIBUTES}
_CLASS_ATTRIBUTES = (
    *("Start", "Rank", "Arch", "OpSysAndVer", "GLIDEIN_Site", "GPUs_DeviceName"),
    *("TotalSlotCpus", "TotalSlotGPUs"),
)
_MIB_PER_GIB = 1024


class SplitSlot(NamedTuple):
    own: Ad
    # Its machine's attributes. Slots share one object where they can.
    description: Ad
    omitted: frozenset[str]


class SlotSplitter:
    """Splits the slot ads of one snapshot, and holds each description once."""

    def __init__(self) -> None:
        self._parents: dict[str, SplitSlot] = {}
        self._last = SplitSlot({}, {}, frozenset())

    def split(self, ad: Ad) -> SplitSlot:
        own = own_attributes(ad)
        if own["SlotType"] == "Dynamic":
            parent = parent_name(own)
            if parent not in self._parents:
                self._parents[parent] = _as_parent(_described(own, ad))
            return SplitSlot(own, *self._parents[parent][1:])
        slot = _described(own, ad)
        if slot[1:] == self._last[1:]:
            return SplitSlot(own, *self._last[1:])
        self._last = slot
        return slot


def own_attributes(ad: Ad) -> Ad:
    """What a slot has and does, with a SlotType always and with MemoryUsage as a number."""
    own: Ad = {
        spelling: value
        for name, value in ad.items()
        if (spelling := _OWN_SPELLINGS.get(name.lower())) and value is not None
    }
    own["SlotType"], own["Name"] = slot_type(own), str(own.get("Name", ""))
    if type(usage := own.get("MemoryUsage")) is Expression:
        own["MemoryUsage"] = _number(usage, own)
    own.pop("ResidentSetSize", None)
    # A job's owner writes it, and the slot repeats it.
    if isinstance(project := own.get("ProjectName"), str | Expression):
        own["ProjectName"] = safe_value("ProjectName", project)
    return own


def machine_snapshot(
    time: int, slots: Sequence[SplitSlot], caps: Mapping[str, float] | None = None
) -> MachineSnapshot:
    parents = {slot.own["Name"]: slot for slot in slots if slot.own["SlotType"] != "Dynamic"}
    children: defaultdict[Value, list[Ad]] = defaultdict(list)
    classes: defaultdict[tuple[object, ...], list[SplitSlot]] = defaultdict(list)
    keys: dict[int, tuple[object, ...]] = {}
    for slot in slots:
        if slot.own["SlotType"] == "Dynamic" and (name := parent_name(slot.own)) in parents:
            children[name].append(slot.own)
            continue
        if id(slot.description) not in keys:
            keys[id(slot.description)] = _class_key(slot.description)
        classes[keys[id(slot.description)]].append(slot)
    omitted = frozenset().union(*{slot.omitted for slot in slots})
    return MachineSnapshot(
        time,
        tuple(_machine_class(members, children) for members in classes.values()),
        tuple(sorted(omitted)),
        tuple(sorted((caps or {}).items())),
    )


def snapshot_of(
    time: int, ads: Iterable[Ad], caps: Mapping[str, float] | None = None
) -> MachineSnapshot:
    """Of whole slot ads."""
    return machine_snapshot(time, list(map(SlotSplitter().split, ads)), caps)


class SnapshotPace:
    """When a pool that is sampled has its machines stored again."""

    def __init__(self) -> None:
        self._time: float | None = None
        self._slots = self._fingerprint = 0

    def may_be_due(self, now: float) -> bool:
        pause = max(MIN_SNAPSHOT_SECONDS, self._slots / _SLOTS_PER_SECOND)
        # A pool with no slots is looked at again at once, since it may only be starting.
        return not (self._slots and self._is_within(min(pause, MAX_SNAPSHOT_SECONDS), now))

    def is_due(self, now: float, ads: Sequence[Ad]) -> bool:
        return self.may_be_due(now) and not (
            self._is_within(_QUIET_SNAPSHOT_SECONDS, now) and _fingerprint(ads) == self._fingerprint
        )

    def note_taken(self, now: float, ads: Sequence[Ad]) -> None:
        self._time, self._slots, self._fingerprint = now, len(ads), _fingerprint(ads)

    def _is_within(self, seconds: float, now: float) -> bool:
        return self._time is not None and 0 <= now - self._time < seconds


class MachineRecorder:
    """For a pool whose whole slot ads are at hand. `knob` looks up its negotiator's config."""

    def __init__(self, knob: Callable[[str], Value]) -> None:
        self._knob = knob
        self._pace = SnapshotPace()

    def add(self, batch: Batch, ads: Sequence[Ad], time: int) -> None:
        if ads and self._pace.is_due(time, ads):
            self._pace.note_taken(time, ads)
            batch.machines.append(snapshot_of(time, ads, caps_of(limits_in_use(ads), self._knob)))


def _fingerprint(ads: Iterable[Ad]) -> int:
    told = ("Name", "State", "Cpus", "Start", "RemoteUser", "AccountingGroup", "ConcurrencyLimits")
    return hash(frozenset(tuple(map(ad.get, told)) for ad in ads))


def _described(own: Ad, ad: Ad) -> SplitSlot:
    whole = {name: value for name, value in without_bookkeeping(ad).items() if name not in _OWN}
    safe = without_private(without_secrets(whole))
    return SplitSlot(own, safe, frozenset(name.lower() for name in whole.keys() - safe.keys()))


def _as_parent(dynamic: SplitSlot) -> SplitSlot:
    """Should the partitionable slot's ad be missing, it is taken to have the whole machine."""
    description = dynamic.description
    for name in [name for name in description if name.startswith("TotalSlot")]:
        description[name] = description.get(name.replace("Slot", "", 1), description[name])
    return dynamic


def _class_key(description: Ad) -> tuple[object, ...]:
    memory = amount(description, "TotalSlotMemory") or 0
    features = frozenset(name for name, value in description.items() if value is True)
    return (*map(description.get, _CLASS_ATTRIBUTES), memory // _MIB_PER_GIB, features)


def _machine_class(members: list[SplitSlot], children: dict[Value, list[Ad]]) -> MachineClass:
    descriptions = {id(slot.description): slot.description for slot in members}
    first, *others = descriptions.values()
    common = set(first.items()).intersection(*(other.items() for other in others))
    shared = {name: value for name, value in first.items() if (name, value) in common}
    rests = {
        key: {name: value for name, value in description.items() if name not in shared}
        for key, description in descriptions.items()
    }
    slots: list[Ad] = []
    for own, description, _ in members:
        slots += [own | rests[id(description)], *children.pop(own["Name"], ())]
    return MachineClass(shared, tuple(slots))


def _number(expression: Expression, ad: Ad) -> Value:
    value = try_evaluate(expression.text, ad)
    return value if isinstance(value, int | float) else None
