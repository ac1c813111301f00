"""Run the named benchmarks, or the usual ones, and print the tables of docs/benchmarks.md."""

import gc
import sys
import time
import traceback
from importlib import import_module

import click

from benchmarks.result import HEADER
from benchmarks.support.measuring import MissingProgramError
from dashboard.cli.main import GC_THRESHOLD

TABLES = {
    "The large site": ("large_site", "large_poll", "metrics", "why_idle"),
    "Jobs": ("job_records",),
    "Samples": ("storage", "profile", "csv_export", "ad_import"),
    "The twin": ("engine", "backtest"),
    "Serving": ("serving",),
    "False alarms": ("outages",),
    "Real daemons": ("schedd_cost", "why_real"),
}
NAMES = [name for names in TABLES.values() for name in names]
# Each takes minutes, and its figures are on the page of its subject.
ONLY_BY_NAME = ("outages", "schedd_cost", "why_real")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--scale", default=1.0, help="Multiply the usual size. Targets apply at 1 only.")
def main(names: tuple[str, ...], scale: float) -> None:
    # As in the command. Peers that run in this process get it too.
    gc.set_threshold(GC_THRESHOLD)
    wanted, failed = set(names) or set(NAMES).difference(ONLY_BY_NAME), []
    for title, members in TABLES.items():
        if chosen := [name for name in members if name in wanted]:
            click.echo(f"## {title}\n\n{HEADER}")
            failed += [name for name in chosen if not _print_rows(name, scale)]
            click.echo()
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


def _print_rows(name: str, scale: float) -> bool:
    """False if it failed, which costs the others nothing."""
    began = time.monotonic()
    try:
        for result in import_module(f"benchmarks.{name}").run(scale):
            click.echo(result.row(judged=scale == 1))
    except MissingProgramError as error:
        click.echo(f"{name} was skipped: {error}", err=True)
    except Exception:
        traceback.print_exc()
        return False
    click.echo(f"{name} took {time.monotonic() - began:.0f} s", err=True)
    return True


if __name__ == "__main__":
    main()
