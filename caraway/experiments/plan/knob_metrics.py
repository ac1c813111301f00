"""The metrics that a varied knob is most likely to move."""

from collections.abc import Iterable
from typing import NamedTuple

from caraway.experiments.request.options import PoolOptions, variants_of

TEETH_METRICS = ("RecentJobsSubmitted", "RecentDCSelectWaittime")


class KnobMetrics(NamedTuple):
    # A schedd's metric, or `kind:Metric`.
    metrics: tuple[str, ...]
    # The knob changes only what is published, so the outcome shows nothing of it.
    outcome_unchanged: bool = False


# By a word in the knob's name. The first that fits is used.
METRICS_BY_KNOB = {
    "STATISTICS_": KnobMetrics(TEETH_METRICS, outcome_unchanged=True),
    "EXACT_CYCLE_PERIOD": KnobMetrics(("negotiator:OldestCyclePeriod",), outcome_unchanged=True),
    "GROUP": KnobMetrics(("accounting:WeightedResourcesUsed", "accounting:EffectiveQuota")),
    "PRIO": KnobMetrics(("accounting:WeightedResourcesUsed", "accounting:Priority")),
    "ROUND": KnobMetrics(("Autoclusters", "cycle:Rejections")),
    "NEGOTIAT": KnobMetrics(("cycle:Period", "TotalIdleJobs")),
    "ADAPTIVE": KnobMetrics(("cycle:Period", "TotalIdleJobs")),
    "": KnobMetrics(("TotalRunningJobs", "TotalIdleJobs")),
}


def knob_metrics(options: PoolOptions) -> KnobMetrics:
    """For the knobs in which the variants differ."""
    lines = (line for variant in variants_of(options) for line in variant.config.splitlines())
    return metrics_of_knobs(line.partition("=")[0] for line in lines)


def metrics_of_knobs(names: Iterable[str]) -> KnobMetrics:
    knobs = " ".join(names).upper()
    return next(metrics for word, metrics in METRICS_BY_KNOB.items() if word in knobs)
