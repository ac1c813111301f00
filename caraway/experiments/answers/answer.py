"""Each variant against the first, over several seeds. A difference inside their spread is none."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Literal, NamedTuple, get_args

from caraway.clone.backtest import Backtest
from caraway.experiments.answers.run_figures import RunFigures
from caraway.experiments.request.answer_figures import FIGURES, POOL, WAIT_FIGURES, Scope, Subject

# `unknown` is for one seed, which has no spread, for a figure that the first variant lacks, and
# for a submitter's change that is within a clone's error for them.
Verdict = Literal["lower", "higher", "same", "unknown"]

# Waits are kept in whole seconds.
_LEAST_DIFFERENCE = {"duration": 1.0, "percent": 0.001, "number": 1e-9}


class Estimate(NamedTuple):
    """A figure over the seeds. The first variant's has no `change` and no `verdict`."""

    mean: float
    low: float
    high: float
    change: float | None = None
    verdict: Verdict | None = None

    @classmethod
    def of(cls, values: Sequence[float]) -> "Estimate | None":
        return cls(fmean(values), min(values), max(values)) if values else None


class Answer(NamedTuple):
    seeds: range
    # For each variant, by subject and figure.
    estimates: list[dict[Subject, dict[str, Estimate]]]
    backtest: Backtest | None = None

    def subjects(self, scope: Scope) -> list[Subject]:
        found = {subject for each in self.estimates for subject in each if subject.scope == scope}
        return sorted(found, key=_size_order if scope == "size" else None)

    def across(self, subject: Subject, figure: str) -> list[Estimate | None]:
        """One for each variant."""
        return [each.get(subject, {}).get(figure) for each in self.estimates]

    def who_waits(self, variant: int, verdict: Verdict, figure: str = "mean_wait") -> list[str]:
        """The submitters whose figure has this verdict, the largest change first."""
        waits = {
            subject.name: figures[figure]
            for subject, figures in self.estimates[variant].items()
            if subject.scope == "submitter" and figure in figures
            if figures[figure].verdict == verdict and figures[figure].change is not None
        }
        return sorted(waits, key=lambda name: (-abs(waits[name].change or 0), name))

    def beyond_error(self, backtest: Backtest | None) -> "Answer":
        """A submitter gains or loses only by more than the back-test was off for them."""

        def checked(subject: Subject, figure: str, estimate: Estimate) -> Estimate:
            is_claim = subject.scope == "submitter" and estimate.verdict in ("lower", "higher")
            error = tested.error(subject, figure) if is_claim else 0
            is_within = error and abs(estimate.change or 0) <= error
            return estimate._replace(verdict="unknown") if is_within else estimate

        tested = self._replace(backtest=backtest)
        estimates = [
            {s: {key: checked(s, key, e) for key, e in own.items()} for s, own in variant.items()}
            for variant in self.estimates
        ]
        return tested._replace(estimates=estimates)

    def error(self, subject: Subject, figure: str) -> float:
        """By how many seconds the back-test was off in a wait or turnaround, or else 0."""
        if self.backtest is None or figure not in WAIT_FIGURES:
            return 0
        return self.backtest.error_for(subject.name, figure)

    def most_changed(self, subjects: Sequence[Subject], limit: int) -> list[Subject]:
        """Those whose jobs gain or lose most seconds in all, or else are most. In order."""

        def stake(subject: Subject) -> tuple[float, float]:
            jobs = max(each.mean for each in self.across(subject, "jobs") if each)
            waits = filter(None, self.across(subject, "mean_wait"))
            changes = (abs(each.change or 0) for each in waits if each.verdict != "same")
            return jobs * max(changes, default=0), jobs

        chosen = set(sorted(subjects, key=stake, reverse=True)[:limit])
        return [subject for subject in subjects if subject in chosen]

    def pool_figures(self) -> list[str]:
        """Those that some variant has: a pool without GPUs has none of theirs."""
        return [figure for figure in FIGURES if any(self.across(POOL, figure))]

    def rows(self) -> list[tuple[int, Subject, str, Estimate]]:
        """Every estimate, after its variant, subject and figure."""
        return [
            (variant, subject, figure, estimate)
            for scope in get_args(Scope)
            for subject in self.subjects(scope)
            for figure in FIGURES
            for variant, estimate in enumerate(self.across(subject, figure))
            if estimate
        ]


def answer_of(seeds: range, variants: Sequence[Sequence[RunFigures]]) -> Answer:
    """`variants` has each variant's run of each seed."""
    first, *others = map(estimates_of, variants)
    judged = [
        {
            subject: _judged(figures, first.get(subject, {}), has_spread=len(seeds) > 1)
            for subject, figures in other.items()
        }
        for other in others
    ]
    return Answer(seeds, [first, *judged])


def estimates_of(runs: Sequence[RunFigures]) -> dict[Subject, dict[str, Estimate]]:
    estimates: dict[Subject, dict[str, Estimate]] = {}
    for subject in dict.fromkeys(subject for run in runs for subject in run):
        for figure in FIGURES:
            found = (run.get(subject, {}).get(figure) for run in runs)
            if estimate := Estimate.of([value for value in found if value is not None]):
                estimates.setdefault(subject, {})[figure] = estimate
    return estimates


def _judged(
    figures: Mapping[str, Estimate], first: Mapping[str, Estimate], has_spread: bool
) -> dict[str, Estimate]:
    judged = {}
    for figure, after in figures.items():
        before = first.get(figure)
        verdict = verdict_between(figure, before, after) if before and has_spread else "unknown"
        change = after.mean - before.mean if before else None
        judged[figure] = after._replace(change=change, verdict=verdict)
    return judged


def verdict_between(figure: str, before: Estimate, after: Estimate) -> Verdict:
    """The two ranges must lie apart, and their means by more than the ranges' mean width."""
    spread = fmean([before.high - before.low, after.high - after.low])
    if abs(after.mean - before.mean) <= max(spread, _LEAST_DIFFERENCE[FIGURES[figure].form]):
        return "same"
    return "lower" if after.high < before.low else "higher" if after.low > before.high else "same"


def _size_order(subject: Subject) -> int:
    return int(subject.name.replace("-", " ").split()[0])
