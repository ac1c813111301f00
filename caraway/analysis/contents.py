"""What a history holds: its pools, and each pool's names and metrics."""

from collections.abc import Sequence

import pandas as pd

from caraway.analysis.series.query import metric_names
from caraway.model.history import History
from caraway.model.kinds import KINDS
from caraway.model.metrics import describe, is_declared


def list_pools(history: History) -> pd.DataFrame:
    rows = []
    for pool in history.pools():
        spans = {kind: history.span(pool.name, kind) for kind in KINDS}
        spans["job"] = history.job_span(pool.name)
        times = [time for span in spans.values() for time in span or ()]
        ends = min(times, default=None), max(times, default=None)
        rows.append((pool.name, pool.origin, *ends, ",".join(k for k in spans if spans[k])))
    return _with_times(pd.DataFrame(rows, columns=["pool", "origin", "first", "last", "kinds"]))


def list_names(history: History, pool: str, kinds: Sequence[str]) -> pd.DataFrame:
    rows = [
        (kind, name, *span)
        for kind in kinds
        for name, span in history.name_spans(pool, kind).items()
    ]
    return _with_times(pd.DataFrame(rows, columns=["kind", "name", "first", "last"]))


def list_metrics(history: History, pool: str, kinds: Sequence[str]) -> pd.DataFrame:
    """Stored and derived metrics. Of one that is not declared, only the name is known."""
    rows = [
        (kind, name, *_meaning(kind, name))
        for kind in kinds
        for name in metric_names(history, pool, kind)
    ]
    return pd.DataFrame(rows, columns=["kind", "metric", "value", "unit", "meaning"])


def _meaning(kind: str, name: str) -> tuple[str, str, str]:
    metric = describe(kind, name)
    return (metric.value, metric.unit, metric.help) if is_declared(kind, name) else ("", "", "")


def _with_times(table: pd.DataFrame) -> pd.DataFrame:
    for column in ("first", "last"):
        table[column] = pd.to_datetime(table[column].astype("Int64"), unit="s", utc=True)
    return table
