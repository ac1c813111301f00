"""Pools, variants or quanta in columns on shared axes, or overlaid."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from dash import html
from dash.development.base_component import Component

from caraway.analysis.pool.shares import Accounts, negotiators
from caraway.analysis.pool.summary import leading_names
from caraway.analysis.series.query import Query, metric_names
from caraway.model.kinds import KINDS
from caraway.model.metrics import canonical, describe
from caraway.model.records import PoolInfo
from dashboard.charts import charts
from dashboard.charts.cards import card
from dashboard.charts.charts import Chart
from dashboard.charts.figures import Stroke, Trace, shared_scale
from dashboard.charts.names import Leading
from dashboard.context.view import View
from dashboard.context.zone import Zone
from dashboard.widgets import blocks, controls
from dashboard.widgets.blocks import Part

MAX_SIDES = 6
MAX_ROWS = 8
# As a share of a chart's height.
LINE_THICKNESS = 0.01
# "dash" is kept for true counts.
STROKES: tuple[Stroke, ...] = ("solid", "longdash", "dot", "dashdot")
GROUP_METRICS = ("ConfigQuota", "EffectiveQuota", "SubtreeQuota", "Requested")


class Side(NamedTuple):
    """One column. With a window and quantum, the pool's `Recent*` values are redrawn."""

    label: str
    pool: PoolInfo
    config_lines: str = ""
    badge: str = ""
    window: int | None = None
    quantum: int | None = None
    verdict: str = ""
    # Its values would flatten the other sides' charts.
    own_scale: bool = False
    # The first and last time, where that is not the page's range.
    span: tuple[int, int] | None = None

    def own_view(self, view: View) -> View:
        if self.span is None:
            return view
        own = copy(view)
        own.range, own.zone = self.span, Zone.over(view.tzinfo, *self.span)
        return own


class ChartRow(NamedTuple):
    title: str
    kind: str
    metrics: tuple[str, ...]
    help: str = ""

    @classmethod
    def named(cls, text: str) -> "ChartRow":
        """From `Metric` for a schedd's, or `kind:Metric`."""
        kind, _, metric = text.rpartition(":")
        return cls(canonical(metric), kind or "schedd", (canonical(metric),))

    @property
    def is_windowed(self) -> bool:
        return len(self.metrics) == 1 and describe(self.kind, self.metrics[0]).value == "recent"


def metric_options(
    view: View, pools: Sequence[PoolInfo], kinds: Iterable[str] = KINDS
) -> list[str]:
    return [
        metric if kind == "schedd" else f"{kind}:{metric}"
        for kind in kinds
        for metric in sorted({m for p in pools for m in metric_names(view.history, p.name, kind)})
    ]


def chosen_rows(view: View, options: Sequence[str], default: Sequence[str]) -> list[ChartRow]:
    known = {option.lower() for option in options}
    chosen = view.chosen("metric", options, MAX_ROWS)
    return [
        ChartRow.named(metric) for metric in chosen or [m for m in default if m.lower() in known]
    ]


def metric_controls(view: View, options: Sequence[str], default: Sequence[str]) -> list[Part]:
    chosen = view.params.getlist("metric") or [metric for metric in default if metric in options]
    overlaid = "overlay" in view.params
    layouts = [
        ("Columns", view.href({"overlay": None}), not overlaid),
        ("Overlay", view.href({"overlay": "1"}), overlaid),
    ]
    return [
        controls.choice("Metrics", "metric", options, chosen, "Add a metric", limit=MAX_ROWS),
        controls.segments("Layout", layouts),
    ]


def schedd_of(view: View, pool: PoolInfo) -> str | None:
    """The schedd named in the URL if this pool has it, else its busiest."""
    schedds = view.history.names(pool.name, "schedd")
    if view.params.get("name") in schedds:
        return view.params["name"]
    if len(schedds) > 1:
        busiest = leading_names(
            view.history, pool.name, "schedd", "RecentJobsSubmitted", *view.range
        )
        schedds = busiest or schedds
    return next(iter(schedds), None)


def _names(view: View, pool: PoolInfo, row: ChartRow) -> list[str]:
    """The highest first."""
    if row.kind == "schedd" and (row.is_windowed or not view.shows_run):
        return [name] if (name := schedd_of(view, pool)) else []
    if row.kind != "schedd" and view.params.get("name") in view.history.names(pool.name, row.kind):
        return [view.params["name"]]
    if row.kind == "accounting":
        return _leading_accounts(view, pool, of_groups=row.metrics[0] in GROUP_METRICS)
    return leading_names(view.history, pool.name, row.kind, row.metrics[0], *view.range)


def _leading_accounts(view: View, pool: PoolInfo, of_groups: bool) -> list[str]:
    ranked = []
    for negotiator in negotiators(view.history, pool.name):
        accounts = Accounts(view.history, pool.name, negotiator, *view.range)
        wanted = accounts.groups if of_groups else accounts.submitters
        ranked += accounts.by_use(wanted or [*accounts.groups, *accounts.submitters])
    return ranked


def _chart(view: View, side: Side, row: ChartRow, colour: str) -> Chart:
    leading = Leading.of(_names(view, side.pool, row))
    shown = tuple(leading.shown)
    truth = (f"True{row.metrics[0]}",) if row.is_windowed else ()
    metrics = (*row.metrics, *truth)
    query = Query(
        (side.pool.name,), row.kind, shown, metrics, *view.range, side.window, side.quantum
    )
    labels = dict.fromkeys(truth, "true count")
    if row.is_windowed:
        labels[row.metrics[0]] = "redrawn" if side.quantum else "published"
    lone = len(shown) <= 1 and len(row.metrics) == 1
    chart = Chart(
        row.title,
        [query],
        row.help or describe(row.kind, row.metrics[0]).help,
        "lines" if row.kind in ("schedd", "cycle") else "steps",
        labels,
        {side.pool.name: colour} if lone else {},
        side.label,
    )
    return charts.of_leading(view, chart, leading) if len(shown) > 1 else chart


def _head(side: Side, colour: str) -> Component:
    verdict = [html.P(side.verdict, className="verdict")] if side.verdict else []
    badges = [blocks.badge(side.badge) if side.badge else None, blocks.badge(side.pool.origin)]
    *above, last = [html.H2(side.label), *verdict]
    line = html.Div([last, html.Div(badges, className="tools")], className="card-head")
    return html.Div([*above, line], className="card column-head", style={"--colour": colour})


def _stacks(cells: Sequence[Sequence[Part]]) -> Component:
    """Columns whose rows line up. More than three go in two bands, or teeth would merge."""
    across = len(cells) if len(cells) <= 3 else (len(cells) + 1) // 2
    style = {"--columns": across, "--rows": len(cells[0])}
    stacks = [html.Div(list(cell), className="column") for cell in cells]
    return html.Div(stacks, className="columns", style=style)


def _overlap(one: Trace, other: Trace) -> float:
    """The share of `other` that is drawn on top of `one`."""
    # Thinning keeps different moments of each.
    below = np.interp(other.times, one.times, one.values, left=np.nan, right=np.nan)
    gaps = np.abs(other.values - below)
    gaps = gaps[np.isfinite(gaps)]
    thickness = LINE_THICKNESS * np.nanmax(np.abs(one.values))
    return float(np.mean(gaps <= thickness)) if len(gaps) else 0


def _told_apart(traces: Sequence[Trace]) -> list[Trace]:
    """A line that lies on another is broken, so that the one below shows through."""
    drawn: list[Trace] = []
    for trace in traces:
        hidden = {below.dash for below in drawn if _overlap(below, trace) > 0.5}
        free = (stroke for stroke in STROKES if stroke not in hidden)
        if trace.dash in hidden and trace.dash != "dash":
            trace = trace._replace(dash=next(free, "dot"))
        drawn.append(trace)
    return drawn


def _row_cards(view: View, sides: Sequence[Side], row: ChartRow) -> list[Component]:
    """A chart for each side, on one scale of values unless a side has its own."""
    palette = charts.palette_of(view)
    views = [side.own_view(view) for side in sides]
    own = [_chart(views[n], side, row, palette.nth(n)) for n, side in enumerate(sides)]
    lines = [_told_apart(charts.read_traces(views[n], chart)) for n, chart in enumerate(own)]
    sharing = [each for side, each in zip(sides, lines, strict=True) if not side.own_scale]
    shared = shared_scale([trace for traces in sharing for trace in traces])
    cards = []
    for place, (chart, traces) in enumerate(zip(own, lines, strict=True)):
        scale = shared
        if sides[place].own_scale:
            scale = shared_scale(traces)
            chart = replace(chart, help="On a scale of its own")
        key = f"{place}-{row.kind}-{row.title}"
        cards.append(card(view, charts.draw(views[place], key, chart, traces, scale)))
    return cards


def columns(view: View, sides: Sequence[Side], rows: Sequence[ChartRow]) -> list[Part]:
    palette = charts.palette_of(view)
    heads = [_head(side, palette.nth(place)) for place, side in enumerate(sides)]
    lines = [blocks.config_lines(s.config_lines) if s.config_lines else html.Div() for s in sides]
    if "overlay" in view.params and not sides[0].span:
        overlaid = [_overlaid(view, sides, row) for row in rows]
        return [_stacks([[head] for head in heads]), *overlaid, _stacks([[each] for each in lines])]
    cards = [_row_cards(view, sides, row) for row in rows]
    return [_stacks(list(zip(heads, *cards, lines, strict=True)))]


def _overlaid(view: View, sides: Sequence[Side], row: ChartRow) -> Component:
    palette = charts.palette_of(view)
    traces: list[Trace] = []
    truths: list[Trace] = []
    queries: list[Query] = []
    for index, side in enumerate(sides):
        colour = palette.nth(index)
        chart = _chart(view, side, row, colour)
        found = charts.read_traces(view, chart)
        own = [trace for trace in found if trace.dash != "dash"]
        for place, trace in enumerate(own):
            label = f"{side.label}, {trace.label}" if own[1:] else side.label
            dash = STROKES[place % len(STROKES)]
            traces.append(trace._replace(label=label, colour=colour, dash=dash))
        truths += [
            trace._replace(label=f"{side.label}, {trace.label}", colour=colour)
            for trace in found
            if trace.dash == "dash"
        ]
        queries += chart.queries
    # Sides with different windows or loads each have a true count of their own.
    if truths and all(_overlap(truths[0], truth) > 0.98 for truth in truths):
        truths = [truths[0]._replace(label="true count", colour=palette.text)]
    whole = replace(chart, queries=_merged(queries), subject="")
    key = f"overlay-{row.kind}-{row.title}"
    return card(view, charts.draw(view, key, whole, _told_apart(traces) + truths))


def _merged(queries: Sequence[Query]) -> list[Query]:
    """One query for all the pools, unless they are redrawn in different ways."""
    if any(query.quantum for query in queries):
        return list(queries)
    pools = tuple(pool for query in queries for pool in query.pools)
    shown = tuple({name: None for query in queries for name in query.names})
    return [replace(queries[-1], pools=pools, names=shown)]
