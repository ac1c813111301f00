"""The mean, extremes, last value or increase in each step, read in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from caraway.analysis.series.derived import SeriesReader
from caraway.analysis.series.query import TOTAL, Query, names_in, span_in
from caraway.analysis.series.slices import next_sample, slices, total_slices
from caraway.analysis.steps.increase import read_rises
from caraway.model.samples import Samples

# How many values of the result are worked out before any is handed on.
_VALUES_PER_PAGE = 2_000_000


class Step(NamedTuple):
    """Steps begin at multiples of `seconds` since the epoch, so a day is a day in UTC."""

    seconds: int
    agg: str


def read_steps(
    reader: SeriesReader, query: Query, metrics: Sequence[str], step: Step
) -> Iterator[dict[str, Samples]]:
    """By daemon, a row at the start of each step that has samples; one stretch after another."""
    span, names = span_in(reader, query), names_in(reader, query)
    if span is None or not names:
        return
    # A sample on a step's edge reports the rise before it, so it closes the step that ends there.
    lag = 1 if step.agg == "increase" else 0
    steps_per_page = max(1, _VALUES_PER_PAGE // (len(names) * (len(metrics) + 1)))
    # Keeps the last known counters from one page to the next.
    previous: dict[str, dict[str, Samples]] = {name: {} for name in names}

    def stretches(names: Sequence[str], start: int, end: int) -> Iterator[Samples]:
        if step.agg == "increase":
            for name in names:
                yield from read_rises(reader, name, metrics, start, end, previous[name])
        elif query.total:
            yield from total_slices(reader, names, metrics, start, end)
        else:
            yield from (p.daemons[names[0]] for p in slices(reader, names, metrics, start, end, 0))

    rows = {TOTAL: names} if query.total else {name: [name] for name in names}
    start, end = span[0] + lag, span[1]
    while start <= end:
        page_end = ((start - lag) // step.seconds + steps_per_page) * step.seconds - 1 + lag
        last = min(end, page_end)
        page = {
            label: _aggregate(stretches(members, start, last), step, lag)
            for label, members in rows.items()
        }
        yield page
        start = last + 1 if any(page.values()) else next_sample(reader, names, last + 1, end)


def _aggregate(stretches: Iterable[Samples], step: Step, lag: int) -> Samples:
    how = "sum" if step.agg in ("mean", "increase") else step.agg
    values, counts = [], []
    for samples in filter(len, stretches):
        starts = (samples.times - lag) // step.seconds * step.seconds
        groups = pd.DataFrame(samples.columns, index=starts).groupby(level=0)
        values.append(groups.agg(how))
        counts.append(groups.count())
    if not values:
        return Samples(np.empty(0, np.int64), {})
    # A step may lie across several stretches.
    known = pd.concat(counts).groupby(level=0).sum()
    result = pd.concat(values).groupby(level=0).agg(how).where(known > 0)
    if step.agg == "mean":
        result /= known
    columns = {str(metric): column.to_numpy(np.float64) for metric, column in result.items()}
    return Samples(result.index.to_numpy(np.int64), columns)
