"""One daemon's lines over weeks: from summaries where there are any, and elsewhere from samples."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from caraway.analysis.series.buckets import Points, outline, thin
from caraway.analysis.series.derived import SeriesReader
from caraway.analysis.series.summaries import COUNT, points_of, usable_hours
from caraway.model.history import ALL_SAMPLES
from caraway.model.samples import NO_TIMES, Mask, Positions, Samples, Times, Values
from caraway.model.usage.table import DAY, HOUR
from caraway.state.current import Presence
from caraway.state.staleness import LONGEST_HOLD

# Samples are read a stretch at a time. Arrays past a few dozen MiB come fresh from the system,
# which would take as long as all the arithmetic.
MAX_STRETCH_SECONDS = 32 * DAY
# Fewer are read sooner than a read is begun. So many also outnumber the steps of over 450 s
# that fit in a stretch, which therefore has no samples that are "always far apart".
MIN_SUMMARISED_SAMPLES = 8192


class LongLines:
    """What `thin` would keep of all the samples of a range, in buckets of whole hours."""

    def __init__(
        self, reader: SeriesReader, presence: Presence, name: str, buckets: int, width: int
    ) -> None:
        self._reader, self._presence, self._name = reader, presence, name
        self._buckets, self._width = buckets, width
        self._parts: dict[str, list[Points]] = defaultdict(list)
        # The times of the latest samples, and by metric whether the last of them had a value.
        self._previous = NO_TIMES
        self._ends_known: dict[str, bool] = {}

    def points(
        self, metrics: Sequence[str], first: int, last: int
    ) -> Iterator[tuple[str, Times, Values, Positions]]:
        """Each metric, the times and values kept, and before which of them the line breaks."""
        origin = first - first % HOUR
        summaries, usable = self._summaries(metrics, origin, last)
        for start in range(origin, last + 1, MAX_STRETCH_SECONDS):
            runs = self._runs(summaries, usable, (start - origin) // HOUR)
            unread = max(first, start)
            for low, high in runs:
                self._read(metrics, unread, origin + low * HOUR - 1, is_dense=True)
                for metric in metrics:
                    hours = summaries[metric][:, low:high]
                    self._parts[metric].append(points_of(hours, origin + low * HOUR))
                self._previous, self._ends_known = NO_TIMES, dict.fromkeys(metrics, True)
                unread = origin + high * HOUR
            self._read(metrics, unread, min(last, start + MAX_STRETCH_SECONDS - 1), bool(runs))
        for metric, parts in self._parts.items():
            *arrays, counts = zip(*parts, strict=True)
            times, values, broken = map(np.concatenate, arrays)
            breaks = np.flatnonzero(broken)
            kept, gaps = thin(times, values, breaks, self._buckets, self._width, sum(counts))
            yield metric, times[kept], values[kept], gaps

    def _summaries(
        self, metrics: Sequence[str], origin: int, last: int
    ) -> tuple[dict[str, Values], Mask]:
        reader = self._reader
        if reader.ring:
            return {}, np.zeros(0, bool)
        found = reader.history.summaries(
            reader.pool, reader.kind, self._name, metrics, origin, last
        )
        if not found:
            return {}, np.zeros(0, bool)
        hours = np.arange(origin // HOUR, last // HOUR + 1)
        interrupted = np.isin(hours, self._presence.interruptions(self._name) // HOUR)
        # The range ends somewhere within these.
        interrupted[[0, -1]] = True
        return found, usable_hours(found, interrupted)

    def _runs(
        self, summaries: Mapping[str, Values], usable: Mask, first_hour: int
    ) -> list[tuple[int, int]]:
        """The first hour of each run of usable ones in a stretch, and the hour after its last."""
        own = usable[first_hour : first_hour + MAX_STRETCH_SECONDS // HOUR]
        edges = np.flatnonzero(np.diff(own, prepend=False, append=False)) + first_hour
        # Up to two samples for each bucket are all drawn.
        least = max(MIN_SUMMARISED_SAMPLES, 2 * self._buckets + 1)
        return [
            (low, high)
            for low, high in edges.reshape(-1, 2).tolist()
            if summaries[ALL_SAMPLES][COUNT, low:high].sum() >= least
        ]

    def _read(self, metrics: Sequence[str], start: int, end: int, is_dense: bool) -> None:
        if start > end:
            return
        samples = self._reader.read(self._name, metrics, start, end)
        breaks = self._breaks(samples, is_dense)
        for metric, values in samples.columns.items():
            points = outline(samples.times, values, breaks, self._buckets, self._width)
            if len(samples):
                is_joined = self._ends_known.get(metric) and np.isfinite(values[0])
                points.broken[:1] = 0 in breaks or not is_joined
                self._ends_known[metric] = np.isfinite(values[-1])
            self._parts[metric].append(points)

    def _breaks(self, samples: Samples, is_dense: bool) -> Positions:
        """With 0 among them if the line breaks between the samples before and these."""
        before = len(self._previous)
        times = np.append(self._previous, samples.times)
        breaks = self._presence.breaks(self._name, times, NO_TIMES if is_dense else samples.times)
        if len(samples):
            self._previous = times[np.searchsorted(times, times[-1] - LONGEST_HOLD) :].copy()
        return breaks[breaks > 0] - before
