"""Charts and bytes on disk, beside a real Prometheus that holds the same samples.

A chart is the lowest and highest value of 3 metrics in each of 720 buckets. Caraway's time is that
of the call its pages make, which keeps nothing from one drawing to the next, on a store with all 80
attributes that has had the sampler's upkeep. Prometheus's is that of two range queries over
loopback, one for the lows and one for the highs, from compacted blocks.
"""

import random
import statistics
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.result import Result
from benchmarks.support import prometheus
from benchmarks.support.measuring import need_program, scaled
from benchmarks.support.schedd_samples import (
    COUNTERS,
    DAY,
    HOUR,
    LEVELS,
    NAME,
    POOL,
    START,
    STEP,
    as_batch,
    schedd_samples,
)
from caraway.analysis.series.query import Query
from caraway.analysis.series.summaries import summarise
from caraway.analysis.series.thinning import Line, lines
from caraway.model.records import Batch
from caraway.store import Store
from caraway.store.changes import Excess
from caraway.store.damage import DamageLog
from caraway.store.series.table import SampleTable
from caraway.store.series.writing import SampleWriter
from caraway.store.store import SEAL_AT_ROWS

BUCKETS = 720
REPEATS = 9
LONG_DAYS = 300


class Chart(NamedTuple):
    title: str
    metrics: tuple[str, ...]
    attributes: tuple[str, ...]
    # A range vector in PromQL, with places for the series and the length of a bucket.
    promql: str
    # The most that a month may take, as a share of Prometheus's time.
    long_limit: float


CHARTS = (
    Chart("min/max", LEVELS, LEVELS, "{series}[{length}]", 0.1),
    Chart(
        "rate",
        ("JobSubmissionRate", "JobStartRate", "JobCompletionRate"),
        COUNTERS,
        f"irate({{series}}[{STEP + 1}s])[{{length}}:{STEP}s]",
        0.05,
    ),
)


def run(scale: float = 1) -> list[Result]:
    need_program("prometheus")
    need_program("promtool")
    with tempfile.TemporaryDirectory() as folder:
        return [*_charts(Path(folder), scale), _bytes_per_value(Path(folder), scale)]


def _charts(folder: Path, scale: float) -> list[Result]:
    days, long_days = scaled(30, scale), scaled(LONG_DAYS, min(scale, 1), least=2)
    # More is stored than is charted, so that the first rate has a sample before it.
    # A thirtieth is a whole number of the longest chart's buckets, which the check relies on.
    longest = max(days, long_days)
    seconds = (longest + max(longest // 30, 1)) * DAY
    end = START + seconds
    recent = end - (days + 1) * DAY
    in_prometheus = (table for table in schedd_samples(seconds) if table.first >= recent)
    prometheus.back_fill(folder / "tsdb", in_prometheus, COUNTERS + LEVELS)
    ranges = [(f"{days}-day", days * DAY), ("1-day", DAY), ("1-hour", HOUR)]
    with Store.open(str(folder / "charts")) as store, prometheus.serving(folder / "tsdb") as url:
        _fill(
            store,
            seconds,
            wide_from=recent,
            polled_from=end - scaled(DAY, min(scale, 1)),
        )
        results = []
        for chart in CHARTS:
            for label, length in ranges:
                ours, theirs = _time_chart(store, url, chart, end - length, length)
                limit = theirs * (chart.long_limit if length > DAY else 1)
                work = f"{label} {chart.title} chart"
                results.append(Result(work, ours, "ms", limit, "Prometheus", theirs))
        return [*results, _longer_chart(store, end, long_days)]


def _fill(store: Store, seconds: int, wide_from: int = START, polled_from: int = START) -> None:
    """The newest samples come one by one, and leave the head as long as it gets in service.

    To set up sooner, early days may have no polls, and the earliest only the charted attributes.
    """
    unsealed_from = START + seconds - (SEAL_AT_ROWS - 1) * STEP
    store.append([Batch(POOL)])
    for table in schedd_samples(seconds):
        if table.first < wide_from:
            _write(store, table.without(set(table.attributes) - set(LEVELS)))
        elif table.first < polled_from:
            _write(store, table)
        else:
            store.append([_polled(table.between(None, unsealed_from - 1))])
            for time in table.between(unsealed_from, None).times.tolist():
                store.append([_polled(table.between(time, time))])
        while store.seal():
            pass
    summarise(store)


def _write(store: Store, table: SampleTable) -> None:
    with store.writing() as connection:
        writer = SampleWriter(connection, DamageLog())
        writer.write(1, POOL.name, "schedd", {NAME: table}, Excess(POOL))


def _polled(table: SampleTable) -> Batch:
    """No two polls take the same time."""
    batch, chance = as_batch(table), random.Random(table.first)
    batch.polls[:] = [poll._replace(seconds=chance.uniform(0.01, 0.2)) for poll in batch.polls]
    return batch


def _longer_chart(store: Store, end: int, long_days: int) -> Result:
    long, month = (
        Query((POOL.name,), metrics=LEVELS, start=end - days * DAY, end=end - 1)
        for days in (long_days, long_days // 10 or 1)
    )
    stored = store.read(POOL.name, "schedd", NAME, LEVELS, long.start).frame()
    for line in lines(store, long, BUCKETS):
        buckets = stored[line.metric].to_numpy().reshape(BUCKETS, -1)
        _check_extremes(line, end - long_days * DAY, end, buckets.min(1), buckets.max(1))
    ours, shorter = _median_milliseconds(
        *(partial(lines, store, q, BUCKETS) for q in (long, month))
    )
    return Result(
        f"{long_days}-day min/max chart", ours, "ms", 2 * shorter, "a tenth of that", shorter
    )


def _check_extremes(line: Line, start: int, end: int, lows: np.ndarray, highs: np.ndarray) -> None:
    bounds = np.searchsorted(line.times, np.arange(start, end, (end - start) // BUCKETS))
    np.testing.assert_array_equal(np.minimum.reduceat(line.values, bounds), lows)
    np.testing.assert_array_equal(np.maximum.reduceat(line.values, bounds), highs)


def _time_chart(
    store: Store, url: str, chart: Chart, start: int, length: int
) -> tuple[float, float]:
    width, end = length // BUCKETS, start + length - 1
    query = Query((POOL.name,), metrics=chart.metrics, start=start, end=end)
    series = 'schedd{attribute=~"' + "|".join(chart.attributes) + '"}'
    vector = chart.promql.format(series=series, length=f"{width * 1000 - 500}ms")

    def ours() -> list[Line]:
        return lines(store, query, BUCKETS)

    def theirs() -> list[dict[str, np.ndarray]]:
        return [
            prometheus.query_range(url, f"{f}_over_time({vector})", start + width - 1, end, width)
            for f in ("min", "max")
        ]

    lows, highs = theirs()
    for line, attribute in zip(ours(), chart.attributes, strict=True):
        _check_extremes(line, start, start + length, lows[attribute], highs[attribute])
    return _median_milliseconds(ours, theirs)


def _median_milliseconds(
    ours: Callable[[], object], theirs: Callable[[], object]
) -> tuple[float, float]:
    """Taking turns spreads any other load on the machine over both."""
    rounds = [[timeit.timeit(side, number=1) for side in (ours, theirs)] for _ in range(REPEATS)]
    our_seconds, their_seconds = zip(*rounds, strict=True)
    return 1000 * statistics.median(our_seconds), 1000 * statistics.median(their_seconds)


def _bytes_per_value(folder: Path, scale: float) -> Result:
    """Caraway's whole folder, with its polls and summaries, against Prometheus's blocks alone."""
    seconds = scaled(3 * 24, scale) * HOUR
    attributes = next(schedd_samples(STEP)).attributes
    prometheus.back_fill(folder / "blocks", schedd_samples(seconds), attributes)
    with Store.open(str(folder / "size")) as store:
        _fill(store, seconds)
    values = len(attributes) * seconds // STEP
    ours, theirs = (_folder_bytes(folder / name) / values for name in ("size", "blocks"))
    return Result("Bytes on disk per value", ours, "B", 0.6 * theirs, "Prometheus", theirs)


def _folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
