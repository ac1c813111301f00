"""Runs of a simulated pool from a fixed start: what-ifs, `simulate` and `compare`."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from caraway.analysis.series.query import stored_inputs
from caraway.errors import InputError
from caraway.experiments.inputs.settings import Setting, effective_settings
from caraway.experiments.run_plan import RunPlan, RunRequest, plan_run
from caraway.ingest.normaliser import Normaliser
from caraway.model.records import Batch, PoolInfo
from caraway.store.memory import MemoryHistory
from caraway.twin.pool import Outcome, Pool

RUN_START = 1_767_225_600  # 2026-01-01T00:00:00Z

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

    @property
    def last_poll(self) -> int:
        return self.end - (self.end - self.start) % self.step


def poll_batches(plan: RunPlan, info: PoolInfo, pool: Pool) -> Iterator[tuple[int, Batch]]:
    """Drive `pool` through the run, yielding its samples so far and the offset reached."""
    normaliser = Normaliser(info, _kept_attributes(plan.request))
    strides, offsets = plan.strides, plan.offsets
    for first in range(0, len(offsets), BATCH_POLLS):
        batch = Batch(info)
        for number, offset in enumerate(offsets[first : first + BATCH_POLLS], first):
            pool.advance(offset)
            for kind, stride in strides.items():
                if number % stride == 0 or offset == offsets[-1]:
                    ads = pool.poll(kind, plan.via)
                    normaliser.add(batch, ads, RUN_START + offset, complete=(kind,))
        yield offset, batch
    pool.advance(plan.duration)


def _kept_attributes(request: RunRequest) -> frozenset[str] | None:
    if not request.metrics:
        return None
    inputs = (stored_inputs(kind, request.metrics) for kind in request.kinds)
    return frozenset({"JobsStarted"}).union(*inputs)


def run_variant(plan: RunPlan, index: int, progress: Progress) -> Run:
    planned = plan.pools[index]
    pool = Pool(planned.spec, RUN_START)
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
        effective_settings(planned.spec.config, plan.request.options.configs),
        warnings=[*planned.warnings, *plan.warnings],
        notes=[*planned.notes, *plan.warnings, *pool.notes],
        ignored=planned.ignored,
    )
    return Run(history, [result], RUN_START, RUN_START + int(plan.duration), plan.step, values)


def join_variants(runs: list[Run]) -> Run:
    history = MemoryHistory()
    for part in runs:
        history.merge(part.history)
    variants = [variant for part in runs for variant in part.variants]
    return runs[0]._replace(
        history=history, variants=variants, values=sum(part.values for part in runs)
    )


def share_of(progress: Progress, index: int, parts: int) -> Progress:
    """Reports one of several equal parts, which are done in turn, as progress of the whole."""
    return lambda fraction: progress((index + fraction) / parts)


def run(request: RunRequest, progress: Progress = lambda fraction: None) -> Run:
    """Run every variant in this process. The server uses `RunQueue` instead."""
    plan = plan_run(request)
    count = len(plan.pools)
    return join_variants(
        [run_variant(plan, index, share_of(progress, index, count)) for index in range(count)]
    )
