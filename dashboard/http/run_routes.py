"""Downloads that wait for a run in a worker. Internal: scripts use the commands."""

import threading

from flask import Flask, Response, abort, request
from werkzeug.utils import secure_filename

from caraway.analysis.series.export import export_csv
from caraway.api.commands.export import Export
from caraway.api.options import from_url
from caraway.errors import InputError
from caraway.experiments.request.scenario import read_scenario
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
from dashboard.context.console import Console
from dashboard.context.run_links import RUN_PARAMS, run_request, scenario_source
from dashboard.http.access import refusal
from dashboard.http.routes import csv_filename, csv_response


class _Downloads:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._places = threading.Semaphore(MAX_WAITING_DOWNLOADS)

    def what_if_csv(self) -> Response:
        run = self._result(WhatIf(run_request(self._console, request.args)))
        rest = {name: texts for name, texts in request.args.lists() if name not in RUN_PARAMS}
        query = from_url(Export, rest).query(self._console.clock())
        return csv_response(export_csv(run.history, query), csv_filename(query))

    def backtest_csv(self) -> Response:
        series = self._result(Backtesting(self._cloning())).series.rename(index=format_time)
        text = series.to_csv(index_label="time", lineterminator="\n")
        return csv_response(iter([text.encode()]), f"{request.args['clone']}-backtest")

    def clone_file(self) -> Response:
        anonymise = "anonymise" in request.args
        text = self._result(Saving(self._cloning(), anonymise))
        return _toml(text, "clone" if anonymise else request.args["clone"])

    def scenario_file(self) -> Response:
        source = scenario_source(self._console, request.args)
        if source is None:
            raise InputError("say which scenario, as in scenario.toml?scenario=sawtooth")
        return _toml(source.text, read_scenario(source).name)

    def _cloning(self) -> Cloning:
        if not request.args.get("clone"):
            raise InputError("say which pool, as in clone=NAME")
        return present_clone(run_request(self._console, request.args).options)

    def _result(self, work: Work[Result]) -> Result:
        runs = self._console.runs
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
    response = Response(text, mimetype="application/toml")
    filename = f"{secure_filename(name.replace(':', '-')) or 'scenario'}.toml"
    response.headers.set("Content-Disposition", "attachment", filename=filename)
    return response


def add_run_routes(server: Flask, console: Console) -> None:
    downloads = _Downloads(console)
    for path, answer in {
        "whatif.csv": downloads.what_if_csv,
        "backtest.csv": downloads.backtest_csv,
        "clone.toml": downloads.clone_file,
        "scenario.toml": downloads.scenario_file,
    }.items():
        server.add_url_rule(console.url_prefix + path, view_func=answer)
