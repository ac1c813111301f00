"""One pool up to one moment, read once for all the checks."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np

from caraway.analysis.series.derived import SeriesReader
from caraway.condor.config import Config, read_config
from caraway.errors import InputError
from caraway.findings.polls import read_polls
from caraway.findings.thresholds import Severity, Threshold, Thresholds
from caraway.model.history import History
from caraway.model.records import Event, LatestAd, PoolInfo
from caraway.model.samples import Samples, Times
from caraway.state.current import Presence, current_ads, latest_time
from caraway.state.staleness import LONGEST_HOLD
from caraway.text.source import Source
from caraway.text.times import format_time

Result = TypeVar("Result")

HOUR = 3600
DAY = 86_400

# How far back to look for the beginning of a condition.
MAX_ONSET_AGE = 7 * DAY
# No count or time is this large, and sums of smaller ones stay finite.
_NONSENSE = 2**53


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
    """`now` is earlier than the time asked for while the pool's ads cannot be believed."""

    def __init__(
        self,
        history: History,
        pool: str,
        thresholds: Thresholds,
        now: int,
        reads: Mapping[str, set[str]],
        given_config: Config | None = None,
    ) -> None:
        self.history, self.pool, self.thresholds = history, pool, thresholds
        self.given_config = given_config
        self.polls = read_polls(history, pool, now)
        self.now, self.start = self.polls.as_of, self.polls.as_of - HOUR
        self.results: dict[object, Any] = {}
        self._reads = reads
        self._readers: dict[str, SeriesReader] = {}
        self._hours: dict[str, dict[str, Samples]] = {}
        self._present: dict[str, dict[str, Samples]] = {}

    def read(self, kind: str, name: str, metrics: Sequence[str], start: int) -> Samples:
        return self._reader(kind).read(name, metrics, start, self.now)

    def stores(self, kind: str, attribute: str) -> bool:
        return attribute in self._reader(kind).stored

    def hour(self, kind: str) -> dict[str, Samples]:
        """By name, the hour's samples of what the checks declare that they read."""
        if kind not in self._hours:
            metrics = sorted(self._reads.get(kind, ()))
            names = self.history.names(self.pool, kind, self.start, self.now)
            found = {name: self.read(kind, name, metrics, self.start) for name in names}
            self._hours[kind] = {name: samples for name, samples in found.items() if len(samples)}
        return self._hours[kind]

    def day(self, kind: str, name: str, attributes: Sequence[str]) -> Samples:
        """The last day's samples and the one before, which may be an earlier snapshot."""
        where = self.pool, kind, name
        samples = self.history.read(*where, attributes, self.now - DAY, self.now, lead_in=True)
        columns = {
            key: np.where((values >= 0) & (values < _NONSENSE), values, np.nan)
            for key, values in samples.columns.items()
        }
        return Samples(samples.times, columns).since(self.now - MAX_ONSET_AGE)

    def present(self, kind: str) -> dict[str, Samples]:
        """The hour's samples of the names that are current."""
        if kind not in self._present:
            at = self._latest_time(kind)
            presence = Presence(self.history, self.pool, kind, at, self.now)
            self._present[kind] = {
                name: samples
                for name, samples in self.hour(kind).items()
                if at < presence.spans(name, samples.times)[1][-1]
                and self.now < presence.next_departures(name, samples.times[-1:])[0]
            }
        return self._present[kind]

    def current_ads(self, kind: str, attributes: Sequence[str]) -> list[LatestAd]:
        """For kinds with too many names to read an hour of each."""
        at = self._latest_time(kind)
        if at < self.now - LONGEST_HOLD:
            return []
        return current_ads(self.history, self.pool, kind, at, attributes)

    def has_lasted(self, since: int, seconds: float) -> bool:
        """Whether a state has outlived a passing one. Imported ads will tell no more later."""
        return not self.polls.is_polled or self.now - since > seconds

    @cached_property
    def events(self) -> list[Event]:
        return self.history.events(self.pool, self.start, self.now)

    @cached_property
    def failures(self) -> Times:
        polls = self.history.failures(self.pool, self.start, self.now)
        return np.array([poll.time for poll in polls], np.int64)

    @cached_property
    def info(self) -> PoolInfo | None:
        return self.history.pool(self.pool)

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

    def _reader(self, kind: str) -> SeriesReader:
        if kind not in self._readers:
            self._readers[kind] = SeriesReader(self.history, self.pool, kind)
        return self._readers[kind]

    def _latest_time(self, kind: str) -> int:
        if self.polls.is_polled:
            return self.now
        return latest_time(self.history, self.pool, self.now, kind) or self.now


def once_per_inspection(work: Callable[[Inspection], Result]) -> Callable[[Inspection], Result]:
    """For what several checks need of one pool."""

    @wraps(work)
    def remembered(pool: Inspection) -> Result:
        if work not in pool.results:
            pool.results[work] = work(pool)
        result: Result = pool.results[work]
        return result

    return remembered
