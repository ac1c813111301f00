"""Replay a clone unchanged, and set what the twin did beside what really happened."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from caraway.clone.figures import Figures, Period, figures_of, series_of
from caraway.clone.model import Clone, Fact
from caraway.clone.replaying import Replayed, replay
from caraway.condor.config import read_config
from caraway.errors import InputError
from caraway.limits import MAX_SEEDS
from caraway.text.counts import count_of
from caraway.text.times import format_time, rounded_duration

# A back-test is good if it has enough jobs, and is this close in mean wait and in utilisation.
LEAST_JOBS = 20
WAIT_TOLERANCE, WAIT_TOLERANCE_SECONDS = 0.2, 10
UTILISATION_TOLERANCE = 0.05

# By default, the jobs and cycles that all seeds together get through.
_WORK, _MOST_SEEDS = 60_000, 15
_CYCLE_SECONDS = 60
_POINTS = 500


class Backtest(NamedTuple):
    period: Period
    observed: Figures
    # Of `runs`, which has one for each seed, that with the median mean wait. A second can tip a
    # busy pool another way, and a mean of the two ways would be neither.
    simulated: Figures
    runs: tuple[Figures, ...]
    # Observed and simulated running jobs, idle jobs and utilisation, on epoch seconds.
    series: pd.DataFrame
    facts: tuple[Fact, ...]
    notes: list[str]
    # Of the jobs that really started in the period, how many they are and their mean wait within
    # it. The error is judged against these, as the rest of the waiting is there in any replay.
    started: int
    started_wait: float

    @property
    def wait_error(self) -> float | None:
        """Of the mean wait, as a fraction of the observed one."""
        observed, simulated = self.observed.mean_wait, self.simulated.mean_wait
        return simulated / observed - 1 if observed and simulated is not None else None

    @property
    def utilisation_error(self) -> float | None:
        observed, simulated = self.observed.utilisation, self.simulated.utilisation
        return None if observed is None or simulated is None else simulated - observed

    @property
    def verdict(self) -> str:
        close = abs(self.utilisation_error or 0) <= UTILISATION_TOLERANCE
        is_good = self.started >= LEAST_JOBS and close and self._waits_agree()
        return "good" if is_good else "poor"

    @property
    def summary(self) -> str:
        observed, simulated = self.observed, self.simulated
        if observed.mean_wait is None or simulated.mean_wait is None:
            return "The back-test is poor: no job waited in this period."
        error = "" if self.wait_error is None else f" ({self.wait_error:+z.0%})"
        caveat = ""
        if self.started < LEAST_JOBS:
            caveat = f" Only {count_of(self.started, 'job')} started, too few to judge by."
        elif not self._waits_agree() and abs(self.wait_error or 1) <= WAIT_TOLERANCE:
            caveat = (
                " Much of that waiting is of old or stuck jobs; for each job that started, "
                f"the replay is {rounded_duration(self._error_per_start())} off."
            )
        elif not self._waits_agree() and (spread := self.wait_range) and self.runs[1:]:
            caveat = f" Its seeds gave {' to '.join(map(rounded_duration, spread))}."
        used, really_used = simulated.utilisation or 0, observed.utilisation or 0
        return (
            f"The back-test is {self.verdict}: replayed unchanged, the mean wait is "
            f"{rounded_duration(simulated.mean_wait)} where it really was "
            f"{rounded_duration(observed.mean_wait)}{error}, and utilisation is "
            f"{used:.0%} where it was {really_used:.0%}.{caveat}"
        )

    @property
    def wait_range(self) -> tuple[float, float] | None:
        """The least and the greatest mean wait of the runs."""
        waits = [run.mean_wait for run in self.runs if run.mean_wait is not None]
        return (min(waits), max(waits)) if waits else None

    def as_json(self) -> dict[str, Any]:
        return {
            "from": format_time(self.period[0]),
            "to": format_time(self.period[1]),
            "observed": self.observed.as_json(),
            "simulated": self.simulated.as_json(),
            "seeds": len(self.runs),
            "mean_wait_range": self.wait_range,
            "wait_error": self.wait_error,
            "utilisation_error": self.utilisation_error,
            "verdict": self.verdict,
            "notes": [*map(str, self.facts), *self.notes],
        }

    def _waits_agree(self) -> bool:
        allowed = max(WAIT_TOLERANCE * self.started_wait, WAIT_TOLERANCE_SECONDS)
        return self._error_per_start() <= allowed

    def _error_per_start(self) -> float:
        error = (self.simulated.mean_wait or 0) - (self.observed.mean_wait or 0)
        return abs(error) * self.observed.jobs / max(self.started, 1)


def default_seeds(clone: Clone) -> int:
    work = len(clone.workload.listed) + clone.duration // _CYCLE_SECONDS
    return min(_WORK // max(work, 1), _MOST_SEEDS) | 1


def backtest(
    clone: Clone, seeds: int | None = None, progress: Callable[[float], None] = lambda done: None
) -> Backtest:
    count = default_seeds(clone) if seeds is None else seeds
    if not 1 <= count <= MAX_SEEDS:
        raise InputError(f"{count} is out of range; give 1 to {MAX_SEEDS} seeds", option="seeds")
    config = read_config(clone.sources)

    def run(seed: int) -> Replayed:
        spec = clone.spec(config, seed)
        done = lambda fraction: progress((seed + fraction) / count)  # noqa: E731
        return replay(spec, clone.start, clone.period, clone.drains, done)

    result = judge(clone, [run(seed) for seed in range(count)])
    return result._replace(notes=[*config.notes, *result.notes])


def judge(clone: Clone, replays: Sequence[Replayed]) -> Backtest:
    """The back-test, from replays of the unchanged clone."""
    if clone.observed is None:
        raise InputError("a saved clone does not hold what really happened; clone the pool again")
    runs = [figures_of(each.timeline) for each in replays]
    middle = sorted(range(len(runs)), key=lambda place: runs[place].mean_wait or 0)[
        (len(runs) - 1) // 2
    ]
    simulated = replays[middle].timeline
    edges = np.unique(np.linspace(*clone.period, _POINTS + 1).astype(np.int64))
    sides = {
        "observed_": series_of(clone.observed, edges),
        "simulated_": series_of(simulated, edges),
    }
    jobs = clone.observed.jobs
    jobs = jobs[jobs["started"] <= clone.period[1]]
    waits = jobs["waited_until"] - jobs["submitted"].clip(lower=clone.period[0])
    return Backtest(
        clone.period,
        figures_of(clone.observed),
        runs[middle],
        tuple(runs),
        pd.concat([frame.add_prefix(side) for side, frame in sides.items()], axis=1),
        clone.facts,
        list(dict.fromkeys(note for each in replays for note in each.notes)),
        len(waits),
        float(waits.mean()) if len(waits) else 0.0,
    )
