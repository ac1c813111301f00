"""The machines that a config describes, and how each is divided into slots."""

import re
from fractions import Fraction
from typing import NamedTuple

from caraway.condor.config import Config
from caraway.errors import InputError

MAX_CORES = 1_000_000
MIB_PER_CORE = 4096
_DETECTED_CORES = 4

_AMOUNT = re.compile(r"(\d{1,12}(?:\.\d{1,12})?)\s*(%|/\s*0*[1-9]\d{0,12}|[kmgt]?)b?", re.ASCII)
_MIB = {"": 1, "k": 1 / 1024, "m": 1, "g": 1024, "t": 1024**2}


class SlotType(NamedTuple):
    number: int
    per_machine: int
    cpus: int
    memory: int
    partitionable: bool


class MachineShape(NamedTuple):
    machines: int
    cpus: int
    memory: int
    slot_types: tuple[SlotType, ...]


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
    found = re.fullmatch(f"{number}x{number}(?:x{number})?", item.lower())
    if not found:
        accepted = "shapes written COUNTxCORES or COUNTxCORESxMIB, such as 100x8x32768"
        raise config.refusal("SIM_MACHINE_SHAPES", "", accepted)
    cpus = int(found[2])
    memory = int(found[3] or cpus * MIB_PER_CORE)
    return MachineShape(int(found[1]), cpus, memory, (_default_type(config, cpus, memory),))


def _configured_shape(config: Config) -> MachineShape:
    cpus = config.integer("NUM_CPUS", "STARTD") or _DETECTED_CORES
    memory = cpus * MIB_PER_CORE
    if config.is_set("MEMORY", "STARTD"):
        memory = config.integer("MEMORY", "STARTD") or memory
    slot_types = _numbered_types(config, cpus, memory) or (_unnumbered_type(config, cpus, memory),)
    return MachineShape(config.integer("SIM_MACHINES"), cpus, memory, slot_types)


def _default_type(config: Config, cpus: int, memory: int) -> SlotType:
    if config.uses("FEATURE", "StaticSlots"):
        return SlotType(1, cpus, 1, memory // cpus, partitionable=False)
    return SlotType(0, 1, cpus, memory, partitionable=True)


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
    counts = {n: count for n, count in counts.items() if count}
    cores = _divide(config, counts, ("cpus",), cpus, "cores")
    mebibytes = _divide(config, counts, ("memory", "ram"), memory, "MiB")
    return tuple(
        SlotType(n, count, cores[n], mebibytes[n], _is_partitionable(config, n))
        for n, count in counts.items()
    )


def _divide(
    config: Config, counts: dict[int, int], names: tuple[str, ...], total: int, unit: str
) -> dict[int, int]:
    """Each type's amount of one resource. Types that state none share what is left equally."""
    stated = {n: _stated_amount(config, f"SLOT_TYPE_{n}", names, total) for n in counts}
    left = total - sum(counts[n] * (amount or 0) for n, amount in stated.items())
    sharing = sum(counts[n] for n, amount in stated.items() if amount is None)
    if left < sharing:
        knob = f"NUM_SLOTS_TYPE_{max(counts)}"
        raise _too_large(config, knob, total - left + sharing, total, unit)
    return {n: amount or left // sharing for n, amount in stated.items()}


def _stated_amount(config: Config, knob: str, names: tuple[str, ...], total: int) -> int | None:
    """A name may be cut short, as in c=2. A bare share covers those not named."""
    text = config.text(knob, "STARTD") or ""
    items = re.split(r"[,\s]+", re.sub(r"\s*=\s*", "=", text.lower()).strip())
    pairs = [item.split("=", 1) for item in items if "=" in item]
    named = [share for key, share in pairs if any(name.startswith(key) for name in names)]
    bare = [item for item in items if item and "=" not in item]
    share = (named or bare or ["auto"])[-1]
    if share in ("auto", "automatic"):
        return None
    found = _AMOUNT.fullmatch(share)
    if not found:
        accepted = "numbers, fractions, percentages or auto, as in cpus=2, memory=25%"
        raise config.refusal(knob, "STARTD", accepted)
    number, suffix = Fraction(found[1]), found[2]
    if suffix in _MIB:
        return max(int(number * _MIB[suffix]), 1)
    return max(int(total * number / (100 if suffix == "%" else int(suffix[1:]))), 1)


def _is_partitionable(config: Config, number: int) -> bool:
    text = config.text(f"SLOT_TYPE_{number}_PARTITIONABLE", "STARTD")
    return text.lower() in ("true", "t", "1") if text else number == 0


def _too_large(config: Config, knob: str, wanted: int, total: int, unit: str) -> InputError:
    size_knob = "NUM_CPUS" if unit == "cores" else "MEMORY"
    where = config.where(knob, "STARTD")
    return InputError(
        f"{where}: the slots need {wanted} {unit} but a machine has {total}; "
        f"lower {knob} or raise {size_knob}"
    )
