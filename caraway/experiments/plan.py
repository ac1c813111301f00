"""Turn pool options, from the command line or a page, into the simulated pools they ask for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, cast, get_args

from caraway.condor.config import Config, read_config
from caraway.condor.config.functions import number
from caraway.errors import InputError
from caraway.experiments.inputs.assignments import assigned_knob, split_assignment
from caraway.experiments.inputs.default_workload import default_workload
from caraway.experiments.inputs.grid import grid_variants
from caraway.experiments.inputs.settings import lines_in_force, shadowed_changes
from caraway.experiments.inputs.workloads import merged_workload
from caraway.experiments.scenario import (
    Scenario,
    Variant,
    builtin_scenario,
    find_scenario,
    read_scenario,
)
from caraway.limits import MAX_LISTED_OPTIONS
from caraway.model.records import PoolInfo
from caraway.text.source import Source, read_source
from caraway.text.times import parse_duration
from caraway.twin.spec import EventName, PoolEvent, PoolSpec
from caraway.twin.workload import Workload

DEFAULT_SCENARIO = "sawtooth"
# What the lines of `sets` and `varies` are called where a file's name would stand.
OVERRIDES, VARIED = "overrides", "varied"

_PLAIN_POOL = Source("custom", 'title = "Simulated pool"')
_ONLY_VARIANT = Variant("default", "Simulated pool")


@dataclass(frozen=True)
class PoolOptions:
    scenario: Source | None = None
    configs: tuple[Source, ...] = ()
    sets: tuple[str, ...] = ()
    workloads: tuple[Source, ...] = ()
    setfactors: tuple[str, ...] = ()
    events: tuple[str, ...] = ()
    seed: int = 0
    varies: tuple[str, ...] = ()

    @classmethod
    def from_files(
        cls, scenario: str | None, configs: Sequence[str], workloads: Sequence[str], **others: Any
    ) -> "PoolOptions":
        """Reads this machine's files, so it is not for names that came from a browser."""
        return cls(
            scenario=None if scenario is None else find_scenario(scenario),
            configs=tuple(read_source(Path(path)) for path in configs),
            workloads=tuple(read_source(Path(path)) for path in workloads),
            **others,
        )


class PlannedPool(NamedTuple):
    info: PoolInfo
    spec: PoolSpec
    notes: list[str]
    ignored: list[str]
    # Those of the notes that say a setting does not do what was asked.
    warnings: list[str]


def scenario_of(options: PoolOptions) -> Scenario:
    """The scenario that these options run. With their own config or workload, it is a blank one."""
    if options.scenario:
        return read_scenario(options.scenario)
    own = options.configs or options.workloads
    return read_scenario(_PLAIN_POOL if own else builtin_scenario(DEFAULT_SCENARIO))


def variants_of(options: PoolOptions) -> tuple[Variant, ...]:
    """Quick, since it reads no config or workload."""
    if options.varies:
        return grid_variants(options.varies)
    return scenario_of(options).variants or (_ONLY_VARIANT,)


def plan_pools(options: PoolOptions) -> list[PlannedPool]:
    """One pool for each variant.

    Later settings win: the scenario, the config files, the variant, `sets`, and last `varies`.
    """
    scenario = scenario_of(options)
    setfactors = (*scenario.setfactors, *options.setfactors)
    events = (*scenario.events, *options.events)
    if len(setfactors) + len(events) + len(options.sets) > MAX_LISTED_OPTIONS:
        raise InputError(f"over the limit of {MAX_LISTED_OPTIONS:,} settings, factors and events")
    sets = [_config_line(text) for text in options.sets]
    variants = variants_of(options)
    configs = [_config(scenario, options, variant, sets) for variant in variants]
    workload = _workload(scenario, options, configs)
    factors = tuple(map(_setfactor, setfactors))
    timeline = tuple(sorted(map(_event, events), key=lambda event: event.time))

    planned = []
    for variant, config in zip(variants, configs, strict=True):
        own = variant.config.splitlines()
        changes = [*sets, *own] if options.varies else [*own, *sets]
        lines = lines_in_force(config, scenario.config.splitlines(), changes)
        # A label such as "quantum 20 s" would lie once a setting had overridden it.
        overridden = not {line.strip() for line in own if assigned_knob(line)} <= set(lines)
        label = f"{variant.name} with {', '.join(sets)}" if overridden else variant.label
        info = PoolInfo(f"sim:{scenario.name}:{variant.name}", "simulated", label, "\n".join(lines))
        spec = PoolSpec(config, workload, factors, timeline, options.seed)
        warnings = [*config.notes, *shadowed_changes(config, changes)]
        if overridden:
            warnings.append(f"{info.name} keeps its name, but is now {label}")
        notes = [*warnings, *workload.notes]
        planned.append(PlannedPool(info, spec, notes, config.ignored, warnings))
    return planned


def _config(scenario: Scenario, options: PoolOptions, variant: Variant, sets: list[str]) -> Config:
    base = [scenario.excerpt(scenario.pool), scenario.excerpt(scenario.config), *options.configs]
    overrides = Source(OVERRIDES, "\n".join(sets))
    if options.varies:
        return read_config([*base, overrides, Source(VARIED, variant.config)])
    return read_config([*base, scenario.excerpt(variant.config), overrides])


def _config_line(text: str) -> str:
    return " = ".join(split_assignment(text, "set", "KNOB=VALUE")).strip()


def _setfactor(text: str) -> tuple[str, float]:
    submitter, _, written = (part.strip() for part in text.rpartition("="))
    factor = number(written)
    if not submitter or not submitter.isprintable() or factor is None or factor <= 0:
        raise InputError(
            f"{text[:80]!r}: give SUBMITTER=FACTOR, with a factor above 0", option="setfactor"
        )
    return submitter, float(factor)


def _event(text: str) -> PoolEvent:
    time, _, what = text.strip().lower().rpartition(":")
    names = get_args(EventName)
    if what.strip() not in names or not time:
        raise InputError(
            f"{text[:80]!r}: give TIME:{'|'.join(names)}, as in 2m:restart", option="event"
        )
    try:
        return PoolEvent(parse_duration(time), cast(EventName, what.strip()))
    except InputError as error:
        raise InputError(f"{text[:80]!r}: {error}", option="event") from None


def _workload(scenario: Scenario, options: PoolOptions, configs: Sequence[Config]) -> Workload:
    if options.workloads:
        return merged_workload(options.workloads)
    if scenario.workload:
        return merged_workload([scenario.excerpt(scenario.workload)])
    return default_workload(configs)
