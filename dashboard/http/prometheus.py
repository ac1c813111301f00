"""The current values of the pools being sampled, under Prometheus's naming rules."""

import re
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4 as CONTENT_TYPE
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from caraway.alerts.stored import firing_alerts
from caraway.condor.ads.ad import Ad
from caraway.model.kinds import KINDS
from caraway.model.metrics import METRICS, Metric, activities, describe
from caraway.model.records import PoolInfo
from caraway.state import PoolState
from caraway.store import Store, reading_once
from collectors.sampler.health import Health
from dashboard.context.console import Console

__all__ = ["CONTENT_TYPE", "exposition"]

Family = CounterMetricFamily | GaugeMetricFamily
_States = dict[PoolInfo, PoolState]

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
_NUMBERS = (int, float)
_WORD = re.compile(r"GPUs|[A-Z]+(?![a-z])|[A-Z][a-z]+[0-9]*")
# These endings belong to counters, histograms and summaries.
_RESERVED_ENDINGS = ("total", "count", "sum")


class _Exposed(NamedTuple):
    attribute: str
    name: str
    scale: float
    # Its HELP and TYPE.
    heading: bytes


class _Lines(NamedTuple):
    """An ad's line for each exposed metric, which is empty if it has no such number."""

    ad: Ad
    by_metric: list[str]


@dataclass
class _Scrape:
    """What was last written of a store's ads. Most are the same from one poll to the next."""

    news: object = None
    texts: list[bytes] = field(default_factory=list)
    # By kind and labels.
    lines: dict[str, dict[tuple[str, ...], _Lines]] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)


_last_scrapes: WeakKeyDictionary[Store, _Scrape] = WeakKeyDictionary()


@reading_once()
def exposition(console: Console) -> bytes:
    store, now = console.store, int(console.clock())
    health = console.health()
    pools = {p: PoolState(store, p.name) for p in store.pools() if p.name in health.pools}
    answering = {info: state for info, state in pools.items() if _is_up(state, now)}
    own = _Families(
        *_sampler_families(health),
        *_pool_families(pools, answering),
        _finding_family(store, pools),
    )
    return b"".join([generate_latest(own), *_ad_texts(store, answering)])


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
    in_ads = (m for m in METRICS if not m.formula and m not in activities.METRICS)
    stored = {m.name: m for m in in_ads if kind in m.kinds}
    twins = [f"Recent{m.name}" for m in stored.values() if m.value == "counter"]
    return (*stored.values(), *(describe(kind, name) for name in twins if name not in stored))


class _Families:
    def __init__(self, *families: Family) -> None:
        self._families = families

    def collect(self) -> Iterable[Family]:
        return self._families


def _is_up(state: PoolState, now: int) -> bool:
    return state.is_sampled(now) and not state.failed_polls


def _sampler_families(health: Health) -> Iterator[Family]:
    well = health.sampling and not health.problem
    yield GaugeMetricFamily("caraway_sampler_up", "1 if samples are being stored", int(well))
    yield CounterMetricFamily("caraway_sampler_polls", "Polls made", health.rounds)
    yield CounterMetricFamily("caraway_sampler_missed_polls", "Polls not made", health.missed)
    yield CounterMetricFamily("caraway_sampler_errors", "Failed polls and writes", health.errors)


def _pool_families(pools: _States, answering: _States) -> Iterator[Family]:
    labels = ("pool", "origin")
    up = GaugeMetricFamily("caraway_pool_up", "1 if the newest poll was good", labels=labels)
    took = GaugeMetricFamily(
        "caraway_pool_poll_duration_seconds", "How long the newest poll took", labels=labels
    )
    for info, state in pools.items():
        up.add_metric((info.name, info.origin), int(info in answering))
        if poll := state.poll:
            took.add_metric((info.name, info.origin), poll.seconds)
    yield from (up, took)


def _finding_family(store: Store, pools: _States) -> Family:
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


def _ad_texts(store: Store, pools: _States) -> list[bytes]:
    """Written again only once a pool has been polled."""
    news = [(info, state.time, state.poll) for info, state in pools.items()]
    last = _last_scrapes.setdefault(store, _Scrape())
    with last.lock:
        if news != last.news:
            last.texts = [text for kind in KINDS for text in _kind_texts(pools, kind, last)]
            last.news = news
        return last.texts


def _kind_texts(pools: _States, kind: str, last: _Scrape) -> Iterator[bytes]:
    """Written here, because the library takes ten times as long over a large pool's lines."""
    exposed = _exposed(kind)
    attributes = [each.attribute for each in exposed]
    before = last.lines.get(kind, {})
    written: dict[tuple[str, ...], _Lines] = {}
    for pool, state in pools.items():
        for _, name, _, ad in state.ads(kind, attributes):
            lines = before.get(key := (name, pool.origin, pool.name))
            if lines is None or lines.ad is not ad:
                lines = _Lines(ad, _lines(exposed, _labels(*key), ad))
            written[key] = lines
    last.lines[kind] = written
    columns = zip(*(each.by_metric for each in written.values()), strict=True)
    for metric, column in zip(exposed, columns, strict=False):
        if text := "".join(column):
            yield from (metric.heading, text.encode())


@cache
def _exposed(kind: str) -> list[_Exposed]:
    found = []
    for metric in exposed_metrics(kind):
        is_counter = metric.value == "counter"
        make = CounterMetricFamily if is_counter else GaugeMetricFamily
        family = make(metric_name(kind, metric), metric.help)
        name = f"{family.name}_total" if is_counter else family.name
        scale = _UNITS.get(metric.unit, ("", 1))[1]
        found.append(_Exposed(metric.name, name, scale, generate_latest(_Families(family))))
    return found


def _lines(exposed: list[_Exposed], labels: str, ad: Ad) -> list[str]:
    return [
        f"{name}{labels} {value * scale}\n" if isinstance(value := ad.get(key), _NUMBERS) else ""
        for key, name, scale, _ in exposed
    ]


def _labels(name: str, origin: str, pool: str) -> str:
    return f'{{name="{_escaped(name)}",origin="{origin}",pool="{_escaped(pool)}"}}'


def _escaped(text: str) -> str:
    return text.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"")
