"""Each hour's lowest and highest sample, which a long chart draws without reading the samples.

Only even hours are summarised: those with many samples and no step long enough to break a line.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from caraway.analysis.series.buckets import Points, first_extremes
from caraway.analysis.series.derived import SeriesReader
from caraway.model.history import ALL_SAMPLES, SUMMARY_ROWS
from caraway.model.metrics import METRICS, describe
from caraway.model.samples import Mask, Times, Values
from caraway.model.usage.table import DAY, HOUR
from caraway.state.rounds import KINDS_WITH_ROUNDS
from caraway.state.staleness import shortest_hold
from caraway.store import Store
from caraway.store.series.summaries import MAX_SUMMARISED_STEP, SeriesDay

# The rows of a summary. A time is in seconds into the hour. The samples of an uneven hour count 0.
COUNT, LOW_TIME, LOW, HIGH_TIME, HIGH = range(SUMMARY_ROWS)

# These need no more than a sample and the one before it.
_SUMMARISED_FORMULAS = ("", "rate", "duty", "quotient", "share", "last")
_METRICS_AT_A_TIME = 200


def summarise(store: Store, go_on: Callable[[], bool] = lambda: True) -> None:
    """Summarise the days that are due, the newest first. `go_on` is asked after each."""
    store.summarise(KINDS_WITH_ROUNDS, partial(_summaries_of, store), go_on)


def usable_hours(summaries: Mapping[str, Values], interrupted: Mask) -> Mask:
    """The hours that neither hold nor adjoin anything at which a line breaks, begins or ends."""
    samples = summaries[ALL_SAMPLES][COUNT]
    counts = np.array([summary[COUNT] for summary in summaries.values()])
    whole = counts == samples
    plain = (samples > 0) & (whole | (counts == 0)).all(axis=0) & ~interrupted
    like_next = plain[:-1] & plain[1:] & (whole[:, :-1] == whole[:, 1:]).all(axis=0)
    usable = np.zeros(len(samples), bool)
    usable[1:-1] = like_next[:-1] & like_next[1:]
    return usable


def points_of(summary: Values, start: int) -> Points:
    """The extremes of consecutive usable hours, in order of time."""
    hours = summary if summary[COUNT, 0] else summary[:, :0]
    low_first = hours[LOW_TIME] <= hours[HIGH_TIME]
    low, high = hours[[LOW_TIME, LOW]], hours[[HIGH_TIME, HIGH]]
    seconds, values = np.dstack([np.where(low_first, low, high), np.where(low_first, high, low)])
    times = seconds.astype(np.int64) + (start + HOUR * np.arange(len(seconds)))[:, None]
    return Points(
        times.ravel(), values.ravel(), np.zeros(times.size, bool), int(hours[COUNT].sum())
    )


def _summaries_of(store: Store, day: SeriesDay) -> dict[str, Values]:
    reader = SeriesReader(store, day.pool, day.kind)
    read = partial(reader.read, day.name, start=day.start, end=day.start + DAY - 1)
    times = read(()).times
    bounds = np.searchsorted(times, np.arange(day.start, day.start + DAY + 1, HOUR))
    made = {ALL_SAMPLES: np.zeros((SUMMARY_ROWS, DAY // HOUR))}
    made[ALL_SAMPLES][COUNT] = np.diff(bounds) * _are_even(day, times, bounds)
    metrics = _summarised_metrics(reader) if made[ALL_SAMPLES].any() else []
    for offset in range(0, len(metrics), _METRICS_AT_A_TIME):
        for metric, values in read(metrics[offset : offset + _METRICS_AT_A_TIME]).columns.items():
            summary = _summary(times, values, bounds)
            if summary.any() or describe(day.kind, metric).formula:
                made[metric] = summary
    return made


def _are_even(day: SeriesDay, times: Times, bounds: Times) -> list[bool]:
    """Half a hold is allowed at each end, so that two even hours are even together."""
    hold = shortest_hold(day.kind)
    starts = range(day.start, day.start + DAY, HOUR)
    return [
        len(own) >= HOUR // MAX_SUMMARISED_STEP
        and np.diff(own, prepend=start - hold // 2, append=start + HOUR + hold // 2).max() <= hold
        for start, own in zip(starts, np.split(times, bounds[1:-1]), strict=True)
    ]


def _summarised_metrics(reader: SeriesReader) -> Sequence[str]:
    derived = {metric.name for metric in METRICS if metric.formula and reader.kind in metric.kinds}
    return sorted(name for name in reader.stored | derived if _is_summarised(reader.kind, name))


def _is_summarised(kind: str, name: str) -> bool:
    metric = describe(kind, name)
    inputs = (_is_summarised(kind, each) for each in metric.inputs)
    return metric.formula in _SUMMARISED_FORMULAS and all(inputs)


def _summary(times: Times, values: Values, bounds: Times) -> Values:
    summary = np.zeros((SUMMARY_ROWS, len(bounds) - 1))
    rows = np.flatnonzero(np.isfinite(values))
    bounds = np.searchsorted(rows, bounds)
    summary[COUNT] = np.diff(bounds)
    if len(rows):
        lows, highs = rows[first_extremes(values[rows], np.unique(bounds))]
        found = times[lows] % HOUR, values[lows], times[highs] % HOUR, values[highs]
        summary[LOW_TIME:, summary[COUNT] > 0] = found
    return summary
