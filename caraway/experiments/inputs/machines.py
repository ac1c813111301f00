"""Machines added to a pool, or taken out of it."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from caraway.condor.config import Config
from caraway.errors import InputError
from caraway.experiments.inputs.settings import differing_lines
from caraway.limits import MAX_CORES
from caraway.text.counts import count_of
from caraway.twin.startd.machine_shapes import MachineShape, gpus_of

_NUMBER = r"([1-9][0-9]{0,9})"
_UNITS = {"": 1, "m": 1, "g": 1024, "t": 1024**2}
_MEMORY = rf"{_NUMBER}(?:([mgt])(?:i?b)?)?"
_WRITTEN = re.compile(f"{_NUMBER}(?:x{_NUMBER}?(?:x(?:{_MEMORY})?(?:x([0-9]{{1,4}}))?)?)?")
# Spaces beside an x or a unit, and the commas of 1,000.
_LAYOUT = re.compile(r"\s+(?![0-9])|(?<=x)\s+|(?<=[0-9]),(?=[0-9]{3}(?![0-9]))")
_MACHINE_KNOB = re.compile(
    r"(?:STARTD\.)?(NUM_CPUS|MEMORY|DISK|NUM_SLOTS\w*|SLOT_TYPE_\d+(?:_PARTITIONABLE)?"
    r"|MACHINE_RESOURCE_\w+|SIM_MACHINES|SIM_MACHINE_SHAPES) *=",
    re.IGNORECASE,
)
# Any less was meant as GiB.
_LEAST_MIB_PER_CORE = 64


class Size(NamedTuple):
    cpus: int
    memory: int
    gpus: int

    def __str__(self) -> str:
        cores = count_of(self.cpus, "core")
        memory = f"{self.memory / 1024:,.4g} GiB"
        if not self.gpus:
            return f"{cores} and {memory}"
        return f"{cores}, {memory} and {count_of(self.gpus, 'GPU')}"


class MachineCount(NamedTuple):
    """`size` has the cores, MiB and GPUs, with None for what was left open."""

    number: int
    size: tuple[int | None, int | None, int | None] = (None, None, None)


class Room(NamedTuple):
    """What a pool can take of one size of machine, and spare."""

    size: Size
    # The pool's own, of any size.
    machines: int
    addable: int
    removable: int
    # So many would double its cores.
    doubling: int


def parse_machines(text: str, option: str) -> MachineCount:
    written = _LAYOUT.sub("", text[:200].strip().lower().replace("×", "x"))
    found = _WRITTEN.fullmatch(written)
    if not found or written.endswith("x"):
        raise InputError(
            f"{text[:80]!r}: give a number of machines, such as 50, or with their cores, memory"
            " and GPUs, such as 50x64x256Gx4",
            option=option,
        )
    cpus, memory, gpus = (int(each) if each else None for each in found.group(2, 3, 5))
    if memory and not found[4] and memory < _LEAST_MIB_PER_CORE * (cpus or 16):
        message = (
            f"{text[:80]!r}: memory is in MiB, so {memory} GiB is {memory * 1024} or {memory}G"
        )
        raise InputError(message, option=option)
    return MachineCount(int(found[1]), (cpus, memory and memory * _UNITS[found[4] or ""], gpus))


def machine_knobs_on_clone(config: Config, present: Config, is_whole_config: bool) -> list[str]:
    """A clone's machines are those of its ads, so a change to these knobs would do nothing.

    It is refused, unless it is one part of a whole new config. Then it gets a warning.
    """
    found = (_MACHINE_KNOB.match(line) for line in differing_lines(config, present))
    knobs = ", ".join(match[1] for match in found if match)
    if not knobs:
        return []
    text = f"{knobs} cannot change a clone, whose machines are those of its slot ads"
    if is_whole_config:
        return [text]
    raise InputError(f"{text}; add or remove machines instead", option="add-machines")


def size_of(shape: MachineShape) -> Size:
    return Size(shape.cpus, shape.memory, gpus_of(shape))


def commonest(shapes: Sequence[MachineShape]) -> MachineShape:
    """The largest class among the machines of the commonest size."""
    sizes: Counter[Size] = Counter()
    for shape in shapes:
        sizes[size_of(shape)] += shape.machines
    return max(shapes, key=lambda shape: (sizes[size_of(shape)], shape.machines))


def more_machines(shapes: Sequence[MachineShape], wanted: MachineCount) -> MachineShape:
    """They have the policy and attributes of the pool's most like machines, or no job would
    accept them."""
    if not shapes:
        raise InputError("the pool has no machine to model the new ones on", option="add-machines")
    cpus, memory, gpus = wanted.size
    is_open = wanted.size == (None, None, None)
    fitting = [shape for shape in shapes if is_open or bool(size_of(shape).gpus) == bool(gpus)]
    alike = [shape for shape in fitting if _has_size(shape, wanted)]
    model = commonest(alike or fitting or shapes)
    if not alike:
        cpus = cpus or model.cpus
        model = _resized(model, Size(cpus, memory or model.memory * cpus // model.cpus, gpus or 0))
    cores = sum(shape.machines * shape.cpus for shape in shapes) + wanted.number * model.cpus
    if cores > MAX_CORES:
        raise InputError(
            f"the pool would have {cores:,} cores, and the limit is {MAX_CORES:,}; add fewer",
            option="add-machines",
        )
    return model._replace(machines=wanted.number, names=(), arrives=0, leaves=math.inf)


def room_for(shapes: Sequence[MachineShape], wanted: MachineCount) -> Room:
    size = size_of(more_machines(shapes, wanted))
    machines = sum(shape.machines for shape in shapes)
    cores = sum(shape.machines * shape.cpus for shape in shapes)
    alike = [shape for shape in shapes if _has_size(shape, wanted)]
    goes = alike and size_of(commonest(alike)) == size
    removable = sum(shape.machines for shape in alike if goes and size_of(shape) == size)
    addable, doubling = (MAX_CORES - cores) // size.cpus, math.ceil(cores / size.cpus)
    return Room(size, machines, addable, min(removable, machines - 1), doubling)


def fewer_machines(
    shapes: Sequence[MachineShape], wanted: MachineCount
) -> tuple[list[MachineShape], Size]:
    """What is left, and the size of those that went: the commonest of the sizes that fit."""
    alike = [shape for shape in shapes if _has_size(shape, wanted)]
    if not alike:
        sizes = dict.fromkeys("x".join(map(str, size_of(shape))) for shape in shapes)
        raise InputError(
            f"the pool has no machine of that size; it has {', '.join(list(sizes)[:10])}",
            option="remove-machines",
        )
    size = size_of(commonest(alike))
    left, to_go = [], wanted.number
    for shape in reversed(shapes):
        gone = min(to_go, shape.machines) if size_of(shape) == size else 0
        to_go -= gone
        if kept := shape.machines - gone:
            left.append(shape._replace(machines=kept, names=shape.names[:kept]))
    if to_go:
        raise InputError(
            f"the pool has {wanted.number - to_go:,} machines of {size}; remove fewer",
            option="remove-machines",
        )
    return left[::-1], size


def _has_size(shape: MachineShape, wanted: MachineCount) -> bool:
    return all(asked in (None, own) for asked, own in zip(wanted.size, size_of(shape), strict=True))


def _resized(model: MachineShape, size: Size) -> MachineShape:
    """One partitionable slot or, where the model has none, a static slot for each core."""
    first = max(model.slot_types, key=lambda each: (each.partitionable, each.per_machine))
    slots = 1 if first.partitionable else size.cpus
    assets = {name: amount for name, amount in model.assets.items() if name.lower() != "gpus"}
    own = first._replace(
        cpus=size.cpus // slots,
        memory=size.memory // slots,
        assets={name: amount // slots for name, amount in assets.items()},
    )
    each, spare = divmod(size.gpus, slots)
    slot_types = tuple(
        own._replace(per_machine=count, assets={**own.assets, "GPUs": gpus} if gpus else own.assets)
        for count, gpus in ((spare, each + 1), (slots - spare, each))
        if count
    )
    assets |= {"GPUs": size.gpus} if size.gpus else {}
    return model._replace(cpus=size.cpus, memory=size.memory, slot_types=slot_types, assets=assets)
