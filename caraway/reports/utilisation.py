"""How much of a pool jobs held, while it was sampled."""

from typing import NamedTuple

import pandas as pd

from caraway.analysis.series.derived import SeriesReader
from caraway.analysis.series.query import Query
from caraway.analysis.steps.aggregates import Step, read_steps
from caraway.model.history import History
from caraway.model.usage.table import DAY, HOUR

_RESOURCES = ("Cpus", "GPUs")
_SHORT_STEP = 300


class Utilisation(NamedTuple):
    """A row for each step with a sample, and the mean of `Cpus` and of `GPUs` in it."""

    claimed: pd.DataFrame
    present: pd.DataFrame
    step: int
    # The share of the period's steps that have a row.
    coverage: float

    def share(self, resource: str) -> float | None:
        present = float(self.present[resource].sum())
        return float(self.claimed[resource].sum()) / present if present else None


def utilisation(history: History, pool: str, start: int, end: int) -> Utilisation | None:
    reader = SeriesReader(history, pool, "slots")
    step = HOUR if end - start > DAY else _SHORT_STEP
    claimed, present = (_means(reader, states, start, end, step) for states in (("Claimed",), ()))
    known = claimed.index[claimed["Cpus"].notna()].intersection(
        present.index[present["Cpus"] > 0].tolist()
    )
    coverage = len(known) / len(range(start // step * step, end, step))
    return Utilisation(claimed.loc[known], present.loc[known], step, coverage) if coverage else None


def _means(
    reader: SeriesReader, states: tuple[str, ...], start: int, end: int, step: int
) -> pd.DataFrame:
    query = Query((reader.pool,), "slots", states, start=start, end=end - 1, total=not states)
    pages = read_steps(reader, query, _RESOURCES, Step(step, "mean"))
    found = [pd.DataFrame(each.columns, each.times) for page in pages for each in page.values()]
    return pd.concat(found or [pd.DataFrame()]).reindex(columns=_RESOURCES)
