"""Widen the runs' range by as much as it would have had to be in the pool's own past.

This is conformal prediction on the logarithm of the wait, so that errors count as factors.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import NamedTuple

from caraway.clone.cloning import CloneInputs
from caraway.clone.forecasting.future import Future, Waits, known_at, queue_of
from caraway.clone.reading.jobs import PastJob
from caraway.model.history import History
from caraway.text.source import Source

COVERAGE = 0.8
MOST_MOMENTS = 12

_CANDIDATES, _JOBS_EACH = 48, 8
_LEAST_TRIALS, _LEAST_MOMENTS, _LEAST_FINISHED = 20, 4, 5
# A trial's runs go on for this many times as long as its jobs really waited.
_PATIENCE = 2
_MOST_FACTOR = 1000


class Trial(NamedTuple):
    """A forecast of a past moment. If the job has not `started`, `wait` is its wait so far."""

    moment: int
    foreseen: Waits
    wait: float
    started: bool


class Calibration(NamedTuple):
    # Seconds that are added to a wait before it is scaled, as a cycle is to every start.
    offset: float
    factor: float
    # Of the past's forecasts, how many held, each by the factor that the other moments gave.
    held: int
    tried: int

    def widened(self, waits: Waits) -> Waits:
        low = (waits.low + self.offset) / self.factor - self.offset
        high = (waits.high + self.offset) * self.factor - self.offset
        return Waits(max(min(low, waits.likely), 0), waits.likely, max(high, waits.likely))


def calibration_of(trials: Sequence[Trial], offset: float) -> Calibration | None:
    """None if too few jobs have waited."""
    scored = [(t.moment, need) for t in trials if (need := _factor_needed(t, offset)) is not None]
    moments = {moment for moment, _ in scored}
    if len(scored) < _LEAST_TRIALS or len(moments) < _LEAST_MOMENTS:
        return None
    without = {m: _enough([need for moment, need in scored if moment != m]) for m in moments}
    held = sum(need <= without[moment] for moment, need in scored)
    return Calibration(offset, _enough([need for _, need in scored]), held, len(scored))


def past_trials(
    history: History,
    known: CloneInputs,
    configs: Sequence[Source],
    horizon: float,
    most_moments: int,
    progress: Callable[[float], None],
) -> Iterator[Trial]:
    """Some waiting jobs at each of some moments, forecast from what was known then."""
    since, now = known.period
    first_ends = sorted(job.ended for job in known.jobs)[_LEAST_FINISHED - 1 : _LEAST_FINISHED]
    first = int(min(max([since, *first_ends]), now))
    candidates = sorted({first + (now - first) * n // _CANDIDATES for n in range(_CANDIDATES)})
    busy = [time for time in candidates if any(_is_waiting(job, time) for job in known.jobs)]
    count = min(most_moments, len(busy))
    for place in range(count):
        moment = busy[(2 * place + 1) * len(busy) // (2 * count)]
        waiting = [job for job in known.jobs if _is_waiting(job, moment)]
        chosen = Random(moment).sample(waiting, min(len(waiting), _JOBS_EACH))
        waits = {job[:4]: (job.runs[0].start if job.runs else now) - moment for job in chosen}
        then = known_at(known, moment)
        queue = {job[:4]: job for job in queue_of(then)}
        asked = [queue.pop(key) for key in waits]
        future = Future(history, then, configs)
        until = min(_PATIENCE * max(waits.values()) + future.cycle, horizon)
        foreseen = future.waits(list(queue.values()), asked, until)
        started = {job[:4] for job in chosen if job.runs}
        for (key, wait), own in zip(waits.items(), foreseen, strict=True):
            # A run that stopped short of the horizon says only that the start is later.
            own = Waits(min(own.low, until), *own[1:]) if until < horizon else own
            yield Trial(moment, own, wait, key in started and wait <= horizon)
        progress((place + 1) / count)


def _is_waiting(job: PastJob, time: int) -> bool:
    is_idle = not job.runs or job.runs[0].start > time
    return is_idle and max(job.submitted, job.released) <= time and not job.apart


def _factor_needed(trial: Trial, offset: float) -> float | None:
    """For the range to have held. None if that is not known yet."""
    low, likely, high, wait = (each + offset for each in (*trial.foreseen, trial.wait))
    if trial.started:  # A range always has the likely time in it, so only one end can fail.
        return min(low / wait if wait < likely else wait / high, _MOST_FACTOR)
    return wait / high if wait > high else None


def _enough(needs: list[float]) -> float:
    rank = min(math.ceil(COVERAGE * (len(needs) + 1)), len(needs))
    return max(sorted(needs)[rank - 1], 1 / _MOST_FACTOR)
