"""Works out a daemon's window and quantum from its samples, or says that it cannot tell.

No ad states the quantum. But a lifetime counter less its Recent twin is what the counter stood
at when the ring's oldest slot opened, and the counter's own past shows roughly when that was.
Every possible quantum is held against that, sample by sample, and one is named only if no other
fits. Tick times, where the statistics level publishes them, narrow the field first.
"""

from typing import NamedTuple

import numpy as np

from caraway.analysis.recent.windows import WINDOW_ATTRIBUTES, published_window
from caraway.analysis.series.rates import CLOCKS, Uptime
from caraway.model.recent_window import RecentWindow
from caraway.model.samples import Mask, Samples, Times, Values, first_known

# The schedd ticks its ring before it adds to these, so each event lands in the right slot.
_COUNTERS = ("JobsSubmitted", "JobsStarted", "JobsCompleted")

RING_ATTRIBUTES = frozenset(
    {
        *CLOCKS,
        *WINDOW_ATTRIBUTES,
        *_COUNTERS,
        *(f"Recent{name}" for name in _COUNTERS),
        "DaemonLastReconfigTime",
        "MonitorSelfTime",
        "MyCurrentTime",
        "StatsLastUpdateTime",
        "RecentStatsTickTime",
        "DCRecentStatsTickTime",
    }
)

MAX_SAMPLES = 20_000
MAX_QUANTUM = 86_400
# Pairs of quantum and phase. Samples that leave more open than this cannot single one out.
MAX_CANDIDATES = 50_000

_COMPARISONS_AT_ONCE = 100_000
# How late, in seconds, DaemonCore's timer may fire.
_TIMER_SLACK = 2
# Seconds past this are nonsense, and past 2**63 they would not fit an integer.
_LATEST = 2**40
_NONE: Times = np.empty(0, np.int64)


class Inference(NamedTuple):
    """`quanta` are those that fit the samples; none at all if too many do."""

    window: int | None
    quanta: tuple[int, ...] = ()

    @property
    def quantum(self) -> int | None:
        return self.quanta[0] if len(self.quanta) == 1 else None

    @property
    def estimate(self) -> RecentWindow | None:
        """The ring, if the quanta that fit are within a tenth of each other."""
        if self.window is None or not self.quanta or self.quanta[-1] > 1.1 * self.quanta[0]:
            return None
        return RecentWindow(self.window, self.quanta[len(self.quanta) // 2])


class _Clues(NamedTuple):
    """By the daemon's age: the oldest slot of each sample opened in (after, by]."""

    age: Times
    after: Values
    by: Values
    # Where something expired since the previous sample, that sample's age; else the same age.
    previous: Times

    def rows(self, which: slice | Mask) -> "_Clues":
        return _Clues(self.age[which], self.after[which], self.by[which], self.previous[which])


def infer_ring(samples: Samples, daemon_core: bool = False) -> Inference:
    """From the `RING_ATTRIBUTES` of the longest stretch without a restart or reconfig."""
    samples = _longest_stretch(samples).rows(slice(-MAX_SAMPLES, None))
    window = _window(samples, daemon_core)
    if window is None:
        return Inference(None)
    if daemon_core:
        quanta = _from_ticks(samples["DCRecentStatsTickTime"], _now(samples), late=True)
        quanta = quanta if len(quanta) == 1 else _timer_period(samples)
    else:
        quanta = _schedd_quanta(samples, window)
    return Inference(window, tuple(quanta.tolist()))


def last_stretch(samples: Samples) -> Samples:
    """The samples since the latest restart or reconfig, which show the present settings."""
    return samples.rows(slice(_stretch_bounds(samples)[-2], None))


def _longest_stretch(samples: Samples) -> Samples:
    bounds = _stretch_bounds(samples)
    longest = np.diff(bounds).argmax()
    return samples.rows(slice(bounds[longest], bounds[longest + 1]))


def _stretch_bounds(samples: Samples) -> Times:
    changed = Uptime(samples).restarted
    changed[1:] |= np.diff(samples["DaemonLastReconfigTime"]) > 0
    return np.concatenate([[0], np.flatnonzero(changed), [len(samples)]])


def _window(samples: Samples, daemon_core: bool) -> int | None:
    """As stated, or the length at which RecentStatsLifetime stopped growing."""
    rows = samples.rows(slice(-2, None))
    windows = published_window(rows, daemon_core)
    if not len(rows) or not 1 <= windows[-1] < _LATEST:
        return None
    ages = Uptime(rows).age
    stated = rows["DCRecentWindowMax" if daemon_core else "RecentWindowMax"][-1] > 0
    stopped = len(rows) == 2 and windows[0] == windows[1] and ages[0] != ages[1]
    long_full = ages[-1] > 2 * windows[-1] + 60
    return int(windows[-1]) if stated or stopped or long_full else None


def _schedd_quanta(samples: Samples, window: int) -> Times:
    ticks = samples["RecentStatsTickTime"]
    now = first_known(samples["StatsLastUpdateTime"], _now(samples))
    quanta = _from_ticks(ticks, now, late=False)
    if len(quanta) == 1:
        return quanta
    clues = _clues(samples, window)
    if clues is None:
        return _NONE
    phase = _phase(samples, window, now)
    timer = _timer_period(samples)
    if len(quanta):
        timer = np.intersect1d(timer, quanta)
    else:
        quanta = _up_to_spacing(clues)
    # The timer keeps its start-up period through a reconfig, so after one it may be out of date.
    if not _reconfigured(samples) and len(_fitting(timer, window, phase, clues)):
        return timer
    quanta = _fitting(quanta, window, phase, clues)
    if len(timer) and timer[0] in quanta and np.ptp(quanta) <= timer[0] / 10:
        return timer
    return quanta


def _now(samples: Samples) -> Values:
    return first_known(samples["MyCurrentTime"], samples.times.astype(np.float64))


def _reconfigured(samples: Samples) -> bool:
    return bool(samples["DaemonLastReconfigTime"][-1] > samples["DaemonStartTime"][-1] + 5)


def _from_ticks(ticks: Values, now: Values, late: bool) -> Times:
    """Ticks lie whole quanta apart, and the latest is never a whole quantum old."""
    known = (ticks > 0) & (ticks < _LATEST)
    steps = np.diff(ticks[known]).astype(np.int64)
    common = int(np.gcd.reduce(steps))
    if not 0 < common <= MAX_QUANTUM:
        return _NONE
    oldest = (now - ticks)[known].max()
    if late and np.mean(steps == 0) < 0.25:
        oldest -= _TIMER_SLACK
    quanta = np.arange(1, common + 1)
    fits: Mask = (common % quanta == 0) & (quanta > min(oldest, common - 1))
    return quanta[fits]


def _timer_period(samples: Samples) -> Times:
    """The period of DaemonCore's timer, which is a quantum and shows at every statistics level."""
    fired = samples["MonitorSelfTime"]
    known = (fired > 0) & (fired < _LATEST)
    steps = np.diff(fired[known]).astype(np.int64)
    steps = steps[steps > 0][-50:]
    if len(steps) < 3:
        return _NONE
    oldest = (_now(samples) - fired)[known].max()
    periods = np.arange(1, min(steps.min(), MAX_QUANTUM) + 1)
    periods = periods[periods >= oldest - _TIMER_SLACK]
    lateness = steps % periods[:, None]
    fits = (lateness.max(axis=1, initial=0) <= _TIMER_SLACK) & ((lateness == 0).mean(axis=1) > 0.5)
    return periods[fits] if fits.sum() == 1 else _NONE


def _phase(samples: Samples, window: int, now: Values) -> int | None:
    """The daemon's age at some edge of its ring, if a sample gives that away."""
    age, covered = samples["StatsLifetime"], samples["RecentStatsLifetime"]
    edges = age - (now - samples["RecentStatsTickTime"])
    if not _reconfigured(samples):
        edges = first_known(edges, np.where(covered < window, age - covered, np.nan))
    edges = edges[np.abs(edges) < _LATEST]
    return int(edges[-1]) if len(edges) else None


def _clues(samples: Samples, window: int) -> _Clues | None:
    age = samples["StatsLifetime"]
    if not ((np.abs(age) < _LATEST).all() and (np.diff(age) >= 0).all()):
        return None
    after, by = np.full(len(age), -np.inf), np.full(len(age), np.inf)
    previous = age.copy()
    bounds = np.concatenate([[-np.inf], age, [np.inf]])
    for name in _COUNTERS:
        counter = samples[name]
        expired = counter - samples[f"Recent{name}"]
        if not np.isfinite(expired).all() or (np.diff(counter) < 0).any():
            continue
        after = np.maximum(after, bounds[np.searchsorted(counter, expired, "left")])
        by = np.minimum(by, bounds[np.searchsorted(counter, expired, "right") + 1])
        changed = np.flatnonzero(np.diff(expired)) + 1
        previous[changed] = age[changed - 1]
    # Slots from before a reconfig were cut to the old quantum.
    mixed = samples.times <= samples["DaemonLastReconfigTime"] + 2 * window
    clues = _Clues(age.astype(int), after, by, previous.astype(int))
    return clues.rows(~mixed) if _reconfigured(samples) else clues


def _up_to_spacing(clues: _Clues) -> Times:
    """Two expiries are two edges, so a quantum is no longer than the time that holds both."""
    changed = clues.previous < clues.age
    spacings = clues.age[changed][1:] - clues.previous[changed][:-1]
    if len(spacings) < 2 or spacings.min() > MAX_QUANTUM:
        return _NONE
    return np.arange(1, spacings.min() + 1)


def _fitting(quanta: Times, window: int, phase: int | None, clues: _Clues) -> Times:
    """The quanta for which some phase of the ring's edges agrees with every clue."""
    covered = np.zeros(quanta.max(initial=0) + 1, np.int64)
    covered[quanta] = [RecentWindow(window, each).covered_seconds() for each in quanta.tolist()]
    quanta = quanta[
        (covered[quanta] > (clues.age - clues.by).max(initial=0))
        & (covered[quanta] - quanta < (clues.age - clues.after).min(initial=np.inf))
    ]
    if phase is not None:
        phases = np.full(len(quanta), phase)
    elif 0 < quanta.sum() <= MAX_CANDIDATES:
        phases = np.concatenate([np.arange(quantum) for quantum in quanta])
        quanta = np.repeat(quanta, quanta)
    else:
        return _NONE
    done = 0
    while done < len(clues.age) and len(quanta):
        rows = slice(done, done + max(1, _COMPARISONS_AT_ONCE // len(quanta)))
        fits = _agrees(quanta[:, None], phases[:, None], covered[quanta, None], clues.rows(rows))
        quanta, phases, done = quanta[fits], phases[fits], rows.stop
    return np.unique(quanta)


def _agrees(quantum: Times, phase: Times, covered: Times, clues: _Clues) -> Mask:
    newest = clues.age - (clues.age - phase) % quantum
    oldest = newest + quantum - covered
    edge_between = (newest > clues.previous) | (clues.previous == clues.age)
    fits: Mask = ((oldest > clues.after) & (oldest <= clues.by) & edge_between).all(axis=1)
    return fits
