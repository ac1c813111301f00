"""Overview: each pool at a glance with its findings, the sampling's health, and imports."""

from collections.abc import Mapping

from dash import html

from caraway.analysis.pool.summary import PoolSummary, summarise_pool
from caraway.errors import InputError
from caraway.findings.judge import THRESHOLDS_KEY
from caraway.findings.thresholds_file import read_thresholds, write_thresholds
from caraway.model.records import PoolInfo
from caraway.text.source import Source
from dashboard.pages.page import Page
from dashboard.shell.view import Changes, View
from dashboard.widgets import as_of, blocks, controls, readable
from dashboard.widgets.blocks import Part
from dashboard.widgets.findings import findings_list
from dashboard.widgets.import_box import import_box
from dashboard.widgets.tables import Column, Row, table

FILE_DECIDES = "Caraway was started with a thresholds file, which decides. Edit it and restart."

POLL_COLUMNS = (
    Column("pool", "Pool", "name"),
    Column("state", "State", "text"),
    Column("interval", "Sampled every", "duration"),
    Column("age", "Age of newest sample", "duration"),
    Column("milliseconds", "Last poll took (ms)"),
    Column("failures", "Failed polls in the last hour"),
    Column("history", "History", "duration"),
)


def _figures(summary: PoolSummary) -> list[tuple[str, str]]:
    claimed = readable.GAP
    if slots := summary.slots:
        claimed = f"{readable.number(slots.claimed)} of {readable.number(slots.cores)}"
    return [
        ("Running jobs", readable.number(summary.running)),
        ("Idle jobs", readable.number(summary.idle)),
        ("Held jobs", readable.number(summary.held)),
        ("Schedds", readable.number(summary.schedds or None)),
        ("Highest duty cycle", readable.percent(summary.highest_duty_cycle)),
        ("Cores claimed", claimed),
    ]


def _pool_card(view: View, pool: PoolInfo) -> Part:
    summary = summarise_pool(view.history, pool.name)
    when = "Job records only" if view.history.job_span(pool.name) else "No samples yet"
    if summary.time is not None:
        when = as_of.caption(view, summary.time, pool.name)
    title = blocks.link(pool.label, view.visit("schedulers", pool.name))
    content = [blocks.tiles(_figures(summary)), findings_list(view, pool, view.findings(pool))]
    return blocks.card(title, content, [blocks.origin_badge(pool)], when)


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
        "age": max(0, int(view.now) - span[1]) if span else None,
        "milliseconds": poll.seconds * 1000 if poll else None,
        "failures": len(view.history.failures(pool.name, int(view.now) - 3600)) if poll else None,
        "history": span[1] - span[0] if span else None,
    }


def _sampling(view: View) -> list[Part]:
    health, store = view.console.health(), view.console.store
    intervals = dict(zip(health.pools, health.intervals, strict=True)) if health.sampling else {}
    running = view.now - health.started if health.sampling and health.started else None
    figures = [
        ("Sampler up for", readable.duration(running and round(running))),
        ("Rounds", readable.number(health.rounds)),
        ("Rounds missed", readable.number(health.missed)),
        ("Errors", readable.number(health.errors)),
        ("Store (MiB)", readable.number(store.size_bytes() / 2**20)),
    ]
    rows = [_poll_row(view, pool, intervals) for pool in view.pools]
    return [
        html.H2("Health of the sampling", className="section"),
        blocks.tiles(figures),
        blocks.notice(f"Last error: {health.last_error}", "warning") if health.last_error else None,
        table("polls", "Polls", POLL_COLUMNS, rows) if rows else None,
    ]


def _thresholds_box(view: View) -> Part:
    text = write_thresholds(view.console.current_thresholds())
    if view.console.thresholds is not None:
        content = [blocks.intro(FILE_DECIDES), blocks.config_lines(text)]
        return blocks.folded("Thresholds for findings", content)
    label = "Empty the box and save to go back to the defaults"
    fields = [controls.text_field("thresholds", "text", label, text, rows=12)]
    form = controls.form("thresholds", fields, "Save", done="Thresholds saved")
    return blocks.folded("Thresholds for findings", [form])


def save_thresholds(view: View, fields: Mapping[str, str]) -> Changes:
    if view.console.read_only:
        raise InputError("this console is public, so thresholds cannot be changed from it")
    if view.console.thresholds is not None:
        raise InputError(FILE_DECIDES)
    text = fields["text"]
    checked = write_thresholds(read_thresholds(Source("thresholds", text))) if text.strip() else ""
    view.console.store.put(THRESHOLDS_KEY, checked.encode())
    return {}


def draw_inputs(view: View) -> list[Part]:
    if view.console.read_only:
        return []
    return [blocks.grid([import_box(view), _thresholds_box(view)], "halves top")]


def draw_body(view: View) -> list[Part]:
    cards = [_pool_card(view, pool) for pool in view.pools]
    empty = blocks.notice("There are no pools yet. Import saved ads, or start Caraway on a pool.")
    return [blocks.grid(cards, "pools top") if cards else empty, *_sampling(view)]


PAGE = Page(
    "overview",
    "Overview",
    draw_body,
    inputs=draw_inputs,
    forms={"thresholds": save_thresholds},
    of_one_pool=False,
    has_range=lambda view: False,
)
