"""A pool on Overview: its figures, three small charts and its findings."""

from collections.abc import Sequence

from dash import html
from dash.development.base_component import Component
from werkzeug.datastructures import MultiDict

from caraway.analysis.pool.summary import PoolSummary, SlotSummary
from caraway.findings import Finding
from caraway.findings.thresholds import SEVERITIES
from caraway.model.records import PoolInfo
from caraway.overview.survey import RankedPool
from caraway.overview.totals import Total
from caraway.text.counts import count_of
from dashboard.charts import cards, charts, panels
from dashboard.charts.charts import Chart
from dashboard.charts.figures import Figure
from dashboard.charts.pins import inner_view
from dashboard.context.view import SNAPSHOT_MARGIN, View
from dashboard.pages.runs.clone_link import what_if_button
from dashboard.widgets import as_of, blocks, readable
from dashboard.widgets.blocks import Part, Tile
from dashboard.widgets.commands import Question, command
from dashboard.widgets.findings import findings_list, is_curiosity

# By a ranked pool's level.
STATES = ("ok", *SEVERITIES[1:])
UNKNOWN = "with too little to judge"


def count_tiles(jobs: PoolSummary | Total, slots: SlotSummary | Total | None) -> list[Tile]:
    cores = None
    if slots and slots.cores is not None:
        cores = f"{readable.number(slots.claimed)} of {readable.number(slots.cores)}"
    return [
        ("Running jobs", jobs.running),
        ("Idle jobs", jobs.idle),
        ("Held jobs", jobs.held),
        ("Cores claimed", cores),
        ("Schedds", jobs.schedds or None),
    ]


def _pool_view(view: View, pool: PoolInfo, first: int, last: int, seconds: int) -> View:
    """The pool's last `seconds`, which for an import may be long ago."""
    own = inner_view(view, view.path, MultiDict({"pool": pool.name}))
    own.named_pools, own.charts = [pool], view.charts
    start = max(first, last - seconds)
    own.range = (start, last) if start < last else (last - SNAPSHOT_MARGIN, last + SNAPSHOT_MARGIN)
    return own


def _is_stacked(trace: Figure) -> bool:
    return "stackgroup" in trace or trace["type"] == "bar"


def _compact(figure: Figure) -> Figure:
    """Each pool has a time axis of its own, so these neither zoom nor share a crosshair."""
    layout = {key: value for key, value in figure["layout"].items() if key != "meta"}
    size = layout["font"]["size"]
    layout["margin"] = {"l": 4 * size, "r": size, "t": size + 8, "b": 3 * size + 3}
    layout["xaxis"] = layout["xaxis"] | {"fixedrange": True, "nticks": 4}
    layout["yaxis"] = layout["yaxis"] | {"title": None, "nticks": 4}
    # Most states of a slot have no cores most of the time.
    data = [t for t in figure["data"] if not _is_stacked(t) or any(y > 0 for y in t["y"])]
    return {"data": data or figure["data"], "layout": layout}


def _small_chart(view: View, heading: str, page: str, chart: Chart) -> Component:
    drawn = charts.draw(
        view, f"{view.pool.name}-{chart.title}", chart, charts.read_traces(view, chart)
    )
    view.charts.append(drawn)
    tools: list[Part] = []
    if drawn.figure:
        tools = [*cards.tools(view, drawn), cards.pin_button(view, drawn)]
        drawn = drawn._replace(figure=_compact(drawn.figure))
    title = html.H3(blocks.link(heading, view.visit(page, view.pool.name), title=chart.help))
    head = html.Div([title, html.Div(tools, className="tools")], className="card-head")
    return html.Div([head, cards.plot(drawn)], className="small-chart")


def _small_charts(view: View) -> list[Component]:
    queue, rates = (
        panel.chart(view, "schedd", total=True) for panel in (panels.QUEUE, panels.rates(view))
    )
    return [
        _small_chart(view, "Jobs", "schedulers", queue),
        _small_chart(view, "Cores", "slots", panels.by_state(view, "Cores by state", "Cpus")),
        _small_chart(view, "Jobs a second", "schedulers", rates),
    ]


def _rename_button(pool: PoolInfo) -> Component:
    help = f"Pages call {pool.name} by this name. Empty it to go back to the pool's own."
    question = Question("Rename the pool", "Display name", value=pool.label, help=help)
    return command("Rename", "display-name", {"pool": pool.name}, f"Rename {pool.label}", question)


def _findings(view: View, pool: PoolInfo, found: Sequence[Finding]) -> list[Part]:
    listed = [each for each in found if not is_curiosity(each)]
    if len(listed) == len(found):
        return [findings_list(view, pool, listed)]
    text = f"{count_of(len(found) - len(listed), 'quirk')} in the negotiator's statistics"
    rest = html.P(blocks.link(text, view.visit("negotiator", pool.name)), className="finding help")
    return [findings_list(view, pool, listed) if listed else None, rest]


def pool_card(view: View, ranked: RankedPool, seconds: int) -> Component:
    """The charts cover the last `seconds` of the pool's samples."""
    pool, state = ranked.pool, STATES[ranked.level]
    found, (summary, _) = view.shared.survey.details(pool, view.now)
    when = "Job records only" if view.history.job_span(pool.name) else "No samples yet"
    if summary.time is not None:
        when = as_of.caption(view, summary.time, pool.name)
    small = []
    if span := view.history.span(pool.name):
        last = max(span[1], summary.time or 0)
        small = _small_charts(_pool_view(view, pool, span[0], last, seconds))
    title = blocks.link(pool.label, view.visit("schedulers", pool.name))
    about = when if pool.label == pool.name else f"{pool.name} · {when}"
    head = [
        html.H2(title),
        blocks.badge(UNKNOWN, "info") if ranked.is_unknown else blocks.badge(state),
        html.Span(count_of(len(found), "finding"), className="help") if found else None,
        blocks.badge(pool.origin),
        html.Span(about, className="help"),
        what_if_button(view, pool),
        None if view.console.read_only else _rename_button(pool),
    ]
    busiest = "Highest duty cycle", readable.percent(summary.highest_duty_cycle)
    tiles = blocks.tiles([*count_tiles(summary, summary.slots), busiest])
    content = [
        html.Div(head, className="pool-head"),
        html.Div([tiles, html.Div(small, className="small-charts")], className="pool-figures"),
        html.Div(_findings(view, pool, found), className="pool-findings", tabIndex=0),
    ]
    card = html.Div(content, className="card")
    return html.Div(
        card, id=f"pool {pool.name}", className="pool" if ranked.is_unknown else f"pool {state}"
    )
