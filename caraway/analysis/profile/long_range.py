"""The counters of a long range, with one row for each hour in which they only grew."""

from collections.abc import Sequence

import numpy as np

from caraway.analysis.series.summaries import COUNT, HIGH, HIGH_TIME, LOW
from caraway.model.activities import DETAIL
from caraway.model.history import ALL_SAMPLES, History
from caraway.model.samples import Samples, join
from caraway.model.usage.table import DAY, HOUR

LONG_RANGE = 10 * DAY
# Each stretch costs a block of samples, so with more than this it is quicker to read them all.
_MOST_STRETCHES = 40


def read_counters(
    history: History, place: tuple[str, str, str], counters: Sequence[str], start: int, end: int
) -> Samples:
    """`place` is a pool, kind and name. The sample before `start` comes too.

    A counter's highest value in an hour is its last, and that is in the store's summaries.
    """
    first_hour = start - start % HOUR
    summaries = history.summaries(*place, counters, start, end) if end - start >= LONG_RANGE else {}
    if not summaries:
        return history.read(*place, counters, start, end, lead_in=True)
    count = summaries[ALL_SAMPLES][COUNT]
    is_plain = (count > 0) & (summaries["StatsLifetime"][COUNT] == count)
    for steady in summaries[DETAIL], summaries["DaemonStartTime"]:
        is_plain &= (steady[COUNT] == count) & (steady[LOW] == steady[HIGH])
    # The samples must decide where the range begins and ends.
    is_plain[:2] = is_plain[-2:] = False
    stretches = np.flatnonzero(np.diff(np.pad(~is_plain, 1))).reshape(-1, 2) * HOUR + first_hour
    if len(stretches) > _MOST_STRETCHES:
        return history.read(*place, counters, start, end, lead_in=True)
    hours = np.flatnonzero(is_plain)
    times = (
        first_hour + hours * HOUR + summaries["StatsLifetime"][HIGH_TIME, hours].astype(np.int64)
    )
    last = {
        c: np.where(summaries[c][COUNT] > 0, summaries[c][HIGH], np.nan)[hours] for c in counters
    }
    parts = [
        history.read(*place, counters, max(low, start), min(high - 1, end), lead_in=low <= start)
        for low, high in stretches.tolist()
    ]
    joined = join([Samples(times, last), *parts], counters)
    return joined.rows(np.argsort(joined.times))
