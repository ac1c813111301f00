"""Overview: each pool at a glance with its findings, the sampling's health, and imports."""

from collections.abc import Mapping

from dash import html

from caraway.condor.ads.ad import figure
from caraway.errors import InputError
from caraway.findings.thresholds_file import read_thresholds, write_thresholds
from caraway.model.records import PoolInfo
from caraway.text.source import Source
from dashboard.charts import names
from dashboard.pages.page import Page
from dashboard.shell.console import THRESHOLDS_KEY
from dashboard.shell.view import Changes, View
from dashboard.widgets import blocks, controls, readable
from dashboard.widgets.blocks import Part
from dashboard.widgets.findings import findings_list
from dashboard.widgets.import_box import import_box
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


def _figures(view: View, pool: PoolInfo) -> list[tuple[str, str]]:
    schedds = names.current_ads(view.history, pool.name, "schedd").values()
    duties = [figure(ad, "RecentDaemonCoreDutyCycle") for ad in schedds]
    cores = {}
    if span := view.history.span(pool.name, "slots"):
        for state in view.history.names(pool.name, "slots", span[1], span[1]):
            newest = view.history.read(pool.name, "slots", state, ["Cpus"], span[1], span[1])
            cores[state] = newest["Cpus"].sum(min_count=1)
    claimed = " of ".join(map(readable.number, (cores.get("Claimed"), sum(cores.values()))))
    return [
        *(
            (f"{state} jobs", readable.number(names.summed(schedds, f"Total{state}Jobs")))
            for state in ("Running", "Idle", "Held")
        ),
        ("Schedds", readable.number(len(schedds) or None)),
        (
            "Highest duty cycle",
            readable.percent(max((d for d in duties if d is not None), default=None)),
        ),
        ("Cores claimed", claimed if cores else readable.GAP),
    ]


def _pool_card(view: View, pool: PoolInfo) -> Part:
    span = view.history.span(pool.name)
    when = f"As of {view.moment(span[1])}" if span else "No samples yet"
    title = blocks.link(pool.label, view.visit("schedulers", pool.name))
    content = [
        blocks.tiles(_figures(view, pool)),
        findings_list(view, pool, view.findings(pool)) if span else None,
    ]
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
    label = "Empty the box and save to go back to those that Caraway was started with"
    fields = [controls.text_field("thresholds", "text", label, text, rows=12)]
    form = controls.form("thresholds", fields, "Save", done="Thresholds saved")
    return blocks.folded("Thresholds for findings", [form])


def save_thresholds(view: View, fields: Mapping[str, str]) -> Changes:
    if view.console.read_only:
        raise InputError("this console is public, so thresholds cannot be changed from it")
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
