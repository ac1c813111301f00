"""The variants that varying knobs gives: one for each combination of their values."""

import math
import re
from collections.abc import Sequence
from itertools import product

from caraway.condor.config import split_subsystem, suggest_knob
from caraway.condor.knobs import find_knob
from caraway.errors import InputError
from caraway.experiments.inputs.assignments import split_assignment
from caraway.experiments.request.scenario import Variant
from caraway.limits import MAX_GRID_VARIANTS, MAX_VARIANTS

_NUMBERS = re.compile(r"[0-9.,\s]+")


def grid_variants(varies: Sequence[str]) -> tuple[Variant, ...]:
    """Each text is `KNOB=A,B`. The first knob changes slowest, and a repeated one gains values."""
    axes: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}
    for text in varies:
        name, listed = split_assignment(text, "vary", "KNOB=A,B,...")
        name = spellings.setdefault(name.upper(), modelled_knob(name))
        values = [*axes.get(name, ()), *_values(listed)]
        axes[name] = list(dict.fromkeys(values))
        if not 1 <= len(axes[name]) <= MAX_VARIANTS:
            raise InputError(
                f"{name} is given {len(axes[name])} values; give from 1 to {MAX_VARIANTS}",
                option="vary",
            )
    sizes = [len(values) for values in axes.values()]
    if math.prod(sizes) > MAX_GRID_VARIANTS:
        raise InputError(
            f"{' by '.join(map(str, sizes))} values make {math.prod(sizes):,} variants,"
            f" and the limit is {MAX_GRID_VARIANTS}; vary fewer",
            option="vary",
        )
    return tuple(_variant(dict(zip(axes, row, strict=True))) for row in product(*axes.values()))


def _values(listed: str) -> list[str]:
    """Semicolons separate values that hold commas themselves. Spaces will do between numbers."""
    if _NUMBERS.fullmatch(listed):
        return listed.replace(",", " ").split()
    return list(filter(None, map(str.strip, listed.split(";" if ";" in listed else ","))))


def modelled_knob(name: str) -> str:
    """The knob's name in its usual letter case."""
    bare = split_subsystem(name)[1]
    knob = find_knob(bare)
    if knob is None:
        close = suggest_knob(bare)
        advice = f"did you mean {close}?" if close else "give one such as NEGOTIATOR_INTERVAL"
        raise InputError(f"the simulated pool does not model {name}; {advice}", option="vary")
    spelled = bare if "<" in knob.name else knob.name + bare[len(knob.name) :]
    return name.removesuffix(bare).upper() + spelled


def _variant(values: dict[str, str]) -> Variant:
    return Variant(
        name=",".join(f"{knob}={value}" for knob, value in values.items()),
        label=", ".join(_label(knob, value) for knob, value in values.items()),
        config="\n".join(f"{knob} = {value}" for knob, value in values.items()),
    )


def _label(knob: str, value: str) -> str:
    is_quantum = knob == "STATISTICS_WINDOW_QUANTUM" and value.isdigit()
    return f"quantum {value} s" if is_quantum else f"{knob} = {value}"
