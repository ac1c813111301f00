"""How the sampler is doing, and how each pool's polls go."""

from collections.abc import Mapping, Sequence

from dash import html

from caraway.model.records import PoolInfo
from caraway.state import PoolState
from dashboard.context.view import View
from dashboard.widgets import blocks, readable
from dashboard.widgets.blocks import Part, Tile
from dashboard.widgets.tables import Column, Row, table

POLL_COLUMNS = (
    Column("pool", "Pool", "name"),
    Column("state", "State", "text"),
    Column("interval", "Sampled every", "duration"),
    Column("age", "Age of newest sample", "duration"),
    Column("milliseconds", "Last poll took (ms)"),
    Column("failures", "Failed polls in the last hour"),
    Column("history", "History", "duration"),
)


def _poll_row(view: View, pool: PoolInfo, intervals: Mapping[str, float]) -> Row:
    span, poll = view.history.span(pool.name), view.history.last_poll(pool.name)
    state = "imported" if pool.origin == "imported" else "not being sampled"
    if pool.name in intervals:
        state = "sampling" if poll is None or poll.ok else f"failing: {poll.message}"
    return {
        "id": pool.name,
        "pool": pool.name,
        "state": state,
        "interval": intervals.get(pool.name),
        "age": PoolState(view.history, pool.name).age(int(view.now)),
        "milliseconds": poll.seconds * 1000 if poll else None,
        "failures": len(view.history.failures(pool.name, int(view.now) - 3600)) if poll else None,
        "history": span[1] - span[0] if span else None,
    }


def sampling_health(view: View, shown: Sequence[PoolInfo]) -> list[Part]:
    """Lists the pools that are being sampled, and those `shown` above it."""
    health, store = view.console.health(), view.console.store
    intervals = dict(zip(health.pools, health.intervals, strict=True)) if health.sampling else {}
    running = view.now - health.started if health.sampling and health.started else None
    figures: list[Tile] = [
        ("Sampler up for", readable.duration(running and round(running))),
        ("Rounds", health.rounds),
        ("Rounds missed", health.missed),
        ("Errors", health.errors),
        ("Store (MiB)", store.size_bytes() / 2**20),
    ]
    rows = [
        _poll_row(view, pool, intervals)
        for pool in view.pools
        if pool.name in intervals or pool in shown
    ]
    return [
        html.H2("Health of the sampling", className="section"),
        # They are of all pools together.
        None if view.console.hidden().pools else blocks.tiles(figures),
        blocks.notice(f"Last error: {health.last_error}", "warning") if health.last_error else None,
        table("polls", "Polls", POLL_COLUMNS, rows) if rows else None,
    ]
