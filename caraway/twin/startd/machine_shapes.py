"""The machines that a config describes, and how each is divided into slots."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import groupby
from types import MappingProxyType
from typing import Any, NamedTuple

from caraway.condor.ads.ad import Value
from caraway.condor.config import Config
from caraway.condor.config.functions import number as parse_number
from caraway.errors import InputError
from caraway.limits import MAX_CORES

MAX_CUSTOM_RESOURCES = 50
MIB_PER_CORE = 4096
_DETECTED_CORES = 4

_AMOUNT = re.compile(r"(\d{1,12}(?:\.\d{1,12})?)\s*(%|/\s*0*[1-9]\d{0,12}|[kmgt]?)b?", re.ASCII)
_POWERS = {"k": 1, "m": 2, "g": 3, "t": 4}
_RESOURCE = "MACHINE_RESOURCE_"
_NOT_RESOURCES = re.compile(r"NAMES|INVENTORY_.*|CPUS?|DISK|SWAP|MEM|MEMORY|RAM", re.IGNORECASE)
_NOTHING: Mapping[str, Any] = MappingProxyType({})


class SlotType(NamedTuple):
    """`assets` are amounts by name, such as GPUs, or Disk in KiB. `attributes` go into the ad,
    unless the config sets the same."""

    number: int
    per_machine: int
    cpus: int
    memory: int
    partitionable: bool
    assets: Mapping[str, float] = _NOTHING
    attributes: Mapping[str, Value] = _NOTHING


class MachineShape(NamedTuple):
    """Like machines, in the pool from `arrives` until `leaves` seconds after its start."""

    machines: int
    cpus: int
    memory: int
    slot_types: tuple[SlotType, ...]
    assets: Mapping[str, float] = _NOTHING
    names: tuple[str, ...] = ()
    arrives: float = 0
    leaves: float = math.inf


def shape_of(slot_types: Sequence[SlotType]) -> MachineShape:
    """One machine that has just what these slots have."""
    assets: dict[str, float] = {}
    for each in slot_types:
        for name, amount in each.assets.items():
            assets[name] = assets.get(name, 0) + each.per_machine * amount
    cpus = sum(each.per_machine * each.cpus for each in slot_types)
    memory = sum(each.per_machine * each.memory for each in slot_types)
    return MachineShape(1, cpus, memory, tuple(slot_types), assets)


def read_machine_shapes(config: Config) -> list[MachineShape]:
    listed = config.items("SIM_MACHINE_SHAPES")
    shapes = [_listed_shape(config, item) for item in listed] or [_configured_shape(config)]
    cores = sum(shape.machines * shape.cpus for shape in shapes)
    if cores > MAX_CORES:
        knobs = "SIM_MACHINE_SHAPES" if listed else "SIM_MACHINES times NUM_CPUS"
        raise InputError(f"{knobs} gives {cores:,} cores; a pool may have at most {MAX_CORES:,}")
    return shapes


def _listed_shape(config: Config, item: str) -> MachineShape:
    number = r"([1-9][0-9]{0,9})"
    found = re.fullmatch(f"{number}x{number}(?:x{number}(?:x([0-9]{{1,4}}))?)?", item.lower())
    if not found:
        accepted = "shapes written COUNTxCORES[xMIB[xGPUS]], such as 100x8x32768"
        raise config.refusal("SIM_MACHINE_SHAPES", "", accepted)
    cpus = int(found[2])
    memory = int(found[3] or cpus * MIB_PER_CORE)
    assets = _machine_assets(config) | ({"GPUs": int(found[4])} if found[4] else {})
    slot_type = SlotType(0, 1, cpus, memory, partitionable=True)
    if config.uses("FEATURE", "StaticSlots"):
        slot_type = SlotType(1, cpus, 1, memory // cpus, partitionable=False)
    if cpus > MAX_CORES:
        assets = {}  # it is about to be refused, so nothing is dealt out
    slot_types = _with_assets(None, (slot_type,), assets)
    return MachineShape(int(found[1]), cpus, memory, slot_types, assets)


def _configured_shape(config: Config) -> MachineShape:
    cpus = config.integer("NUM_CPUS", "STARTD") or _DETECTED_CORES
    memory = cpus * MIB_PER_CORE
    if config.is_set("MEMORY", "STARTD"):
        memory = config.integer("MEMORY", "STARTD") or memory
    assets = _machine_assets(config)
    slot_types = _numbered_types(config, cpus, memory) or (_unnumbered_type(config, cpus, memory),)
    slot_types = _with_assets(config, slot_types, assets)
    return MachineShape(config.integer("SIM_MACHINES"), cpus, memory, slot_types, assets)


def _machine_assets(config: Config) -> dict[str, float]:
    """A custom resource is a quantity, or a list of the names of its units."""
    assets: dict[str, float] = {}
    allowed = {name.lower() for name in config.items(f"{_RESOURCE}NAMES", "STARTD")}
    for knob in config.names(_RESOURCE, "STARTD"):
        name = re.sub("(?i)^gpus$", "GPUs", knob[len(_RESOURCE) :])
        if not name.isidentifier() or _NOT_RESOURCES.fullmatch(name):
            continue
        if not allowed or name.lower() in allowed:
            quantity = parse_number(config.text(knob, "STARTD") or "")
            units = len(config.items(knob, "STARTD"))
            assets[name] = units if quantity is None else max(int(quantity), 0)
        if len(assets) > MAX_CUSTOM_RESOURCES:
            where = config.where(knob, "STARTD")
            raise InputError(f"{where}: a machine may have {MAX_CUSTOM_RESOURCES} custom resources")
    if config.is_set("DISK", "STARTD"):
        assets["Disk"] = config.integer("DISK", "STARTD")
    return assets


def _unnumbered_type(config: Config, cpus: int, memory: int) -> SlotType:
    partitionable = _is_partitionable(config, 0) and not config.uses("FEATURE", "StaticSlots")
    count = 1 if partitionable else cpus
    if config.is_set("NUM_SLOTS", "STARTD"):
        count = config.integer("NUM_SLOTS", "STARTD") or count
    if count > cpus:
        raise _too_large(config, "NUM_SLOTS", count, cpus, "cores")
    return SlotType(0, count, cpus // count, memory // count, partitionable)


def _numbered_types(config: Config, cpus: int, memory: int) -> tuple[SlotType, ...]:
    prefix = "NUM_SLOTS_TYPE_"
    suffixes = (name[len(prefix) :] for name in config.names(prefix, "STARTD"))
    numbers = sorted({int(text) for text in suffixes if re.fullmatch("[1-9][0-9]{0,5}", text)})
    counts = {n: config.integer(f"{prefix}{n}", "STARTD") for n in numbers}
    counts = {n: count for n, count in counts.items() if count and not _is_backfill(config, n)}
    cores = _divide(config, counts, ("cpus",), cpus, "cores")
    mebibytes = _divide(config, counts, ("memory", "ram"), memory, "MiB")
    return tuple(
        SlotType(n, count, cores[n], mebibytes[n], _is_partitionable(config, n))
        for n, count in counts.items()
    )


def _divide(
    config: Config, counts: dict[int, int], names: tuple[str, ...], total: int, unit: str
) -> dict[int, int]:
    """Each type's cores or memory. Types that state none share what is left equally."""
    amounts = {n: _stated_amount(config, n, names, total) for n in counts}
    stated = {n: max(amount, 1) for n, amount in amounts.items() if amount is not None}
    left = total - sum(counts[n] * amount for n, amount in stated.items())
    sharing = sum(count for n, count in counts.items() if n not in stated)
    if left < sharing:
        knob = f"NUM_SLOTS_TYPE_{max(counts)}"
        raise _too_large(config, knob, total - left + sharing, total, unit)
    return {n: stated.get(n) or left // sharing for n in counts}


def _with_assets(
    config: Config | None, slot_types: tuple[SlotType, ...], assets: Mapping[str, float]
) -> tuple[SlotType, ...]:
    """A type is split where its slots get unequal amounts. Without a config, none states any."""
    if not assets:
        return slot_types
    slots = [each for each in slot_types for _ in range(each.per_machine)]
    dealt = [_deal(config, slot_types, name, int(total)) for name, total in assets.items()]
    return tuple(
        each._replace(per_machine=len(list(alike)), assets=dict(zip(assets, amounts, strict=True)))
        for (each, *amounts), alike in groupby(zip(slots, *dealt, strict=True))
    )


def _deal(
    config: Config | None, slot_types: tuple[SlotType, ...], name: str, total: int
) -> Iterator[int]:
    """Each slot's amount. What does not divide equally goes to the first, unless it is disk."""
    stated = [
        _stated_amount(config, each.number, (name.lower(),), total) if config else None
        for each in slot_types
    ]
    amounts = [a for t, a in zip(slot_types, stated, strict=True) for _ in range(t.per_machine)]
    left, sharing = total - sum(filter(None, amounts)), amounts.count(None)
    if config and left < 0:
        knob = f"NUM_SLOTS_TYPE_{slot_types[-1].number}"
        raise _too_large(config, knob, total - left, total, name)
    each, spare = divmod(left, sharing or 1)
    for amount in amounts:
        if amount is None:
            yield each + 1 if spare > 0 and name != "Disk" else each
            spare -= 1
        else:
            yield amount


def _stated_amount(config: Config, number: int, names: tuple[str, ...], total: int) -> int | None:
    """A standard name may be cut short, as in c=2. A bare share covers those not named."""
    knob = f"SLOT_TYPE_{number}"
    text = re.sub(r":[^,\n]*", "", config.text(knob, "STARTD") or "")  # a constraint on the units
    items = re.split(r"[,\s]+", re.sub(r"\s*=\s*", "=", text.lower()).strip())
    standard = names[0] in ("cpus", "memory", "disk")
    named = [
        share
        for key, share in (item.split("=", 1) for item in items if "=" in item)
        if key in names or (standard and any(name.startswith(key) for name in names))
    ]
    bare = [item for item in items if item and "=" not in item]
    share = (named or bare or ["auto"])[-1]
    if share in ("auto", "automatic"):
        return None
    found = _AMOUNT.fullmatch(share)
    if not found:
        accepted = "numbers, fractions, percentages or auto, as in cpus=2, memory=25%"
        raise config.refusal(knob, "STARTD", accepted)
    amount, suffix = Fraction(found[1]), found[2]
    if suffix in _POWERS:
        own_unit = _POWERS["k" if names[0] == "disk" else "m"]
        return int(amount * Fraction(1024) ** (_POWERS[suffix] - own_unit))
    if suffix:
        return int(total * amount / (100 if suffix == "%" else int(suffix[1:])))
    return int(amount)


def _is_backfill(config: Config, number: int) -> bool:
    """Such slots offer the other slots' cores a second time, and are left out."""
    knob = f"SLOT_TYPE_{number}_BACKFILL"
    return config.is_set(knob, "STARTD") and config.boolean(knob, "STARTD")


def _is_partitionable(config: Config, number: int) -> bool:
    text = config.text(f"SLOT_TYPE_{number}_PARTITIONABLE", "STARTD")
    return text.lower() in ("true", "t", "1") if text else number == 0


def _too_large(config: Config, knob: str, wanted: int, total: int, unit: str) -> InputError:
    size_knob = {"cores": "NUM_CPUS", "MiB": "MEMORY", "Disk": "DISK"}.get(unit, _RESOURCE + unit)
    where = config.where(knob, "STARTD")
    return InputError(
        f"{where}: the slots need {wanted} {unit} but a machine has {total}; "
        f"lower {knob} or raise {size_knob}"
    )


def gpus_of(shape: MachineShape) -> int:
    return int(next((amount for name, amount in shape.assets.items() if name.lower() == "gpus"), 0))
