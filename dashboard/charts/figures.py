"""Plotly figures as plain dicts, which cost a hundredth of what `go.Figure` does."""

import html
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from caraway.model.records import Event
from caraway.model.samples import add
from dashboard.charts.palette import Palette
from dashboard.context.zone import Zone

Figure = dict[str, Any]
Scale = tuple[float, float]
Style = Literal["lines", "steps", "stacked", "bars"]
Stroke = Literal["solid", "dash", "dot", "dashdot", "longdash"]

# With fewer points than this a line also shows where its samples are.
FEW_POINTS = 40
MAX_MARKS = 40
MAX_LABEL = 42
SMALL_FONT_SIZE = 12
# A longer legend is in small letters, since nobody scrolls it on a wall.
FEW_TRACES = 4
CATEGORY_AXIS = {"type": "category", "fixedrange": True, "automargin": True, "showgrid": False}
PERCENT_AXIS = {"tickformat": ".1~%", "hoverformat": ".2~%"}
UNIT_TITLES = {"s": "seconds", "ratio": "per cent"}
# As --sans in assets/theme.css, which a saved picture cannot read.
FONT = "BlinkMacSystemFont, Segoe UI, Roboto, Noto Sans, Liberation Sans, sans-serif"


class Trace(NamedTuple):
    label: str
    times: NDArray[np.int64]
    values: NDArray[np.float64]
    colour: str
    dash: Stroke = "solid"


class Axes(NamedTuple):
    start: int
    end: int
    zone: Zone
    unit: str
    # The range of values, where charts side by side must share one.
    scale: Scale | None = None


def label_text(text: str) -> str:
    """A name cut to fit and escaped: Plotly reads markup in labels, and names come from users."""
    if len(text) > MAX_LABEL:
        text = f"{text[: MAX_LABEL // 2]}…{text[-MAX_LABEL // 2 :]}"
    return html.escape(text, quote=False)


def _lone_points(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Samples with a gap on either side, which a line alone would not show."""
    known = np.pad(~np.isnan(values), 1)
    lone: NDArray[np.bool_] = known[1:-1] & ~known[:-2] & ~known[2:]
    return lone


def _line(trace: Trace, style: Style, width: float) -> Figure:
    lone = _lone_points(trace.values)
    few = len(trace.values) < FEW_POINTS and trace.dash != "dash"
    size = np.where(lone, 8, 4 if few else 0).tolist() if lone.any() else 4
    shape = "hv" if style == "steps" else "linear"
    return {
        "type": "scatter",
        "cliponaxis": False,
        "mode": "lines+markers" if few or lone.any() else "lines",
        "line": {"color": trace.colour, "width": width, "dash": trace.dash, "shape": shape},
        "marker": {"size": size, "color": trace.colour, "line": {"width": 0}, "opacity": 1},
    }


def _band(trace: Trace, lone: NDArray[np.bool_]) -> Figure:
    """A band has no width at the `lone` moments of its stack, so those get a dot."""
    sizes = np.where(lone & (trace.values > 0), 8, 0)
    dots = {"mode": "lines+markers", "marker": {"size": sizes.tolist(), "opacity": 1}}
    return {
        "type": "scatter",
        **(dots if sizes.any() else {"mode": "lines"}),
        "line": {"color": trace.colour, "width": 1, "shape": "hv"},
        "stackgroup": "all",
        "fillcolor": f"{trace.colour}99",
    }


def _heights(traces: Sequence[Trace]) -> NDArray[np.float64]:
    """Of a stack, with NaN where it has no data at all."""
    return add([trace.values for trace in traces], len(traces[0].times))


def _is_snapshots(traces: Sequence[Trace]) -> bool:
    """Whether every moment of a stack stands alone, which leaves its bands nothing to fill."""
    heights = _heights(traces)
    return bool((_lone_points(heights) | np.isnan(heights)).all())


def _gap_shapes(traces: Sequence[Trace], axes: Axes, palette: Palette) -> list[Figure]:
    """Boxes that hide the zero which Plotly draws where a stack has no data at all."""
    times = traces[0].times
    missing = np.isnan(_heights(traces))
    edges = np.flatnonzero(np.diff(np.pad(missing, 1).astype(int))).reshape(-1, 2)
    label = {"text": "no data", "textangle": -90, "font": small_font(palette)}
    return [
        vertical_shape("rect", axes.zone, times[first], times[min(after, len(times) - 1)])
        | {"fillcolor": palette.grid, "line": {"width": 0}, "label": label}
        for first, after in edges[-MAX_MARKS:]
        if first > 0
    ]


def small_font(palette: Palette) -> Figure:
    """For text that a kiosk's large letters would leave no room for."""
    return {"size": max(min(palette.font_size, SMALL_FONT_SIZE), round(0.6 * palette.font_size))}


def vertical_shape(shape: str, zone: Zone, left: int, right: int) -> Figure:
    x0, x1 = zone.stamps([left, right])
    return {"type": shape, "x0": x0, "x1": x1, "yref": "paper", "y0": 0, "y1": 1}


def _mark(event: Event, zone: Zone, palette: Palette) -> Figure:
    colour = palette.red if event.what == "restart" else palette.grey
    font = {"color": colour, **small_font(palette)}
    return vertical_shape("line", zone, event.time, event.time) | {
        "line": {"color": colour, "width": 1, "dash": "dot"},
        "label": {"text": f"{event.what} ", "textposition": "middle", "font": font}
        | {"textangle": 0, "xanchor": "right", "yanchor": "top"},
    }


def _layout(palette: Palette, unit: str) -> Figure:
    axis = {"gridcolor": palette.grid, "linecolor": palette.grid, "zerolinecolor": palette.grid}
    size = palette.font_size
    axis_title = {"text": UNIT_TITLES.get(unit, unit), "standoff": 6, "font": {"size": size}}
    return {
        "paper_bgcolor": palette.paper,
        "plot_bgcolor": palette.paper,
        "font": {"color": palette.text, "size": size, "family": FONT},
        "margin": {"l": 5 * size, "r": size + 3, "t": 2 * size + 4, "b": 3 * size + 3},
        "xaxis": axis,
        "yaxis": axis
        | {"title": axis_title, "autorangeoptions": {"include": 0}, "fixedrange": True},
        "showlegend": True,
        # A constant revision keeps series hidden through refreshes, zooms and range changes.
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "uirevision": "kept"}
        | {"traceorder": "normal", "maxheight": 6.5 * size},
        "hovermode": "x unified",
        "hoverlabel": {"bgcolor": palette.paper, "bordercolor": palette.grid, "namelength": -1},
    }


def time_figure(
    traces: Sequence[Trace], style: Style, axes: Axes, events: Sequence[Event], palette: Palette
) -> Figure:
    shapes = [_mark(event, axes.zone, palette) for event in events[-MAX_MARKS:]]
    if style == "stacked" and _is_snapshots(traces):
        style = "bars"
    if style == "stacked":
        lone = _lone_points(_heights(traces))
        looks = [_band(trace, lone) for trace in traces]
        shapes = _gap_shapes(traces, axes, palette) + shapes
    elif style == "bars":
        width = _bar_width(traces, axes)
        looks = [{"type": "bar", "marker": {"color": t.colour}, "width": width} for t in traces]
    else:
        looks = [_line(trace, style, palette.line_width) for trace in traces]
    data = [
        look
        | {"name": label_text(trace.label), "uid": trace.label.encode().hex()}
        | {"x": axes.zone.stamps(trace.times), "y": trace.values.tolist()}
        for look, trace in zip(looks, traces, strict=True)
    ]
    if axes.zone.clocks_change:
        for drawn, trace in zip(data, traces, strict=True):
            drawn["customdata"] = [axes.zone.text(time) for time in trace.times]
            drawn["hovertemplate"] = "%{y} at %{customdata}"
    if style == "bars":
        data += _empty_bars(traces, axes.zone, palette)
    layout = _layout(palette, axes.unit)
    if len(traces) > FEW_TRACES:
        layout["legend"] |= {"font": small_font(palette)}
    layout["xaxis"] = layout["xaxis"] | {
        "type": "date",
        "range": axes.zone.stamps([axes.start, axes.end]),
        "hoverformat": f"%e %b %H:%M:%S {axes.zone.label.partition(' ')[0]}",
        "showspikes": False,
        "tickangle": 0,
        "uirevision": f"{axes.start}-{axes.end}",
    }
    if axes.zone.clocks_change:
        layout["xaxis"] |= _clock_readings(axes)
    layout["yaxis"] |= PERCENT_AXIS if axes.unit == "ratio" else {"hoverformat": ",.6~r"}
    if axes.scale:
        layout["yaxis"] |= {"range": axes.scale}
    # The script needs the offset to turn a zoom back into epoch seconds.
    meta = {"offset": axes.zone.offset, "zone": axes.zone.label}
    return {
        "data": data,
        "layout": layout
        | {"shapes": shapes, "barmode": "stack", "uirevision": "kept", "meta": meta},
    }


def _clock_readings(axes: Axes) -> Figure:
    """Ticks for an axis on which the clocks change. Plotly knows no zones."""
    ticks = axes.zone.ticks(axes.start, axes.end)
    return {
        "tickvals": axes.zone.stamps(list(ticks)),
        "ticktext": ["<br>".join(lines) for lines in ticks.values()],
        # The title could only give the axis's own offset, so each line has its time instead.
        "unifiedhovertitle": {"text": axes.zone.label},
    }


def _empty_bars(traces: Sequence[Trace], zone: Zone, palette: Palette) -> list[Figure]:
    """A tick for each bar of no height, which would otherwise look like no sample."""
    times = np.concatenate([trace.times for trace in traces])
    values = np.concatenate([trace.values for trace in traces])
    empty = np.setdiff1d(times[values == 0], times[values > 0])
    if not len(empty):
        return []
    ticks = {"type": "scatter", "mode": "markers", "cliponaxis": False, "hoverinfo": "skip"}
    marker = {"symbol": "line-ns-open", "size": 14, "color": palette.grey, "line": {"width": 2}}
    points = {"x": zone.stamps(empty), "y": [0] * len(empty)}
    return [ticks | points | {"name": "zero", "marker": marker, "showlegend": False}]


def _bar_width(traces: Sequence[Trace], axes: Axes) -> float:
    """In milliseconds: most of the usual spacing, but never a slab."""
    times = np.unique(np.concatenate([trace.times[~np.isnan(trace.values)] for trace in traces]))
    widest = (axes.end - axes.start) / 25
    spacing = float(np.median(np.diff(times))) if len(times) > 1 else widest
    return 700 * min(spacing, widest)


def snapshot_figure(
    traces: Sequence[Trace], unit: str, scale: Scale | None, palette: Palette
) -> Figure:
    """One moment has no time axis: each series is a bar."""
    bars = {
        "type": "bar",
        "x": [label_text(trace.label) for trace in traces],
        "y": [float(np.nanmax(trace.values)) for trace in traces],
        "marker": {"color": [trace.colour for trace in traces]},
        "texttemplate": "%{y:,.6~r}",
        "hovertemplate": "%{y:,}<extra></extra>",
        "width": min(0.7, 0.25 * len(traces)),
    }
    layout = _layout(palette, unit)
    layout["xaxis"] = layout["xaxis"] | CATEGORY_AXIS
    if scale:
        layout["yaxis"] |= {"range": scale}
    if unit == "ratio":
        layout["yaxis"] |= PERCENT_AXIS
        bars["texttemplate"] = "%{y:.2~%}"
    return {"data": [bars], "layout": layout | {"showlegend": False}}


def bucket_figure(
    labels: Sequence[str], bars: Sequence[tuple[str, Sequence[float], str]], palette: Palette
) -> Figure:
    """A histogram: each of `bars` is a name, a count per label and a colour."""
    data = [
        {
            "type": "bar",
            "name": label_text(name),
            "x": labels,
            "y": counts,
            "marker": {"color": colour},
        }
        for name, counts, colour in bars
    ]
    layout = _layout(palette, "jobs")
    # Whole ranges do not fit under the bars, so the axis has each bucket's upper edge.
    edges = [f"&lt; {label.split(' – ')[-1].removeprefix('under ')}" for label in labels[:-1]]
    ticks = {"tickvals": labels, "ticktext": [*edges, "more"]}
    layout["xaxis"] = layout["xaxis"] | CATEGORY_AXIS | ticks
    return {"data": data, "layout": layout | {"uirevision": "kept"}}
