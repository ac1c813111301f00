"""How closely replays agree with what happened, for one submitter or for everybody."""

from collections.abc import Sequence
from statistics import fmean, median
from typing import Any, Literal, NamedTuple

from caraway.clone.figures import Figures
from caraway.text.times import rounded_duration

TOLERANCE, _TOLERANCE_SECONDS = 0.2, 10
_LEAST_JOBS = 5
_JUDGED = {"mean_wait": "wait", "turnaround": "turnaround"}


def tolerance(seconds: float) -> float:
    return max(TOLERANCE * seconds, _TOLERANCE_SECONDS)


class Agreement(NamedTuple):
    observed: Figures
    # Of the most typical of `runs`, which has one for each seed. A second can tip a busy pool
    # another way, and a mean of the two ways would be neither.
    simulated: Figures
    runs: tuple[Figures, ...]
    # Of the jobs that really started in the period, how many they are and their mean wait within
    # it. The error is judged against these, as the rest of the waiting is there in any replay.
    started: int
    started_wait: float
    set_apart: int

    @classmethod
    def of(
        cls, observed: Figures, runs: Sequence[Figures], shown: int, waits: list[float], apart: int
    ) -> "Agreement":
        return cls(observed, runs[shown], tuple(runs), len(waits), fmean(waits or [0]), apart)

    @property
    def verdict(self) -> Literal["good", "poor", "unknown"]:
        if self.started < _LEAST_JOBS:
            return "unknown"
        return "poor" if self._figures_off() else "good"

    @property
    def waiting_error(self) -> float:
        """Seconds, over all jobs."""
        return abs(self.error("mean_wait") or 0) * self.observed.jobs

    def error(self, figure: str) -> float | None:
        observed, simulated = getattr(self.observed, figure), getattr(self.simulated, figure)
        return None if observed is None or simulated is None else float(simulated - observed)

    def relative_error(self, figure: str) -> float | None:
        error, observed = self.error(figure), getattr(self.observed, figure)
        return error / observed if observed and error is not None else None

    def range_of(self, figure: str) -> tuple[float, float] | None:
        """The least and the greatest of the runs."""
        values = [value for run in self.runs if (value := getattr(run, figure)) is not None]
        return (min(values), max(values)) if values else None

    def described(self, name: str) -> str:
        """Of one whose verdict is poor."""
        figure = self._figures_off()[0]
        observed, simulated = getattr(self.observed, figure), getattr(self.simulated, figure)
        # Jobs that never started make the means of a long backlog alike.
        if figure == "mean_wait" and rounded_duration(simulated) == rounded_duration(observed):
            off = rounded_duration(self.waiting_error / self.started)
            return f"{name} (wait {off} off for each job that started)"
        low, high = self.range_of(figure) or (0, 0)
        seeds = f"; seeds give {rounded_duration(low)} to {rounded_duration(high)}"
        return (
            f"{name} ({_JUDGED[figure]} {rounded_duration(simulated)}, really "
            f"{rounded_duration(observed)}{seeds if low <= observed <= high else ''})"
        )

    def as_json(self) -> dict[str, Any]:
        return {
            "mean_wait_range": self.range_of("mean_wait"),
            "turnaround_range": self.range_of("turnaround"),
            "wait_error": self.relative_error("mean_wait"),
            "turnaround_error": self.relative_error("turnaround"),
            "set_apart": self.set_apart,
            "verdict": self.verdict,
        }

    def _figures_off(self) -> list[str]:
        is_off = {
            "mean_wait": self.waiting_error > self.started * tolerance(self.started_wait),
            "turnaround": abs(self.error("turnaround") or 0)
            > tolerance(self.observed.turnaround or 0),
        }
        return [figure for figure, off in is_off.items() if off]


def most_typical(runs: Sequence[Figures]) -> int:
    """The place of the run that is nearest to each submitter's median over the runs."""
    distances = [0.0] * len(runs)
    for name in sorted({name for run in runs for name in run.submitters}):
        own = [run.submitters.get(name) for run in runs]
        jobs = max(each.jobs for each in own if each)
        for figure in _JUDGED:
            values = [(each and getattr(each, figure)) or 0 for each in own]
            middle = median(values)
            for place, value in enumerate(values):
                distances[place] += jobs * abs(value - middle) / tolerance(middle)
    return distances.index(min(distances))
