"""Runs of a simulated pool from a fixed start: what-ifs, `simulate` and `compare`."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from caraway.analysis.series.query import metric_names, stored_inputs
from caraway.clone.model import Fact
from caraway.clone.replaying import finish, replay
from caraway.condor.ads.ad import Ad
from caraway.errors import InputError
from caraway.experiments.answers.answer import Answer, answer_of
from caraway.experiments.answers.ranking import Ranking, check_goals, ranking
from caraway.experiments.answers.run_figures import RunFigures, run_figures
from caraway.experiments.answers.search import Search
from caraway.experiments.inputs.groups import GroupQuota, group_quotas
from caraway.experiments.inputs.settings import Setting, effective_settings
from caraway.experiments.inputs.workloads import Edited
from caraway.experiments.plan.pools import PlannedPool
from caraway.experiments.plan.run_plan import RunPlan, RunRequest
from caraway.experiments.request.goals import Goal
from caraway.experiments.request.options import PoolOptions, seeds_of, variants_of
from caraway.ingest.normaliser import Normaliser, source_attributes
from caraway.model.kinds import AD_KINDS, KINDS
from caraway.model.records import Batch, PoolInfo
from caraway.store.memory import MemoryHistory
from caraway.twin.pool import Outcome, Pool
from caraway.twin.spec import PoolSpec

MAX_HELD_VALUES = 80_000_000
BATCH_POLLS = 500

# Takes the fraction that is done.
Progress = Callable[[float], None]


class VariantResult(NamedTuple):
    info: PoolInfo
    outcome: Outcome
    settings: list[Setting]
    # Where the run is not what was asked for. They are among the notes too.
    warnings: list[str]
    notes: list[str]
    ignored: list[str]
    # What a named option changes, in words, and its price.
    changes: str = ""
    price: float | None = None
    quotas: tuple[GroupQuota, ...] = ()

    @property
    def name(self) -> str:
        """Without the scenario's."""
        return self.info.name.split(":", 2)[2]


class Run(NamedTuple):
    history: MemoryHistory
    variants: list[VariantResult]
    start: int
    end: int
    step: int
    # How many numbers the history holds.
    values: int
    answer: Answer | None = None
    # What a clone knew, inferred and assumed.
    facts: tuple[Fact, ...] = ()
    # Where a page's run keeps only some metrics, every (kind, metric) that it could have kept.
    possible: frozenset[tuple[str, str]] = frozenset()
    goals: tuple[Goal, ...] = ()
    # For each variant but the first, if the fewest machines were asked for.
    searches: tuple[Search, ...] = ()
    # Whether the answer's waits and turnarounds were followed past `end`.
    drains: bool = False

    @property
    def ranking(self) -> Ranking | None:
        """None where there is nothing to choose: a single change, with no goal."""
        if self.answer is None or not (self.variants[2:] or self.goals):
            return None
        return ranking(self.answer, self.goals, [variant.price for variant in self.variants])

    @property
    def last_poll(self) -> int:
        return self.end - (self.end - self.start) % self.step


class Part(NamedTuple):
    """One variant with one seed. Only the first seed is polled, and has a `run`."""

    seed: int
    run: Run | None
    figures: RunFigures | None


def poll_batches(plan: RunPlan, info: PoolInfo, pool: Pool) -> Iterator[tuple[int, Batch]]:
    """Drive `pool` through the run, yielding its samples so far and the offset reached."""
    normaliser = Normaliser(info, _kept_attributes(plan.request))
    strides, offsets = plan.strides, plan.offsets
    last: dict[str, list[Ad]] = {}
    for first in range(0, len(offsets), BATCH_POLLS):
        batch = Batch(info)
        for number, offset in enumerate(offsets[first : first + BATCH_POLLS], first):
            pool.advance(offset)
            for kind, stride in strides.items():
                if number % stride == 0 or offset == offsets[-1]:
                    ads = pool.poll(kind, plan.via)
                    # Most polls bring the very ads of the last. Slots are counted each time.
                    if kind == "slots" or ads != last.get(kind):
                        normaliser.add(batch, ads, plan.start + offset, complete=(kind,))
                        last[kind] = ads
        yield offset, batch
    pool.advance(plan.duration)


def attributes_read(request: RunRequest) -> frozenset[str] | None:
    """All that the run's samples take from ads. None is everything."""
    kept = _kept_attributes(request)
    return kept and source_attributes(kept)


def _kept_attributes(request: RunRequest) -> frozenset[str] | None:
    if not request.metrics:
        return None
    inputs = (stored_inputs(kind, request.metrics) for kind in request.kinds)
    return frozenset({"JobsStarted"}).union(*inputs)


def count_parts(options: PoolOptions) -> int:
    return len(variants_of(options)) * (len(seeds_of(options)) or 1)


def run_part(plan: RunPlan, number: int, progress: Progress) -> Part:
    """The parts do not depend on each other. Every variant's first seed comes before any other."""
    later, index = divmod(number, len(plan.pools))
    planned = plan.pools[index]
    spec = planned.spec
    if later:
        return Part(spec.seed + later, None, seed_figures(plan, spec, later, progress))
    pool = Pool(spec, plan.start, bool(plan.seeds), attributes_read(plan.request))
    polled = _polled(plan, planned, pool, progress)
    if not plan.seeds:
        return Part(spec.seed, polled, None)
    replayed = finish(pool, spec, plan.start, plan.period, plan.drains)
    return Part(spec.seed, polled, run_figures(replayed, spec.config, plan.duration))


def seed_figures(plan: RunPlan, spec: PoolSpec, later: int, progress: Progress) -> RunFigures:
    """Of a run that is not polled, with a seed so much `later` than the first."""
    # The spread is then the daemons' own, and not that of a made-up workload.
    jobs = Edited(spec.workload, iter, spec.workload.notes, seed=spec.seed)
    spec = replace(spec, workload=jobs, seed=spec.seed + later)
    replayed = replay(spec, plan.start, plan.period, plan.drains, progress)
    return run_figures(replayed, spec.config, plan.duration)


def _polled(plan: RunPlan, planned: PlannedPool, pool: Pool, progress: Progress) -> Run:
    history = MemoryHistory()
    values = 0
    for offset, batch in poll_batches(plan, planned.info, pool):
        values += sum(len(sample.values) for sample in batch.samples)
        if values > MAX_HELD_VALUES // len(plan.pools):
            raise InputError(
                f"the run would hold more than the limit of {MAX_HELD_VALUES:,} values;"
                " shorten the duration, lengthen the step or choose fewer metrics"
            )
        history.append([batch])
        progress(offset / plan.duration)
    result = VariantResult(
        planned.info,
        pool.outcome(),
        effective_settings(planned.spec.config, plan.request.options.configs, not plan.clone),
        warnings=[*planned.warnings, *plan.warnings],
        notes=[*planned.notes, *plan.warnings, *pool.notes],
        ignored=planned.ignored,
        changes=planned.changes,
        price=planned.price,
        quotas=group_quotas(planned.spec.config),
    )
    end, facts = plan.start + int(plan.duration), plan.clone.facts if plan.clone else ()
    is_narrow = plan.request.purpose == "page" and plan.request.metrics
    possible = _every_metric(plan, planned, pool) if is_narrow else frozenset()
    goals = plan.request.options.goals
    run = Run(history, [result], plan.start, end, plan.step, values, None, facts, possible, goals)
    return run._replace(drains=plan.drains)


def _every_metric(plan: RunPlan, planned: PlannedPool, pool: Pool) -> frozenset[tuple[str, str]]:
    info, history, batch = planned.info, MemoryHistory(), Batch(planned.info)
    # The run's own schedds have left most statistics out of their ads.
    ads = Pool(planned.spec, plan.start).poll("schedd", plan.via)
    ads += [ad for kind in AD_KINDS for ad in pool.poll(kind)]
    Normaliser(info).add(batch, ads, plan.start + int(plan.duration))
    history.append([batch])
    return frozenset((kind, m) for kind in KINDS for m in metric_names(history, info.name, kind))


def join_parts(parts: Sequence[Part]) -> Run:
    runs = [part.run for part in parts if part.run]
    history = MemoryHistory()
    for each in runs:
        history.merge(each.history)
    answer = None
    if figures := [part.figures for part in parts if part.figures]:
        by_variant = [figures[index :: len(runs)] for index in range(len(runs))]
        answer = answer_of(range(parts[0].seed, parts[-1].seed + 1), by_variant)
        check_goals(runs[0].goals, answer.estimates)
    variants = [variant for each in runs for variant in each.variants]
    values = sum(each.values for each in runs)
    possible = frozenset().union(*(each.possible for each in runs))
    return runs[0]._replace(
        history=history, variants=variants, values=values, answer=answer, possible=possible
    )


def variant_notes(variants: Sequence[PlannedPool | VariantResult]) -> list[str]:
    """Each once. One that holds for only some of the variants says for which."""
    labels: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for variant in variants:
        for note in variant.notes:
            if note not in variant.warnings:
                labels[note][variant.info.label] = None
    every = len({variant.info.label for variant in variants})
    return [
        note if len(some) == every else f"{note} (only in: {'; '.join(some)})"
        for note, some in labels.items()
    ]


def share_of(progress: Progress, index: int, parts: int) -> Progress:
    """Reports one of several equal parts, which are done in turn, as progress of the whole."""
    return lambda fraction: progress((index + fraction) / parts)
