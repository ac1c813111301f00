"""The way from a pool's pages to What if on its clone."""

from dash.development.base_component import Component

from caraway.model.records import PoolInfo
from caraway.state import PoolState
from caraway.text.times import format_time
from dashboard.context.view import View
from dashboard.widgets import blocks


def clone_address(view: View, pool: str) -> str:
    """A pool that is being sampled is cloned up to now, which the address then pins."""
    store, now = view.console.store, int(view.now)
    span, end = store.span(pool), now // 60 * 60
    is_growing = pool in view.console.health().pools and span and span[0] < end
    if is_growing:
        end = PoolState(store, pool, end).queue_time or end
    until = format_time(end) if is_growing else None
    return view.link("compare/what-if", {"clone": pool, "until": until})


def what_if_button(view: View, pool: PoolInfo) -> Component | None:
    if view.console.role.sees_totals_only:
        return None
    help = f"Try a change on a clone of {pool.label}"
    return blocks.link("What if…", clone_address(view, pool.name), "tool", title=help)
