"""Compare, Live pools: stored pools side by side."""

from caraway.errors import InputError
from dashboard.charts import side_by_side, teeth
from dashboard.charts.side_by_side import MAX_SIDES, TEETH_METRICS, Side
from dashboard.pages.page import Page
from dashboard.shell.view import View
from dashboard.widgets import blocks, controls
from dashboard.widgets.blocks import Part

EXPLANATION = (
    "A Recent value counts the last few minutes, but forgets its oldest events a whole block at a"
    " time. The block's length is the quantum. A long quantum draws teeth even when the load is"
    " steady; the dashed line is what really happened."
)


def choose_pools(view: View) -> None:
    """Those being sampled, unless the URL says otherwise."""
    if not view.named_pools:
        sampled = view.console.health().pools
        pools = [pool for pool in view.pools if pool.name in sampled] or view.pools or [view.pool]
        view.named_pools = pools[:MAX_SIDES]
    if len(view.named_pools) > MAX_SIDES:
        raise InputError(f"{len(view.named_pools)} pools are chosen; the limit is {MAX_SIDES}")


def draw_controls(view: View) -> list[Part]:
    pools = view.named_pools
    labels = {pool.name: pool.label for pool in view.pools}
    schedds = [view.history.names(pool.name, "schedd") for pool in pools]
    many = sorted({name for names in schedds if names[1:] for name in names})
    return [
        controls.choice("Pools", "pool", labels, [pool.name for pool in pools]),
        controls.choice("Schedd", "name", many, view.params.get("name"), "Busiest")
        if many
        else None,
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


PAGE = Page("compare", "Compare", draw_body, draw_controls, tab="Live pools", prepare=choose_pools)
