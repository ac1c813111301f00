"""What describes a simulated pool, and the variants and seeds that it is run with."""

import re
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from msgspec import structs

from caraway.errors import InputError
from caraway.experiments.inputs.changes import PoolChanges
from caraway.experiments.inputs.machines import MachineCount
from caraway.experiments.request.goals import Goal
from caraway.experiments.request.grid import grid_variants
from caraway.experiments.request.named_options import NamedOption
from caraway.experiments.request.scenario import (
    Scenario,
    Variant,
    builtin_scenario,
    read_scenario,
)
from caraway.limits import MAX_GRID_VARIANTS, MAX_RUNS, MAX_SEEDS
from caraway.text.source import Source

DEFAULT_SCENARIO = "sawtooth"
DEFAULT_SEEDS = 5
PRESENT, CHANGED, RESIZED = "present", "changed", "resized"

_PLAIN_POOL = Source("custom", 'title = "Simulated pool"')
_CLONED_POOL = Source("clone", 'title = "Clone"')
_ONLY_VARIANT = Variant("default", "Simulated pool")
_VARIANT_NAME = re.compile(r"[A-Za-z0-9_.-]{1,100}")


@dataclass(frozen=True)
class StoredPool:
    """A pool to clone, over a period whose open ends are None."""

    # The store's folder or URL, which may hold a password.
    data: str = field(repr=False)
    name: str
    start: int | None = None
    end: int | None = None
    # Tells a remembered clone from one of what is stored now.
    edition: object = None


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
    # By name, whole configs to run in place of `configs`.
    variants: tuple[tuple[str, Source], ...] = ()
    changes: PoolChanges = field(default_factory=PoolChanges)
    deal_users: bool = False
    from_pool: StoredPool | None = None
    # Whether to run the pool as it is as well, and say who gains by a change.
    compares: bool = False
    seeds: int | None = None
    named: tuple[NamedOption, ...] = ()
    goals: tuple[Goal, ...] = ()
    # Whether to search for the fewest of the machines that each of `named` adds.
    least: bool = False
    # Whether the scenario only stands in for a pool, so that its variants give way to a change.
    is_demo: bool = False

    @property
    def mentioned(self) -> str:
        """The settings that may name a job attribute, which a clone must then carry."""
        return "\n".join((*self.every_set, *self.varies, *(each.text for _, each in self.variants)))

    @property
    def every_set(self) -> tuple[str, ...]:
        return *self.sets, *(line for option in self.named for line in option.sets)


class VariantInputs(NamedTuple):
    """A variant, and what it takes from the options."""

    variant: Variant
    configs: tuple[Source, ...]
    # It leaves out the changes, and on a clone the settings, factors and events too.
    is_unchanged: bool = False
    option: NamedOption | None = None


@lru_cache(maxsize=4)
def parsed_scenario(source: Source) -> Scenario:
    """A saved clone is long, and a page that waits for it asks several times a second."""
    return read_scenario(source)


def scenario_of(options: PoolOptions) -> Scenario:
    """The scenario that these options run. With their own config or workload, it is a blank one."""
    if options.scenario and options.from_pool:
        raise InputError("a scenario and a pool to clone exclude each other", option="from-pool")
    if options.scenario:
        return parsed_scenario(options.scenario)
    if options.from_pool:
        return parsed_scenario(_CLONED_POOL)
    own = options.configs or options.workloads or options.variants
    return parsed_scenario(_PLAIN_POOL if own else builtin_scenario(DEFAULT_SCENARIO))


def is_clone(options: PoolOptions, scenario: Scenario) -> bool:
    return bool(options.from_pool or scenario.clone)


def variant_inputs(options: PoolOptions, scenario: Scenario) -> list[VariantInputs]:
    """Quick, since it reads no config or workload.

    Where there are variants, the changes apply to them all. Alone, they are the variant.
    """
    cloned, configs = is_clone(options, scenario), options.configs
    present = VariantInputs(Variant(PRESENT), configs)
    if options.named and scenario.variants and not (options.varies or options.variants):
        first = structs.replace(scenario.variants[0], name=PRESENT, label=PRESENT)
        present = VariantInputs(first, configs)
    if options.varies or options.variants or options.named:
        has_present = options.variants or options.named or (cloned and options.compares)
        grid = grid_variants(options.varies) if options.varies else ()
        return _distinct(
            [present] * bool(has_present)
            + [VariantInputs(each, configs) for each in grid]
            + [
                VariantInputs(Variant(_checked(name)), (config,))
                for name, config in options.variants
            ]
            + [
                VariantInputs(
                    Variant(each.name, config=present.variant.config), configs, option=each
                )
                for each in options.named
            ]
        )
    first, *others = scenario.variants or (present.variant if cloned else _ONLY_VARIANT,)
    has_settings = cloned and (options.sets or options.setfactors or options.events)
    others = [] if options.is_demo and options.changes else others
    if others or not (options.compares and (options.changes or has_settings)):
        return [VariantInputs(each, configs) for each in (first, *others)]
    return [
        VariantInputs(
            structs.replace(first, name=name, label=name), configs, is_unchanged=name == PRESENT
        )
        for name in (PRESENT, CHANGED)
    ]


def searching(options: PoolOptions) -> PoolOptions:
    """The options of a search. With no named option, the machines to add give the size."""
    if options.varies or options.variants:
        raise InputError("a search cannot vary a knob or a config too; set it", option="least")
    if not any(goal.limit is not None for goal in options.goals):
        raise InputError("say which limit to keep, as in p95_wait<1h", option="for")
    if any(goal.figure == "utilisation" and goal.higher_is_better for goal in options.goals):
        raise InputError("utilisation rises as machines go; give a limit on a wait", option="for")
    if not options.named:
        sized = PoolChanges(added=options.changes.added or (MachineCount(1),))
        named, changes = (NamedOption(RESIZED, sized),), replace(options.changes, added=())
        options = replace(options, named=named, changes=changes)
    if any(len(option.changes.added) != 1 for option in options.named):
        raise InputError(
            "a search takes one size of machine, or options that each add one size", option="least"
        )
    return replace(options, least=True)


def variants_of(options: PoolOptions) -> tuple[Variant, ...]:
    return tuple(side.variant for side in variant_inputs(options, scenario_of(options)))


def seeds_of(options: PoolOptions) -> range:
    """The seeds that the answer is taken over. None, if no answer is asked for."""
    scenario = scenario_of(options)
    asked = options.changes, options.variants, options.deal_users, options.named, options.goals
    is_question = any(asked)
    count = options.seeds
    if count is None:
        asks = options.compares and (is_question or is_clone(options, scenario))
        count = DEFAULT_SEEDS if asks else 0
    elif not 1 <= count <= MAX_SEEDS:
        raise InputError(f"{count} seeds are asked for; give from 1 to {MAX_SEEDS}", option="seeds")
    variants = len(variant_inputs(options, scenario))
    if variants * count > MAX_RUNS:
        raise InputError(
            f"{variants} variants with {count} seeds make {variants * count} runs,"
            f" and the limit is {MAX_RUNS}; vary fewer, or give fewer seeds",
            option="seeds",
        )
    return range(options.seed, options.seed + count)


def _checked(name: str) -> str:
    if not _VARIANT_NAME.fullmatch(name):
        raise InputError(
            f"{name[:80]!r}: name a variant with letters, digits, dots and dashes", option="variant"
        )
    return name


def _distinct(sides: list[VariantInputs]) -> list[VariantInputs]:
    names = [side.variant.name for side in sides]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"two variants are named {name!r}; rename one", option="variant")
    if len(names) - names.count(PRESENT) > MAX_GRID_VARIANTS:
        raise InputError(
            f"{len(names)} variants are asked for, and the limit is {MAX_GRID_VARIANTS}",
            option="variant",
        )
    return sides
