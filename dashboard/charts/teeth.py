"""Sides compared by their sawtooth: a verdict over each column, and the figures below."""

from collections.abc import Sequence

from caraway.analysis.recent.sawtooth import Teeth, measure
from caraway.state import PoolState
from caraway.state.workload import count
from dashboard.charts import side_by_side
from dashboard.charts.side_by_side import ChartRow, Side
from dashboard.context.view import DEFAULT_RANGES, View
from dashboard.widgets.blocks import Part
from dashboard.widgets.tables import Column, table

_LONGEST_SHORT_WINDOW = DEFAULT_RANGES["simulated"][1] // 2

COLUMNS = (
    Column("side", "Pool", "name"),
    Column("metric", "Metric", "text"),
    Column("low", "Low"),
    Column("high", "High"),
    Column("drop", "Drop", "percent", "The median fall at an edge, over the peak before it"),
    Column("period", "Period", "duration", "The time from one fall to the next"),
    Column("mean_error", "Mean error", help="The mean distance from the true count"),
)


def leave_room_for_windows(view: View) -> None:
    """A simulated pool's usual few minutes hold no teeth of a window as long as HTCondor's own."""
    pools = view.named_pools or view.pools[:1]
    states = (PoolState(view.history, pool.name).trusted for pool in pools)
    ads = (ad for state in states for ad in state.ads("schedd", ["RecentStatsLifetime"]))
    if any(count(ad, "RecentStatsLifetime") > _LONGEST_SHORT_WINDOW for ad in ads):
        view.default_range = DEFAULT_RANGES["live"]


def measured_range(view: View) -> tuple[int, int]:
    """A day holds teeth enough, and measuring reads some twenty attributes in full."""
    start, end = view.range
    return max(start, end - 86_400), end


def _measured(view: View, side: Side, row: ChartRow) -> Teeth:
    name = side_by_side.schedd_of(view, side.pool)
    if name is None:
        return Teeth("no schedd")
    pool, metric = side.pool.name, row.metrics[0]
    return measure(
        view.history, pool, name, metric, *measured_range(view), side.window, side.quantum
    )


def comparison(view: View, sides: Sequence[Side], rows: Sequence[ChartRow]) -> list[Part]:
    """Only a `Recent*` sum can have teeth, so other rows get no figures."""
    windowed = [row for row in rows if row.is_windowed and row.kind == "schedd"]
    measured = [[_measured(side.own_view(view), side, row) for side in sides] for row in windowed]
    if measured:
        # A quiet counter has no teeth under any quantum.
        telling = next((row for row in measured if any(t.drop for t in row)), measured[0])
        verdicts = (teeth.summary.capitalize() for teeth in telling)
        sides = [side._replace(verdict=text) for side, text in zip(sides, verdicts, strict=True)]
    parts = side_by_side.columns(view, sides, rows)
    figures = [
        {"id": f"{place}-{row.title}", "side": side.label, "metric": row.metrics[0]}
        | {column.key: getattr(teeth, column.key) for column in COLUMNS[2:]}
        for row, of_row in zip(windowed, measured, strict=True)
        for place, (side, teeth) in enumerate(zip(sides, of_row, strict=True))
        if teeth.samples
    ]
    help = (
        "Measured from the samples, not taken from config: up to the last day of this range,"
        " without the first window after each start"
    )
    return [*parts, table("teeth", "Sawtooth figures", COLUMNS, figures, help) if figures else None]
