"""When a waiting job is likely to start, from a clone of its pool."""

import math
from typing import Any

from dash import html

from caraway.clone.forecast import Forecast, StartRange
from caraway.errors import CarawayError
from caraway.experiments.workers.work import Forecasting
from caraway.model.jobs.job import Job
from caraway.state import PoolState
from caraway.text.times import rounded_duration
from dashboard.context.run_links import stored_pool
from dashboard.context.view import View
from dashboard.pages.jobs import waiting
from dashboard.pages.runs.clone_link import clone_address
from dashboard.widgets import blocks, run_progress
from dashboard.widgets.blocks import Part
from dashboard.widgets.findings import local_times

TITLE = "When it may start"


def forecast_card(view: View, job: Job) -> Part:
    """Nothing is run until it is asked for. The link then names one forecast."""
    past, asked = waiting.asked_time(view), view.params.get("forecast", "")
    read = PoolState(view.console.store, view.pool.name).queue_time
    address = view.href({"forecast": str(past or read or int(view.now))})
    at = int(asked) if asked.isdecimal() and len(asked) <= 10 else None
    try:
        pool = stored_pool(view.console, view.pool.name, None, at)
        if at is None:
            text = "A clone of the pool can be run on from here. That takes up to a minute. "
            return blocks.card(TITLE, [html.P([text, blocks.link("Forecast", address, "tool")])])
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
        is_overdue = past is None and job.record.as_of > (forecast.start.latest or math.inf)
        opening = "It is overdue: it was" if is_overdue else "It is"
        summary = f"{opening} {_likelihood(view, forecast, forecast.start)}."
    rows = [(f"With {ask}", _likelihood(view, forecast, start)) for ask, start in forecast.smaller]
    backtest = blocks.link("See the back-test", clone_address(view, view.pool.name))
    again: list[Any] = [blocks.link("Forecast again", address), " · "] if past is None else []
    parts = [
        html.P(local_times(view, summary)),
        waiting.facts(rows),
        html.P([local_times(view, forecast.check), " ", *again, backtest], className="help"),
    ]
    help = f"From a clone of the pool as of {view.moment(forecast.at)}"
    return blocks.card(TITLE, parts, [blocks.badge("simulated")], help)


def _likelihood(view: View, forecast: Forecast, start: StartRange) -> str:
    """By the clock, since the page is read some time after the clone's."""
    horizon = f"within {rounded_duration(forecast.horizon)}"
    if start.earliest is None:
        return f"not likely to start {horizon}"
    day = view.moment(forecast.at).split()[0]
    first, likely, last = (time and view.moment(time).removeprefix(f"{day} ") for time in start)
    if likely is None:
        return f"not likely to start {horizon}, and not before {first}"
    if last is None:
        return f"likely to start at about {likely}: not before {first}, and perhaps not {horizon}"
    return f"likely to start at about {likely}, between {first} and {last}"
