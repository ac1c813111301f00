"""Turn pool options, from the command line or a page, into the simulated pools they ask for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast, get_args

from caraway.clone.model import Clone
from caraway.condor.config import Config, read_config
from caraway.condor.config.functions import number
from caraway.errors import InputError, about_option, located
from caraway.experiments.inputs.assignments import assigned_knob, split_assignment
from caraway.experiments.inputs.default_workload import default_workload
from caraway.experiments.inputs.groups import dealt_into_groups, idle_quota_changes, unknown_groups
from caraway.experiments.inputs.machines import machine_knobs_on_clone
from caraway.experiments.inputs.settings import (
    differing_lines,
    lines_in_force,
    shadowed_changes,
    unset_knobs,
)
from caraway.experiments.inputs.workloads import idle_factors, merged_workload
from caraway.experiments.request.named_options import NamedOption
from caraway.experiments.request.options import (
    CHANGED,
    PoolOptions,
    VariantInputs,
    scenario_of,
    seeds_of,
    variant_inputs,
)
from caraway.experiments.request.scenario import Scenario, Variant
from caraway.limits import MAX_LISTED_OPTIONS
from caraway.model.records import PoolInfo
from caraway.text.source import Source
from caraway.text.times import parse_duration
from caraway.twin.spec import EventName, PoolEvent, PoolSpec
from caraway.twin.workload import Workload

# What the lines of `sets`, `varies` and `seeds` are called where a file's name would stand.
OVERRIDES, VARIED, SEEDS = "overrides", "varied", "seeds"
EVERY_VARIANT = "Every variant has"

_JITTER = Source(SEEDS, "SIM_JITTER = true")


class PlannedPool(NamedTuple):
    info: PoolInfo
    spec: PoolSpec
    notes: list[str]
    ignored: list[str]
    # Those of the notes that say a setting does not do what was asked.
    warnings: list[str]
    # What a named option changes, in words, and its price.
    changes: str = ""
    price: float | None = None


def requested_clone(options: PoolOptions) -> Clone | None:
    """The stored pool that the options name, or the one that their scenario has saved."""
    scenario, stored = scenario_of(options), options.from_pool
    # These load pandas, which a scenario does not need to be planned.
    if stored:
        from caraway.clone.cloning import clone_pool
        from caraway.store import Store

        with Store.open(stored.data, create=False) as store:
            period = stored.start, stored.end
            return clone_pool(store, stored.name, *period, options.configs, options.mentioned)
    if scenario.clone:
        from caraway.experiments.request.clone_file import saved_clone

        return saved_clone(scenario)
    return None


def plan_pools(options: PoolOptions, clone: Clone | None = None) -> list[PlannedPool]:
    """One pool for each variant. `clone` is `requested_clone(options)`, if that is at hand.

    Later settings win: a clone's, the scenario, the config files, what a cloned pool's daemons
    gave, the variant, `sets`, and last `varies`.
    """
    scenario = scenario_of(options)
    listed = (
        scenario.setfactors,
        scenario.events,
        scenario.sets,
        options.setfactors,
        options.events,
        options.every_set,
    )
    if sum(map(len, listed)) > MAX_LISTED_OPTIONS:
        raise InputError(f"over the limit of {MAX_LISTED_OPTIONS:,} settings, factors and events")
    sides = variant_inputs(options, scenario)
    beneath = [_JITTER] if len(seeds_of(options)) > 1 else []
    clone = clone or requested_clone(options)
    if clone and options.from_pool:  # A saved clone's settings are its scenario's.
        beneath.append(clone.settings)
    beneath += map(scenario.excerpt, (scenario.pool, scenario.config))
    options = replace(options, sets=(*scenario.sets, *options.sets))
    bare = replace(options, sets=scenario.sets, setfactors=(), events=()) if clone else options
    owns = [bare if side.is_unchanged else _with_option(options, side.option) for side in sides]
    own_files = [*beneath, *options.configs, *([clone.sampled] if clone else [])]
    # A whole new config stands in place of what the daemons gave, as of the present files.
    files = [own_files if s.configs == options.configs else [*beneath, *s.configs] for s in sides]
    configs = [_config(scenario, *each) for each in zip(files, owns, sides, strict=True)]
    workload = _workload(scenario, options, clone, configs)
    factored = [_setfactor(text)[0] for own in owns for text in own.setfactors]
    factored = list(dict.fromkeys(factored))
    in_vain = [*idle_quota_changes(workload, configs), *idle_factors(workload, factored)]
    present = read_config(own_files) if clone else None

    planned = []
    for side, own, config in zip(sides, owns, configs, strict=True):
        spec = _spec(scenario, own, clone, config, workload)
        spec, changes = (spec, []) if side.is_unchanged else options.changes.applied(spec)
        info, warnings = _described(scenario, own, side, config, changes, is_clone=bool(clone))
        if side.configs != options.configs:
            info = info._replace(config_lines="\n".join(differing_lines(config, configs[0])))
            warnings += unset_knobs(side.variant.name, config, configs[0])
        if present is not None:
            warnings += machine_knobs_on_clone(config, present, side.configs != options.configs)
        warnings += in_vain
        notes = [*warnings, *spec.workload.notes]
        if changes and sides[1:] and not sides[0].is_unchanged:
            notes.append(f"{EVERY_VARIANT} {'; '.join(changes)}")
        pool = PlannedPool(info, spec, notes, config.ignored, warnings)
        planned.append(_changed_by(side.option, pool) if side.option else pool)
    return planned


def _with_option(options: PoolOptions, option: NamedOption | None) -> PoolOptions:
    if option is None:
        return options
    factors = *options.setfactors, *option.setfactors
    return replace(options, sets=(*options.sets, *option.sets), setfactors=factors)


def _changed_by(option: NamedOption, pool: PlannedPool) -> PlannedPool:
    spec, words = option.changes.applied(pool.spec)
    words += [*map(_config_line, option.sets), *(f"factor {text}" for text in option.setfactors)]
    notes = list(dict.fromkeys([*pool.notes, *spec.workload.notes]))
    return pool._replace(spec=spec, notes=notes, changes="; ".join(words), price=option.price)


def _spec(
    scenario: Scenario, options: PoolOptions, clone: Clone | None, config: Config, jobs: Workload
) -> PoolSpec:
    spec = clone.spec(config, options.seed) if clone else PoolSpec(config, jobs, seed=options.seed)
    factors = map(_setfactor, (*scenario.setfactors, *options.setfactors))
    events = map(_event, (*scenario.events, *options.events))
    timeline = tuple(sorted(events, key=lambda event: event.time))
    return replace(spec, workload=jobs, setfactors=(*spec.setfactors, *factors), events=timeline)


def _described(
    scenario: Scenario,
    options: PoolOptions,
    side: VariantInputs,
    config: Config,
    changes: list[str],
    is_clone: bool,
) -> tuple[PoolInfo, list[str]]:
    """A variant's name, label and config lines, and warnings about its settings."""
    variant, sets = side.variant, [_config_line(text) for text in options.sets]
    own = variant.config.splitlines()
    settings = [*sets, *own] if options.varies else [*own, *sets]
    lines = lines_in_force(config, scenario.config.splitlines(), settings)
    # A label such as "quantum 20 s" would lie once a setting had overridden it.
    overridden = not {line.strip() for line in own if assigned_knob(line)} <= set(lines)
    overridden &= not options.named
    is_outdated = overridden or _outdates_label(scenario, variant, sets)
    label = f"{variant.name} with {', '.join(sets)}" if is_outdated else variant.label
    if label == CHANGED and not (options.variants or options.named):
        factors = [f"factor {text}" for text in options.setfactors]
        label = "; ".join([*changes, *([*sets, *factors, *options.events] if is_clone else [])])
    name = f"sim:{scenario.name}:{variant.name}"
    warnings = [
        *config.notes,
        *shadowed_changes(config, settings),
        *unknown_groups(config, settings),
    ]
    if overridden:
        warnings.append(f"{name} keeps its name, but is now {label}")
    return PoolInfo(name, "simulated", label or CHANGED, "\n".join(lines)), warnings


def _outdates_label(scenario: Scenario, variant: Variant, sets: Sequence[str]) -> bool:
    """A scenario's labels speak of its config's lines, and of those that other variants have."""
    if not (scenario.variants[1:] and variant in scenario.variants):
        return False
    told = "\n".join([scenario.config, *(each.config for each in scenario.variants)]).splitlines()
    own = {line.strip() for line in f"{scenario.config}\n{variant.config}".splitlines()}
    return not set(map(assigned_knob, told)).isdisjoint(map(assigned_knob, set(sets) - own))


def _config(
    scenario: Scenario, base: list[Source], options: PoolOptions, side: VariantInputs
) -> Config:
    overrides = Source(OVERRIDES, "\n".join(map(_config_line, options.sets)))
    if options.varies and not side.option:
        return read_config([*base, overrides, Source(VARIED, side.variant.config)])
    return read_config([*base, scenario.excerpt(side.variant.config), overrides])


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
    with about_option("event"), located(repr(text[:80])):
        return PoolEvent(parse_duration(time), cast(EventName, what.strip()))


def _workload(
    scenario: Scenario, options: PoolOptions, clone: Clone | None, configs: Sequence[Config]
) -> Workload:
    if options.workloads:
        workload = merged_workload(options.workloads)
    elif clone:
        workload = clone.workload
    elif scenario.workload:
        workload = merged_workload([scenario.excerpt(scenario.workload)])
    else:
        workload = default_workload(configs)
    return dealt_into_groups(workload, configs) if options.deal_users else workload
