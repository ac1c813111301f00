"""`caraway check`: findings, with the exit status of a monitoring plugin."""

import json
import sys
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from caraway.api.arguments import listed
from caraway.api.commands.check import Check
from dashboard.cli.options import data_option, from_environment, option, options_of
from dashboard.cli.output import say_notes
from dashboard.cli.reading import reading

if TYPE_CHECKING:
    from caraway.findings import Finding

COULD_NOT_CHECK = 3
_CRITICAL = 2


@click.command(
    help=Check.__doc__, options_metavar="(--pool NAME... | --all | --config FILE...) [OPTIONS]"
)
@click.argument("more_configs", metavar="", nargs=-1)
@options_of(Check)
@option("--json", "as_json", is_flag=True, help="Print the findings as a JSON list.")
@data_option
def check(command: Check, more_configs: tuple[str, ...], as_json: bool, data: str) -> int:
    pools, configs = command.pool, listed(command.config)
    # CARAWAY_POOL and CARAWAY_CONFIG may be set for `serve`, and what is typed wins over them.
    if from_environment("pool") and (command.all or (configs and not from_environment("config"))):
        pools = ()
    if from_environment("config") and (pools or command.all):
        configs = ()
    if not (pools or command.all or configs) or (more_configs and not configs):
        raise click.UsageError("Give --pool NAME or --config FILE..., or --all")
    command = replace(command, pool=pools, config=(*configs, *more_configs))
    with reading(data) as context:
        findings = command.findings(context)
    say_notes(command.notes)
    if as_json:
        click.echo(json.dumps([finding.as_json() for finding in findings], indent=2))
    else:
        click.echo(_report(findings) or "ok: no findings")
    return _exit_status(findings)


def report_unknown(message: str) -> None:
    """Tells a monitoring system, which reads only standard output, why nothing was checked."""
    if not sys.stdout.isatty():
        click.echo(_without_bars(f"unknown: {' '.join(message.split())}"))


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
