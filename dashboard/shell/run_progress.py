"""What a page shows in place of a run that has not finished, and the forms that go with it."""

from collections.abc import Mapping

from dash import html

from caraway.experiments.run_queue import CANCELLED, RunStatus
from dashboard.shell.run_links import RUN_PARAMS, run_request
from dashboard.shell.view import Changes, View
from dashboard.widgets import blocks, controls
from dashboard.widgets.blocks import Part


def request_run(view: View) -> RunStatus | None:
    """Starts the run that the address names, unless it is under way or done. None if none."""
    if not (view.shows_run and any(name in view.params for name in RUN_PARAMS)):
        return None
    request = run_request(view.console, view.params)
    if "cancelled" in view.params:
        # Others may be waiting for the same run, so this viewer only stops asking for it.
        view.console.runs.release(request)
        return CANCELLED
    return view.console.runs.status(request)


def progress(view: View, status: RunStatus) -> list[Part]:
    if status.state in ("failed", "cancelled"):
        note = blocks.notice(status.message, "critical" if status.state == "failed" else "info")
        return [note, controls.form("restart", [], "Run again")]
    text = "Waiting for a free worker…" if status.state == "queued" else "Simulating…"
    bar = html.Progress(value=str(status.fraction), max="1", **blocks.attributes(aria_label=text))
    cancel = controls.form("cancel", [], "Cancel")
    return [html.Div([html.P(f"{text} {status.fraction:.0%}"), bar, cancel], className="progress")]


def _cancel(view: View, fields: Mapping[str, str]) -> Changes:
    return {"cancelled": "1"}


def _restart(view: View, fields: Mapping[str, str]) -> Changes:
    view.console.runs.retry(run_request(view.console, view.params))
    return {"cancelled": None}


FORMS = {"cancel": _cancel, "restart": _restart}
