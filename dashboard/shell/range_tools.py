"""The header's tools for time: quick ranges, the range form, the zone and the pause."""

from collections.abc import Mapping

from dash import html
from dash.development.base_component import Component

from caraway.text.times import format_time
from dashboard.context.view import EARLIER, WHOLE_RANGE, Changes, View
from dashboard.context.zone import Zone
from dashboard.widgets import blocks, controls
from dashboard.widgets.blocks import Part

QUICK_RANGES = {
    **{name: f"now-{name}" for name in ("5m", "10m", "1h", "6h", "1d", "7d", "30d")},
    "All": WHOLE_RANGE,
}


def time_tools(view: View, has_range: bool) -> list[Part]:
    if view.shows_run:
        zoomed = "from" in view.params or "to" in view.params
        reset = blocks.link("Whole run", view.href({"from": None, "to": None}), "tool")
        clock = html.Span("Simulated time, UTC", className="zone")
        return [clock if has_range else None, reset if zoomed else None]
    paused, utc = view.paused, "utc" in view.params
    pause = "Resume live updates" if paused else "Pause live updates"
    now = int(view.now)
    return [
        *((_quick_ranges(view), _range_form(view)) if has_range else ()),
        blocks.link(
            (view.zone if has_range else Zone.over(view.tzinfo, now, now)).label,
            view.href({"utc": None if utc else "1"}),
            "tool zone",
            title="Show your own time zone" if utc else "Show times in UTC",
        ),
        blocks.link(
            blocks.icon("play" if paused else "pause"),
            view.href({"paused": None if paused else "1"}),
            "tool on" if paused else "tool",
            aria_label=pause,
            title=pause,
        ),
    ]


def _quick_ranges(view: View) -> Component:
    first, last = view.range_params
    present = None if last else first or view.default_start
    links = [
        (name, view.href({"from": start, "to": None}), start == present)
        for name, start in QUICK_RANGES.items()
    ]
    return controls.segments("Time range", links)


def _moves(text: str) -> bool:
    """Whether an end of a range follows the clock or the data, and so is kept as it was typed."""
    return text.lower().startswith(("now", WHOLE_RANGE))


def _range_form(view: View) -> Component:
    start, end = (
        text if not text or _moves(text) else view.zone.text(time)
        for text, time in zip(view.range_params, view.range, strict=True)
    )
    fields = [
        controls.field("range", "from", "From", start, "yesterday 22:00, or now-12h"),
        controls.field("range", "to", "To", end, "now"),
    ]
    summary = html.Summary("Range…", className="tool")
    if end or start not in ("", *QUICK_RANGES.values()):
        first = "First sample" if start in ("", WHOLE_RANGE) else start
        last = end.removeprefix(f"{start.partition(' ')[0]} ") or "now"
        summary = html.Summary(f"{first} to {last}", className="tool on")
    choices = {"No overlay": None} | {each.words.capitalize(): key for key, each in EARLIER.items()}
    present = view.params.get("earlier")
    links = [(text, view.href({"earlier": key}), key == present) for text, key in choices.items()]
    parts = [controls.form("range", fields, "Show"), controls.segments("Overlay on charts", links)]
    return html.Details([summary, html.Div(parts, className="popover stack")], className="menu")


def set_range(view: View, fields: Mapping[str, str]) -> Changes:
    """Typed times are in the viewer's zone. The URL holds UTC, so that it travels."""
    start, end = fields["from"].strip(), fields["to"].strip()
    times = view.read_range(start, end, view.tzinfo)
    start, end = (
        text.lower() if not text or _moves(text) else format_time(time)
        for text, time in zip((start, end), times, strict=True)
    )
    return {"from": start, "to": None if end == "now" else end}
