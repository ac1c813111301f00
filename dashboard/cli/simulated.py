"""`caraway simulate` and `compare`: runs that touch no store."""

import json
import sys
import time
from dataclasses import replace

import click

from caraway.api.what_if import CompareArguments, SimulateArguments
from caraway.errors import InputError
from dashboard.cli.options import option, options_of
from dashboard.cli.output import progress_bar, say_notes, write_chunks


@click.command()
@options_of(SimulateArguments)
@option("--userprio", is_flag=True, help="Print each variant's last `condor_userprio -l` instead.")
def simulate(arguments: SimulateArguments, userprio: bool) -> None:
    """Run a simulated pool and print its samples as CSV.

    The run starts at 2026-01-01T00:00:00Z, or a clone's with its period. The same options always
    give the same result.
    """
    from caraway.experiments.commands import simulate_csv, simulate_userprio

    request = arguments.request(time.time())
    if userprio:
        write_chunks(simulate_userprio(request, say_notes))
        return
    # A bar would be drawn in among the rows.
    with progress_bar("simulating", hidden=sys.stdout.isatty()) as progress:
        write_chunks(simulate_csv(request, say_notes, progress))


@click.command()
@options_of(CompareArguments)
@option("--csv", "as_csv", is_flag=True, help="Print every variant's samples instead.")
@option("--json", "as_json", is_flag=True, help="Print who gains and who loses as JSON.")
def compare(arguments: CompareArguments, as_csv: bool, as_json: bool) -> None:
    """Run one workload under several values of a knob, other configs, or a change to the pool.

    It prints waiting times, utilisation, shares and quotas, and the levels and teeth of each of
    --metrics. A knob that changes only what is published, such as a quantum, brings its own
    metrics. Without --vary or --variant, a change of machines or load is compared with the pool
    as it is, and with no change, the scenario's own variants are compared.

    Several --option, or a grid, are ranked by --for. With --least, it searches for the fewest
    machines that keep the limits of --for.
    """
    from caraway.experiments.commands import compare_csv, compare_run, ranked_if_grid, runner_at
    from caraway.experiments.reports.document import answer_document
    from caraway.experiments.request.options import DEFAULT_SEEDS
    from caraway.experiments.workers.runners import side_by_side
    from dashboard.cli.figures import figures

    if as_csv and as_json:
        raise InputError("--csv and --json exclude each other; give one of them")
    if as_json and arguments.seeds is None:
        arguments = replace(arguments, seeds=DEFAULT_SEEDS)
    request = arguments.request(time.time())
    if as_csv:
        if arguments.workers:
            say_notes(["samples are written as they come, so this machine runs them all"])
        with progress_bar("simulating", hidden=sys.stdout.isatty()) as progress:
            write_chunks(compare_csv(request, say_notes, progress))
        return
    notes: list[str] = []
    with (
        runner_at(arguments.workers, side_by_side, say_notes) as runner,
        progress_bar("simulating") as progress,
    ):
        result = compare_run(ranked_if_grid(request), notes.extend, progress, runner)
    say_notes(notes)
    if as_json:
        click.echo(json.dumps(answer_document(*result, notes), indent=2))
    else:
        click.echo(figures(result, request))
