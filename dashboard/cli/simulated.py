"""`caraway simulate` and `compare`: runs that touch no store."""

import json
import sys
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from caraway.errors import InputError
from caraway.model.kinds import KINDS
from dashboard.cli.options import COMMA_LIST, choice, metrics_option, option
from dashboard.cli.output import progress_bar, say_notes, write_chunks
from dashboard.cli.pool_options import (
    clone_options,
    duration_option,
    pool_options,
    step_option,
    vary_option,
)

if TYPE_CHECKING:
    from caraway.experiments.request.options import PoolOptions
    from caraway.experiments.request.scenario import Via


@click.command()
@clone_options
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

    The run starts at 2026-01-01T00:00:00Z, or a clone's with its period. The same options always
    give the same result.
    """
    from caraway.api.arguments import split_metrics
    from caraway.experiments.commands import simulate_csv, simulate_userprio
    from caraway.experiments.plan.run_plan import RunRequest

    request = RunRequest(options, duration, step, via, (kind,), split_metrics(metrics))
    if userprio:
        write_chunks(simulate_userprio(request, say_notes))
        return
    # A bar would be drawn in among the rows.
    with progress_bar("simulating", hidden=sys.stdout.isatty()) as progress:
        write_chunks(simulate_csv(request, say_notes, progress))


@click.command()
@clone_options
@pool_options
@vary_option
@option(
    "--variant",
    "variants",
    metavar="NAME=FILE",
    multiple=True,
    help="A whole config to run beside the present one, in place of every --config.",
)
@option(
    "--seeds",
    type=int,
    metavar="N",
    help="Run each variant this often, with the daemons' jitter, and say who gains and who loses."
    " Default: 5 with --json, a clone, --variant or a change of machines, load or users.",
)
@duration_option
@step_option
@option("--metrics", metavar=COMMA_LIST, default="", show_default=False, help="What to compare.")
@option("--csv", "as_csv", is_flag=True, help="Print every variant's samples instead.")
@option("--json", "as_json", is_flag=True, help="Print who gains and who loses as JSON.")
def compare(
    options: "PoolOptions",
    duration: float | None,
    step: float | None,
    metrics: str,
    as_csv: bool,
    as_json: bool,
) -> None:
    """Run one workload under several values of a knob, other configs, or a change to the pool.

    It prints waiting times, utilisation, shares and quotas, and the levels and teeth of each of
    --metrics. A knob that changes only what is published, such as a quantum, brings its own
    metrics. Without --vary or --variant, a change of machines or load is compared with the pool
    as it is, and with no change, the scenario's own variants are compared.
    """
    from caraway.api.arguments import split_metrics
    from caraway.experiments.commands import compare_csv, compare_run
    from caraway.experiments.plan.run_plan import RunRequest
    from caraway.experiments.reports.document import answer_document
    from caraway.experiments.request.options import DEFAULT_SEEDS
    from caraway.experiments.workers.side_by_side import side_by_side
    from dashboard.cli.figures import figures

    if as_csv and as_json:
        raise InputError("--csv and --json exclude each other; give one of them")
    if as_json and options.seeds is None:
        options = replace(options, seeds=DEFAULT_SEEDS)
    request = RunRequest(options, duration, step, metrics=split_metrics(metrics))
    if as_csv:
        with progress_bar("simulating", hidden=sys.stdout.isatty()) as progress:
            write_chunks(compare_csv(request, say_notes, progress))
        return
    notes: list[str] = []
    with progress_bar("simulating") as progress:
        result = compare_run(request, notes.extend, progress, side_by_side)
    say_notes(notes)
    if as_json:
        click.echo(json.dumps(answer_document(*result, notes), indent=2))
    else:
        click.echo(figures(result, request))
