"""Plotly figures as plain dicts, which cost a hundredth of what `go.Figure` does."""

import html
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from caraway.model.samples import add
from dashboard.charts.palette import Palette
from dashboard.context.zone import Zone
from dashboard.widgets import readable

Figure = dict[str, Any]
Scale = tuple[float, float]
Style = Literal["lines", "steps", "stacked", "bars"]
Stroke = Literal["solid", "dash", "dot", "dashdot", "longdash"]

# With fewer points than this a line also shows where its samples are.
FEW_POINTS = 40
MAX_MARKS = 40
MAX_LABEL = 42
# The share of a narrow chart's width that a small letter takes, and a mark's sign.
LETTER_WIDTH, SIGN_WIDTH = 0.022, 0.03
MAX_MARKS_IN_HOVER = 8
SMALL_FONT_SIZE = 12
CATEGORY_AXIS = {"type": "category", "fixedrange": True, "automargin": True, "showgrid": False}
PERCENT_AXIS = {"tickformat": ".1~%", "hoverformat": ".2~%"}
UNIT_TITLES = {"s": "seconds", "ratio": "per cent"}
# For each unit, the larger ones, with the least value that is drawn in them and their size.
_BYTES = ("bytes", "KiB", "MiB", "GiB", "TiB", "PiB")
LARGER_UNITS = {
    "s": [("hours", 2.5 * 3600, 3600), ("days", 2.5 * 86_400, 86_400)],
    **{
        unit: [(name, 4 * 1024**n, 1024**n) for n, name in enumerate(_BYTES[place + 1 :], 1)]
        for place, unit in enumerate(_BYTES)
    },
}
# As --sans in assets/theme.css, which a saved picture cannot read.
FONT = "BlinkMacSystemFont, Segoe UI, Roboto, Noto Sans, Liberation Sans, sans-serif"


class Trace(NamedTuple):
    label: str
    times: NDArray[np.int64]
    values: NDArray[np.float64]
    colour: str
    dash: Stroke = "solid"
    # Of the day or the week before, moved forward. It is a faint line, even over a stack.
    is_earlier: bool = False


class Mark(NamedTuple):
    """Something that happened at `time`. An alert has a severity, and lasted until `end`."""

    time: int
    text: str
    severity: str = ""
    end: int = 0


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


def shared_scale(traces: Sequence[Trace]) -> Scale | None:
    if not traces:
        return None
    low = min(0.0, *(float(np.nanmin(trace.values)) for trace in traces))
    high = max(0.0, *(float(np.nanmax(trace.values)) for trace in traces))
    high = high if high > low else 1
    margin = 0.04 * (high - low)
    return low - margin, high + 2 * margin


def _in_human_unit(
    traces: Sequence[Trace], unit: str, scale: Scale | None
) -> tuple[Sequence[Trace], str, Scale | None]:
    """Charts that share a scale share their unit too."""
    peak = (scale or shared_scale(traces) or (0, 0))[1] if unit in LARGER_UNITS else 0
    for name, least, size in reversed(LARGER_UNITS.get(unit, ())):
        if peak >= least:
            scaled = [trace._replace(values=trace.values / size) for trace in traces]
            return scaled, name, scale and (scale[0] / size, scale[1] / size)
    return traces, unit, scale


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
        "opacity": 0.55 if trace.is_earlier else 1,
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
    gaps = [(times[first], times[min(after, len(times) - 1)]) for first, after in edges if first]
    return [
        vertical_shape("rect", axes.zone, left, right)
        | {"fillcolor": palette.grid, "line": {"width": 0}}
        | ({"label": label} if right - left > SIGN_WIDTH * (axes.end - axes.start) else {})
        for left, right in gaps[-MAX_MARKS:]
    ]


def small_font(palette: Palette) -> Figure:
    """For text that a kiosk's large letters would leave no room for."""
    return {"size": max(min(palette.font_size, SMALL_FONT_SIZE), round(0.6 * palette.font_size))}


def vertical_shape(shape: str, zone: Zone, left: int, right: int) -> Figure:
    x0, x1 = zone.stamps([left, right])
    return {"type": shape, "x0": x0, "x1": x1, "yref": "paper", "y0": 0, "y1": 1}


def _mark_shapes(marks: Sequence[Mark], axes: Axes, palette: Palette) -> list[Figure]:
    """A line behind the data at each start, and above the plot a strip for each alert."""
    shapes = []
    # Drawn last, a critical strip lies on top.
    for mark in sorted(marks, key=lambda mark: mark.severity == "critical"):
        start = max(mark.time, axes.start)
        line = {"color": palette.grey, "width": 1, "dash": "dot"}
        shapes.append(
            vertical_shape("line", axes.zone, start, start) | {"line": line, "layer": "below"}
        )
        if mark.severity:
            shapes.append(
                vertical_shape("rect", axes.zone, start, min(mark.end, axes.end))
                | {"ysizemode": "pixel", "yanchor": 1, "y0": 1, "y1": 4, "line": {"width": 0}}
                | {"fillcolor": palette.alarm, "opacity": 1 if mark.severity == "critical" else 0.4}
            )
    return shapes


def _mark_labels(marks: Sequence[Mark], axes: Axes, palette: Palette) -> list[Figure]:
    """Above the plot. Marks close together share a sign, and words stop short of the next."""
    length = axes.end - axes.start
    groups: list[list[Mark]] = []
    starts: list[int] = []
    for mark in marks:
        if not starts or mark.time - starts[-1] >= SIGN_WIDTH * length:
            groups.append([])
            starts.append(max(mark.time, axes.start))
        groups[-1].append(mark)
    labels = []
    for group, start, stop in zip(groups, starts, [*starts[1:], axes.end], strict=False):
        first, *others = dict.fromkeys(mark.text for mark in group)
        text = f"{first} +{len(others)}" if others else first
        room = int(((stop - start) / length - SIGN_WIDTH) / LETTER_WIDTH)
        text = text if len(text) <= room else f"{text[: room - 1]}…" * (room > 5)
        lines = [html.escape(f"{axes.zone.text(m.time)} {m.text:.120}", False) for m in group]
        colour = palette.alarm if any(mark.severity for mark in group) else palette.text
        labels.append(
            {"x": axes.zone.stamps([start])[0], "xanchor": "left", "xshift": -5, "showarrow": False}
            | {"yref": "paper", "y": 1, "yanchor": "bottom", "yshift": 2}
            | {"text": f"▾{label_text(text)}", "font": {"color": colour, **small_font(palette)}}
            | {"hovertext": "<br>".join(lines[:MAX_MARKS_IN_HOVER])}
        )
    return labels


def _layout(palette: Palette, unit: str, x_axis: Figure, scale: Scale | None = None) -> Figure:
    axis = {"gridcolor": palette.grid, "linecolor": palette.grid, "zerolinecolor": palette.grid}
    size = palette.font_size
    axis_title = {"text": UNIT_TITLES.get(unit, unit), "standoff": 6, "font": {"size": size}}
    return {
        "paper_bgcolor": palette.paper,
        "plot_bgcolor": palette.paper,
        "font": {"color": palette.text, "size": size, "family": FONT},
        "margin": {"l": 5 * size, "r": size + 3, "t": size + 11, "b": 3 * size + 3},
        "xaxis": axis | x_axis,
        "yaxis": axis
        | {"title": axis_title, "autorangeoptions": {"include": 0}, "fixedrange": True}
        | (PERCENT_AXIS if unit == "ratio" else {})
        | ({"range": scale} if scale else {}),
        # assets/graph.js draws the legend outside the plot.
        "showlegend": True,
        "hovermode": "x unified",
        "hoverlabel": {"bgcolor": palette.paper, "bordercolor": palette.grid, "namelength": -1},
    }


def time_figure(
    traces: Sequence[Trace], style: Style, axes: Axes, marks: Sequence[Mark], palette: Palette
) -> Figure:
    every, unit, scale = _in_human_unit(traces, axes.unit, axes.scale)
    traces = [trace for trace in every if not trace.is_earlier]
    earlier = [trace for trace in every if trace.is_earlier]
    marks = marks[-MAX_MARKS:]
    shapes = _mark_shapes(marks, axes, palette)
    if not traces:
        style = "lines"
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
    looks += [_line(trace, style, palette.line_width) for trace in earlier]
    every = [*traces, *earlier]
    data = [
        look
        | {"name": label_text(trace.label), "uid": trace.label.encode().hex()}
        | {"x": axes.zone.stamps(trace.times), "y": trace.values.tolist()}
        for look, trace in zip(looks, every, strict=True)
    ]
    if axes.zone.clocks_change:
        for drawn, trace in zip(data, every, strict=True):
            drawn["customdata"] = [axes.zone.text(time) for time in trace.times]
            drawn["hovertemplate"] = "%{y} at %{customdata}"
    if style == "bars":
        data += _empty_bars(traces, axes.zone, palette)
    x_axis = {
        "type": "date",
        "range": axes.zone.stamps([axes.start, axes.end]),
        "hoverformat": f"%e %b %H:%M:%S {axes.zone.label.partition(' ')[0]}",
        "showspikes": False,
        "tickangle": 0,
        "uirevision": f"{axes.start}-{axes.end}",
    }
    if axes.zone.clocks_change:
        x_axis |= _clock_readings(axes)
    layout = _layout(palette, unit, x_axis, scale)
    layout["annotations"] = _mark_labels(marks, axes, palette)
    layout["yaxis"].setdefault("hoverformat", ",.6~r")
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
    traces, unit, scale = _in_human_unit(traces, unit, scale)
    bars = {
        "type": "bar",
        "x": [label_text(trace.label) for trace in traces],
        "y": [float(np.nanmax(trace.values)) for trace in traces],
        "marker": {"color": [trace.colour for trace in traces]},
        "text": [readable.number(float(np.nanmax(trace.values))) for trace in traces],
        "hovertemplate": "%{y:,}<extra></extra>",
        "width": min(0.7, 0.25 * len(traces)),
    }
    layout = _layout(palette, unit, CATEGORY_AXIS, scale)
    if unit == "ratio":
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
    # Whole ranges do not fit under the bars, so the axis has each bucket's upper edge.
    edges = [f"&lt; {label.split(' – ')[-1].removeprefix('under ')}" for label in labels[:-1]]
    ticks = {"tickvals": labels, "ticktext": [*edges, "more"]}
    layout = _layout(palette, "jobs", CATEGORY_AXIS | ticks)
    return {"data": data, "layout": layout | {"uirevision": "kept"}}
