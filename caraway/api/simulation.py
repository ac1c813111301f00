"""`caraway.simulate` and `caraway.compare`: the commands of those names, giving frames.

They run in the caller's process, so a script needs no `__main__` guard.
"""

import io
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import fspath
from typing import Any

import pandas as pd

from caraway.analysis.series.csv_writer import unescape_cell
from caraway.api.arguments import Duration, File, Names, listed, seconds, split_metrics
from caraway.experiments.commands import compare_csv, compare_run, simulate_csv
from caraway.experiments.plan import PoolOptions
from caraway.experiments.reports.outcome_figures import OUTCOME_FIGURES
from caraway.experiments.reports.outcomes import outcome_rows
from caraway.experiments.run_plan import RunRequest, read_seed, read_via

Files = File | Iterable[File]
# "KEY=VALUE", a list of those, or a dict.
Pairs = Names | Mapping[str, Any]

log = logging.getLogger("caraway")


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
) -> pd.DataFrame:
    """The samples of a simulated pool, or with `kind="job"` its jobs.

    The run's notes are logged as warnings, to the logger "caraway".
    """
    options = _options(scenario, config, set, workload, setfactor, event, seed)
    kind = kind.lower()
    request = RunRequest(
        options, *_schedule(duration, step), read_via(via), (kind,), split_metrics(metrics)
    )
    return _frame(simulate_csv(request, _log_notes, _no_progress), numeric=kind != "job")


def compare(
    *,
    vary: Pairs = (),
    scenario: File | None = None,
    config: Files = (),
    set: Pairs = (),
    workload: Files = (),
    setfactor: Pairs = (),
    event: Names = (),
    seed: int = 0,
    duration: Duration | None = None,
    step: Duration | None = None,
    metrics: Names = (),
    csv: bool = True,
) -> pd.DataFrame:
    """The samples of one workload under each value of `vary`, as in `{"NUM_CPUS": [8, 16]}`.

    With `csv=False`, a row for each variant instead, with its jobs, waits and utilisation.
    """
    options = _options(scenario, config, set, workload, setfactor, event, seed, vary)
    request = RunRequest(options, *_schedule(duration, step), metrics=split_metrics(metrics))
    if csv:
        return _frame(compare_csv(request, _log_notes, _no_progress), numeric=True)
    variants = compare_run(request, _log_notes, _no_progress).variants
    outcomes = pd.DataFrame(outcome_rows(variants)).astype(dict.fromkeys(OUTCOME_FIGURES, float))
    outcomes.insert(0, "pool", [variant.info.name for variant in variants])
    return outcomes


def _options(
    scenario: File | None,
    configs: Files,
    sets: Pairs,
    workloads: Files,
    setfactors: Pairs,
    events: Names,
    seed: int,
    varies: Pairs = (),
) -> PoolOptions:
    return PoolOptions.from_files(
        None if scenario is None else fspath(scenario),
        listed(configs),
        listed(workloads),
        sets=_pairs(sets, ", "),
        setfactors=_pairs(setfactors, ", "),
        events=listed(events),
        seed=read_seed(str(seed)),
        varies=_pairs(varies, ";"),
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
