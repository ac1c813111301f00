"""Downloads that wait for a run in a worker. Internal: scripts use the commands."""

import threading

from flask import Response, abort, request

from caraway.analysis.series.export import export_csv
from caraway.api.commands.export import Export
from caraway.api.options import from_url
from caraway.errors import InputError
from caraway.experiments.request.scenario import read_scenario, with_sets
from caraway.experiments.workers.work import (
    Backtesting,
    Cloning,
    Result,
    Saving,
    WhatIf,
    Work,
    present_clone,
)
from caraway.limits import MAX_WAITING_DOWNLOADS
from caraway.text.times import format_time
from dashboard.context.console import Console, Role
from dashboard.context.run_links import RUN_PARAMS, run_request, scenario_source
from dashboard.http.route import Route, refusal
from dashboard.http.routes import attachment, csv_filename, csv_response


class _Downloads:
    def __init__(self) -> None:
        self._places = threading.Semaphore(MAX_WAITING_DOWNLOADS)

    def what_if_csv(self, console: Console) -> Response:
        run = self._result(console, WhatIf(run_request(console, request.args)))
        rest = {name: texts for name, texts in request.args.lists() if name not in RUN_PARAMS}
        query = from_url(Export, rest).query(console.clock())
        return csv_response(export_csv(run.history, query), csv_filename(query))

    def backtest_csv(self, console: Console) -> Response:
        series = self._result(console, Backtesting(self._cloning(console))).series
        text = series.rename(index=format_time).to_csv(index_label="time", lineterminator="\n")
        return csv_response(iter([text.encode()]), f"{request.args['clone']}-backtest")

    def clone_file(self, console: Console) -> Response:
        anonymise = "anonymise" in request.args
        text = self._result(console, Saving(self._cloning(console), anonymise))
        return _toml(text, "clone" if anonymise else request.args["clone"])

    def scenario_file(self, console: Console) -> Response:
        source = scenario_source(console, request.args)
        if source is None:
            raise InputError("say which scenario, as in scenario.toml?scenario=sawtooth")
        return _toml(with_sets(source, request.args.getlist("set")), read_scenario(source).name)

    def _cloning(self, console: Console) -> Cloning:
        if not request.args.get("clone"):
            raise InputError("say which pool, as in clone=NAME")
        return present_clone(run_request(console, request.args).options)

    def _result(self, console: Console, work: Work[Result]) -> Result:
        runs = console.runs
        if (result := runs.status(work).run) is not None:
            return result
        if not self._places.acquire(blocking=False):
            runs.release(work)
            reason = f"{MAX_WAITING_DOWNLOADS} downloads are waiting for runs, which is the limit"
            abort(refusal(503, f"{reason}; try again shortly"))
        try:
            return runs.wait(work)
        finally:
            self._places.release()


def _toml(text: str, name: str) -> Response:
    return attachment(text, "application/toml", name, ".toml")


def run_routes() -> list[Route]:
    downloads = _Downloads()
    return [
        Route("whatif.csv", downloads.what_if_csv, Role.GUEST),
        Route("backtest.csv", downloads.backtest_csv, Role.GUEST),
        Route("clone.toml", downloads.clone_file, Role.GUEST),
        Route("scenario.toml", downloads.scenario_file, Role.GUEST),
    ]
