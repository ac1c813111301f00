"""The time for which a page's tiles and tables answer, and how they say so."""

from caraway.state.current import latest_time
from dashboard.context.view import View


def time_shown(view: View, *kinds: str) -> int | None:
    """The range's end, or the last news of these kinds if earlier. None if that is before it."""
    start, end = view.range
    times = [latest_time(view.history, view.pool.name, end, kind) for kind in kinds]
    return max((time for time in times if time is not None and time >= start), default=None)


def caption(view: View, time: int | None, pool: str = "") -> str:
    if time is None:
        return "There are no samples in this range"
    poll = view.history.last_poll(pool or view.pool.name, time)
    failing = ", when the pool did not answer" if poll and not poll.ok else ""
    return f"As of {view.moment(time)}{failing}"
