"""How much of a pool jobs held, while it was sampled."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from caraway.analysis.series.derived import SeriesReader
from caraway.analysis.series.query import Query
from caraway.analysis.steps.aggregates import Step, read_steps
from caraway.model.history import History
from caraway.model.samples import Times, Values
from caraway.model.usage.table import DAY, HOUR
from caraway.state.staleness import silences

_RESOURCES = ("Cpus", "GPUs")
_SHORT_STEP = 300


class Utilisation(NamedTuple):
    """A row for each step with a sample, and the mean of `Cpus` and of `GPUs` in it."""

    claimed: pd.DataFrame
    present: pd.DataFrame
    step: int
    # The share of the period for which each row was watched.
    watched: "pd.Series[float]"

    @property
    def coverage(self) -> float:
        return float(self.watched.sum())

    def mean_present(self, resource: str) -> float:
        return float((self.present[resource] * self.watched).sum()) / self.coverage

    def share(self, resource: str) -> float | None:
        claimed = float((self.claimed[resource] * self.watched).sum()) / self.coverage
        return claimed / present if (present := self.mean_present(resource)) else None


def utilisation(history: History, pool: str, start: int, end: int) -> Utilisation | None:
    reader = SeriesReader(history, pool, "slots")
    step = HOUR if end - start > DAY else _SHORT_STEP
    claimed, present = (_means(reader, states, start, end, step) for states in (("Claimed",), ()))
    known = claimed.index[claimed["Cpus"].notna()].intersection(
        present.index[present["Cpus"] > 0].tolist()
    )
    edges = np.array([known, known + step]).clip(start, end)
    watched = pd.Series(np.diff(_watched_until(history, pool, edges), axis=0)[0], known)
    known = known[watched > 0]
    if not len(known):
        return None
    return Utilisation(claimed.loc[known], present.loc[known], step, watched[known] / (end - start))


def _watched_until(history: History, pool: str, times: Times) -> Values:
    """Seconds between samples that followed on each other. A lone one says nothing of a period."""
    if not times.size:
        return np.zeros(times.shape)
    around = int(times.min()) - HOUR, int(times.max()) + HOUR
    sampled = history.read(pool, "slots", "Claimed", ["Cpus"], *around).times
    steps = np.diff(sampled, prepend=sampled[0])
    steps[silences("slots", sampled)] = 0
    seconds: Values = np.interp(times, sampled, steps.cumsum())
    return seconds


def _means(
    reader: SeriesReader, states: tuple[str, ...], start: int, end: int, step: int
) -> pd.DataFrame:
    query = Query((reader.pool,), "slots", states, start=start, end=end - 1, total=not states)
    pages = read_steps(reader, query, _RESOURCES, Step(step, "mean"))
    found = [pd.DataFrame(each.columns, each.times) for page in pages for each in page.values()]
    return pd.concat(found or [pd.DataFrame()]).reindex(columns=_RESOURCES)
