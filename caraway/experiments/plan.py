"""Turn pool options, from the command line or a page, into the simulated pools they ask for."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple, cast, get_args

from caraway.condor.config import SUBSYSTEMS, Config, read_config, split_subsystem, suggest_knob
from caraway.condor.config.functions import number
from caraway.condor.knobs import find_knob
from caraway.errors import InputError
from caraway.experiments.default_workload import default_workload
from caraway.experiments.scenario import (
    MAX_VARIANTS,
    Scenario,
    Variant,
    builtin_scenario,
    read_scenario,
)
from caraway.model.records import PoolInfo
from caraway.text.source import Source
from caraway.text.times import format_duration, parse_duration
from caraway.twin.spec import EventName, PoolEvent, PoolSpec
from caraway.twin.workload import Workload, read_workload
from caraway.twin.workload.model import Replay

DEFAULT_SCENARIO = "sawtooth"
MAX_LISTED_OPTIONS = 10_000

_PLAIN_POOL = Source("custom", 'title = "Simulated pool"')
_ONLY_VARIANT = Variant("default", "Simulated pool")
_SETTING = re.compile(r"\s*([\w.]+)\s*=(.*)", re.ASCII)


@dataclass(frozen=True)
class PoolOptions:
    scenario: Source | None = None
    configs: tuple[Source, ...] = ()
    sets: tuple[str, ...] = ()
    workload: Source | None = None
    setfactors: tuple[str, ...] = ()
    events: tuple[str, ...] = ()
    seed: int = 0
    vary: str | None = None


class PlannedPool(NamedTuple):
    info: PoolInfo
    spec: PoolSpec
    notes: list[str]
    ignored: list[str]


def scenario_of(options: PoolOptions) -> Scenario:
    """The scenario that these options run. With their own config or workload, it is a blank one."""
    if options.scenario:
        return read_scenario(options.scenario)
    own = options.configs or options.workload
    return read_scenario(_PLAIN_POOL if own else builtin_scenario(DEFAULT_SCENARIO))


def plan_pools(options: PoolOptions) -> list[PlannedPool]:
    """One pool for each variant.

    Later settings win: the scenario, the config files, the variant, `sets`, and last `vary`.
    """
    scenario = scenario_of(options)
    setfactors = (*scenario.setfactors, *options.setfactors)
    events = (*scenario.events, *options.events)
    if len(setfactors) + len(events) + len(options.sets) > MAX_LISTED_OPTIONS:
        raise InputError(f"over the limit of {MAX_LISTED_OPTIONS:,} settings, factors and events")
    sets = [_config_line("--set", text) for text in options.sets]
    variants = _varied(options.vary) if options.vary else scenario.variants or (_ONLY_VARIANT,)
    configs = [_config(scenario, options, variant, sets) for variant in variants]
    workload = _workload(scenario, options, configs)
    factors = tuple(map(_setfactor, setfactors))
    timeline = tuple(sorted(map(_event, events), key=lambda event: event.time))

    planned = []
    for variant, config in zip(variants, configs, strict=True):
        own = variant.config.splitlines()
        changes = [*sets, *own] if options.vary else [*own, *sets]
        lines = _in_force([*scenario.config.splitlines(), *changes])
        # A label such as "quantum 20 s" would lie once --set had overridden it.
        overridden = not {line.strip() for line in own if _knob_of(line)} <= set(lines)
        label = f"{variant.name} with {', '.join(sets)}" if overridden else variant.label
        info = PoolInfo(f"sim:{scenario.name}:{variant.name}", "simulated", label, "\n".join(lines))
        spec = PoolSpec(config, workload, factors, timeline, options.seed)
        notes = [*config.notes, *_shadowed(config, changes), *workload.notes]
        if overridden:
            notes.append(f"{info.name} keeps its name, but is now {label}")
        planned.append(PlannedPool(info, spec, notes, config.ignored))
    return planned


def late_notes(spec: PoolSpec, duration: float) -> list[str]:
    """What was asked for but lies past the end of a run."""
    end = f"the run ends at {format_duration(duration)}"
    notes = [
        f"{end}, before the {event.what} at {format_duration(event.time)}"
        for event in spec.events
        if event.time > duration
    ]
    workload = spec.workload
    if isinstance(workload, Replay) and (last := workload.listed[-1].time) > duration:
        reached, jobs = workload.jobs_within(duration), workload.jobs_within(last)
        unit = 86_400 if last > 86_400 else 60
        notes.append(
            f"{end}, before job {reached + 1:,} of the workload's {jobs:,};"
            f" all are submitted in a duration of {format_duration(math.ceil(last / unit) * unit)}"
        )
    return notes


def _config(scenario: Scenario, options: PoolOptions, variant: Variant, sets: list[str]) -> Config:
    base = [scenario.excerpt(scenario.pool), scenario.excerpt(scenario.config), *options.configs]
    settings = [Source("--set", line) for line in sets]
    if options.vary:
        return read_config([*base, *settings, Source("--vary", variant.config)])
    return read_config([*base, scenario.excerpt(variant.config), *settings])


def _setting(option: str, text: str, form: str) -> tuple[str, str]:
    found = _SETTING.fullmatch(text.rstrip())
    if not found or "\r" in found[2]:
        raise InputError(f"{option} {text[:80]!r}: give one line of the form {form}")
    return found[1], found[2].strip()


def _config_line(option: str, text: str) -> str:
    return " = ".join(_setting(option, text, "KNOB=VALUE")).strip()


def _varied(text: str) -> tuple[Variant, ...]:
    name, listed = _setting("--vary", text, "KNOB=A,B,...")
    bare = split_subsystem(name)[1]
    knob = find_knob(bare)
    if knob is None:
        close = suggest_knob(bare)
        advice = f"did you mean {close}?" if close else "give one such as NEGOTIATOR_INTERVAL"
        raise InputError(f"--vary {name}: the simulated pool does not model this knob; {advice}")
    name = name.removesuffix(bare).upper() + knob.name + bare[len(knob.name) :]
    # Semicolons separate values that hold commas themselves.
    pieces = listed.split(";" if ";" in listed else ",")
    values = list(dict.fromkeys(filter(None, map(str.strip, pieces))))
    if not 1 <= len(values) <= MAX_VARIANTS:
        raise InputError(f"--vary {name}: {len(values)} values; give from 1 to {MAX_VARIANTS}")
    return tuple(
        Variant(f"{name}={value}", _label(name, value), config=f"{name} = {value}")
        for value in values
    )


def _label(knob: str, value: str) -> str:
    is_quantum = knob == "STATISTICS_WINDOW_QUANTUM" and value.isdigit()
    return f"quantum {value} s" if is_quantum else f"{knob} = {value}"


def _setfactor(text: str) -> tuple[str, float]:
    submitter, _, written = (part.strip() for part in text.rpartition("="))
    factor = number(written)
    if not submitter or not submitter.isprintable() or factor is None or factor <= 0:
        raise InputError(f"--setfactor {text[:80]!r}: give SUBMITTER=FACTOR, with a factor above 0")
    return submitter, float(factor)


def _event(text: str) -> PoolEvent:
    time, _, what = text.strip().lower().rpartition(":")
    names = get_args(EventName)
    if what.strip() not in names or not time:
        raise InputError(f"--event {text[:80]!r}: give TIME:{'|'.join(names)}, as in 2m:restart")
    try:
        return PoolEvent(parse_duration(time), cast(EventName, what.strip()))
    except InputError as error:
        raise InputError(f"--event {text[:80]!r}: {error}") from None


def _workload(scenario: Scenario, options: PoolOptions, configs: list[Config]) -> Workload:
    if options.workload:
        return read_workload(options.workload)
    if scenario.workload:
        return read_workload(scenario.excerpt(scenario.workload))
    return default_workload(configs)


def _knob_of(line: str) -> str | None:
    found = _SETTING.fullmatch(line)
    return found[1].upper() if found else None


def _in_force(lines: list[str]) -> list[str]:
    """Without the assignments that a later line replaces."""
    last = {_knob_of(line): place for place, line in enumerate(lines) if "$(" not in line}
    return [
        line.strip()
        for place, line in enumerate(lines)
        if line.strip() and (_knob_of(line) is None or place >= last.get(_knob_of(line), 0))
    ]


def _shadowed(config: Config, changes: list[str]) -> list[str]:
    """A prefixed setting wins wherever it stands, which would make a what-if change nothing."""
    return [
        f"{config.where(knob, daemon)}: {daemon}.{knob} wins over {knob} in that daemon; "
        f"change {daemon}.{knob} instead"
        for knob in dict.fromkeys(filter(None, map(_knob_of, changes)))
        for daemon in SUBSYSTEMS
        if config.macros.find(f"{daemon}.{knob}")
    ]
