"""The schedd's collection of job statistics."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, compress
from operator import sub

from caraway.condor.ads.ad import Ad
from caraway.twin.stats.ring import RingBuffer, Window, bookkeeping_levels
from caraway.twin.stats.settings import Detail

_HOUR, _DAY = 3600, 86400
_SIZE_EDGES_KIB = tuple(64 * 4**power for power in range(12))
_RUNTIME_EDGES = (
    *(30, 60, 180, 600, 1800),
    *(hours * _HOUR for hours in (1, 3, 6, 12)),
    *(days * _DAY for days in (1, 2, 4, 8, 16)),
)
SIZE_BUCKETS = len(_SIZE_EDGES_KIB) + 1
_RUNTIME_BUCKETS = len(_RUNTIME_EDGES) + 1
_SIZES = ", ".join(["%d"] * SIZE_BUCKETS)
_RUNTIMES = ", ".join(["%d"] * _RUNTIME_BUCKETS)

_COUNTERS: dict[str, int] = {}


def _counter(name: str, level: int = 1) -> int:
    _COUNTERS[name] = level
    return len(_COUNTERS) - 1


# Positions in the ring's totals: the counters, then the buckets of four histograms.
SUBMITTED = _counter("JobsSubmitted")
STARTED = _counter("JobsStarted")
EXITED = _counter("JobsExited")
COMPLETED = _counter("JobsCompleted")
EXITED_NORMALLY = _counter("JobsExitedNormally")
KILLED = _counter("JobsKilled")
CLAIM_CLOSING = _counter("JobsExitedAndClaimClosing")
REQUEUED = _counter("JobsShouldRequeue")
SHOULD_HOLD = _counter("JobsShouldHold")
SHOULD_REMOVE = _counter("JobsShouldRemove")
SHADOWS_STARTED = _counter("ShadowsStarted")
SHADOWS_RECYCLED = _counter("ShadowsRecycled", level=2)
REQUESTS_SENT = _counter("ResourceRequestsSent")
TIME_TO_START = _counter("JobsAccumTimeToStart")
RUNNING_TIME = _counter("JobsAccumRunningTime")
BADPUT_TIME = _counter("JobsAccumBadputTime")
PRE_EXECUTE_TIME = _counter("JobsAccumPreExecuteTime")
EXECUTE_TIME = _counter("JobsAccumExecuteTime")
AUTOCLUSTERS = _counter("Autoclusters")
_GOOD_SIZES = len(_COUNTERS)
_GOOD_RUNTIMES = _GOOD_SIZES + SIZE_BUCKETS
_BAD_SIZES = _GOOD_RUNTIMES + _RUNTIME_BUCKETS
_BAD_RUNTIMES = _BAD_SIZES + SIZE_BUCKETS
_END = _BAD_RUNTIMES + _RUNTIME_BUCKETS
_ZEROS = (0,) * _END

_HISTOGRAMS = {
    "JobsCompletedSizes": slice(_GOOD_SIZES, _GOOD_RUNTIMES),
    "JobsCompletedRuntimes": slice(_GOOD_RUNTIMES, _BAD_SIZES),
    "JobsBadputSizes": slice(_BAD_SIZES, _BAD_RUNTIMES),
    "JobsBadputRuntimes": slice(_BAD_RUNTIMES, _END),
}
_LEVELS = bookkeeping_levels("") | {"ShadowsRunning": 1, "ShadowsRunningPeak": 1}
_RECOUNTED = dict.fromkeys(("JobsRunning", "JobsRunningSizes", "JobsRunningRuntimes"), 1)

_RARE = """JobsExitedAndClaimClosing JobsShouldRequeue JobsShouldHold JobsShouldRemove
    JobsCoredumped JobsNotStarted JobsCheckpointed JobsCoolDown JobsMissedDeferralTime
    JobsShadowNoMemory JobsDebugLogError"""
_FAILURES = "JobsExitException JobsExecFailed JobsAccumExceptionalBadputTime"
_PREFIXES = ("", "Recent")
# No simulated shadow fails or transfers output, so those counters stay at 0.
_CONSTANT: Ad = {
    **{
        prefix + name: 0
        for name in f"{_RARE} {_FAILURES} JobsAccumPostExecuteTime".split()
        for prefix in _PREFIXES
    },
    "JobsSizesHistogramBuckets": "64Kb, 256Kb, 1Mb, 4Mb, 16Mb, 64Mb, 256Mb, 1Gb, 4Gb, 16Gb, "
    "64Gb, 256Gb",
    "JobsRuntimesHistogramBuckets": "30Sec, 1Min, 3Min, 10Min, 30Min, 1Hr, 3Hr, 6Hr, 12Hr, 1Day, "
    "2Day, 4Day, 8Day, 16Day",
}


def size_bucket(kibibytes: float) -> int:
    return bisect_right(_SIZE_EDGES_KIB, kibibytes)


class _Published:
    """Those of the ring's sums that are published under one prefix."""

    def __init__(self, detail: Detail, prefix: str) -> None:
        counters = {prefix + name: level for name, level in _COUNTERS.items()}
        self._counters = list(compress(enumerate(counters), detail.mask(counters)))
        histograms = {prefix + name: buckets for name, buckets in _HISTOGRAMS.items()}
        mask = detail.mask(dict.fromkeys(histograms, 1))
        self._histograms = list(compress(histograms.items(), mask))

    def add_to(self, ad: Ad, totals: Sequence[float], since: Sequence[float]) -> None:
        for place, name in self._counters:
            ad[name] = totals[place] - since[place]
        for name, buckets in self._histograms:
            ad[name] = _histogram(tuple(map(sub, totals[buckets], since[buckets])))


class JobStats:
    """Has no timer: it ticks only when the schedd starts or ends a job, or publishes."""

    def __init__(self, window: Window, detail: Detail, now: int) -> None:
        self.ring = RingBuffer(_END, window, now)
        self.totals = self.ring.totals
        self.shadows = self.shadows_peak = 0
        self._omit_zeros = detail.omit_zeros
        self._has_no_slots = window.quantum > window.published_seconds
        self._lifetime, self._recent = _Published(detail, ""), _Published(detail, "Recent")
        self._levels_mask = detail.mask(_LEVELS)
        self._recounted_mask = detail.mask(_RECOUNTED)
        constant_mask = detail.mask(dict.fromkeys(_CONSTANT, 1))
        self.constant: Ad = dict(compress(_CONSTANT.items(), constant_mask))

    def catch_up(self, now: int, submitted: int, autoclusters: int) -> None:
        """Submissions are copied in after the tick, so all since the last copy land in one slot."""
        self.ring.tick(now)
        self.totals[SUBMITTED] = submitted
        self.totals[AUTOCLUSTERS] = autoclusters

    def count_shadows(self, running: int) -> None:
        self.shadows = running
        if running > self.shadows_peak:
            self.shadows_peak = running

    def add_run(self, seconds: int, before_execution: int, size: int, goodput: bool) -> None:
        totals = self.totals
        totals[EXITED] += 1
        totals[PRE_EXECUTE_TIME] += before_execution
        totals[EXECUTE_TIME] += seconds - before_execution
        runtime = bisect_right(_RUNTIME_EDGES, seconds)
        if goodput:
            totals[RUNNING_TIME] += seconds
            totals[_GOOD_SIZES + size] += 1
            totals[_GOOD_RUNTIMES + runtime] += 1
        else:
            totals[BADPUT_TIME] += seconds
            totals[_BAD_SIZES + size] += 1
            totals[_BAD_RUNTIMES + runtime] += 1

    def publish(self, ad: Ad) -> None:
        totals, opening = self.totals, self.ring.opening()
        if self._has_no_slots:
            opening = (*opening[:_GOOD_SIZES], *totals[_GOOD_SIZES:])
        self._lifetime.add_to(ad, totals, _ZEROS)
        self._recent.add_to(ad, totals, opening)
        levels = (*self.ring.bookkeeping(), self.shadows, self.shadows_peak)
        ad.update(compress(zip(_LEVELS, levels, strict=True), self._levels_mask))
        if self._omit_zeros:
            _omit_rare_zeros(ad)

    def publish_running(self, ad: Ad, sizes: Sequence[int], start_dates: dict[int, int]) -> None:
        """`start_dates` counts the running jobs by the second in which they first started."""
        if not any(self._recounted_mask):
            return
        runtimes = _ages(start_dates, self.ring.last_tick)
        values = (sum(sizes), _histogram(tuple(sizes)), _histogram(runtimes))
        ad.update(compress(zip(_RECOUNTED, values, strict=True), self._recounted_mask))


@lru_cache(maxsize=64)  # many seldom change, and formatting is most of what a poll costs
def _histogram(counts: tuple[float, ...]) -> str:
    return (_SIZES if len(counts) == SIZE_BUCKETS else _RUNTIMES) % counts


def _ages(start_dates: dict[int, int], now: int) -> tuple[int, ...]:
    dates = sorted(start_dates)
    earlier = [0, *accumulate(map(start_dates.__getitem__, dates))]
    at_least = [earlier[-1], *[earlier[bisect_right(dates, now - age)] for age in _RUNTIME_EDGES]]
    return (*map(sub, at_least, at_least[1:]), at_least[-1])


def _omit_rare_zeros(ad: Ad) -> None:
    for name in _RARE.split():
        if not ad.get(name):
            for prefix in _PREFIXES:
                ad.pop(prefix + name, None)
