"""`caraway check`: findings, with the exit status of a monitoring plugin."""

import json
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from caraway.errors import CarawayError
from caraway.model.records import AD_LIFETIME
from caraway.text.source import read_source
from dashboard.cli.options import (
    data_option,
    from_environment,
    load_thresholds,
    option,
    thresholds_option,
)
from dashboard.cli.output import say, say_notes

if TYPE_CHECKING:
    from caraway.findings import Finding
    from caraway.model.history import History

COULD_NOT_CHECK = 3


@click.command(options_metavar="(--pool NAME | --config FILE...) [OPTIONS]")
@click.argument("more_configs", metavar="", nargs=-1)
@option("--pool", metavar="NAME", help="Judge the last hour that this stored pool has data for.")
@data_option
@option("--config", "configs", metavar="FILE...", multiple=True, help="Judge config files alone.")
@thresholds_option
@option("--json", "as_json", is_flag=True, help="Print the findings as a JSON list.")
def check(
    more_configs: tuple[str, ...],
    pool: str | None,
    data: str,
    configs: tuple[str, ...],
    thresholds: str | None,
    as_json: bool,
) -> int:
    """Report what misleads or is wrong in a pool.

    The exit status is 0, 1 or 2 for a worst finding of info, warning or critical, and 3 if
    nothing could be checked.
    """
    from caraway.findings import exit_status

    # CARAWAY_POOL may be set for `serve`, and what is typed wins over the environment.
    if configs and from_environment("pool"):
        pool = None
    elif pool is not None and from_environment("configs"):
        configs = ()
    if (pool is None) == (not configs) or (more_configs and not configs):
        raise click.UsageError("Give either --pool NAME or --config FILE...")
    if pool is None:
        findings = _check_configs([*configs, *more_configs], thresholds)
    else:
        findings = _check_stored(pool, data, thresholds)
    if as_json:
        click.echo(json.dumps([finding.as_json() for finding in findings], indent=2))
    else:
        click.echo("\n\n".join(map(_describe, findings)) or "ok: no findings")
    return exit_status(findings)


def _check_configs(paths: list[str], thresholds: str | None) -> "list[Finding]":
    from caraway.condor.config import read_config
    from caraway.findings import check_config

    config = read_config([read_source(Path(path)) for path in paths])
    findings = check_config(config, load_thresholds(thresholds))
    say_notes(config.notes)
    return findings


def _check_stored(pool: str, data: str, thresholds: str | None) -> "list[Finding]":
    from caraway.findings import check_pool
    from caraway.store import Store
    from dashboard.shell.console import edited_thresholds

    levels = load_thresholds(thresholds)
    with Store.open(data, create=False) as store:
        if thresholds is None:
            levels = edited_thresholds(store) or levels
        findings = check_pool(store, pool, levels, _present(store, pool))
        for problem in store.problems():
            say(f"warning: {problem}")
    return findings


def _present(history: "History", pool: str) -> int:
    """The time at which a pool is judged: now if it is live, else its newest sample's."""
    from caraway.analysis.series.lookup import find_pool
    from caraway.text.times import format_time

    origin = find_pool(history, pool).origin
    span = history.span(pool)
    if span is None:
        poll = history.last_poll(pool)
        raise CarawayError(f"{pool} has no samples yet" + (f": {poll.message}" if poll else ""))
    if origin != "live":
        return span[1]
    now = int(time.time())
    if now - span[1] > AD_LIFETIME:
        raise CarawayError(
            f"the newest sample of {pool} is from {format_time(span[1])}, more than"
            f" {AD_LIFETIME} s ago; see whether `caraway serve` is running and can reach it"
        )
    return now


def _describe(finding: "Finding") -> str:
    subject = f" ({finding.name})" if finding.name else ""
    lines = [f"{finding.severity}: {finding.id}{subject}: {finding.summary}", f"  {finding.cause}"]
    lines += [f"    {line}" for line in finding.remedy.splitlines()]
    return "\n".join(lines)
