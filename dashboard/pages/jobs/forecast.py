"""When a waiting job is likely to start, from a clone of its pool."""

from dash import html

from caraway.errors import CarawayError
from caraway.experiments.clone.forecast import Forecast, StartRange
from caraway.experiments.work import Forecasting
from caraway.model.jobs.job import Job
from dashboard.pages.jobs import waiting
from dashboard.shell import run_progress
from dashboard.shell.run_links import stored_pool
from dashboard.shell.view import View
from dashboard.widgets import blocks
from dashboard.widgets.blocks import Part
from dashboard.widgets.findings import local_times
from dashboard.widgets.runs.clone_link import clone_address

TITLE = "When it may start"


def forecast_card(view: View, job: Job) -> Part:
    try:
        pool = stored_pool(view.console, view.pool.name, None, waiting.asked_time(view))
        status = run_progress.status_of(view, Forecasting(pool, job.record.id, job))
    except CarawayError as error:
        return blocks.card(TITLE, [html.P(str(error))])
    if status.state == "failed":
        return blocks.card(TITLE, [html.P(status.message)])
    if status.run is None:
        return blocks.card(TITLE, run_progress.meanwhile(view, status))
    forecast = status.run
    rows = [("As it is", forecast.start)] if forecast.start else []
    rows += [(f"With {label}", start) for label, start in forecast.smaller]
    backtest = blocks.link("See the back-test", clone_address(view, view.pool.name))
    parts = [
        html.P(local_times(view, forecast.summary)),
        waiting.facts([(label, _range(view, forecast, start)) for label, start in rows]),
        html.P([local_times(view, forecast.backtest), " ", backtest], className="help"),
    ]
    help = f"From a clone of the pool as of {view.moment(forecast.at)}"
    return blocks.card(TITLE, parts, [blocks.badge("simulated")], help)


def _range(view: View, forecast: Forecast, start: StartRange) -> str:
    beyond = f"after {view.moment(forecast.horizon)}"
    first, likely, last = (beyond if time is None else view.moment(time) for time in start)
    return likely if first == last else f"{likely}, between {first} and {last}"
