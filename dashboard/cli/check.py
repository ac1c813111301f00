"""`caraway check`: findings, with the exit status of a monitoring plugin."""

import json
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from caraway.errors import CarawayError
from caraway.text.source import read_source
from dashboard.cli.options import (
    alerts_option,
    data_option,
    from_environment,
    load_alerts_beside,
    load_thresholds,
    option,
    thresholds_option,
)
from dashboard.cli.output import say, say_notes

if TYPE_CHECKING:
    from caraway.condor.config import Config
    from caraway.findings import Finding
    from caraway.findings.rules import Rule
    from caraway.findings.thresholds import Thresholds

COULD_NOT_CHECK = 3
_CRITICAL = 2


@click.command(options_metavar="(--pool NAME... | --all | --config FILE...) [OPTIONS]")
@click.argument("more_configs", metavar="", nargs=-1)
@option(
    "--pool",
    "pools",
    metavar="NAME",
    multiple=True,
    help="Judge the last hour that this stored pool has data for.",
)
@option("--all", "every_pool", is_flag=True, help="Judge every stored pool.")
@data_option
@option(
    "--config",
    "configs",
    metavar="FILE...",
    multiple=True,
    help="Judge config files. With a pool they are its own, and no remedy repeats what they set.",
)
@thresholds_option
@alerts_option
@option("--json", "as_json", is_flag=True, help="Print the findings as a JSON list.")
def check(
    more_configs: tuple[str, ...],
    pools: tuple[str, ...],
    every_pool: bool,
    data: str,
    configs: tuple[str, ...],
    thresholds: tuple[str, ...],
    alerts: tuple[str, ...],
    as_json: bool,
) -> int:
    """Report what misleads or is wrong in a pool.

    The exit status is 0, 1 or 2 for a worst finding of info, warning or critical. It is 3 if
    something could not be checked and nothing is critical. Without --alerts, the rules are those
    of the server that last sampled into the store. It notifies nobody.
    """
    from caraway.findings import check_config
    from caraway.findings.thresholds_file import DEFAULT_THRESHOLDS

    # CARAWAY_POOL and CARAWAY_CONFIG may be set for `serve`, and what is typed wins over them.
    if from_environment("pools") and (every_pool or (configs and not from_environment("configs"))):
        pools = ()
    if from_environment("configs") and (pools or every_pool):
        configs = ()
    if not (pools or every_pool or configs) or (more_configs and not configs):
        raise click.UsageError("Give --pool NAME or --config FILE..., or --all")
    config = _read_configs([*configs, *more_configs]) if configs else None
    levels = load_thresholds(thresholds)
    rules = load_alerts_beside(alerts, data).rules if alerts else None
    if config is not None and not (pools or every_pool):
        findings = check_config(config, levels or DEFAULT_THRESHOLDS)
    else:
        findings = _judge_pools(data, pools, every_pool, levels, config, rules)
    say_notes(config.notes if config else ())
    if as_json:
        click.echo(json.dumps([finding.as_json() for finding in findings], indent=2))
    else:
        click.echo(_report(findings) or "ok: no findings")
    return _exit_status(findings)


def report_unknown(message: str) -> None:
    """Tells a monitoring system, which reads only standard output, why nothing was checked."""
    if not sys.stdout.isatty():
        click.echo(_without_bars(f"unknown: {' '.join(message.split())}"))


def _read_configs(paths: list[str]) -> "Config":
    from caraway.condor.config import read_config

    return read_config([read_source(Path(path)) for path in paths])


def _judge_pools(
    data: str,
    pools: tuple[str, ...],
    every_pool: bool,
    thresholds: "Thresholds | None",
    config: "Config | None",
    rules: "tuple[Rule, ...] | None",
) -> "list[Finding]":
    """Where there may be several pools, each finding's evidence names its own."""
    from caraway.findings import worst_first
    from caraway.findings.judge import judge_pool
    from caraway.store import Store

    findings = []
    with Store.open(data, create=False) as store:
        stored = [pool.name for pool in store.pools()] if every_pool else []
        names = list(dict.fromkeys([*pools, *stored]))
        if not names:
            raise CarawayError("no pool is stored yet")
        for name in names:
            label = {"pool": name} if every_pool or len(names) > 1 else {}
            for finding in judge_pool(store, name, time.time(), thresholds, config, rules):
                findings.append(replace(finding, evidence={**label, **finding.evidence}))
        for problem in store.problems():
            say(f"warning: {problem}")
    return worst_first(findings)


def _exit_status(findings: "list[Finding]") -> int:
    from caraway.findings import exit_status

    status = exit_status(findings)
    return COULD_NOT_CHECK if status < _CRITICAL and any(map(_is_unknown, findings)) else status


def _is_unknown(finding: "Finding") -> bool:
    from caraway.findings import CHECK_FAILED
    from caraway.findings.judge import NOT_SAMPLED

    return finding.id in (NOT_SAMPLED, CHECK_FAILED)


def _report(findings: "list[Finding]") -> str:
    """Findings with the same cause and remedy share one paragraph."""
    alike: dict[tuple[str, str, str], list[Finding]] = {}
    for finding in findings:
        alike.setdefault((finding.severity, finding.cause, finding.remedy), []).append(finding)
    paragraphs = (
        [*map(_heading, group), f"  {cause}", *(f"    {line}" for line in remedy.splitlines())]
        for (_, cause, remedy), group in alike.items()
    )
    return _without_bars("\n\n".join(map("\n".join, paragraphs)))


def _heading(finding: "Finding") -> str:
    state = "unknown" if _is_unknown(finding) else finding.severity
    subject = f" ({finding.name})" if finding.name else ""
    if finding.evidence.get("pool", finding.name) != finding.name:
        subject += f" in {finding.evidence['pool']}"
    return f"{state}: {finding.id}{subject}: {finding.summary}"


def _without_bars(text: str) -> str:
    """Nagios takes all that follows a bar for performance data. Only names can hold one."""
    return text.replace("|", "\N{BROKEN BAR}")
