"""When a waiting job is likely to start, from a clone of its pool."""

import math

from dash import html

from caraway.clone.forecast import HORIZON, Forecast, StartRange
from caraway.errors import CarawayError
from caraway.experiments.workers.work import Forecasting
from caraway.model.jobs.job import Job
from dashboard.context.run_links import stored_pool
from dashboard.context.view import View
from dashboard.pages.jobs import waiting
from dashboard.pages.runs.clone_link import clone_address
from dashboard.widgets import blocks, run_progress
from dashboard.widgets.blocks import Part
from dashboard.widgets.findings import local_times

TITLE = "When it may start"


def forecast_card(view: View, job: Job) -> Part:
    at = waiting.asked_time(view)
    try:
        pool = stored_pool(view.console, view.pool.name, None, at, follows_queue=True)
        status = run_progress.status_of(view, Forecasting(pool, job.record.id, job))
    except CarawayError as error:
        return blocks.card(TITLE, [html.P(str(error))])
    if status.state == "failed":
        return blocks.card(TITLE, [html.P(status.message)])
    if status.run is None:
        return blocks.card(TITLE, run_progress.progress_notice(view, status))
    forecast = status.run
    summary = forecast.reason
    if forecast.start:
        is_overdue = at is None and job.record.as_of > (forecast.start.latest or math.inf)
        opening = "It is overdue: it was" if is_overdue else "It is"
        summary = f"{opening} {_likelihood(view, forecast, forecast.start)}."
    rows = [(f"With {ask}", _likelihood(view, forecast, start)) for ask, start in forecast.smaller]
    backtest = blocks.link("See the back-test", clone_address(view, view.pool.name))
    parts = [
        html.P(local_times(view, summary)),
        waiting.facts(rows),
        html.P([local_times(view, forecast.backtest), " ", backtest], className="help"),
    ]
    help = f"From a clone of the pool as of {view.moment(forecast.at)}"
    return blocks.card(TITLE, parts, [blocks.badge("simulated")], help)


def _likelihood(view: View, forecast: Forecast, start: StartRange) -> str:
    """By the clock, since the page is read some time after the clone's."""
    horizon = f"within {HORIZON // 3600} hours"
    if start.earliest is None:
        return f"not likely to start {horizon}"
    day = view.moment(forecast.at).split()[0]
    first, likely, last = (time and view.moment(time).removeprefix(f"{day} ") for time in start)
    if likely is None:
        return f"not likely to start {horizon}, and not before {first}"
    if last is None:
        return f"likely to start at about {likely}: not before {first}, and perhaps not {horizon}"
    return f"likely to start at about {likely}, between {first} and {last}"
