"""How much of a pool jobs held, in the hours that were sampled."""

from typing import NamedTuple

import pandas as pd

from caraway.analysis.series.derived import SeriesReader
from caraway.analysis.series.query import Query
from caraway.analysis.steps.aggregates import Step, read_steps
from caraway.model.history import History
from caraway.model.usage.table import HOUR

_RESOURCES = ("Cpus", "GPUs")


class Utilisation(NamedTuple):
    """A row for each hour with a sample, and the mean of `Cpus` and of `GPUs` in it."""

    claimed: pd.DataFrame
    present: pd.DataFrame

    def share(self, resource: str) -> float | None:
        present = float(self.present[resource].sum())
        return float(self.claimed[resource].sum()) / present if present else None


def utilisation(history: History, pool: str, start: int, end: int) -> Utilisation | None:
    reader = SeriesReader(history, pool, "slots")
    claimed, present = (_hourly(reader, states, start, end) for states in (("Claimed",), ()))
    hours = claimed.index[claimed["Cpus"].notna()].intersection(
        present.index[present["Cpus"] > 0].tolist()
    )
    return Utilisation(claimed.loc[hours], present.loc[hours]) if len(hours) else None


def _hourly(reader: SeriesReader, states: tuple[str, ...], start: int, end: int) -> pd.DataFrame:
    query = Query((reader.pool,), "slots", states, start=start, end=end - 1, total=not states)
    pages = read_steps(reader, query, _RESOURCES, Step(HOUR, "mean"))
    found = [pd.DataFrame(each.columns, each.times) for page in pages for each in page.values()]
    return pd.concat(found or [pd.DataFrame()]).reindex(columns=_RESOURCES)
