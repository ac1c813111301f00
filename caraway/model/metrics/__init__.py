"""Every metric's kind of value, unit and help, declared once in this package's tables.

Names that follow a pattern need no declaration: a counter's `Recent` twin and its `True` and
`Published` forms, numbered cycle attributes, and histogram buckets.
"""

import re
from functools import lru_cache
from itertools import pairwise

from caraway.model.kinds import KINDS
from caraway.model.metrics import activities, cycle, daemon, pool, schedd
from caraway.model.metrics.metric import Metric as Metric
from caraway.model.metrics.metric import declare

_OF_ONE_KIND = [
    metric
    for name, kind in KINDS.items()
    for metric in declare((name,), "gauge", *kind.gauges)
    + declare((name,), "counter", *kind.counters)
]
METRICS = (
    *(*schedd.METRICS, *daemon.METRICS, *activities.METRICS),
    *(*cycle.METRICS, *pool.METRICS, *_OF_ONE_KIND),
)
HISTOGRAMS = tuple(schedd.HISTOGRAMS)

MAX_REMEMBERED_NAMES = 16_384

_DECLARED = {metric.name.lower(): metric for metric in (*METRICS, *HISTOGRAMS)}
_HISTOGRAM_NAMES = {metric.name.lower() for metric in HISTOGRAMS}
_NUMBERED = re.compile(r"lastnegotiationcycle([a-z0-9]*[a-z])([0-9]{1,3})")
_BUCKET = re.compile(r"([a-z]+)_([0-9]{1,2})")


def describe(kind: str, name: str) -> Metric:
    """What is known of a name, in any letter case. An undeclared one is a gauge with no unit."""
    return _find(name) or Metric(name, (kind,), "gauge", "", f"{name}, as the daemon publishes it")


def is_declared(kind: str, name: str) -> bool:
    metric = _find(name)
    return metric is not None and kind in metric.kinds


def canonical(name: str) -> str:
    """The name in its declared letter case, or unchanged if it is not declared."""
    metric = _find(name)
    return metric.name if metric else name


def histogram_labels(name: str) -> list[str]:
    """A label for each bucket of a histogram such as `JobsCompletedRuntimes`."""
    edges = (schedd.SIZE_EDGES if "sizes" in name.lower() else schedd.RUNTIME_EDGES).split(", ")
    between = [f"{low} – {high}" for low, high in pairwise(edges)]
    return [f"under {edges[0]}", *between, f"{edges[-1]} or more"]


@lru_cache(maxsize=MAX_REMEMBERED_NAMES)
def _find(name: str) -> Metric | None:
    key = name.lower()
    return _stored(key) or _recent(key) or _redrawn(key) or _numbered(key)


def _stored(key: str) -> Metric | None:
    return _DECLARED.get(key) or _bucket(key)


def _bucket(key: str) -> Metric | None:
    match = _BUCKET.fullmatch(key)
    if not match or match[1] not in _HISTOGRAM_NAMES:
        return None
    histogram, index = _DECLARED[match[1]], int(match[2])
    labels = histogram_labels(histogram.name)
    if index >= len(labels):
        return None
    return histogram._replace(
        name=f"{histogram.name}_{index}", help=f"{histogram.help}: {labels[index]}"
    )


def _recent(key: str) -> Metric | None:
    base = _stored(key.removeprefix("recent")) if key.startswith("recent") else None
    if base is None or base.formula:
        return None
    return base._replace(
        name=f"Recent{base.name}",
        value="recent" if base.value == "counter" else base.value,
        help=f"{base.help}, over the recent window",
    )


def _redrawn(key: str) -> Metric | None:
    twin = key.removeprefix("true") if key.startswith("true") else key.removeprefix("published")
    recent = _recent(twin)
    if recent is None or recent.value != "recent":
        return None
    if key.startswith("true"):
        return recent._replace(
            name=f"True{recent.name}",
            help=f"What {recent.name} would be if its window slid smoothly",
            formula="true",
            inputs=(recent.name.removeprefix("Recent"),),
        )
    return recent._replace(
        name=f"Published{recent.name}",
        help=f"{recent.name} under the daemon's own window and quantum",
        formula="published",
        inputs=(recent.name,),
    )


def _numbered(key: str) -> Metric | None:
    match = _NUMBERED.fullmatch(key)
    base = _DECLARED.get(match[1]) if match else None
    if match is None or base is None or base.kinds != cycle.CYCLE:
        return None
    index = int(match[2])
    which = f"{index} before the latest" if index else "the latest"
    caveat = "; a false 0 at the oldest index" if base.name == "Period" else ""
    return base._replace(
        name=f"LastNegotiationCycle{base.name}{index}",
        kinds=("negotiator",),
        help=f"{base.help} ({which}{caveat})",
    )
