"""The seconds between two ads of a daemon, divided among its activities."""

import numpy as np

from caraway.analysis.series.rates import Uptime
from caraway.model.activities import (
    ACTIVITIES,
    DETAIL,
    HANDLING,
    OTHER,
    PHASES,
    SHADOWS,
    SUBMIT,
    UNTIMED,
    Activity,
)
from caraway.model.history import History
from caraway.model.metrics.activities import FSYNC
from caraway.model.samples import Mask, Samples, Values, divide, first_known

ELAPSED, BUSY = "elapsed", "busy"

# For how long a schedd may fail to answer, and its next reply still account for the time between.
MAX_STAND_IN_SECONDS = 3600
# A shadow writes to the queue about this often in the course of a short run.
_WRITES_PER_RUN = 4


def best_rows(samples: Samples) -> Mask:
    """Not the pool collector's copies that stood in for a few direct replies, and say less.

    A schedd fails to answer just when it is busiest, and its counters bridge that.
    """
    detail = np.nan_to_num(samples[DETAIL])
    is_best: Mask = detail == detail.max(initial=0)
    if is_best.all():
        return is_best
    best = np.flatnonzero(is_best)
    after = np.searchsorted(best, np.arange(len(samples)))
    around = best[(after - 1).clip(min=0)], best[after.clip(max=len(best) - 1)]
    apart = samples.times[around[1]] - samples.times[around[0]]
    lives = np.cumsum(Uptime(samples).restarted)
    is_bridged = (apart > 0) & (apart <= MAX_STAND_IN_SECONDS)
    is_bridged &= lives[around[0]] == lives[around[1]]
    is_best |= ~is_bridged
    return is_best


def divide_time(
    history: History, pool: str, kind: str, name: str, samples: Samples, uptime: Uptime
) -> Samples:
    """At each sample ELAPSED, BUSY, FSYNC and each activity's seconds since the one before.

    DETAIL is what both of them have. The activities add up to BUSY.
    """
    busy, elapsed = _busy_and_elapsed(samples, uptime)
    detail = np.nan_to_num(samples[DETAIL])
    detail = detail * (uptime.restarted | (np.diff(detail, prepend=detail[:1]) == 0))
    if kind == "negotiator":
        parts = _by_phase(history, pool, name, samples, uptime)
    else:
        parts = {each: part * (detail > 0) for each, part in _by_handler(kind, samples, uptime)}
    # The daemon reads its clock at other moments for the parts than for the whole.
    total = np.sum(list(parts.values()), axis=0)
    scale = np.where(total > busy, divide(busy, total), busy * 0 + 1)
    columns = {each.name: part * scale for each, part in parts.items()}
    columns[OTHER.name] = (busy - total * scale).clip(min=0)
    columns |= {ELAPSED: elapsed, BUSY: busy, DETAIL: detail}
    return Samples(samples.times, columns | {FSYNC: uptime.increase(samples[FSYNC])})


def activity_shares(
    history: History, pool: str, kind: str, name: str, samples: Samples
) -> dict[str, Values]:
    """By metric, each activity's part of the duty cycle at every sample."""
    best = samples.rows(best_rows(samples))
    uptime = Uptime(best)
    uptime.restarted[:1] = len(best) == 1
    seconds = divide_time(history, pool, kind, name, best, uptime)
    rows = np.searchsorted(best.times, samples.times)
    return {a.metric: divide(seconds[a.name], seconds[ELAPSED])[rows] for a in ACTIVITIES[kind]}


def _busy_and_elapsed(samples: Samples, uptime: Uptime) -> tuple[Values, Values]:
    """An ad counts the wait that its own query ended, but not yet that pass of the event loop.

    So the handlers' time is nearer than the loop's less its waits, on which the duty cycle rests.
    """
    waited = uptime.increase(samples["DCSelectWaittime"])
    timed = uptime.increase(samples[HANDLING])
    by_share = uptime.duty_cycle(samples["DaemonCoreDutyCycle"]) * uptime.elapsed
    return first_known(timed, by_share), first_known(timed + waited, uptime.elapsed)


def _by_handler(kind: str, samples: Samples, uptime: Uptime) -> list[tuple[Activity, Values]]:
    """What was timed, and the rest of the handlers' time in proportion to their commands."""

    def rise(counter: str) -> Values:
        # A daemon leaves out what it has never done.
        return np.nan_to_num(uptime.increase(np.nan_to_num(samples[counter])))

    counts = {activity: rise(activity.untimed) for activity in ACTIVITIES[kind]}
    if kind == "schedd":
        writes = counts[SUBMIT]
        not_of_runs = (writes - _WRITES_PER_RUN * rise("JobsStarted")).clip(min=0)
        counts[SUBMIT] = np.minimum(not_of_runs, rise("JobsSubmitted"))
        counts[SHADOWS] = counts[SHADOWS] + writes - counts[SUBMIT]
    each = np.nan_to_num(divide(rise(UNTIMED), np.sum(list(counts.values()), axis=0)))
    return [(a, rise(a.counter) + each * count) for a, count in counts.items() if a != OTHER]


def _by_phase(
    history: History, pool: str, name: str, samples: Samples, uptime: Uptime
) -> dict[Activity, Values]:
    """A phase is timed in whole seconds, so for a quick one its CPU time is nearer."""
    wanted = [f"Phase{number}{what}" for number in PHASES for what in ("Duration", "CpuTime")]
    began = first_known(samples.times - uptime.elapsed, samples.times.astype(np.float64))
    span = (int(began.min()) - MAX_STAND_IN_SECONDS, samples.times[-1]) if len(began) else (0, 0)
    cycles = history.read(pool, "cycle", name, [*wanted, "Duration"], span[0], int(span[1]))
    # An ad that is sent at the end of a cycle does not yet count that cycle as busy time.
    counted = np.maximum.accumulate(cycles.times + np.nan_to_num(cycles["Duration"]) + 2)
    first, last = (np.searchsorted(counted, edge, "right") for edge in (began, samples.times))
    parts = {}
    for number, activity in PHASES.items():
        seconds = np.fmax(cycles[f"Phase{number}Duration"], cycles[f"Phase{number}CpuTime"])
        sums = np.append(0, np.cumsum(np.nan_to_num(seconds).clip(min=0)))
        parts[activity] = sums[last] - sums[first]
    return parts
