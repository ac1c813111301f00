"""The last hour of one pool, read once for all the checks."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from caraway.analysis.series.derived import SeriesReader
from caraway.condor.config import Config, read_config
from caraway.errors import InputError
from caraway.findings.thresholds import Severity, Threshold, Thresholds
from caraway.model.history import History
from caraway.model.records import Event, PoolInfo
from caraway.model.samples import Samples, Times
from caraway.text.source import Source
from caraway.text.times import format_time

HOUR = 3600
DAY = 86_400

# How far back to look for the beginning of a condition.
MAX_ONSET_AGE = 7 * DAY


class Excess(NamedTuple):
    """A signal above its threshold: still, or earlier in the hour if it has `ended`."""

    severity: Severity
    value: float
    limit: float
    since: int
    ended: int | None = None

    def wording(self, present: str, past: str) -> str:
        return present if self.ended is None else past

    def evidence(self) -> dict[str, float | str]:
        until = {} if self.ended is None else {"until": format_time(self.ended)}
        return {"limit": self.limit, **until}


class Inspection:
    def __init__(
        self,
        history: History,
        pool: str,
        thresholds: Thresholds,
        now: int,
        reads: Mapping[str, set[str]],
        given_config: Config | None = None,
    ) -> None:
        self.given_config = given_config
        self.history, self.pool, self.thresholds = history, pool, thresholds
        self.now, self.start = now, now - HOUR
        self._reads = reads
        self._readers: dict[str, SeriesReader] = {}
        self._hours: dict[str, dict[str, Samples]] = {}

    def read(self, kind: str, name: str, metrics: Sequence[str], start: int) -> Samples:
        if kind not in self._readers:
            self._readers[kind] = SeriesReader(self.history, self.pool, kind)
        return self._readers[kind].read(name, metrics, start, self.now)

    def hour(self, kind: str) -> dict[str, Samples]:
        """By name, the hour's samples of what the checks declare that they read."""
        if kind not in self._hours:
            metrics = sorted(self._reads.get(kind, ()))
            names = self.history.names(self.pool, kind, self.start, self.now)
            found = {name: self.read(kind, name, metrics, self.start) for name in names}
            self._hours[kind] = {name: samples for name, samples in found.items() if len(samples)}
        return self._hours[kind]

    def present(self, kind: str) -> dict[str, Samples]:
        """The same, without the daemons that have left the pool since."""
        gone = self.departures(kind)
        return {name: samples for name, samples in self.hour(kind).items() if name not in gone}

    def departures(self, kind: str) -> dict[str, int]:
        """When each name that is absent now left a good reply."""
        last = {e.name: e for e in self.events if e.kind == kind and e.what in ("appeared", "gone")}
        hour = self.hour(kind)
        return {
            name: event.time
            for name, event in last.items()
            if event.what == "gone" and name in hour and event.time >= hour[name].times[-1]
        }

    @cached_property
    def events(self) -> list[Event]:
        return self.history.events(self.pool, self.start, self.now)

    @cached_property
    def failures(self) -> Times:
        polls = self.history.failures(self.pool, self.start, self.now)
        return np.array([poll.time for poll in polls], np.int64)

    @cached_property
    def info(self) -> PoolInfo | None:
        return next((pool for pool in self.history.pools() if pool.name == self.pool), None)

    @cached_property
    def config(self) -> Config | None:
        """The pool's settings, where they were given or it is stored with them."""
        if self.given_config is not None:
            return self.given_config
        if self.info is None or not self.info.config_lines:
            return None
        try:
            return read_config([Source(self.pool, self.info.config_lines)])
        except InputError:
            return None

    def excess(
        self, kind: str, name: str, samples: Samples, metric: str, threshold: Threshold, last: int
    ) -> Excess | None:
        """Judges the median of the `last` samples, so that one odd sample raises no alarm.

        An excess that lasted as long but has passed is only `info`.
        """
        samples = Samples(samples.times, {metric: samples[metric]})
        samples = samples.rows(np.isfinite(samples[metric]))
        values = samples[metric]
        above = np.flatnonzero(values > threshold.lowest)
        if not len(above):
            return None
        level = float(np.quantile(values[-last:], 0.5, method="lower"))
        severity = threshold.severity(level)
        until_last = samples.rows(slice(above[-1] + 1))
        since = self.onset(kind, name, until_last, metric, threshold.lowest)
        if severity is not None:
            return Excess(severity, level, threshold.levels[severity], since)
        if len(above) < min(last, len(values)):
            return None
        peak = float(values[above].max())
        ended = int(samples.times[min(above[-1] + 1, len(samples) - 1)])
        return Excess("info", peak, threshold.lowest, since, ended)

    def onset(self, kind: str, name: str, samples: Samples, metric: str, limit: float) -> int:
        """When the run of values above `limit` that ends these samples began."""
        if not (samples[metric] <= limit).any():
            last = samples.times[-1]
            samples = self.read(kind, name, [metric], self.now - MAX_ONSET_AGE)
            samples = samples.rows((samples.times <= last) & np.isfinite(samples[metric]))
        below = np.flatnonzero(samples[metric][:-1] <= limit)
        return int(samples.times[below[-1] + 1 if len(below) else 0])
