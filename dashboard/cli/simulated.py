"""`caraway simulate` and `compare`: runs that touch no store."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Literal

import click

from caraway.errors import InputError
from caraway.model.records import KINDS
from dashboard.cli.options import (
    choice,
    duration_option,
    metrics_option,
    option,
    pool_options,
    step_option,
    vary_option,
)
from dashboard.cli.output import progress_bar, say_notes, write_chunks

if TYPE_CHECKING:
    from caraway.experiments.plan import PlannedPool, PoolOptions
    from caraway.experiments.runs import RunRequest

Via = Literal["direct", "collector"]

# Knobs with these words in their names change only what is published, so outcomes show nothing.
_METRICS_BY_KNOB = {
    "STATISTICS_": ("RecentJobsSubmitted", "RecentDCSelectWaittime"),
    "EXACT_CYCLE_PERIOD": ("OldestCyclePeriod",),
}


@click.command()
@pool_options
@duration_option
@step_option
@option(
    "--via",
    type=choice("direct", "collector"),
    help="Ask the schedd itself, or the pool collector. Default: the scenario's, else direct.",
)
@option("--kind", type=choice(*KINDS, "job"), default="schedd", help="What a row is.")
@metrics_option
@option("--userprio", is_flag=True, help="Print each variant's last `condor_userprio -l` instead.")
def simulate(
    options: "PoolOptions",
    duration: float | None,
    step: float | None,
    via: Via | None,
    kind: str,
    metrics: str,
    userprio: bool,
) -> None:
    """Run a simulated pool and print its samples as CSV.

    The run starts at 2026-01-01T00:00:00Z, and the same options always give the same result.
    """
    request = _request(options, duration, step, via, metrics)
    if userprio or kind == "job":
        _print_end_state(request, userprio)
    else:
        _print_samples(replace(request, kinds=(kind,)))


@click.command()
@pool_options
@vary_option
@duration_option
@step_option
@option("--metrics", metavar="A,B", default="", show_default=False, help="What to compare.")
@option("--csv", "as_csv", is_flag=True, help="Print every variant's samples instead.")
def compare(
    options: "PoolOptions", duration: float | None, step: float | None, metrics: str, as_csv: bool
) -> None:
    """Run one workload under several values of a knob.

    It prints waiting times, utilisation, shares and quotas, and the levels and teeth of each of
    --metrics. A knob that changes only what is published, such as a quantum, brings its own
    metrics. Without --vary, the scenario's own variants are compared.
    """
    from caraway.experiments.plan import scenario_of
    from caraway.experiments.runs import run
    from dashboard.cli.figures import check_metrics, figures, kind_having

    variants = scenario_of(options).variants
    if options.vary is None and not variants:
        raise InputError("nothing to compare; add such as --vary STATISTICS_WINDOW_QUANTUM=20,1")
    request = _request(options, duration, step, None, metrics)
    if as_csv:
        _print_samples(replace(request, kinds=(kind_having(request.metrics),)))
        return
    varied = (options.vary or " ".join(variant.config for variant in variants)).upper()
    usual = next((names for word, names in _METRICS_BY_KNOB.items() if word in varied), ())
    shown = request.metrics or usual
    kinds = tuple(dict.fromkeys((kind_having(shown), "accounting")))
    # With no metric named, a run would keep them all.
    request = replace(request, kinds=kinds, metrics=shown or ("JobsSubmitted",))
    result = run(request)
    check_metrics(result, request)
    say_notes(
        (note for variant in result.variants for note in variant.notes),
        (knob for variant in result.variants for knob in variant.ignored),
    )
    click.echo(figures(result, replace(request, metrics=shown), every_metric=bool(metrics)))


def _request(
    options: "PoolOptions",
    duration: float | None,
    step: float | None,
    via: Via | None,
    metrics: str,
) -> "RunRequest":
    from caraway.experiments.plan import scenario_of
    from caraway.experiments.runs import RunRequest
    from dashboard.export_options import split_metrics

    scenario = scenario_of(options)
    duration = scenario.duration if duration is None else duration
    return RunRequest(
        options,
        duration=duration,
        step=min(scenario.step, duration // 1) if step is None else step,
        via=via or scenario.via,
        metrics=split_metrics(metrics),
    )


def _print_samples(request: "RunRequest") -> None:
    from caraway.experiments.runs import MAX_STREAMED_POLLS, check_limits
    from caraway.experiments.samples_csv import sample_csv

    planned = check_limits(request, MAX_STREAMED_POLLS)
    notes: list[str] = []
    # A bar would be drawn in among the rows.
    with progress_bar("simulating", hidden=sys.stdout.isatty()) as progress:
        _write_run(sample_csv(request, planned, notes, progress), planned, request.duration)
    say_notes(notes)


def _print_end_state(request: "RunRequest", userprio: bool) -> None:
    from caraway.experiments.jobs_csv import job_csv
    from caraway.experiments.runs import check_limits
    from caraway.experiments.userprio import userprio_text

    # Nothing is polled, so the step cannot be what takes the run past a limit.
    planned = check_limits(replace(request, step=request.duration // 1))
    notes: list[str] = []
    text = userprio_text if userprio else job_csv
    _write_run(text(request, planned, notes), planned, request.duration)
    say_notes(notes)


def _write_run(chunks: Iterator[bytes], planned: "Sequence[PlannedPool]", duration: float) -> None:
    """Notes on the inputs come before a long run is waited for, but after any refusal."""
    from caraway.experiments.plan import late_notes

    first = next(chunks)
    notes = [note for pool in planned for note in pool.notes]
    ignored = (knob for pool in planned for knob in pool.ignored)
    say_notes([*notes, *late_notes(planned[0].spec, duration)], ignored)
    write_chunks(chain([first], chunks))
