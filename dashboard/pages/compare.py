"""Compare, Pools: stored pools side by side."""

from caraway.experiments.plan.knob_metrics import TEETH_METRICS
from dashboard.charts import side_by_side, teeth
from dashboard.charts.side_by_side import MAX_SIDES, Side
from dashboard.context.view import NoPoolsError, View
from dashboard.pages.page import Page
from dashboard.widgets import blocks, controls
from dashboard.widgets.blocks import Part

EXPLANATION = (
    "A Recent value counts the last few minutes, but forgets its oldest events a whole block at a"
    " time. The block's length is the quantum. A long quantum draws teeth even when the load is"
    " steady; the dashed line is what really happened."
)


def choose_pools(view: View) -> None:
    """Sets the pools on view: those that the URL names, else those being sampled."""
    by_name = {pool.name: pool for pool in view.pools}
    named = [by_name[name] for name in view.chosen("pool", by_name, MAX_SIDES)]
    sampled = [pool for pool in view.pools if pool.name in view.console.health().pools]
    view.named_pools = (named or sampled or view.pools)[:MAX_SIDES]
    if not view.named_pools:
        raise NoPoolsError
    teeth.leave_room_for_windows(view)


def draw_controls(view: View) -> list[Part]:
    pools = view.named_pools
    labels = {pool.name: pool.label for pool in view.pools}
    chosen = view.params.getlist("pool") or [pool.name for pool in pools]
    schedds = [view.history.names(pool.name, "schedd") for pool in pools]
    many = sorted({name for names in schedds if names[1:] for name in names})
    options = {"": "Busiest"} | {name: name for name in many}
    name = view.params.get("name", "")
    is_of_one = name and not any(name in names for names in schedds)
    return [
        controls.choice("Pools", "pool", labels, chosen, limit=MAX_SIDES),
        controls.choice("Schedd", "name", options, name) if many and not is_of_one else None,
        blocks.link(f"Not only {name[:80]}", view.href({"name": None})) if is_of_one else None,
        *side_by_side.metric_controls(
            view, side_by_side.metric_options(view, pools), TEETH_METRICS
        ),
    ]


def draw_body(view: View) -> list[Part]:
    pools = view.named_pools
    rows = side_by_side.chosen_rows(view, side_by_side.metric_options(view, pools), TEETH_METRICS)
    if not rows:
        return [blocks.notice("These pools have no Recent schedd statistics. Choose a metric.")]
    sides = [Side(pool.label, pool, pool.config_lines) for pool in pools]
    explained = any(row.is_windowed for row in rows)
    return [blocks.intro(EXPLANATION) if explained else None, *teeth.comparison(view, sides, rows)]


PAGE = Page(
    "compare",
    "Compare",
    draw_body,
    draw_controls,
    tab="Pools",
    of_one_pool=False,
    prepare=choose_pools,
)
