"""A chart is a title and the queries behind it. Its CSV links run those same queries."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from dash.development.base_component import Component

from caraway.analysis.series.query import Query
from caraway.analysis.series.thinning import OTHERS, Line, lines, stack_with_others
from caraway.boards.board import MAX_METRICS_IN_CHART, MAX_TITLE, Pin
from caraway.model.kinds import KINDS
from caraway.model.metrics import describe, is_declared
from caraway.model.samples import Samples, add
from caraway.state import PoolState
from caraway.state.staleness import is_fresh
from caraway.text.spelling import short_names
from caraway.text.times import format_time
from dashboard.charts.cards import card
from dashboard.charts.figures import (
    Axes,
    Figure,
    Scale,
    Style,
    Trace,
    shared_scale,
    snapshot_figure,
    time_figure,
)
from dashboard.charts.marks import marks_of
from dashboard.charts.names import Leading, name_colours, others_label
from dashboard.charts.palette import DARK, LIGHT, Palette
from dashboard.context.drawn_chart import DrawnChart
from dashboard.context.run_links import run_params
from dashboard.context.view import View
from dashboard.widgets import blocks, readable

# About one per pixel of a wide chart. Each gives its minimum and maximum.
BUCKETS = 700
WALL_FONT_SIZE = 14
KIOSK_FONT_SIZE, WIDE_KIOSK_FONT_SIZE = 16, 26
# A link with more names than this could pass what a proxy accepts, so it asks for all.
MAX_NAMES_IN_LINK = 60
FIGURE_TEXTS = {"ratio": readable.percent, "s": readable.duration}


class Others(NamedTuple):
    """The names that a stack of one query does not draw, and their total for its last band."""

    names: Sequence[str]
    total: Samples | None = None
    # The CSV of the whole stack, where that is not every name of the query's kind.
    csv_address: str = ""


@dataclass(frozen=True)
class Chart:
    title: str
    queries: Sequence[Query]
    help: str = ""
    style: Style = "lines"
    # Legend text and colour by pool, name or metric, where the usual ones will not do.
    labels: Mapping[str, str] = field(default_factory=dict)
    colours: Mapping[str, str] = field(default_factory=dict)
    # What a saved picture says besides the title. The pool's label, if empty.
    subject: str = ""
    others: Others | None = None
    # Whether its page works the traces out, so that a board must ask the page for them.
    has_own_traces: bool = False

    @property
    def is_stack(self) -> bool:
        return self.style in ("stacked", "bars")


class Panel(NamedTuple):
    """A chart as a page lists it: `metrics` maps each metric to its legend text."""

    title: str
    metrics: Mapping[str, str]
    help: str = ""
    style: Style = "lines"

    def chart(self, view: View, kind: str, names: Sequence[str] = (), total: bool = False) -> Chart:
        query = view.query(kind, list(self.metrics), names, total=total)
        return Chart(self.title, [query], self.help, self.style, self.metrics)


def palette_of(view: View) -> Palette:
    palette = DARK if view.viewer.dark else LIGHT
    if view.is_kiosk:
        size = WIDE_KIOSK_FONT_SIZE if view.viewer.wall else KIOSK_FONT_SIZE
        return palette._replace(font_size=size, line_width=size / 6)
    return palette._replace(font_size=WALL_FONT_SIZE) if view.viewer.wall else palette


def of_leading(view: View, chart: Chart, leading: Leading) -> Chart:
    """A chart of one query, for the leading names. A stack has a band for the rest."""
    [query] = chart.queries
    has_band = chart.style == "stacked" and len(query.pools) == len(query.metrics) == 1
    has_band &= KINDS[query.kind].additive
    colours = name_colours(view, palette_of(view), query.pools[0], query.kind, leading.shown)
    return replace(
        chart,
        queries=[replace(query, names=tuple(leading.shown))],
        help=leading.noted(chart.help),
        colours=colours | dict(chart.colours),
        others=Others(leading.rest) if has_band and leading.rest else None,
    )


def _lines(view: View, chart: Chart, query: Query) -> list[Line]:
    if chart.others:
        return stack_with_others(view.history, query, *chart.others[:2], BUCKETS)
    return lines(view.history, query, BUCKETS, shared=chart.is_stack)


def read_traces(view: View, chart: Chart) -> list[Trace]:
    return _traces(view, chart) + _earlier_traces(view, chart)


def _traces(view: View, chart: Chart) -> list[Trace]:
    found = [
        (line, query)
        for query in chart.queries
        for line in _lines(view, chart, query)
        if not np.isnan(line.values).all()
    ]
    names = short_names(dict.fromkeys(line.name for line, _ in found))
    traces: list[Trace] = []
    for line, query in found:
        if chart.others and line.name == OTHERS:
            label = others_label(len(chart.others.names))
            traces.append(Trace(label, line.times, line.values, palette_of(view).grey))
            continue
        # A legend says only what tells the lines of a query apart.
        subjects = [line.pool] if len({line.pool for line, _ in found}) > 1 else []
        if len(query.names) > 1 or line.name in chart.colours:
            subjects.append(line.name)
        if len(query.metrics) > 1 or not subjects or line.metric in chart.labels:
            subjects.append(line.metric)
        label = ", ".join(chart.labels.get(s) or names.get(s, s) for s in subjects)
        traces.append(_trace(line, label, subjects, chart, traces, palette_of(view)))
    return traces


def _trace(
    line: Line,
    label: str,
    subjects: Sequence[str],
    chart: Chart,
    earlier: Sequence[Trace],
    palette: Palette,
) -> Trace:
    if describe("", line.metric).formula == "true":
        return Trace(label, line.times, line.values, palette.text, "dash")
    colour = next((chart.colours[s] for s in (*subjects, line.pool) if s in chart.colours), None)
    colour = colour or (palette.of(line.metric) if subjects == [line.metric] else None)
    taken = [trace.colour for trace in earlier]
    if colour is None:
        return Trace(label, line.times, line.values, palette.unused(taken))
    # Two lines of one meaning, such as a true and a naive rate, differ by their stroke.
    return Trace(label, line.times, line.values, colour, "dot" if colour in taken else "solid")


def _earlier(view: View, chart: Chart) -> list[Query]:
    """The chart's queries of the day or week before, if the address asks for that."""
    shift = view.earlier.seconds
    rest = chart.others.names if chart.others else ()
    return [
        replace(
            query,
            start=query.start - shift,
            end=query.end - shift,
            names=(*query.names, *rest),
            total=query.total or (chart.is_stack and KINDS[query.kind].additive),
        )
        for query in (chart.queries if shift else ())
        if query.start is not None and query.end is not None and query.start < query.end
    ]


def _earlier_traces(view: View, chart: Chart) -> list[Trace]:
    """A line for each line, in its colour, or one for the height of a stack."""
    found = _traces(view, replace(chart, queries=_earlier(view, chart), others=None))
    if found and chart.is_stack:
        alike = [each.values for each in found if np.array_equal(each.times, found[0].times)]
        total = add(alike, len(found[0].times))
        found = [Trace("these together", found[0].times, total, palette_of(view).text)]
    words, shift = view.earlier
    return [
        Trace(f"{each.label}, {words}", each.times + shift, each.values, each.colour, "dot", True)
        for each in found
        if each.dash != "dash"
    ]


def csv_address(view: View, query: Query) -> str:
    params = {
        "pool": query.pools,
        "kind": query.kind,
        "name": query.names,
        "metrics": ",".join(query.metrics),
        "from": None if query.start is None else format_time(query.start),
        "to": None if query.end is None else format_time(query.end),
        "window": str(query.window or ""),
        "quantum": str(query.quantum or ""),
        "total": "1" if query.total else None,
    }
    if view.shows_run:
        return view.link("whatif.csv", {**params, **run_params(view.params)})
    return view.link("export.csv", params)


def _csv_links(view: View, chart: Chart) -> list[Component]:
    """One file holds one kind of sample, so a chart of several queries has a link for each."""
    files = []
    for query in chart.queries:
        which = f"quantum {query.quantum}" if query.quantum else query.kind
        if chart.others:
            names = (*query.names, *chart.others.names)
            query = replace(query, names=names if len(names) <= MAX_NAMES_IN_LINK else ())
        address = (chart.others and chart.others.csv_address) or csv_address(view, query)
        files.append((f"CSV {which}" if chart.queries[1:] else "CSV", address))
    for query in _earlier(view, chart)[:1]:
        files.append((f"CSV {view.earlier.words}", csv_address(view, query)))
    return [blocks.download(text, address, f"{text} of {chart.title}") for text, address in files]


def _plain_pin(view: View, chart: Chart) -> Pin | None:
    """The chart as metrics of one stored pool, if that is all there is to it."""
    if view.shows_run or chart.others or chart.has_own_traces or len(chart.queries) != 1:
        return None
    [query] = chart.queries
    is_plain = (
        len(query.pools) == 1
        and (query.start, query.end, query.quantum) == (*view.range, None)
        # Which submitters are drawn, and which accounts are groups, is the page's knowledge.
        and query.kind != "accounting"
        and len(query.metrics) <= MAX_METRICS_IN_CHART
        and all(is_declared(query.kind, metric) for metric in query.metrics)
    )
    if not is_plain:
        return None
    labels = tuple(chart.labels.get(metric) or metric for metric in query.metrics)
    every_name = view.history.names(query.pools[0], query.kind)
    return Pin(
        chart.title[:MAX_TITLE],
        query.pools,
        query.kind,
        () if chart.style == "stacked" and list(query.names) == every_name else query.names,
        query.metrics,
        () if labels == query.metrics else labels,
        query.total,
        chart.style,
        chart.help,
    )


def _drawn(
    view: View, key: str, chart: Chart, figure: Figure | None, empty: str = ""
) -> DrawnChart:
    shown = {pool for query in chart.queries for pool in query.pools}
    pools = [pool for pool in view.pools if pool.name in shown or (view.shows_run and not shown)]
    subject = chart.subject or ", ".join(pool.label for pool in pools)
    links = _csv_links(view, chart)
    pin = _plain_pin(view, chart)
    return DrawnChart(key, chart.title, figure, empty, chart.help, subject, pools, links, pin)


def graph_card(
    view: View, key: str, chart: Chart, figure: Figure | None, empty: str = ""
) -> Component:
    """With no figure, the card says `empty`."""
    return card(view, _drawn(view, key, chart, figure, empty))


def draw(
    view: View, key: str, chart: Chart, traces: Sequence[Trace], scale: Scale | None = None
) -> DrawnChart:
    """A chart without a card around it."""
    if not traces:
        return _drawn(view, key, chart, None, _why_empty(view, chart))
    units = {describe(q.kind, metric).unit: None for q in chart.queries for metric in q.metrics}
    unit = ", ".join(filter(None, units))
    snapshot = _only_time(view, chart) if scale is None else None
    if all(np.nanmin(trace.values) == np.nanmax(trace.values) for trace in traces):
        # Plotly would run a flat 0 from -1 to 1, and put any other level on the top edge.
        levels = [np.nanmax(trace.values) for trace in traces]
        is_stack = chart.is_stack and not snapshot
        top = traces[0]._replace(values=np.array([sum(levels) if is_stack else 0]))
        scale = scale or shared_scale([*traces, top])
    if snapshot:
        chart = replace(chart, help=f"{chart.help}. One snapshot, of {view.zone.text(snapshot)}")
        return _drawn(view, key, chart, snapshot_figure(traces, unit, scale, palette_of(view)))
    axes = Axes(*view.range, view.zone, unit, scale)
    figure = time_figure(traces, chart.style, axes, marks_of(view, chart.queries), palette_of(view))
    return _drawn(view, key, chart, figure)._replace(newest=_newest(view, traces, unit))


def _newest(view: View, traces: Sequence[Trace], unit: str) -> list[tuple[str, str]]:
    """A series that has stopped has a gap, and not its last value."""
    texts = []
    for trace in (each for each in traces if not each.is_earlier):
        is_current = is_fresh(int(trace.times[-1]), min(view.range[1], view.now))
        value = float(trace.values[-1]) if is_current else None
        texts.append((trace.label, FIGURE_TEXTS.get(unit, readable.number)(value)))
    return texts


def _only_time(view: View, chart: Chart) -> int | None:
    """The time of the newest sample, if each daemon has just one and none replaced another's."""
    times = []
    others = chart.others.names if chart.others else ()
    for query in chart.queries:
        for pool in query.pools:
            spans = view.history.name_spans(pool, query.kind)
            names = spans.keys() & {*query.names, *others} if query.names else set(spans)
            if any(spans[name][0] < spans[name][1] for name in names):
                return None
            if names:
                times.append(max(spans[name][1] for name in names))
                current = PoolState(view.history, pool, times[-1]).ads(query.kind, ())
                if len(names) > 1 and names - {each.name for each in current}:
                    return None
    return max(times, default=None)


def _why_empty(view: View, chart: Chart) -> str:
    query = chart.queries[0]
    name = query.names[0] if len(query.names) == 1 else None
    span = view.history.span(query.pools[0], query.kind, name)
    if span is None:
        return f"This pool has no {query.kind} samples."
    if span[1] < view.range[0] or span[0] > view.range[1]:
        return f"No samples in this range. The newest is from {view.zone.text(span[1])}."
    if not view.history.names(query.pools[0], query.kind, *view.range) or (
        name and not view.history.read(query.pools[0], query.kind, name, (), *view.range)
    ):
        return "No samples were taken in this range."
    if not describe(query.kind, query.metrics[0]).formula and query.kind in (
        "schedd",
        "accounting",
    ):
        return f"The ads in this range have no {query.metrics[0]}."
    # The names of other metrics are Caraway's own, and would tell an administrator nothing.
    if _only_time(view, chart):
        return "This is worked out from two ads or more, and there is only one."
    return "The ads in this range lack what this is worked out from."


def chart_cards(view: View, charts: Sequence[Chart]) -> list[Component]:
    cards = []
    titles = Counter(drawn.title for drawn in view.charts)
    for chart in charts:
        titles[chart.title] += 1
        key = f"{view.path}-{chart.title}-{titles[chart.title]}"
        cards.append(card(view, draw(view, key, chart, read_traces(view, chart))))
    return cards
