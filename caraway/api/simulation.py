"""`caraway.simulate` and `caraway.compare`: the commands of those names, giving frames.

They run in the caller's process, so a script needs no `__main__` guard.
"""

import io
import logging
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import fspath
from typing import Any, TypedDict, Unpack

import pandas as pd

from caraway.analysis.series.csv_writer import unescape_cell
from caraway.api.arguments import (
    Duration,
    File,
    Moment,
    Names,
    default_data,
    listed,
    seconds,
    split_metrics,
    time_range,
)
from caraway.experiments.answers.answer import Estimate
from caraway.experiments.answers.people import Subject
from caraway.experiments.commands import compare_csv, compare_run, simulate_csv
from caraway.experiments.inputs.changes import read_changes
from caraway.experiments.plan.run_plan import RunRequest, read_seed, read_seeds, read_via
from caraway.experiments.reports.outcomes import outcome_rows
from caraway.experiments.request.options import DEFAULT_SEEDS, PoolOptions, stored_pool
from caraway.experiments.request.outcome_figures import OUTCOME_FIGURES
from caraway.experiments.run import Run

Files = File | Iterable[File]
# "KEY=VALUE", a list of those, or a dict.
Pairs = Names | Mapping[str, Any]

log = logging.getLogger("caraway")


class PoolArguments(TypedDict, total=False):
    """What both functions take to change a pool, or to clone a stored one."""

    add_machines: int | Names
    remove_machines: int | Names
    scale_load: float
    right_size: bool
    deal_users: bool
    from_pool: str
    start: Moment
    end: Moment
    data: File


def simulate(
    *,
    scenario: File | None = None,
    config: Files = (),
    set: Pairs = (),
    workload: Files = (),
    setfactor: Pairs = (),
    event: Names = (),
    seed: int = 0,
    duration: Duration | None = None,
    step: Duration | None = None,
    via: str | None = None,
    kind: str = "schedd",
    metrics: Names = (),
    **pool: Unpack[PoolArguments],
) -> pd.DataFrame:
    """The samples of a simulated pool, or with `kind="job"` its jobs.

    The run's notes are logged as warnings, to the logger "caraway".
    """
    options = _options(scenario, config, set, workload, setfactor, event, seed, pool)
    kind = kind.lower()
    request = RunRequest(
        options, *_schedule(duration, step), read_via(via), (kind,), split_metrics(metrics)
    )
    return _frame(simulate_csv(request, _log_notes, _no_progress), numeric=kind != "job")


def compare(
    *,
    vary: Pairs = (),
    variant: Pairs = (),
    scenario: File | None = None,
    config: Files = (),
    set: Pairs = (),
    workload: Files = (),
    setfactor: Pairs = (),
    event: Names = (),
    seed: int = 0,
    seeds: int | None = None,
    duration: Duration | None = None,
    step: Duration | None = None,
    metrics: Names = (),
    csv: bool = True,
    people: bool = False,
    **pool: Unpack[PoolArguments],
) -> pd.DataFrame:
    """The samples of one workload under each value of `vary`, as in `{"NUM_CPUS": [8, 16]}`.

    With `csv=False`, a row for each variant instead, with its jobs, waits and utilisation.
    With `people=True`, who gains and who loses: a row for each variant, subject and figure.
    """
    options = _options(scenario, config, set, workload, setfactor, event, seed, pool, vary, variant)
    if people or seeds is not None:
        count = DEFAULT_SEEDS if seeds is None else read_seeds(str(seeds))
        options = replace(options, seeds=count)
    request = RunRequest(options, *_schedule(duration, step), metrics=split_metrics(metrics))
    if csv and not people:
        return _frame(compare_csv(request, _log_notes, _no_progress), numeric=True)
    run, backtest = compare_run(request, _log_notes, _no_progress)
    frame = _people(run) if people else _outcomes(run)
    if backtest:
        _log_notes([backtest.summary])
        frame.attrs = {"backtest": backtest.as_json(), "facts": [f._asdict() for f in run.facts]}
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


def _options(
    scenario: File | None,
    configs: Files,
    sets: Pairs,
    workloads: Files,
    setfactors: Pairs,
    events: Names,
    seed: int,
    pool: PoolArguments,
    varies: Pairs = (),
    variants: Pairs = (),
) -> PoolOptions:
    given: dict[str, Any] = dict(pool)
    if unknown := given.keys() - PoolArguments.__annotations__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    period = time_range(pool.get("start"), pool.get("end"), time.time())
    data = fspath(pool.get("data") or default_data())
    machines = (listed(given.get(name)) for name in ("add_machines", "remove_machines"))
    scale = pool.get("scale_load")
    return PoolOptions.from_files(
        None if scenario is None else fspath(scenario),
        listed(configs),
        listed(workloads),
        _pairs(variants, ", "),
        sets=_pairs(sets, ", "),
        setfactors=_pairs(setfactors, ", "),
        events=listed(events),
        seed=read_seed(str(seed)),
        varies=_pairs(varies, ";"),
        changes=read_changes(
            next(machines),
            next(machines),
            None if scale is None else str(scale),
            bool(pool.get("right_size")),
        ),
        deal_users=bool(pool.get("deal_users")),
        from_pool=stored_pool(data, pool.get("from_pool"), *period),
    )


def _pairs(pairs: Pairs, separator: str) -> tuple[str, ...]:
    if not isinstance(pairs, Mapping):
        return listed(pairs)
    return tuple(f"{key}={separator.join(listed(value))}" for key, value in pairs.items())


def _schedule(
    duration: Duration | None, step: Duration | None
) -> tuple[float | None, float | None]:
    return (
        None if duration is None else seconds("duration", duration),
        None if step is None else seconds("step", step),
    )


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
