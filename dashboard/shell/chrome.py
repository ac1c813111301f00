"""What surrounds every page: the menu, the header with its range, and the sampling status."""

from collections.abc import Iterable, Mapping

from dash import html
from dash.development.base_component import Component

from caraway.text.times import format_time, parse_time
from dashboard.pages.page import Page
from dashboard.shell.view import WHOLE_RANGE, Changes, View
from dashboard.shell.zone import Zone
from dashboard.widgets import blocks, controls, readable
from dashboard.widgets.blocks import Part

RANGES = ("5m", "10m", "1h", "6h", "1d", "7d", "30d")
# What follows the viewer from page to page, so long as both pages show stored samples.
CARRIED = ("from", "to", "utc")


def _address(view: View, page: Page) -> str:
    if view.shows_run or page.shows_run:
        return view.link(page.path)
    carried: dict[str, str | None] = {name: view.params.get(name) for name in CARRIED}
    pools = view.params.getlist("pool")
    # Compare is about several pools, and one chosen elsewhere would leave nothing to compare.
    if len(pools) == 1 and page.path not in ("compare", "overview"):
        carried["pool"] = pools[0]
    return view.link(page.path, carried)


def menu(view: View, present: Page | None, pages: Iterable[Page]) -> list[Part]:
    entries: dict[str, Page] = {}
    for page in pages:
        entries.setdefault(page.title, page)
    return [
        blocks.link(
            [blocks.icon(page.path), title],
            _address(view, page),
            aria_current="page" if present and present.title == title else "false",
        )
        for title, page in entries.items()
    ]


def heading(view: View, present: Page, pages: Iterable[Page]) -> list[Part]:
    tabs = [
        (page.tab, _address(view, page), page is present)
        for page in pages
        if page.tab and page.title == present.title
    ]
    return [html.H1(present.title), controls.segments("Tabs", tabs) if tabs else None]


def time_tools(view: View, has_range: bool) -> list[Part]:
    zoomed = "to" in view.params
    if view.shows_run:
        reset = blocks.link("Whole run", view.href({"from": None, "to": None}), "tool")
        clock = html.Span("Simulated time, UTC", className="zone")
        return [clock if has_range else None, reset if zoomed else None]
    paused, utc = view.paused, "utc" in view.params
    pause = "Resume live updates" if paused else "Pause live updates"
    return [
        *((_ranges(view), _range_form(view)) if has_range else ()),
        blocks.link(
            (view.zone if has_range else Zone.at(view.tzinfo, int(view.now))).label,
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


def _ranges(view: View) -> Component:
    starts = {name: f"now-{name}" for name in RANGES} | {"All": WHOLE_RANGE}
    present = None if "to" in view.params else view.range_from
    links = [
        (name, view.href({"from": start, "to": None}), start == present)
        for name, start in starts.items()
    ]
    return controls.segments("Time range", links)


def _range_form(view: View) -> Component:
    fixed = "to" in view.params
    start, end = (view.zone.text(time) for time in view.range) if fixed else ("", "")
    fields = [
        controls.field("range", "from", "From", start, "2026-03-04 22:00, or now-12h"),
        controls.field("range", "to", "To", end, "now"),
    ]
    same_day = start[:10] == end[:10]
    summary = f"{start} to {end[11:] if same_day else end}" if fixed else "Range…"
    return html.Details(
        [
            html.Summary(summary, className="tool on" if fixed else "tool"),
            controls.form("range", fields, "Show", "popover"),
        ],
        className="menu",
    )


def set_range(view: View, fields: Mapping[str, str]) -> Changes:
    """Typed times are in the viewer's zone. The URL holds UTC, so that it travels."""

    def spelled(text: str) -> str:
        time = parse_time(text, view.now, view.tzinfo)
        return text if text.lower().startswith("now") else format_time(time)

    start, end = fields["from"].strip(), fields["to"].strip()
    return {"from": spelled(start) if start else None, "to": spelled(end) if end else None}


def status(view: View) -> list[Part]:
    health = view.console.health()
    store = view.console.store
    pools = view.params.getlist("pool") if not view.shows_run else []
    spans = [store.span(name) for name in pools or [pool.name for pool in store.pools()]]
    newest = max((span[1] for span in spans if span), default=None)
    age = "no samples yet"
    if newest is not None:
        age = f"newest sample {readable.duration(max(0, int(view.now) - newest))} old"
    state = "Sampling" if health.sampling else "Not sampling"
    polls = filter(None, map(store.last_poll, health.pools if health.sampling else ()))
    if failing := sum(not poll.ok for poll in polls):
        state = f"{readable.count(failing, 'pool')} failing"
    if view.paused:
        state += ", page paused"
    return [
        html.Span(className="dot good" if health.sampling and not failing else "dot bad"),
        html.Span([html.Strong(state), html.Span(age)]),
    ]


def banners(view: View) -> list[Part]:
    """What is wrong with the sampling itself, on whatever page the viewer is."""
    health = view.console.health()
    store = view.console.store
    found: list[Part] = [blocks.notice(text, "critical") for text in store.problems()[:3]]
    if health.problem:
        found.append(blocks.notice(health.problem, "critical"))
    for pool in health.pools:
        poll = store.last_poll(pool)
        if poll and not poll.ok:
            text = f"{poll.message}. Charts show a gap, and Caraway keeps trying."
            found.append(blocks.notice([html.Strong(f"Cannot sample {pool}: "), text], "critical"))
        elif poll and poll.message:
            found.append(blocks.notice([html.Strong(f"{pool}: "), poll.message], "warning"))
    return found
