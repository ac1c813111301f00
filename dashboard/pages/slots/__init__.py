"""Slots: cores and memory by state, GPUs, limits, who uses what they claim, and every machine."""

from collections.abc import Mapping

from caraway.analysis.machines.inventory import Inventory, inventory_of
from caraway.analysis.machines.totals import DEFAULT_MEMORY_FLOOR
from caraway.analysis.pool.summary import SlotSummary, summarise_slots
from caraway.errors import about_option
from caraway.state import PoolState
from caraway.text.counts import count_of
from dashboard.charts import charts
from dashboard.charts.charts import Chart
from dashboard.charts.panels import by_state
from dashboard.context.view import Changes, View, whole_number
from dashboard.pages.page import Page, open_on_last_hour
from dashboard.pages.slots.machines import MachineCards
from dashboard.widgets import as_of, blocks, controls, slot_tables
from dashboard.widgets.blocks import Part

MAX_FLOOR = 2**24

# The first of these that the slots have is what they are grouped by at first.
USUAL_GROUPINGS = ("GLIDEIN_Site", "Site", "OpSysAndVer")


def _floor(given: Mapping[str, str]) -> int:
    text = given.get("floor", str(DEFAULT_MEMORY_FLOOR))
    with about_option("floor"):
        return whole_number("the memory floor", text, 0, MAX_FLOOR)


def set_floor(view: View, fields: Mapping[str, str]) -> Changes:
    return {"floor": str(_floor(fields))}


def _charts(view: View) -> list[Chart]:
    stranded = Chart(
        "Stranded cores",
        [view.query("slots", ["StrandedCpus"], ["Unclaimed"])],
        f"Free cores with under {DEFAULT_MEMORY_FLOOR} MiB beside them. History keeps this floor",
        "steps",
        {"StrandedCpus": "stranded"},
    )
    cores = by_state(view, "Cores by state", "Cpus")
    return [cores, by_state(view, "Memory by state", "Memory"), stranded]


def _tiles(slots: SlotSummary, inventory: Inventory | None, floor: int) -> Part:
    """The samples are fresher than the machines, but know only the default floor."""
    stranded, machines = slots.stranded, inventory.machines(floor) if inventory else []
    unsaved = inventory.unsaved_cpus if inventory else 0
    if machines and floor != DEFAULT_MEMORY_FLOOR:
        stranded = sum(each["stranded_cpus"] for each in machines)
    figures = {
        "Machines": len(machines) if machines else None,
        "Cores": slots.cores,
        "Claimed cores": slots.claimed,
        **({"More claimed cores, in slots not saved": unsaved} if unsaved else {}),
        "Free cores": slots.free,
        "Stranded cores": stranded,
        **{f"{state} cores": cores for state, cores in slots.other_cores.items()},
        "Memory (GiB)": None if slots.memory is None else slots.memory / 1024,
    }
    return blocks.tiles(figures.items())


def _moved_since(view: View, slots: SlotSummary, inventory: Inventory, floor: int) -> str:
    """Machines are stored less often than their totals."""
    claimed = sum(each["claimed_cpus"] for each in inventory.machines(floor))
    if slots.time == inventory.time or claimed - inventory.unsaved_cpus == slots.claimed:
        return ""
    return (
        f"The totals are of {view.moment(slots.time)}. The map and tables are of"
        f" {view.moment(inventory.time)}, with {count_of(claimed, 'core')} claimed"
    )


def draw_controls(view: View) -> list[Part]:
    text = view.params.get("floor", str(DEFAULT_MEMORY_FLOOR))
    floor = controls.field("floor", "floor", "Stranded below (MiB free)", text)
    state = as_of.state_shown(view, "slots")
    inventory = inventory_of(state) if state else None
    return [
        *controls.pool_choice(view),
        controls.search_form(view, "Machine", "name or state") if inventory else None,
        controls.choice("Group by", "attribute", inventory.attributes, _by(view, inventory))
        if inventory
        else None,
        controls.form("floor", [floor], "Apply", "inline"),
    ]


def _by(view: View, inventory: Inventory) -> str:
    usual = (name for name in USUAL_GROUPINGS if name in inventory.attributes)
    return next(iter(view.chosen("attribute", inventory.attributes, 1)), next(usual, "SlotType"))


def _details(view: View, state: PoolState, inventory: Inventory) -> list[Part]:
    when = as_of.caption(view, inventory.time)
    return [
        slot_tables.gpu_table(inventory, when),
        slot_tables.limit_table(view, state),
        slot_tables.grouped_table(inventory, _by(view, inventory), when),
        slot_tables.claims_table(view, inventory, when),
    ]


def draw_body(view: View) -> list[Part]:
    if not view.history.names(view.pool.name, "slots"):
        return [blocks.no_ads(view.pool, "slot", "condor_status -l")]
    state = as_of.state_shown(view, "slots")
    when = as_of.caption(view, state.time if state else None)
    drawn = blocks.grid(charts.chart_cards(view, _charts(view)), "even")
    slots = summarise_slots(state) if state else None
    if state is None or slots is None:
        return [blocks.notice(f"No slots are known. {when}".strip()), drawn]
    floor, inventory = _floor(view.params), inventory_of(state)
    tiles = _tiles(slots, inventory, floor)
    if inventory is None:
        unlisted = blocks.notice("No list of the machines is stored for this time.")
        return [blocks.intro(when), tiles, drawn, unlisted]
    cards = MachineCards(view, state, inventory, inventory.machines(floor))
    moved = _moved_since(view, slots, inventory, floor)
    return [
        blocks.intro(". ".join(filter(None, [cards.summary(), when, moved]))),
        tiles,
        cards.map(),
        cards.unavailable(),
        drawn,
        *_details(view, state, inventory),
        cards.listing(),
    ]


PAGE = Page(
    "slots",
    "Slots",
    draw_body,
    draw_controls,
    forms={"floor": set_floor, "find": controls.search},
    refresh_seconds=10,
    prepare=open_on_last_hour,
)
