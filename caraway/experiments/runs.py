"""Runs of a simulated pool from a fixed start: what-ifs, `simulate` and `compare`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from caraway.analysis.series.query import stored_inputs
from caraway.errors import InputError
from caraway.experiments.plan import PlannedPool, PoolOptions, late_notes, plan_pools
from caraway.ingest.normaliser import Normaliser
from caraway.model.records import AD_KINDS, KINDS, Batch, PoolInfo
from caraway.store.memory import MemoryHistory
from caraway.twin.pool import Outcome, Pool

RUN_START = 1_767_225_600  # 2026-01-01T00:00:00Z

MAX_DURATION = 400 * 86_400
MAX_JOBS = 20_000_000
MAX_STREAMED_POLLS = 10_000_000
# For runs that are held in memory. Six variants for a day at one second fit.
MAX_HELD_POLLS = 600_000
MAX_HELD_VALUES = 80_000_000

# Slots are the costly query. Beside other kinds they are polled about this often in a run.
SLOT_POLLS = 300
BATCH_POLLS = 500


@dataclass(frozen=True)
class RunRequest:
    """Everything that decides a run's result. `metrics` narrows what is kept."""

    options: PoolOptions
    duration: float = 600
    step: float = 1
    via: Literal["direct", "collector"] = "direct"
    kinds: tuple[str, ...] = ("schedd",)
    metrics: tuple[str, ...] = ()

    @property
    def offsets(self) -> range:
        """When the pool is polled, in seconds after its start."""
        return range(0, int(self.duration) + 1, int(self.step))

    @property
    def end(self) -> int:
        return RUN_START + int(self.duration)


class VariantResult(NamedTuple):
    info: PoolInfo
    outcome: Outcome
    notes: list[str]
    ignored: list[str]


class Run(NamedTuple):
    history: MemoryHistory
    variants: list[VariantResult]
    start: int
    end: int
    # How many numbers the history holds.
    values: int


def check_limits(request: RunRequest, max_polls: int = MAX_HELD_POLLS) -> list[PlannedPool]:
    """Plan the run's pools, or refuse it."""
    _check_schedule(request)
    planned = plan_pools(request.options)
    polls = len(request.offsets) * len(planned)
    if polls > max_polls:
        raise InputError(
            f"{request.duration:.0f} s at a step of {request.step:.0f} s is {polls:,} polls in all,"
            f" and the limit is {max_polls:,}; shorten the duration or lengthen the step"
        )
    jobs = sum(pool.spec.workload.jobs_within(request.duration) for pool in planned)
    if jobs > MAX_JOBS:
        raise InputError(
            f"the workload makes about {jobs:,} jobs in all, and the limit is {MAX_JOBS:,};"
            " shorten the duration or submit fewer"
        )
    return planned


def _check_schedule(request: RunRequest) -> None:
    if not 1 <= request.duration <= MAX_DURATION:
        raise InputError(
            f"a duration of {request.duration:.15g} s is out of range;"
            f" give from 1 s to {MAX_DURATION // 86_400} days"
        )
    if not 1 <= request.step <= request.duration or request.step % 1:
        raise InputError(
            f"a step of {request.step:.15g} s is out of range;"
            f" give whole seconds from 1 to the duration, {request.duration:.0f} s"
        )
    for kind in request.kinds:
        if kind not in KINDS:
            raise InputError(f"unknown kind {kind!r}; choose from {', '.join(KINDS)}")


def poll_batches(request: RunRequest, info: PoolInfo, pool: Pool) -> Iterator[tuple[int, Batch]]:
    """Drive `pool` through the run, yielding its samples so far and the offset reached."""
    normaliser = Normaliser(info, _kept_attributes(request))
    strides = _strides(request)
    offsets = request.offsets
    for first in range(0, len(offsets), BATCH_POLLS):
        batch = Batch(info)
        for number, offset in enumerate(offsets[first : first + BATCH_POLLS], first):
            pool.advance(offset)
            for kind, stride in strides.items():
                if number % stride == 0 or offset == offsets[-1]:
                    ads = pool.poll(kind, request.via)
                    normaliser.add(batch, ads, RUN_START + offset, complete=(kind,))
        yield offset, batch
    pool.advance(request.duration)


def _kept_attributes(request: RunRequest) -> frozenset[str] | None:
    if not request.metrics:
        return None
    inputs = (stored_inputs(kind, request.metrics) for kind in request.kinds)
    return frozenset({"JobsStarted"}).union(*inputs)


def _strides(request: RunRequest) -> dict[str, int]:
    """The kinds of ad to ask for, and every how many polls."""
    wanted = set(request.kinds)
    if "cycle" in wanted:
        # A cycle's row comes from the negotiator, and its job starts from the schedds.
        wanted |= {"negotiator", "schedd"}
    strides = {kind: 1 for kind in AD_KINDS if kind in wanted}
    if "slots" in strides and len(strides) > 1:
        strides["slots"] = max(1, len(request.offsets) // SLOT_POLLS)
    return strides


def run_variant(
    request: RunRequest,
    planned: PlannedPool,
    max_values: int,
    progress: Callable[[float], None] | None = None,
) -> Run:
    pool = Pool(planned.spec, RUN_START)
    history = MemoryHistory()
    values = 0
    for offset, batch in poll_batches(request, planned.info, pool):
        values += sum(len(sample.values) for sample in batch.samples)
        if values > max_values:
            raise InputError(
                f"the run would hold more than the limit of {MAX_HELD_VALUES:,} values;"
                " shorten the duration, lengthen the step or choose fewer metrics"
            )
        history.append([batch])
        if progress:
            progress(offset / request.duration)
    notes = [*planned.notes, *late_notes(planned.spec, request.duration), *pool.notes]
    result = VariantResult(planned.info, pool.outcome(), notes, planned.ignored)
    return Run(history, [result], RUN_START, request.end, values)


def join_variants(runs: list[Run]) -> Run:
    history = MemoryHistory()
    for part in runs:
        history.merge(part.history)
    variants = [variant for part in runs for variant in part.variants]
    values = sum(part.values for part in runs)
    return Run(history, variants, runs[0].start, runs[0].end, values)


def run(request: RunRequest) -> Run:
    """Run every variant in this process. The server uses `RunQueue` instead."""
    planned = check_limits(request)
    share = MAX_HELD_VALUES // len(planned)
    return join_variants([run_variant(request, pool, share) for pool in planned])
