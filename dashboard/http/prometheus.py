"""The current values of the pools being sampled, under Prometheus's naming rules."""

import re
from collections.abc import Iterator
from functools import cache

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4 as CONTENT_TYPE
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from caraway.alerts.stored import firing_alerts
from caraway.analysis.series.current import current_ads, latest_time
from caraway.condor.ads.ad import figure
from caraway.model.history import History
from caraway.model.kinds import KINDS
from caraway.model.metrics import METRICS, Metric, describe
from caraway.model.records import AD_LIFETIME, LatestAd, PoolInfo
from caraway.store import Store
from collectors.sampler.health import Health
from dashboard.shell.console import Console

__all__ = ["CONTENT_TYPE", "exposition"]

Family = CounterMetricFamily | GaugeMetricFamily

# Prometheus wants base units, named at the end.
_UNITS = {
    "s": ("seconds", 1),
    "bytes": ("bytes", 1),
    "KiB": ("bytes", 2**10),
    "MiB": ("bytes", 2**20),
    "ratio": ("ratio", 1),
    "percent": ("ratio", 0.01),
    "jobs/s": ("per_second", 1),
}
_WORD = re.compile(r"GPUs|[A-Z]+(?![a-z])|[A-Z][a-z]+[0-9]*")
# These endings belong to counters, histograms and summaries.
_RESERVED_ENDINGS = ("total", "count", "sum")


def exposition(console: Console) -> bytes:
    return generate_latest(_Scrape(console))


def metric_name(kind: str, metric: Metric) -> str:
    """Without the `_total` that ends a counter's name."""
    unit = _UNITS.get(metric.unit, ("", 1))[0]
    if metric.value == "time":
        unit = "timestamp_seconds"
    words = [word for word in map(str.lower, _WORD.findall(metric.name)) if word != unit]
    if words[-1] in _RESERVED_ENDINGS and not unit:
        words.insert(0, words.pop())
    return "_".join(filter(None, ["htcondor", kind, *words, unit]))


@cache
def exposed_metrics(kind: str) -> tuple[Metric, ...]:
    """Declared metrics and the Recent twins of counters. Rates are Prometheus's to work out."""
    stored = {m.name: m for m in METRICS if kind in m.kinds and not m.formula}
    twins = [f"Recent{m.name}" for m in stored.values() if m.value == "counter"]
    return (*stored.values(), *(describe(kind, name) for name in twins if name not in stored))


class _Scrape:
    def __init__(self, console: Console) -> None:
        self._console = console

    def collect(self) -> Iterator[Family]:
        store, now = self._console.store, int(self._console.clock())
        health = self._console.health()
        pools = [info for info in store.pools() if info.name in health.pools]
        answering = [info for info in pools if _is_up(store, info.name, now)]
        yield from _sampler_families(health)
        yield from _pool_families(store, pools, answering)
        yield _finding_family(store, pools)
        for kind in KINDS:
            yield from _kind_families(store, answering, kind)


def _is_up(history: History, pool: str, now: int) -> bool:
    poll = history.last_poll(pool)
    return poll is not None and poll.ok and now - poll.time <= AD_LIFETIME


def _sampler_families(health: Health) -> Iterator[Family]:
    well = health.sampling and not health.problem
    yield GaugeMetricFamily("caraway_sampler_up", "1 if samples are being stored", int(well))
    yield CounterMetricFamily("caraway_sampler_polls", "Polls made", health.rounds)
    yield CounterMetricFamily("caraway_sampler_missed_polls", "Polls not made", health.missed)
    yield CounterMetricFamily("caraway_sampler_errors", "Failed polls and writes", health.errors)


def _pool_families(
    history: History, pools: list[PoolInfo], answering: list[PoolInfo]
) -> Iterator[Family]:
    labels = ("pool", "origin")
    up = GaugeMetricFamily("caraway_pool_up", "1 if the newest poll was good", labels=labels)
    took = GaugeMetricFamily(
        "caraway_pool_poll_duration_seconds", "How long the newest poll took", labels=labels
    )
    for info in pools:
        up.add_metric((info.name, info.origin), int(info in answering))
        if poll := history.last_poll(info.name):
            took.add_metric((info.name, info.origin), poll.seconds)
    yield from (up, took)


def _finding_family(store: Store, pools: list[PoolInfo]) -> Family:
    family = GaugeMetricFamily(
        "caraway_finding",
        "1 for each finding that held when the pool was last judged",
        labels=("pool", "origin", "id", "severity", "kind", "name"),
    )
    origins = {info.name: info.origin for info in pools}
    for alert in firing_alerts(store):
        if alert.pool in origins and alert.clear_since is None:
            found, pool = alert.finding, (alert.pool, origins[alert.pool])
            family.add_metric((*pool, found.id, found.severity, found.kind, found.name), 1)
    return family


def _kind_families(history: History, pools: list[PoolInfo], kind: str) -> Iterator[Family]:
    rows = [
        ((info.name, info.origin, each.name), each.ad)
        for info in pools
        for each in _current_values(history, info.name, kind)
    ]
    for metric in exposed_metrics(kind):
        make = CounterMetricFamily if metric.value == "counter" else GaugeMetricFamily
        family = make(metric_name(kind, metric), metric.help, labels=("pool", "origin", "name"))
        scale = _UNITS.get(metric.unit, ("", 1))[1]
        for labels, values in rows:
            if (value := figure(values, metric.name)) is not None:
                family.add_metric(labels, value * scale)
        if family.samples:
            yield family


def _current_values(history: History, pool: str, kind: str) -> list[LatestAd]:
    attributes = [metric.name for metric in exposed_metrics(kind)]
    return current_ads(history, pool, kind, latest_time(history, pool), attributes)
