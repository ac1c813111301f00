"""Measures the teeth of a Recent* graph from its samples."""

from typing import NamedTuple

import numpy as np

from caraway.analysis.recent.inference import RING_ATTRIBUTES, Inference, infer_ring
from caraway.analysis.recent.windows import is_daemon_core, published_window
from caraway.analysis.series.derived import SeriesReader, is_redrawable
from caraway.analysis.series.query import ring_of, spelled_as_stored
from caraway.analysis.series.rates import Uptime
from caraway.model.history import History
from caraway.model.metrics import Metric, describe
from caraway.model.samples import Mask, Samples, Values, usual_step

# A fall of less than this share of the peak is lost in the thickness of a line.
VISIBLE_DROP = 0.025
# Samples further apart than this share of a quantum show less than the whole fall.
_FINE_STEP = 0.1


class Teeth(NamedTuple):
    """Figures of the samples after the first window of each start. None is "not known".

    `drop` and `period` are None without teeth too; `summary` says which it is.
    """

    summary: str
    samples: int = 0
    low: float | None = None
    high: float | None = None
    mean: float | None = None
    drop: float | None = None
    period: float | None = None
    mean_error: float | None = None
    window: int | None = None
    quantum: int | None = None


def measure(
    history: History,
    pool: str,
    name: str,
    metric: str,
    start: int | None = None,
    end: int | None = None,
    window: int | None = None,
    quantum: int | None = None,
    kind: str = "schedd",
) -> Teeth:
    """With `window` and `quantum`, the metric is measured as redrawn under them."""
    described = describe(kind, metric)
    if described.formula == "published":
        return measure(history, pool, name, described.inputs[0], start, end, kind=kind)
    reader = SeriesReader(history, pool, kind, ring_of(window, quantum))
    [metric] = spelled_as_stored([metric], reader.stored)
    samples = reader.read(name, sorted(columns_to_measure(kind, metric)), start, end)
    given = Inference(reader.ring.window, (reader.ring.quantum,)) if reader.ring else None
    return measure_samples(samples, kind, metric, given)


def columns_to_measure(kind: str, metric: str) -> set[str]:
    counter = _counter_behind(describe(kind, metric))
    twins = {counter, f"Recent{counter}", f"TrueRecent{counter}"} if counter else set()
    return {metric, *twins, *RING_ATTRIBUTES}


def measure_samples(samples: Samples, kind: str, metric: str, ring: Inference | None) -> Teeth:
    """`samples` holds the `columns_to_measure`. Without `ring` it is inferred from them."""
    counter = _counter_behind(describe(kind, metric))
    daemon_core = is_daemon_core(counter)
    values = samples[metric]
    known = np.isfinite(values)
    if not known.any():
        return Teeth("no samples")
    windows = ring.window if ring else published_window(samples, daemon_core)
    ring = ring or infer_ring(samples, daemon_core)
    settled = known & ~_filling(samples, windows)
    found = Teeth("the first window is still filling", window=ring.window, quantum=ring.quantum)
    if not settled.any():
        if counter:
            return found
        settled = known
    found = found._replace(
        summary="not a sum over the window, so no teeth",
        samples=int(settled.sum()),
        low=float(values[settled].min()),
        high=float(values[settled].max()),
        mean=float(values[settled].mean()),
    )
    if not counter:
        return found
    if metric == f"Recent{counter}":
        found = found._replace(mean_error=_mean_error(values, samples[f"True{metric}"], settled))
    return _with_teeth(found, samples, values, counter, settled, ring)


def _counter_behind(metric: Metric) -> str:
    """The lifetime counter whose ring gives this metric its teeth, or "" if none does."""
    if metric.formula in ("quotient", "share"):
        metric = describe(metric.kinds[0], metric.inputs[0])
    return metric.name.removeprefix("Recent") if is_redrawable(metric) else ""


def _filling(samples: Samples, windows: Values | int | None) -> Mask:
    """The samples in the first window after a start."""
    age = Uptime(samples).age
    filling: Mask = age < np.asarray(windows, np.float64)
    # Where no window is stated, RecentStatsLifetime grows until the window is full.
    growing = np.isnan(samples["RecentWindowMax"][:-1]) & (
        np.diff(samples["RecentStatsLifetime"]) > 0
    )
    filling[:-1] |= growing
    filling[-1:] |= growing[-1:].any()
    return filling


def _mean_error(values: Values, truth: Values, settled: Mask) -> float | None:
    errors = np.abs(values - truth)[settled & np.isfinite(truth)]
    return float(errors.mean()) if len(errors) else None


def _with_teeth(
    found: Teeth,
    samples: Samples,
    values: Values,
    counter: str,
    settled: Mask,
    ring: Inference,
) -> Teeth:
    smooth = found._replace(summary="no visible teeth")
    unknown = found._replace(summary="too few samples to tell")
    if ring.quanta and max(ring.quanta) <= max(1, VISIBLE_DROP * (ring.window or 0)):
        return smooth
    if ring.estimate is None:
        level = found.samples > 2 and np.ptp(values[settled]) <= 2 * VISIBLE_DROP * (
            found.high or 0
        )
        return smooth if level else unknown
    period = float(ring.estimate.quantum)
    step = usual_step(samples.times)
    if period < 2 * step:
        return found._replace(summary=f"samples too far apart to show {period:g} s teeth")
    drop = _median_drop(samples, values, counter, settled, period)
    if drop is None:
        return unknown
    if drop < VISIBLE_DROP:
        return smooth
    summary = f"drops {drop:.0%} every {period:g} s"
    whole = ring.estimate.drop(is_daemon_core(counter))
    if step > _FINE_STEP * period and whole - drop > VISIBLE_DROP:
        summary += f" in samples {step:g} s apart, which miss the tips of teeth of {whole:.0%}"
    return found._replace(summary=summary, drop=drop, period=period)


def _median_drop(
    samples: Samples, values: Values, counter: str, settled: Mask, period: float
) -> float | None:
    """The median over all edges, so that a burst leaving the window is not taken for a tooth."""
    steps = np.diff(samples.times)
    usable = settled[:-1] & settled[1:] & (values[:-1] > 0) & (steps <= period)
    usable &= ~Uptime(samples).restarted[1:]
    recent = samples[f"Recent{counter}"]
    # What the counter holds beyond its Recent twin moves only when a slot expires.
    expired = np.diff(samples[counter] - recent) > 1e-6 * np.maximum(1, recent[:-1])
    peaks = np.flatnonzero(usable & expired)
    falls = (values[peaks] - values[peaks + 1]) / values[peaks]
    edges = int(steps[usable].sum() // period)
    if not edges and not len(falls):
        return None
    return float(np.median(np.append(falls, np.zeros(max(0, edges - len(falls))))))
