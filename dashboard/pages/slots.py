"""Slots: cores and memory by state, stranded cores, and every machine."""

from collections.abc import Mapping

from caraway.analysis.pool.slots import DEFAULT_MEMORY_FLOOR, machines, state_totals
from caraway.model.records import SlotAds
from dashboard.charts import charts
from dashboard.charts.charts import Chart
from dashboard.pages.page import Page
from dashboard.shell.view import Changes, View, whole_number
from dashboard.widgets import blocks, controls, readable
from dashboard.widgets.blocks import Part
from dashboard.widgets.tables import Column, table

MAX_FLOOR = 2**24

MACHINE_COLUMNS = (
    Column("machine", "Machine", "name"),
    Column("slots", "Slots"),
    Column("cpus", "Cores"),
    Column("claimed_cpus", "Claimed cores"),
    Column("free_cpus", "Free cores"),
    Column(
        "stranded_cpus", "Stranded cores", help="Free, but with less memory left than the floor"
    ),
    Column("memory", "Memory (MiB)"),
    Column("free_memory", "Free memory (MiB)"),
    Column("gpus", "GPUs"),
)


def _floor(given: Mapping[str, str]) -> int:
    text = given.get("floor", str(DEFAULT_MEMORY_FLOOR))
    return whole_number("the memory floor", text, 0, MAX_FLOOR)


def set_floor(view: View, fields: Mapping[str, str]) -> Changes:
    return {"floor": str(_floor(fields))}


def _charts(view: View) -> list[Chart]:
    states = view.history.names(view.pool.name, "slots")
    palette = charts.palette_of(view)
    colours = palette.by_order(states) | {s: c for s in states if (c := palette.of(s))}
    counted = "A partitionable slot counts with what it has left, so nothing is counted twice"
    by_state = [
        Chart(title, [view.query("slots", [metric], states)], counted, "stacked", colours=colours)
        for title, metric in (("Cores by state", "Cpus"), ("Memory by state", "Memory"))
    ]
    stranded = Chart(
        "Stranded cores",
        [view.query("slots", ["StrandedCpus"], ["Unclaimed"])],
        f"Free cores with under {DEFAULT_MEMORY_FLOOR} MiB beside them. History keeps this floor",
        "steps",
        {"StrandedCpus": "stranded"},
    )
    return [*by_state, stranded]


def _present(view: View, slots: SlotAds) -> tuple[Part, Part]:
    floor = _floor(view.params)
    totals = state_totals(slots.ads, floor)
    rows = machines(slots.ads, floor)
    figures = {
        "Machines": len(rows),
        "Cores": sum(total["Cpus"] for total in totals.values()),
        "Claimed cores": totals["Claimed"]["Cpus"],
        "Free cores": totals["Unclaimed"]["Cpus"],
        "Stranded cores": totals["Unclaimed"]["StrandedCpus"],
        "Memory (GiB)": sum(total["Memory"] for total in totals.values()) / 1024,
    }
    when = f"As of {view.zone.text(slots.time)}"
    return (
        blocks.tiles((label, readable.number(value)) for label, value in figures.items()),
        table("machines", "Machines", MACHINE_COLUMNS, rows, when),
    )


def draw_controls(view: View) -> list[Part]:
    text = view.params.get("floor", str(DEFAULT_MEMORY_FLOOR))
    floor = controls.field("floor", "floor", "Stranded below (MiB free)", text)
    return [*controls.pool_choice(view), controls.form("floor", [floor], "Apply", "inline")]


def draw_body(view: View) -> list[Part]:
    if not view.history.names(view.pool.name, "slots"):
        return [blocks.no_ads(view.pool, "slot", "condor_status -l")]
    slots = view.history.slot_ads(view.pool.name)
    tiles, listing = _present(view, slots) if slots else (None, None)
    return [tiles, blocks.grid(charts.chart_cards(view, _charts(view)), "even"), listing]


PAGE = Page(
    "slots", "Slots", draw_body, draw_controls, forms={"floor": set_floor}, refresh_seconds=10
)
