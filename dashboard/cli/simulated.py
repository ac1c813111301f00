"""`caraway simulate` and `compare`: runs that touch no store."""

import sys
from typing import TYPE_CHECKING

import click

from caraway.model.kinds import KINDS
from dashboard.cli.options import COMMA_LIST, choice, metrics_option, option
from dashboard.cli.output import progress_bar, say_notes, write_chunks
from dashboard.cli.pool_options import duration_option, pool_options, step_option, vary_option

if TYPE_CHECKING:
    from caraway.experiments.plan import PoolOptions
    from caraway.experiments.scenario import Via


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
    via: "Via | None",
    kind: str,
    metrics: str,
    userprio: bool,
) -> None:
    """Run a simulated pool and print its samples as CSV.

    The run starts at 2026-01-01T00:00:00Z, and the same options always give the same result.
    """
    from caraway.api.arguments import split_metrics
    from caraway.experiments.commands import simulate_csv, simulate_userprio
    from caraway.experiments.run_plan import RunRequest

    request = RunRequest(options, duration, step, via, (kind,), split_metrics(metrics))
    if userprio:
        write_chunks(simulate_userprio(request, say_notes))
        return
    # A bar would be drawn in among the rows.
    with progress_bar("simulating", hidden=sys.stdout.isatty()) as progress:
        write_chunks(simulate_csv(request, say_notes, progress))


@click.command()
@pool_options
@vary_option
@duration_option
@step_option
@option("--metrics", metavar=COMMA_LIST, default="", show_default=False, help="What to compare.")
@option("--csv", "as_csv", is_flag=True, help="Print every variant's samples instead.")
def compare(
    options: "PoolOptions", duration: float | None, step: float | None, metrics: str, as_csv: bool
) -> None:
    """Run one workload under several values of a knob, or a grid of several.

    It prints waiting times, utilisation, shares and quotas, and the levels and teeth of each of
    --metrics. A knob that changes only what is published, such as a quantum, brings its own
    metrics. Without --vary, the scenario's own variants are compared.
    """
    from caraway.api.arguments import split_metrics
    from caraway.experiments.commands import compare_csv, compare_run
    from caraway.experiments.run_plan import RunRequest
    from dashboard.cli.figures import figures

    request = RunRequest(options, duration, step, metrics=split_metrics(metrics))
    if as_csv:
        with progress_bar("simulating", hidden=sys.stdout.isatty()) as progress:
            write_chunks(compare_csv(request, say_notes, progress))
        return
    notes: list[str] = []
    with progress_bar("simulating") as progress:
        result = compare_run(request, notes.extend, progress)
    say_notes(notes)
    click.echo(figures(result, request))
