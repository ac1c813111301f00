"""`caraway.simulate` and `caraway.compare`: the commands of those names, giving frames.

They run in the caller's process, so a script needs no `__main__` guard.
"""

import inspect
import io
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ParamSpec

import pandas as pd

from caraway.analysis.series.csv_writer import unescape_cell
from caraway.api.options import Arguments, documented
from caraway.api.what_if import CompareArguments, SimulateArguments
from caraway.experiments.answers.answer import Estimate
from caraway.experiments.commands import compare_csv, compare_run, runner_at, simulate_csv
from caraway.experiments.reports.document import choice_document
from caraway.experiments.reports.outcomes import outcome_rows
from caraway.experiments.request.answer_figures import Subject
from caraway.experiments.request.options import DEFAULT_SEEDS
from caraway.experiments.request.outcome_figures import OUTCOME_FIGURES
from caraway.experiments.run import Run
from caraway.experiments.workers.runners import in_turn

Given = ParamSpec("Given")

log = logging.getLogger("caraway")


def _taking(
    arguments: Callable[Given, Arguments],
) -> Callable[[Callable[[Arguments], pd.DataFrame]], Callable[Given, pd.DataFrame]]:
    """Turns a function of the dataclass `arguments` into one of its fields."""

    def decorate(function: Callable[[Arguments], pd.DataFrame]) -> Callable[Given, pd.DataFrame]:
        def public(*args: Given.args, **kwargs: Given.kwargs) -> pd.DataFrame:
            return function(arguments(*args, **kwargs))

        public.__name__ = public.__qualname__ = function.__name__
        public.__doc__ = documented(inspect.getdoc(function) or "", arguments)
        signature = inspect.signature(arguments).replace(return_annotation=pd.DataFrame)
        vars(public)["__signature__"] = signature
        return public

    return decorate


@_taking(SimulateArguments)
def simulate(arguments: SimulateArguments) -> pd.DataFrame:
    """The samples of a simulated pool, or with `kind="job"` its jobs.

    The run's notes are logged as warnings, to the logger "caraway".
    """
    request = arguments.request(time.time())
    chunks = simulate_csv(request, _log_notes, _no_progress)
    return _frame(chunks, numeric=request.kinds != ("job",))


@dataclass(frozen=True, kw_only=True)
class Compare(CompareArguments):
    csv: bool = True
    people: bool = False


@_taking(Compare)
def compare(arguments: Compare) -> pd.DataFrame:
    """The samples of one workload under each value of `vary`, as in `{"NUM_CPUS": [8, 16]}`.

    With `csv=False`, a row for each variant instead, with its jobs, waits and utilisation.
    With `people=True`, who gains and who loses: a row for each variant, subject and figure.
    A `goal` gives those rows too. The frame's `attrs` then have `best`, `ranking` and `least`.
    """
    if arguments.least or arguments.goal:
        arguments = replace(arguments, people=arguments.people or arguments.csv)
    if arguments.people and arguments.seeds is None:
        arguments = replace(arguments, seeds=DEFAULT_SEEDS)
    request = arguments.request(time.time())
    if arguments.csv and not arguments.people:
        return _frame(compare_csv(request, _log_notes, _no_progress), numeric=True)
    with runner_at(arguments.workers, in_turn, _log_notes) as runner:
        run, backtest = compare_run(request, _log_notes, _no_progress, runner)
    frame = _people(run) if arguments.people else _outcomes(run)
    if run.ranking:
        frame.attrs.update(choice_document(run).items())
    if backtest:
        _log_notes([backtest.summary])
        frame.attrs |= {"backtest": backtest.as_json(), "facts": [f._asdict() for f in run.facts]}
    return frame


def _outcomes(run: Run) -> pd.DataFrame:
    frame = pd.DataFrame(outcome_rows(run.variants)).astype(dict.fromkeys(OUTCOME_FIGURES, float))
    frame.insert(0, "pool", [variant.info.name for variant in run.variants])
    return frame


def _people(run: Run) -> pd.DataFrame:
    assert run.answer
    rows = [
        (run.variants[place].name, *subject, figure, *estimate)
        for place, subject, figure, estimate in run.answer.rows()
    ]
    frame = pd.DataFrame(rows, columns=["variant", *Subject._fields, "figure", *Estimate._fields])
    return frame.astype({"change": float, "verdict": "str"})


def _frame(chunks: Iterator[bytes], numeric: bool) -> pd.DataFrame:
    """The very CSV that the command prints, read back."""
    frame = pd.read_csv(
        io.BytesIO(b"".join(chunks)),
        dtype=dict.fromkeys(("time", "pool", "kind", "name"), "str"),
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    frame["time"] = pd.to_datetime(frame["time"], utc=True).dt.as_unit("s")
    if numeric:
        frame = frame.astype(dict.fromkeys(frame.columns[4:], float))
    for column in [name for name in frame.columns if frame[name].dtype == "str"]:
        frame[column] = frame[column].map(unescape_cell, na_action="ignore").astype("str")
    return frame.copy()  # In one block, or pandas warns of a fragmented frame.


def _log_notes(notes: Sequence[str]) -> None:
    for note in notes:
        log.warning("note: %s", note)


def _no_progress(fraction: float) -> None:
    return
