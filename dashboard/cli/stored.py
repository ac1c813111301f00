"""`caraway import`, `delete`, `backup` and `restore`: what the store holds."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import click

from caraway.api.arguments import moment
from caraway.errors import InputError
from caraway.model.kinds import KINDS
from caraway.text.counts import count_of
from dashboard.cli.options import choice, data_option, from_environment, option
from dashboard.cli.output import progress_bar, say


@click.command("import")
@click.argument("paths", metavar="FILE...", nargs=-1, required=True)
@option("--pool", metavar="NAME", help="The pool to store them under. A CSV export names its own.")
@option("--kind", type=choice(*KINDS), help="The kind of ad, where a file does not say.")
@option("--time", "taken", metavar="T", help="When the ads were taken, where they do not say.")
@data_option
def import_(
    paths: tuple[str, ...], pool: str | None, kind: str | None, taken: str | None, data: str
) -> None:
    """Store saved ads, jobs or CSV.

    Takes `condor_status`, `condor_q` and `condor_history` with `-l`, `-json` or `-xml`,
    `condor_userprio -l`, history and epoch files, job event logs, schedd_daemon_history, a CSV
    that Caraway exported, and a CSV of polled ads. FILE may be - for standard input. If any file
    fails, nothing is stored.
    """
    from caraway.store import Store
    from collectors.files.importer import import_files

    when = moment("time", taken, time.time())
    with ExitStack() as stack:
        files = [(path, stack.enter_context(_open(path))) for path in paths]
        store = stack.enter_context(Store.open(data))
        progress = stack.enter_context(progress_bar("importing"))
        # CARAWAY_POOL may be set for `serve`, and must not merge an export into that pool.
        rename = not from_environment("pool")
        report = import_files(store, files, pool, kind, when, progress, rename=rename)
    click.echo(report.summary())


def _open(path: str) -> BinaryIO:
    try:
        return click.open_file(path, "rb")  # type: ignore[return-value]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give the path of a readable file") from None


@click.command()
@click.argument("pool")
@option("--yes", is_flag=True, help="Erase it. Without this, only say what would be lost.")
@data_option
def delete(pool: str, yes: bool, data: str) -> None:
    """Erase a POOL and all its history.

    It must not be one that is being sampled.
    """
    from caraway.analysis.series.lookup import find_pool
    from caraway.store import Store
    from caraway.text.times import format_time
    from collectors.sampler.health import read_health

    with Store.open(data, create=False) as store:
        if yes:
            # A deletion that was cut short has left its pool with no name.
            store.finish_erasing()
        origin = find_pool(store, pool).origin
        health = read_health(store, time.time())
        if health.sampling and pool in health.pools:
            raise InputError(f"{pool} is being sampled by {health.process}; stop that first")
        span = store.span(pool)
        held = f"samples from {' to '.join(map(format_time, span))}" if span else "no samples"
        if count := store.count_jobs(pool):
            held += f", and {count_of(count, 'job')} and their usage"
        what = f"the {origin} pool {pool}, with {held}"
        if not yes:
            raise InputError(f"this would erase {what}; add --yes to do so")
        store.delete_pool(pool)
        say(f"erased {what}")


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@data_option
def backup(file: Path, data: str) -> None:
    """Copy all history into a new FILE. Sampling can go on meanwhile."""
    from caraway.store.opening import back_up

    description, damage = back_up(data, file)
    for line in damage:
        say(f"warning: {line}")
    say(f"copied {description} to {file}")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@data_option
def restore(file: Path, data: str) -> None:
    """Fill a new folder or an empty database from a backup."""
    from caraway.store import Store

    with Store.open(data) as store:
        for line in store.restore(file):
            say(f"warning: {line}")
        say(f"restored {file} into {store.description}")
