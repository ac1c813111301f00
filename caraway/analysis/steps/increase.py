"""How much a counter rose from sample to sample, across restarts, resets and gaps."""

from collections.abc import Iterator, Sequence

import numpy as np

from caraway.analysis.series.derived import SeriesReader
from caraway.analysis.series.rates import CLOCKS, Uptime
from caraway.analysis.series.slices import slices
from caraway.model.samples import Mask, Samples, Values, join

# The accountant's counters outlive the negotiator. A reset of usage moves this time instead.
USAGE_CLOCK = "BeginUsageTime"


def read_rises(
    reader: SeriesReader,
    name: str,
    counters: Sequence[str],
    start: int,
    end: int,
    previous: dict[str, Samples],
) -> Iterator[Samples]:
    """At each sample of the range, each counter's rise since its last known value.

    `previous` is by counter the last sample that had it, and is kept up to date for the next range.
    """
    clocks = [USAGE_CLOCK] if reader.kind == "accounting" else list(CLOCKS)
    wanted = sorted(reader.stored.intersection([*counters, *clocks]))
    if not previous:
        place = reader.pool, reader.kind, name
        before = reader.history.read(*place, wanted, start - 1, start - 1, lead_in=True)
        previous.update({c: before.rows(np.isfinite(before[c])) for c in counters})
    for part in slices(reader, [name], wanted, start, end, 0):
        samples = part.daemons[name]
        rises = {counter: np.full(len(samples), np.nan) for counter in counters}
        for counter, column in rises.items():
            has_value = np.isfinite(samples[counter])
            columns = [counter, *clocks]
            own = Samples(samples.times, {c: samples[c] for c in columns}).rows(has_value)
            known = join([previous[counter], own], columns)
            column[has_value] = rises_of(known, counter)[len(previous[counter]) :]
            previous[counter] = known.rows(np.arange(len(known))[-1:])
        yield Samples(samples.times, rises)


def rises_of(samples: Samples, counter: str) -> Values:
    """Each value's rise since the one before. The samples have `USAGE_CLOCK` or the `CLOCKS`."""
    values = samples[counter]
    rises = np.diff(values, prepend=np.nan)
    # With a clock that shows no reset, a slight fall is a value that was corrected or rolled back.
    # The accountant's counters survive restarts, so theirs is that with no clock too.
    has_clock = np.isfinite([samples[clock] for clock in CLOCKS]).any(axis=0)
    slipped = (has_clock | (USAGE_CLOCK in samples.columns)) & (values > -rises)
    began_anew = _clock_was_reset(samples) | ((rises < 0) & ~slipped)
    return np.where(began_anew, values, np.maximum(rises, 0))


def _clock_was_reset(samples: Samples) -> Mask:
    if USAGE_CLOCK in samples.columns:
        # It is 0 until the first usage, and being set then is no reset.
        began = np.where(samples[USAGE_CLOCK] > 0, samples[USAGE_CLOCK], np.nan)
        moved: Mask = np.diff(began, prepend=np.nan) > 0
        return moved
    return Uptime(samples).restarted
