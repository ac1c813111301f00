"""`caraway backtest`: how well a twin of a stored pool predicts that pool."""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import click

from caraway.api.arguments import Files, sources, time_range
from caraway.api.options import End, Option, Pool, Start
from caraway.text.times import format_time, rounded_duration
from dashboard.cli.options import data_option, option, options_of
from dashboard.cli.output import format_table, progress_bar, say, say_notes
from dashboard.cli.reading import reading

if TYPE_CHECKING:
    from caraway.clone.agreement import Agreement
    from caraway.clone.backtest import Backtest
    from caraway.clone.figures import Figures

_HEADINGS = ("Jobs", "Mean wait", "Turnaround", "Median wait", "95th percentile", "Utilisation")


@dataclass(frozen=True)
class _ClonedPool:
    pool: Pool
    config: Annotated[
        Files, Option("The pool's config, for what its daemons did not give.", "FILE", repeats=True)
    ] = ()
    start: Start = None
    end: End = None


@click.command()
@options_of(_ClonedPool)
@option("--seeds", type=int, metavar="N", help="Replays. Default: up to 15, by size.")
@option("--json", "as_json", is_flag=True, help="Print the figures and notes as one object.")
@option("--save", metavar="FILE", help="Also write the clone as a scenario file.")
@option("--anonymise", is_flag=True, help="In that file, replace the names of users and machines.")
@data_option
def backtest(
    cloned: _ClonedPool,
    seeds: int | None,
    as_json: bool,
    save: str | None,
    anonymise: bool,
    data: str,
) -> None:
    """Replay a pool's past in a twin of it, and compare that with what happened.

    The default period is the last 7 days that have jobs.
    """
    from caraway.clone import backtest as backtests
    from caraway.clone.cloning import clone_pool
    from caraway.experiments.request.clone_file import scenario_text
    from caraway.store.private_files import FILE_MODE

    if anonymise and save is None:
        raise click.UsageError("--anonymise is about the file of --save; give that too")
    period, configs = time_range(cloned.start, cloned.end, time.time()), sources(cloned.config)
    with reading(data) as context, progress_bar("Cloning") as progress:
        clone = clone_pool(context.store, cloned.pool, *period, configs, progress=progress)
    if save is not None:
        text, file = scenario_text(clone, anonymise), Path(save)
        file.touch(FILE_MODE)  # It names real users.
        file.write_text(text, encoding="utf-8")
        say(f"saved the clone as {save}")
    with progress_bar("Replaying") as progress:
        result = backtests.backtest(clone, seeds, progress)
    if as_json:
        click.echo(json.dumps(result.as_json(), indent=2))
    else:
        say_notes(result.notes)
        click.echo(_as_text(result))


def _as_text(result: "Backtest") -> str:
    start, end = map(format_time, result.period)
    seeds, count = "one replay", len(result.whole.runs)
    if count > 1 and (waits := result.whole.range_of("mean_wait")):
        least, most = map(rounded_duration, waits)
        seeds = f"the most typical of {count} replays, with mean waits of {least} to {most}"
    rows = [["", "", *_HEADINGS, "Verdict"], *_rows("Pool", result.whole, result.verdict)]
    for name, own in result.submitters.items():
        rows += _rows(name, own, own.verdict)
    blocks = (
        f"From {start} to {end}. Simulated figures are of {seeds}.\n{result.summary}",
        format_table(rows, left=[0, 1, len(rows[0]) - 1]),
        format_table(result.facts, left=[0, 1, 2]),
    )
    return "\n\n".join(blocks)


def _rows(name: str, own: "Agreement", verdict: str) -> list[list[str]]:
    def cells(figures: "Figures") -> list[str]:
        waits = figures.mean_wait, figures.turnaround, figures.median_wait, figures.p95_wait
        used = "" if figures.utilisation is None else f"{figures.utilisation:.1%}"
        return [
            f"{figures.jobs:,}",
            *("" if w is None else rounded_duration(w) for w in waits),
            used,
        ]

    apart = f"{own.set_apart:,} left out" if own.set_apart else ""
    return [
        [name, "observed", *cells(own.observed), verdict],
        ["", "simulated", *cells(own.simulated), apart],
    ]
