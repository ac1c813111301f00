"""The time for which a page's tiles and tables answer, and how they say so."""

from caraway.state import PoolState
from dashboard.context.view import View

# Readings this close together are of one moment, and the page states the older.
SAME_MOMENT = 120


def state_shown(view: View, *kinds: str) -> PoolState | None:
    """At the range's end, or the last news of these kinds if earlier. None if that is before it."""
    start, end = view.range
    state = PoolState(view.history, view.pool.name, end).as_of(*kinds)
    return state if state.time >= max(start, 1) else None


def time_shown(view: View, *kinds: str) -> int | None:
    state = state_shown(view, *kinds)
    return state.time if state else None


def caption(view: View, time: int | None, pool: str = "") -> str:
    """Empty for the page's own time, which the page states once."""
    if time is None:
        return "There are no samples in this range"
    poll = PoolState(view.history, pool or view.pool.name, time).poll
    failing = ", when the pool did not answer" if poll and not poll.ok else ""
    text = f"As of {view.moment(time)}{failing}"
    stated = view.as_of or (time, text)
    if pool or abs(stated[0] - time) > SAME_MOMENT:
        return text
    view.as_of = min(stated, (time, text))
    return ""
