"""Changes to a pool's machines and load, which no knob could make."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from caraway.errors import InputError
from caraway.experiments.inputs.load import read_scale, right_sized, scaled
from caraway.experiments.inputs.machines import (
    MachineCount,
    fewer_machines,
    more_machines,
    parse_machines,
    size_of,
)
from caraway.text.counts import count_of
from caraway.twin.spec import PoolSpec

MAX_MACHINE_CHANGES = 20


@dataclass(frozen=True)
class PoolChanges:
    added: tuple[MachineCount, ...] = ()
    removed: tuple[MachineCount, ...] = ()
    scale_load: float = 1
    right_size: bool = False

    def __bool__(self) -> bool:
        return self != PoolChanges()

    def applied(self, spec: PoolSpec) -> tuple[PoolSpec, list[str]]:
        """The changed pool, and each change in words."""
        spec, words = self._with_machines(spec) if self.added or self.removed else (spec, [])
        if self.right_size:
            spec = replace(spec, workload=right_sized(spec.workload))
            words.append("memory requests right-sized")
        if self.scale_load != 1:
            spec = replace(spec, workload=scaled(spec.workload, self.scale_load))
            words.append(f"{self.scale_load:g} times the load")
        return spec, words

    def _with_machines(self, spec: PoolSpec) -> tuple[PoolSpec, list[str]]:
        present = spec.machine_shapes()
        added = [more_machines(present, wanted) for wanted in self.added]
        words = [f"{count_of(new.machines, 'more machine')} of {size_of(new)}" for new in added]
        shapes = list(present)
        for wanted in self.removed:
            shapes, size = fewer_machines(shapes, wanted)
            words.append(f"{count_of(wanted.number, 'fewer machine')} of {size}")
        if not shapes + added:
            raise InputError("no machine would be left; remove fewer", option="remove-machines")
        return replace(spec, machines=(*shapes, *added)), words


def read_changes(
    added: Sequence[str], removed: Sequence[str], scale_load: str | None, right_size: bool
) -> PoolChanges:
    if len(added) + len(removed) > MAX_MACHINE_CHANGES:
        raise InputError(f"over the limit of {MAX_MACHINE_CHANGES} changes of machines")
    return PoolChanges(
        tuple(parse_machines(text, "add-machines") for text in added),
        tuple(parse_machines(text, "remove-machines") for text in removed),
        read_scale(scale_load) if scale_load else 1,
        right_size,
    )
