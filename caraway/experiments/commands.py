"""What `simulate` and `compare` do, for the command line and the Python API alike."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from caraway.analysis.series.export import export_csv
from caraway.analysis.series.query import Query
from caraway.clone.backtest import Backtest, backtest
from caraway.condor.ads.long_form import write_long
from caraway.errors import InputError
from caraway.experiments.inputs.assignments import assigned_knob
from caraway.experiments.plan.knob_metrics import knob_metrics
from caraway.experiments.plan.pools import PlannedPool
from caraway.experiments.plan.run_plan import RunPlan, RunRequest, plan_run
from caraway.experiments.reports.jobs_csv import job_csv
from caraway.experiments.reports.samples_csv import sample_csv
from caraway.experiments.request.options import DEFAULT_SEEDS, is_clone, scenario_of
from caraway.experiments.run import Progress, Run, VariantResult, join_parts, variant_notes
from caraway.experiments.workers.answering import least_machines, parts_of
from caraway.experiments.workers.cluster import cluster_runner
from caraway.experiments.workers.runners import Runner, in_turn
from caraway.model.kinds import KINDS
from caraway.model.metrics import describe, is_declared
from caraway.twin.pool import Pool

# Is given notes for the user, each of them once.
Say = Callable[[Sequence[str]], None]

NO_BACKTEST = "This clone was saved without what really happened, so its error is not known"


class Comparison(NamedTuple):
    run: Run
    # Of a pool that was cloned for it.
    backtest: Backtest | None


def simulate_csv(request: RunRequest, say: Say, progress: Progress) -> Iterator[bytes]:
    """The samples of the request's one kind, or with the kind `job` its jobs."""
    notes: list[str] = []
    if request.kinds == ("job",):
        plan = plan_run(replace(request, kinds=(), purpose="end"))
        return _with_notes(job_csv(plan, notes), plan, notes, say)
    plan = plan_run(replace(request, purpose="samples"))
    return _with_notes(sample_csv(plan, notes, progress), plan, notes, say)


def simulate_userprio(request: RunRequest, say: Say) -> Iterator[bytes]:
    notes: list[str] = []
    plan = plan_run(replace(request, kinds=(), purpose="end"))
    return _with_notes(_userprio_text(plan, notes), plan, notes, say)


def compare_csv(request: RunRequest, say: Say, progress: Progress) -> Iterator[bytes]:
    """The samples of the kind that has the request's metrics."""
    if request.options.least:
        raise InputError("a search gives an answer, not samples; ask for one", option="least")
    request = _comparing(request)
    return simulate_csv(replace(request, kinds=(kind_having(request.metrics),)), say, progress)


def ranked_if_grid(request: RunRequest) -> RunRequest:
    """Several knobs are varied to find their best setting, which takes seeds."""
    options = request.options
    is_grid = len(set(map(assigned_knob, options.varies))) > 1
    if not is_grid or options.seeds is not None or knob_metrics(options).outcome_unchanged:
        return request
    return replace(request, options=replace(options, seeds=DEFAULT_SEEDS))


def runner_at(workers: str | None, local: Runner, say: Say) -> AbstractContextManager[Runner]:
    return cluster_runner(workers, say) if workers else nullcontext(local)


def compare_run(
    request: RunRequest, say: Say, progress: Progress, runner: Runner = in_turn
) -> Comparison:
    """A run that holds the `compared_metrics`, and what the tables of outcomes need."""
    request = _comparing(request)
    metrics = compared_metrics(request)
    kind = kind_having(metrics)
    # With no metric named, a run would keep them all.
    kept = metrics or ("JobsSubmitted",)
    plan = plan_run(replace(request, kinds=(kind, "accounting"), metrics=kept))
    if request.options.least:
        result = least_machines(plan, runner, progress)
        [tested] = runner([partial(_backtest, plan)], lambda fraction: None)
    else:
        # First, since it takes longest.
        tested, *parts = runner([partial(_backtest, plan), *parts_of(plan)], progress)
        result = join_parts(parts)
    result = result._replace(answer=result.answer and result.answer.beyond_error(tested))
    pools = tuple(variant.info.name for variant in result.variants)
    export_csv(result.history, Query(pools, kind, metrics=kept))  # Refuses an unknown metric.
    say(notes_of(result.variants, [NO_BACKTEST] if plan.clone and not tested else []))
    return Comparison(result, tested)


def compared_metrics(request: RunRequest) -> tuple[str, ...]:
    """Those asked for, else those of a knob that the outcome shows nothing of."""
    usual = knob_metrics(request.options)
    if request.metrics or not usual.outcome_unchanged:
        return request.metrics
    return tuple(metric.rpartition(":")[2] for metric in usual.metrics)


def kind_having(metrics: Sequence[str]) -> str:
    """The first kind of sample that has all of these metrics."""
    declared = [name for name in metrics if any(is_declared(kind, name) for kind in KINDS)]
    for kind in KINDS:
        if all(kind in describe(kind, name).kinds for name in declared):
            return kind
    raise InputError(f"no one kind of sample has all of {', '.join(declared)}; compare them apart")


def notes_of(
    variants: Sequence[PlannedPool | VariantResult], more: Iterable[str] = ()
) -> list[str]:
    """Variants share most of their notes, so each is listed once."""
    warnings = (warning for variant in variants for warning in variant.warnings)
    notes = [*warnings, *variant_notes(variants), *more]
    ignored = dict.fromkeys(knob for variant in variants for knob in variant.ignored)
    if knobs := [k for k in ignored if not any(f" {k} is ignored" in note for note in notes)]:
        notes.append(f"not modelled, so ignored: {', '.join(knobs)}")
    return list(dict.fromkeys(notes))


def _comparing(request: RunRequest) -> RunRequest:
    options, scenario = request.options, scenario_of(request.options)
    asked = options.varies or options.variants or options.changes or options.seeds or options.named
    if not (asked or scenario.variants or is_clone(options, scenario)):
        raise InputError(
            "nothing to compare; vary a knob, as in STATISTICS_WINDOW_QUANTUM=20,1", option="vary"
        )
    return replace(request, options=replace(options, compares=True))


def _backtest(plan: RunPlan, progress: Progress) -> Backtest | None:
    return backtest(plan.clone, progress=progress) if plan.clone and plan.clone.observed else None


def _with_notes(
    chunks: Iterator[bytes], plan: RunPlan, engine_notes: list[str], say: Say
) -> Iterator[bytes]:
    """Notes on the inputs come before a long run is waited for, but after any refusal."""
    first = next(chunks)
    say(notes_of(plan.pools, plan.warnings))
    yield first
    yield from chunks
    say(list(dict.fromkeys(engine_notes)))
    if plan.clone:
        tested = _backtest(plan, lambda fraction: None)
        say([*map(str, plan.clone.facts), tested.summary if tested else NO_BACKTEST])


def _userprio_text(plan: RunPlan, notes: list[str]) -> Iterator[bytes]:
    """Each variant's last `condor_userprio -l -allusers`. The engine's notes go to `notes`."""
    for variant in plan.pools:
        pool = Pool(variant.spec, plan.start)
        pool.advance(plan.duration)
        notes += pool.notes
        yield "".join(write_long([pool.userprio()])).encode()
