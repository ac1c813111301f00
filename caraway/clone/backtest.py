"""Replay a clone unchanged, and set what the twin did beside what really happened."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from caraway.clone.agreement import TOLERANCE, Agreement, most_typical, tolerance
from caraway.clone.cost import cost_of
from caraway.clone.figures import NO_FIGURES, Period, figures_of, series_of
from caraway.clone.model import PERIOD, Clone, Fact
from caraway.clone.replaying import Replayed, replay
from caraway.condor.config import read_config
from caraway.errors import InputError
from caraway.limits import MAX_SEEDS
from caraway.text.counts import count_of
from caraway.text.times import format_time, rounded_duration

# A good back-test has enough jobs, is this close in utilisation, and is poor for submitters who
# have less than this share of the jobs.
LEAST_JOBS = 20
UTILISATION_TOLERANCE = 0.05
POOR_SHARE = 0.05

_MOST_NAMED = 3
# By default, the estimated CPU seconds of all seeds together.
_COST, _MOST_SEEDS = 20, 15
_POINTS = 500


class Backtest(NamedTuple):
    period: Period
    # Observed and simulated running jobs, idle jobs and utilisation, on epoch seconds.
    series: pd.DataFrame
    facts: tuple[Fact, ...]
    notes: list[str]
    whole: Agreement
    submitters: dict[str, Agreement]

    @property
    def utilisation_error(self) -> float | None:
        observed, simulated = self.whole.observed.utilisation, self.whole.simulated.utilisation
        return None if observed is None or simulated is None else simulated - observed

    @property
    def poor_submitters(self) -> list[str]:
        """Those with the most jobs first."""
        poor = (name for name, each in self.submitters.items() if each.verdict == "poor")
        return sorted(poor, key=lambda name: -self.submitters[name].started)

    @property
    def verdict(self) -> str:
        """Submitters' errors are added up without their signs, so that they cannot cancel."""
        started = self.whole.started
        wrong = sum(self.submitters[name].started for name in self.poor_submitters)
        is_good = (
            started >= LEAST_JOBS
            and abs(self.utilisation_error or 0) <= UTILISATION_TOLERANCE
            and self._error_per_start() <= tolerance(self.whole.started_wait)
            and wrong < POOR_SHARE * started
        )
        return "good" if is_good else "poor"

    @property
    def summary(self) -> str:
        observed, simulated, started = self.whole.observed, self.whole.simulated, self.whole.started
        if observed.mean_wait is None or simulated.mean_wait is None:
            return "The back-test is poor: no job waited in this period."
        wait_error = self.whole.relative_error("mean_wait")
        error = "" if wait_error is None else f" ({wait_error:+z.0%})"
        used = ""
        if self.utilisation_error is not None:
            used = f", and utilisation is {simulated.utilisation:.0%}"
            used += f" where it was {observed.utilisation:.0%}"
        told = [
            f"The back-test is {self.verdict}: replayed unchanged, the mean wait is "
            f"{rounded_duration(simulated.mean_wait)} where it really was "
            f"{rounded_duration(observed.mean_wait)}{error}{used}."
        ]
        told += [f"It covers {fact.text}." for fact in self.facts if fact.subject == PERIOD]
        if started < LEAST_JOBS:
            return f"{' '.join(told)} Only {count_of(started, 'job')} started, too few to judge by."
        if poor := self.poor_submitters:
            named = [self.submitters[name].described(name) for name in poor[:_MOST_NAMED]]
            more = [f"{len(poor) - len(named):,} more"] if poor[len(named) :] else []
            told.append(f"It is off for {'; '.join(named + more)}.")
        is_hidden = abs(wait_error or 1) <= TOLERANCE
        if is_hidden and self._error_per_start() > tolerance(self.whole.started_wait):
            off = rounded_duration(self._error_per_start())
            told.append(f"For each job that started, the replay is {off} off.")
        if apart := self.whole.set_apart:
            told.append(f"It leaves out {count_of(apart, 'job')} with unknown holds or times.")
        return " ".join(told)

    def error_for(self, submitter: str, figure: str) -> float:
        """In seconds. Where nothing was observed of a submitter, it is that of the whole pool."""
        own = self.submitters.get(submitter)
        errors = (each.error(figure) for each in (own, self.whole) if each)
        return abs(next((error for error in errors if error is not None), 0))

    def as_json(self) -> dict[str, Any]:
        return {
            "from": format_time(self.period[0]),
            "to": format_time(self.period[1]),
            "observed": self.whole.observed.as_json(),
            "simulated": self.whole.simulated.as_json(),
            "seeds": len(self.whole.runs),
            **self.whole.as_json(),
            "utilisation_error": self.utilisation_error,
            "verdict": self.verdict,
            "submitters": {name: each.as_json() for name, each in self.submitters.items()},
            "notes": [*map(str, self.facts), *self.notes],
        }

    def _error_per_start(self) -> float:
        seconds = sum(each.waiting_error for each in self.submitters.values())
        return seconds / max(self.whole.started, 1)


def default_seeds(clone: Clone) -> int:
    return min(int(_COST / cost_of(clone)), _MOST_SEEDS) | 1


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
    timelines = [each.timeline.without_estimates() for each in replays]
    seen = clone.observed.without_estimates()
    known = seen.runs_known_until
    observed, *runs = (figures_of(each.with_runs_until(known)) for each in (seen, *timelines))
    notes = list(dict.fromkeys(note for each in replays for note in each.notes))
    if known < clone.period[1]:
        since = format_time(int(max(known, clone.period[0])))
        notes.append(f"from {since} utilisation is not judged: no ad says when some jobs started")
    middle = most_typical(runs)
    edges = np.unique(np.linspace(*clone.period, _POINTS + 1).astype(np.int64))
    sides = {
        "observed_": series_of(seen, edges),
        "simulated_": series_of(timelines[middle], edges),
    }
    jobs = seen.jobs[seen.jobs["started"] <= clone.period[1]]
    waits = jobs["waited_until"] - jobs["submitted"].clip(lower=clone.period[0])
    own_waits = dict(iter(waits.groupby(jobs["submitter"])))
    submitters = {
        name: Agreement.of(
            figures,
            [run.submitters.get(name, NO_FIGURES) for run in runs],
            middle,
            own_waits.get(name, waits[:0]).tolist(),
            seen.set_apart[name],
        )
        for name, figures in observed.submitters.items()
    }
    return Backtest(
        clone.period,
        pd.concat([frame.add_prefix(side) for side, frame in sides.items()], axis=1),
        clone.facts,
        notes,
        Agreement.of(observed, runs, middle, waits.tolist(), seen.set_apart.total()),
        submitters,
    )
