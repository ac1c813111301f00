"""Fair share: who holds the pool, with what priority, under which quota."""

from collections.abc import Sequence

from caraway.analysis.pool.quotas import is_group
from caraway.condor.ads.ad import Ad, figure
from dashboard.charts import charts, names
from dashboard.charts.charts import Chart, Panel
from dashboard.pages.page import Page
from dashboard.shell.view import View
from dashboard.widgets import blocks, controls, quotas
from dashboard.widgets.blocks import Part
from dashboard.widgets.tables import Column, Row, table

MAX_DRAWN = 8
HELD = "WeightedResourcesUsed"

BY_SUBMITTER = (
    Panel(
        "Cores held by submitter", {HELD: ""}, "Slot weight charged by the accountant", "stacked"
    ),
    Panel(
        "Effective priority", {"Priority": ""}, "Usage times the factor; lower is better", "steps"
    ),
    Panel("Priority factor", {"PriorityFactor": ""}, "A fall or rise here shifts shares", "steps"),
)
BY_GROUP = Panel("Cores held by group", {HELD: ""}, "Each group's own submitters", "stacked")

ACCOUNT_COLUMNS = (
    Column("name", "Submitter", "name"),
    Column("group", "Group", "text"),
    Column("held", "Cores held"),
    Column("priority", "Effective priority", help="Lower is better"),
    Column("factor", "Factor"),
    Column("real", "Real priority", help="Recent usage in cores, decayed by PRIORITY_HALFLIFE"),
    Column("hours", "Core-hours"),
)
QUEUE_COLUMNS = (
    Column("name", "Submitter", "name"),
    Column("schedd", "Schedd", "text"),
    Column("running", "Running"),
    Column("idle", "Idle"),
    Column("held", "Held"),
)


def _negotiators(view: View) -> list[str]:
    """Each negotiator keeps its own accounts."""
    found = view.history.names(view.pool.name, "accounting")
    return sorted({name.partition("/")[2] for name in found})


def _accounts(view: View) -> list[str]:
    negotiators = _negotiators(view)
    chosen = view.params.get("name", negotiators[0] if negotiators else "")
    found = view.history.names(view.pool.name, "accounting")
    return [name for name in found if name.partition("/")[2] == chosen]


def _account_row(ad: Ad) -> Row:
    priority, factor = figure(ad, "Priority"), figure(ad, "PriorityFactor")
    usage = figure(ad, "WeightedAccumulatedUsage")
    return {
        "name": str(ad.get("Name")),
        "group": str(ad.get("AccountingGroup") or ""),
        "held": figure(ad, HELD),
        "priority": priority,
        "factor": factor,
        "real": priority / factor if priority and factor else None,
        "hours": None if usage is None else usage / 3600,
    }


def _queue_row(name: str, ad: Ad) -> Row:
    jobs = {state.lower(): figure(ad, f"{state}Jobs") for state in ("Running", "Idle", "Held")}
    return {"id": name, "name": str(ad.get("Name")), "schedd": name.partition("/")[2], **jobs}


def _chart(view: View, panel: Panel, among: Sequence[str], ads: dict[str, Ad]) -> Chart:
    shown = names.leading(among, ads, HELD, MAX_DRAWN)
    cut = f". The {len(shown)} of {len(among)} that hold most now" if among[MAX_DRAWN:] else ""
    query = view.query("accounting", list(panel.metrics), shown)
    colours = charts.palette_of(view).by_order(shown)
    return Chart(panel.title, [query], panel.help + cut, panel.style, colours=colours)


def draw_controls(view: View) -> list[Part]:
    found = controls.pool_choice(view)
    if (negotiators := _negotiators(view))[1:]:
        chosen = view.params.get("name", negotiators[0])
        found.append(controls.choice("Negotiator", "name", negotiators, chosen, resets="submitter"))
    if (accounts := _accounts(view))[MAX_DRAWN:]:
        options, picked = names.short_names(accounts), view.params.getlist("submitter")
        found.append(
            controls.choice("Submitters", "submitter", options, picked, "Those that hold most")
        )
    return found


def draw_body(view: View) -> list[Part]:
    history, pool = view.history, view.pool.name
    accounts = _accounts(view)
    latest = names.current_ads(history, pool, "accounting")
    ads = {name: latest[name] for name in accounts if name in latest}
    queues = [_queue_row(*item) for item in names.current_ads(history, pool, "submitter").items()]
    if not accounts and not queues:
        return [blocks.no_ads(view.pool, "accounting or submitter", "condor_userprio -l")]
    groups = [name for name, ad in ads.items() if is_group(ad)]
    users = [name for name in accounts if name not in groups]
    tree = quotas.quota_rows(ads.values())
    picked = [name for name in accounts if name in view.params.getlist("submitter")] or users
    drawn = [_chart(view, panel, picked, ads) for panel in BY_SUBMITTER if picked]
    if tree:
        drawn.insert(1, _chart(view, BY_GROUP, groups, ads))
    rows = [_account_row(ads[name]) for name in users if name in ads]
    rows.sort(key=lambda row: -(row["held"] or 0))
    queues.sort(key=lambda row: -(row["running"] or 0))
    return [
        blocks.grid(charts.chart_cards(view, drawn), "halves" if tree else "even")
        if drawn
        else None,
        table("quotas", "Quota tree", quotas.COLUMNS, tree, "As of the newest cycle")
        if tree
        else None,
        table("accounts", "Priorities", ACCOUNT_COLUMNS, rows, "As of the newest cycle"),
        table("queues", "Jobs by submitter", QUEUE_COLUMNS, queues, "As each schedd last reported"),
    ]


PAGE = Page("fair-share", "Fair share", draw_body, draw_controls)
