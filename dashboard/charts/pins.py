"""Pinning a page's chart to a board, and drawing a board's pins again."""

from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from werkzeug.datastructures import MultiDict

from caraway.analysis.pool.summary import leading_names
from caraway.analysis.series.lookup import find_pool, matches
from caraway.analysis.series.query import Query
from caraway.boards.board import MAX_TITLE, Pin
from caraway.errors import CarawayError, InputError
from caraway.model.metrics import describe
from dashboard.charts import charts
from dashboard.charts.charts import Chart
from dashboard.charts.names import Leading
from dashboard.context.drawn_chart import DrawnChart
from dashboard.context.view import DEFAULT_RANGES, Changes, View, encode_params, read_params

# What belongs to the viewer or the board, and not to a chart.
VIEWER_PARAMS = ("utc", "kiosk", "earlier")
UNPINNED_PARAMS = ("from", "to", "paused", "cancelled", "full", *VIEWER_PARAMS)


def pin_chart(view: View, fields: Mapping[str, str]) -> Changes:
    """The form behind every Pin button. The page is drawn again to learn what the chart shows."""
    view.require_administrator("nothing can be pinned")
    drawn = view.shared.charts_of(view) or []
    chart = next((each for each in drawn if each.key == fields["chart"]), None)
    if chart is None:
        raise InputError("this chart is no longer on the page")
    pin = chart.pin or _pin_of_page(view, chart, drawn)
    view.shared.boards.pin(fields["text"], pin, *_first_range(view, chart))
    view.console.record_action("edit", f"board {fields['text']}: pinned {chart.title}")
    return {}


def _pin_of_page(view: View, chart: DrawnChart, drawn: Sequence[DrawnChart]) -> Pin:
    changes: dict[str, list[str] | None] = dict.fromkeys(UNPINNED_PARAMS)
    if not view.shows_run:
        # Left to itself, the page would one day choose other pools.
        changes["pool"] = [pool.name for pool in view.named_pools or chart.pools]
    namesakes = [each.key for each in drawn if each.title == chart.title]
    page = f"{view.path}?{encode_params(view.params, changes)}"
    return Pin(chart.title[:MAX_TITLE], page=page, number=namesakes.index(chart.key) + 1)


def _first_range(view: View, chart: DrawnChart) -> tuple[str, str]:
    """A new board takes the range that was chosen, else the usual one for the chart's pool."""
    if view.shows_run:
        return "", ""
    # A zoom has an end, and a board that kept it would never move.
    start, end = view.range_params
    if (start and not end) or (end and all(pool.origin == "imported" for pool in chart.pools)):
        return view.range_params
    usual = [DEFAULT_RANGES[pool.origin][0] for pool in chart.pools if pool.origin != "imported"]
    return next(iter(usual), "all"), ""


def pool_names(pins: Sequence[Pin]) -> list[str]:
    """The stored pools that these charts show."""
    names: list[str] = []
    for pin in pins:
        params = read_params(urlsplit(pin.page).query)
        names += pin.pools if "run" in params else (*pin.pools, *params.getlist("pool"))
    return list(dict.fromkeys(names))


def draw_pins(view: View, pins: Mapping[str, Pin]) -> dict[str, DrawnChart]:
    """Over the range of `view`. A chart that cannot be drawn says why, and spoils no other."""
    pages: dict[str, list[DrawnChart] | None] = {}
    drawn = {}
    for key, pin in pins.items():
        try:
            drawn[key] = _from_page(view, pin, pages) if pin.page else _from_metrics(view, key, pin)
        except CarawayError as error:
            drawn[key] = DrawnChart(key, pin.title or ", ".join(pin.metrics), empty=str(error))
    return drawn


def inner_view(view: View, path: str, params: MultiDict[str, str]) -> View:
    """Another page, seen by the same viewer."""
    for name in VIEWER_PARAMS:
        params.setlist(name, view.params.getlist(name)[:1])
        if not params.getlist(name):
            del params[name]
    inner = View(view.console, path, params, view.viewer, view.now, view.findings, view.shared)
    inner.pools, inner.colours = view.pools, view.colours
    return inner


def _from_page(view: View, pin: Pin, pages: dict[str, list[DrawnChart] | None]) -> DrawnChart:
    """`pages` holds those drawn so far, since several pins may share one."""
    if pin.page not in pages:
        path, _, search = pin.page.partition("?")
        inner = inner_view(view, path.strip("/"), read_params(search))
        inner.range = view.range
        pages[pin.page] = view.shared.charts_of(inner)
    if (drawn := pages[pin.page]) is None:
        view.is_unfinished = True
        raise InputError("Simulating…")
    namesakes = [each for each in drawn if each.title[:MAX_TITLE] == pin.title]
    if len(namesakes) < pin.number:
        raise InputError("Its page has no such chart in this range.")
    return namesakes[pin.number - 1]


def _from_metrics(view: View, key: str, pin: Pin) -> DrawnChart:
    labels = {pool.name: pool.label for pool in view.pools if pool.name in pin.pools}
    for name in set(pin.pools) - labels.keys():
        find_pool(view.history, name)
    names = _matching_names(view, pin)
    help = pin.help or describe(pin.kind, pin.metrics[0]).help * (len(pin.metrics) == 1)
    query = Query(pin.pools, pin.kind, tuple(names), pin.metrics, *view.range, total=pin.total)
    subject = ", ".join(labels.values())
    if len(names) == 1 and len(view.history.names(pin.pools[0], pin.kind)) > 1:
        subject += f" · {names[0]}"
    by_state = pin.kind == "slots" and len(names) > 1 and len(pin.pools) == len(pin.metrics) == 1
    chart = Chart(
        pin.title or ", ".join(pin.metrics),
        [query],
        help,
        pin.style,
        labels | dict(zip(pin.metrics, pin.labels, strict=False)),
        charts.palette_of(view).by_state(names) if by_state and not pin.total else {},
        subject,
    )
    if len(names) > 1 and not pin.total:
        chart = charts.of_leading(view, chart, Leading.of(names))
    return charts.draw(view, key, chart, charts.read_traces(view, chart))


def _matching_names(view: View, pin: Pin) -> list[str]:
    """The highest first. Names are looked up at each drawing, so new daemons appear."""
    if pin.total and not pin.names:
        return []
    known = {
        name: None
        for pool in pin.pools
        for name in leading_names(view.history, pool, pin.kind, pin.metrics[0], *view.range)
    }
    patterns = pin.names or ("*",)
    found = [name for name in known if any(matches(name, pattern) for pattern in patterns)]
    # With no names at all, a query would take every daemon.
    return found or list(pin.names)
