"""A pool's findings: each with its cause, evidence and remedy, and where to look."""

import re
from collections.abc import Sequence

from dash import html
from dash.development.base_component import Component

from caraway.alerts.links import ChartLinks
from caraway.alerts.notices import CHART_MARGIN
from caraway.errors import InputError
from caraway.findings import Finding
from caraway.model.kinds import KINDS
from caraway.model.records import PoolInfo
from caraway.text.times import format_time, parse_time
from dashboard.context.view import View
from dashboard.widgets import blocks, readable
from dashboard.widgets.blocks import Part

MAX_SHOWN = 30
# The shortest default range. A fault that began within it needs no range of its own.
SHORTEST_CHART = 300
UTC_TIME = re.compile(r"2[01]\d\d-[01]\d-[0-3]\dT\d\d:\d\d:\d\dZ")


def _links(view: View, pool: PoolInfo, finding: Finding) -> list[Part]:
    page, params = ChartLinks(view.history).to(pool.name, finding)
    if finding.since and finding.since - CHART_MARGIN < view.now - SHORTEST_CHART:
        params |= {"from": [format_time(max(finding.since - CHART_MARGIN, 0))], "to": []}
    links: list[Part] = [blocks.link("See the chart", view.visit(page, pool.name, params))]
    if finding.id == "sawtooth":
        address = view.visit("compare/re-window", pool.name, {"name": params.get("name")})
        links.append(blocks.link("Compare quanta on this data", address))
    if finding.scenario:
        address = view.link("scenarios", {"scenario": finding.scenario})
        links.append(blocks.link("See it reproduced, with the remedy", address))
    return links


def _evidence(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_evidence, value))
    return readable.number(value) if isinstance(value, float) or value is None else str(value)


def local_times(view: View, text: str) -> str:
    """Findings spell their times in UTC, for the command line."""
    try:
        return UTC_TIME.sub(lambda time: view.moment(parse_time(time[0], view.now)), text)
    except InputError:
        return text  # A name that only looks like a time.


def with_code(view: View, text: str) -> list[str | Component]:
    """Expressions stand in backticks. The rest holds users' text, so it is never Markdown."""
    pieces = local_times(view, text).split("`")
    return [html.Code(piece) if place % 2 else piece for place, piece in enumerate(pieces)]


def _finding(view: View, pool: PoolInfo, alike: Sequence[Finding]) -> Component:
    finding, *others = alike
    evidence = "; ".join(
        f"{key.replace('_', ' ')} {_evidence(value)}" for key, value in finding.evidence.items()
    )
    details = [
        html.P(finding.cause),
        html.P(
            f"{finding.id}, {finding.name}."
            + (evidence and f" Evidence: {local_times(view, evidence)}"),
            className="help",
        ),
        blocks.config_lines(finding.remedy) if finding.remedy else None,
        html.P(_links(view, pool, finding), className="links"),
    ]
    is_of_one = finding.kind != "slots" and finding.name != pool.name
    several = is_of_one and view.history.names(pool.name, finding.kind)[1:]
    whose = f" {finding.name} and {len(others)} more" if others else f" {finding.name}"
    name = html.Span(whose, className="help") if several else None
    summary = [blocks.badge(finding.severity), *with_code(view, finding.summary), name]
    return blocks.finding(f"finding {pool.name} {' '.join(finding.key)}", summary, details)


def is_curiosity(finding: Finding) -> bool:
    """A quirk of the negotiator's statistics, which is no trouble and stays on its page."""
    return finding.severity == "info" and KINDS[finding.kind].page == KINDS["negotiator"].page


def findings_list(view: View, pool: PoolInfo, findings: Sequence[Finding]) -> Component:
    """A hundred schedds with the same teeth are one line."""
    if not findings:
        return html.P("No findings in the last hour of samples.", className="finding help")
    alike: dict[tuple[str, str, str], list[Finding]] = {}
    for finding in findings:
        alike.setdefault((finding.id, finding.severity, finding.summary), []).append(finding)
    shown = [_finding(view, pool, group) for group in list(alike.values())[:MAX_SHOWN]]
    if len(alike) > MAX_SHOWN:
        more = f"And {len(alike) - MAX_SHOWN} more, which caraway check lists in full."
        shown.append(html.P(more, className="finding help"))
    return html.Div(shown)
