"""What a page shows in place of a run that has not finished, and the forms that go with it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from dash import html

from caraway.errors import CarawayError
from caraway.experiments.run import Run
from caraway.experiments.workers.run_queue import CANCELLED, RunStatus
from caraway.experiments.workers.work import Backtesting, Result, WhatIf, Work, present_clone
from dashboard.context.console import Console
from dashboard.context.run_links import (
    RUN_PARAMS,
    Params,
    page_request,
    run_request,
    shows_backtest,
)
from dashboard.context.view import Changes, View, encode_params, read_params
from dashboard.widgets import blocks, controls
from dashboard.widgets.blocks import Part


def wanted_works(console: Console, params: Params) -> list[Work[Any]]:
    """What an address needs: its what-if, and for a clone the back-test that goes beside it."""
    request = page_request(console, params)
    works: list[Work[Any]] = [] if shows_backtest(params) else [WhatIf(request)]
    return works + ([Backtesting(present_clone(request.options))] if "clone" in params else [])


def request_run(view: View) -> RunStatus[Run] | None:
    """Starts the run that the address names, unless it is under way or done. None if none."""
    if not (view.shows_run and any(name in view.params for name in RUN_PARAMS)):
        return None
    if shows_backtest(view.params):
        return None
    status, *_ = [status_of(view, work) for work in wanted_works(view.console, view.params)]
    return status


def checked(view: View, changes: Changes) -> Changes:
    """The changes that start a run. A mistake is reported before the last result is lost."""
    console, runs, changes = view.console, view.console.runs, {**changes, "cancelled": None}
    params = read_params(encode_params(view.params, changes))
    runs.check(run_request(console, params))
    with suppress(CarawayError):
        for work in wanted_works(console, view.params):
            runs.release(work)
    # The workers start now, while the browser is still on its way to the new address.
    for work in wanted_works(console, params):
        runs.retry(work)
        runs.status(work)
    return changes


def status_of(view: View, work: Work[Result]) -> RunStatus[Result]:
    if "cancelled" in view.params:
        # Others may be waiting for the same run, so this viewer only stops asking for it.
        view.console.runs.release(work)
        return CANCELLED
    return view.console.runs.status(work)


def progress_notice(view: View, status: RunStatus[Any]) -> list[Part]:
    """For a page that waits for a run of its own."""
    view.is_unfinished |= status.state in ("queued", "running")
    return progress(view, status)


def progress(view: View, status: RunStatus[Any]) -> list[Part]:
    if status.state in ("failed", "cancelled"):
        note = blocks.notice(status.message, "critical" if status.state == "failed" else "info")
        return [note, controls.form("restart", [], "Run again")]
    text = "Waiting for a free worker…" if status.state == "queued" else f"{status.message}…"
    bar = html.Progress(value=str(status.fraction), max="1", **blocks.attributes(aria_label=text))
    cancel = controls.form("cancel", [], "Cancel")
    return [html.Div([html.P(f"{text} {status.fraction:.0%}"), bar, cancel], className="progress")]


def _cancel(view: View, fields: Mapping[str, str]) -> Changes:
    return {"cancelled": "1"}


def _restart(view: View, fields: Mapping[str, str]) -> Changes:
    for work in wanted_works(view.console, view.params):
        view.console.runs.retry(work)
    return {"cancelled": None}


FORMS = {"cancel": _cancel, "restart": _restart}
