"""Reads any metric of one daemon, whether it is stored or follows from a formula."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from caraway.analysis.pool.starts import starts_by_cause
from caraway.analysis.profile.intervals import activity_shares
from caraway.analysis.recent.windows import (
    WINDOW_ATTRIBUTES,
    count_within,
    is_daemon_core,
    published_window,
    redraw,
)
from caraway.analysis.series.rates import CLOCKS, Uptime
from caraway.model.activities import ACTIVITIES
from caraway.model.history import History
from caraway.model.metrics import Metric, activities, describe
from caraway.model.recent_window import RecentWindow
from caraway.model.samples import Samples, Values, divide, first_known

_OF_TWO_ADS = ("rate", "duty", "activity")


def attributes_for(kind: str, metrics: Iterable[str], redrawn: bool = False) -> set[str]:
    """Every stored attribute that can go into these metrics."""
    attributes = set()
    for name in metrics:
        metric = describe(kind, name)
        attributes |= {name, *attributes_for(kind, metric.inputs, redrawn)}
        if metric.formula in ("rate", "trailing", "duty", "activity", "true") or redrawn:
            attributes.update(CLOCKS)
        if metric.formula == "activity":
            attributes.update(activities.INPUTS)
        if metric.formula == "true":
            attributes.update(WINDOW_ATTRIBUTES)
        if redrawn and is_redrawable(metric):
            attributes.add(name.removeprefix("Recent"))
    return attributes


def is_redrawable(metric: Metric) -> bool:
    """Whether this is a Recent sum as a daemon publishes it, with a lifetime twin."""
    return metric.value == "recent" and not metric.formula


class SeriesReader:
    """One kind of daemon in one pool. With a `ring`, Recent sums are redrawn under it."""

    def __init__(
        self, history: History, pool: str, kind: str, ring: RecentWindow | None = None
    ) -> None:
        self.history, self.pool, self.kind, self.ring = history, pool, kind, ring
        self.stored = frozenset(history.attributes(pool, kind))

    def read(
        self, name: str, metrics: Sequence[str], start: int | None, end: int | None
    ) -> Samples:
        """A row per sample in the range. No value depends on where the range begins."""
        wanted = attributes_for(self.kind, metrics, self.ring is not None)
        described = [describe(self.kind, attribute) for attribute in wanted]
        first = None if start is None else self._look_back(name, described, start)
        lead_in = first != start or any(metric.formula in _OF_TWO_ADS for metric in described)
        columns = _Columns(self, name, self._stored(name, wanted, first, end, lead_in))
        return Samples(columns.samples.times, {m: columns[m] for m in metrics}).since(start)

    def _stored(
        self, name: str, wanted: Iterable[str], start: int | None, end: int | None, lead_in: bool
    ) -> Samples:
        attributes = sorted(self.stored.intersection(wanted))
        return self.history.read(
            self.pool, self.kind, name, attributes, start, end, lead_in=lead_in
        )

    def _look_back(self, name: str, metrics: Sequence[Metric], start: int) -> int:
        """The earliest time that matters to the values from `start` on."""
        first = start - max((metric.span for metric in metrics), default=0)
        if self.ring:
            return min(first, start - self.ring.window - self.ring.quantum)
        if any(metric.formula == "true" for metric in metrics):
            return min(first, self._window_start(name, start))
        return first

    def _window_start(self, name: str, time: int) -> int:
        samples = self._stored(name, WINDOW_ATTRIBUTES, time, time, lead_in=True)
        windows = np.fmax(published_window(samples, False), published_window(samples, True))
        return int(max(0, np.fmin.reduce(samples.times - windows, initial=time - 1)))


class _Columns:
    """The metrics of one read, worked out on demand."""

    def __init__(self, reader: SeriesReader, name: str, samples: Samples) -> None:
        self.reader, self.name, self.samples = reader, name, samples
        self.ring = reader.ring

    def __getitem__(self, name: str) -> Values:
        metric = describe(self.reader.kind, name)
        if self.ring and is_redrawable(metric):
            return self._redrawn(metric, self.ring)
        if self.ring and name == "RecentStatsLifetime":
            return np.minimum(self._uptime.age, self.ring.window)
        if not metric.formula:
            return self.samples[name]
        if name in self.samples.columns and not self.ring:
            # An imported export holds the result, and perhaps not what went into it.
            return first_known(self.samples[name], self._derived(metric))
        return self._derived(metric)

    def _derived(self, metric: Metric) -> Values:
        first = metric.inputs[0]
        match metric.formula:
            case "rate":
                return self._uptime.rate(self[first])
            case "trailing":
                return self._uptime.trailing_rate(self[first], metric.span)
            case "duty":
                return self._uptime.duty_cycle(self[first])
            case "activity":
                return self._activities[metric.name]
            case "quotient":
                return divide(self[first], self[metric.inputs[1]])
            case "share":
                return divide(self[first], self[first] + self[metric.inputs[1]])
            case "true":
                return count_within(self[first], self._uptime, self._window(first))
            case "last":
                stored = [name for name in metric.inputs if name in self.samples.columns]
                return first_known(*(self[name] for name in reversed(stored or [first])))
            case "matched":
                return self._starts[0]
            case "unmatched":
                return self._starts[1]
            case "published" | "":
                return self.samples[first]

    def _redrawn(self, metric: Metric, ring: RecentWindow) -> Values:
        counter = metric.name.removeprefix("Recent")
        values = redraw(self.samples[counter], self._uptime, ring, is_daemon_core(counter))
        return values if metric.unit == "s" else values.round()

    def _window(self, counter: str) -> Values:
        if self.ring:
            return np.full(len(self.samples), float(self.ring.window))
        return published_window(self.samples, is_daemon_core(counter))

    @cached_property
    def _uptime(self) -> Uptime:
        return Uptime(self.samples)

    @cached_property
    def _starts(self) -> tuple[Values, Values]:
        return starts_by_cause(self.reader.history, self.reader.pool, self.name, self.samples.times)

    @cached_property
    def _activities(self) -> Samples:
        place = self.reader.history, self.reader.pool, self.reader.kind, self.name
        is_daemon = self.reader.kind in ACTIVITIES
        return Samples(
            self.samples.times, activity_shares(*place, self.samples) if is_daemon else {}
        )
