"""One pool up to one moment, read once for all the checks."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from caraway.analysis.series.derived import SeriesReader
from caraway.condor.config import Config
from caraway.findings.thresholds import Severity, Threshold, Thresholds
from caraway.model.samples import Samples
from caraway.state import PoolState
from caraway.state.config import joined_config
from caraway.state.readings import HOUR, WEEK, once
from caraway.text.times import format_time

# Takes work that a judgement must not wait for, to be run once that has returned.
Defer = Callable[[Callable[[], object]], None]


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


class Inspection(PoolState):
    """The trusted state of a pool, with the hour that led up to it and the thresholds."""

    def __init__(
        self,
        asked: PoolState,
        thresholds: Thresholds,
        reads: Mapping[str, set[str]],
        given_config: Config | None = None,
        defer: Defer | None = None,
    ) -> None:
        super().__init__(asked.history, asked.pool, asked.trusted.at)
        self._earlier, self.failed_polls = None, asked.failed_polls
        self.thresholds, self.given_config, self._reads = thresholds, given_config, reads
        self.start, self.defer = self.time - HOUR, defer

    def read(self, kind: str, name: str, metrics: Sequence[str], start: int) -> Samples:
        return self._reader(kind).read(name, metrics, start, self.time)

    @once
    def hour(self, kind: str) -> dict[str, Samples]:
        """By name, the hour's samples of what the checks declare that they read."""
        metrics = sorted(self._reads.get(kind, ()))
        names = self.history.names(self.pool, kind, self.start, self.time)
        found = {name: self.read(kind, name, metrics, self.start) for name in names}
        return {name: samples for name, samples in found.items() if len(samples)}

    def present(self, kind: str) -> dict[str, Samples]:
        """The hour's samples of the names that are current."""
        current = {each.name for each in self.ads(kind, ())}
        return {name: samples for name, samples in self.hour(kind).items() if name in current}

    @cached_property
    def judged_configs(self) -> list[Config]:
        """The files given, and what the daemons said, with each distinct schedd's knobs in turn."""
        central = [each for each in self.daemon_configs if each.kind != "schedd"]
        schedds = {str(e.knobs): [e] for e in self.daemon_configs if e.kind == "schedd"}
        sampled = (joined_config(central + own, None) for own in schedds.values() or [[]])
        return [each for each in (self.given_config, *sampled) if each is not None]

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
            samples = self.read(kind, name, [metric], self.time - WEEK)
            samples = samples.rows((samples.times <= last) & np.isfinite(samples[metric]))
        below = np.flatnonzero(samples[metric][:-1] <= limit)
        return int(samples.times[below[-1] + 1 if len(below) else 0])

    @once
    def _reader(self, kind: str) -> SeriesReader:
        return SeriesReader(self.history, self.pool, kind)
