"""Fair share: who holds the pool, with what priority, under which quota."""

from collections.abc import Sequence
from dataclasses import replace

from caraway.analysis.pool.shares import CORES_HELD, Accounts, negotiators, submitter_jobs
from caraway.text.spelling import short_names
from dashboard.charts import charts
from dashboard.charts.charts import Chart, Others, Panel
from dashboard.charts.names import MAX_NAMES_DRAWN, Leading
from dashboard.context.view import View
from dashboard.pages.page import Page, open_on_last_hour
from dashboard.widgets import as_of, blocks, controls, quotas
from dashboard.widgets.blocks import Part
from dashboard.widgets.tables import Column, table

BY_SUBMITTER = (
    Panel(
        "Cores held by submitter",
        {CORES_HELD: ""},
        "Slot weight charged by the accountant",
        "stacked",
    ),
    Panel(
        "Effective priority", {"Priority": ""}, "Usage times the factor; lower is better", "steps"
    ),
    Panel("Priority factor", {"PriorityFactor": ""}, "A fall or rise here shifts shares", "steps"),
)
BY_GROUP = Panel("Cores held by group", {CORES_HELD: ""}, "Each group's own submitters", "stacked")

ACCOUNT_COLUMNS = (
    Column("name", "Submitter", "name"),
    Column("group", "Group", "text"),
    Column("cores", "Cores held"),
    Column("priority", "Effective priority", help="Lower is better"),
    Column("factor", "Factor"),
    Column(
        "real_priority", "Real priority", help="Recent usage in cores, decayed by PRIORITY_HALFLIFE"
    ),
    Column(
        "core_hours_in_range",
        "Core-hours in this range",
        help="The increase of the accountant's counter, which takes two samples",
    ),
    Column(
        "lifetime_core_hours",
        "Lifetime core-hours",
        help="Since the accountant first saw the submitter, or its usage was reset",
    ),
)
QUEUE_COLUMNS = (
    Column("name", "Submitter", "name"),
    Column("schedd", "Schedd", "text"),
    Column("running", "Running"),
    Column("idle", "Idle"),
    Column("held", "Held"),
)


def _negotiator(view: View) -> str:
    known = negotiators(view.history, view.pool.name)
    return next(iter([*view.chosen("name", known, 1), *known]), "")


def _accounts(view: View) -> Accounts:
    return Accounts(view.history, view.pool.name, _negotiator(view), *view.range)


def _chart(
    view: View, panel: Panel, accounts: Accounts, ranked: Sequence[str], picked: Sequence[str] = ()
) -> Chart:
    """Draws those picked, else those that held most in the range."""
    leading = Leading.of(ranked, picked)
    chart = charts.of_leading(view, panel.chart(view, "accounting"), leading)
    others = None
    if panel.style == "stacked" and leading.rest:
        asked = {"name": _negotiator(view), "of": "groups" if panel is BY_GROUP else None}
        total = accounts.cores_held(leading.rest, leading.shown)
        others = Others(leading.rest, total, view.download("cores-held.csv", asked))
    help = panel.help if picked else leading.noted(panel.help, "that held most")
    return replace(chart, labels={}, help=help, others=others)


def _charts(view: View, accounts: Accounts) -> Part:
    picked = view.chosen("submitter", accounts.submitters, MAX_NAMES_DRAWN)
    submitters, groups = accounts.by_use(accounts.submitters), accounts.by_use(accounts.groups)
    drawn = [
        _chart(view, panel, accounts, submitters, picked) for panel in BY_SUBMITTER if submitters
    ]
    has_groups = len(groups) > 1
    if has_groups:
        drawn.insert(1, _chart(view, BY_GROUP, accounts, groups))
    if not drawn:
        return blocks.notice("The accountant reported no submitter in this range.")
    return blocks.grid(charts.chart_cards(view, drawn), "halves" if has_groups else "even")


def draw_controls(view: View) -> list[Part]:
    found = controls.pool_choice(view)
    if len(known := negotiators(view.history, view.pool.name)) > 1 or "name" in view.params:
        chosen = _negotiator(view)
        found.append(controls.choice("Negotiator", "name", known, chosen, resets="submitter"))
    submitters, picked = _accounts(view).submitters, view.params.getlist("submitter")
    if len(submitters) > MAX_NAMES_DRAWN or picked:
        options, default = short_names(submitters), "Those that held most"
        found.append(
            controls.choice(
                "Submitters", "submitter", options, picked, default, limit=MAX_NAMES_DRAWN
            )
        )
    return found


def draw_body(view: View) -> list[Part]:
    history, pool = view.history, view.pool.name
    if not (history.span(pool, "accounting") or history.span(pool, "submitter")):
        return [blocks.no_ads(view.pool, "accounting or submitter", "condor_userprio -l")]
    accounts = _accounts(view)
    time = as_of.time_shown(view, "accounting", "submitter")
    when = as_of.caption(view, time)
    current, tree = accounts.at(time)
    groups = [quotas.row_of(quota) for quota in tree]
    jobs_of = view.visits("jobs", pool, "submitter")
    priorities = [{**each._asdict(), "href": jobs_of(each.name)} for each in current]
    queues = [
        {"id": f"{row.name}/{row.schedd}", **row._asdict(), "href": jobs_of(row.name)}
        for row in submitter_jobs(history, pool, time)
    ]
    return [
        _charts(view, accounts),
        table("quotas", "Quota tree", quotas.COLUMNS, groups, when) if tree else None,
        table(
            "accounts",
            "Priorities",
            ACCOUNT_COLUMNS,
            priorities,
            "Those whose jobs have all left have only their core-hours in this range",
        ),
        table("queues", "Jobs by submitter", QUEUE_COLUMNS, queues, when),
    ]


PAGE = Page(
    "fair-share",
    "Fair share",
    draw_body,
    draw_controls,
    refresh_seconds=5,
    prepare=open_on_last_hour,
    users_see="nothing",
)
