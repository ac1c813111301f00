"""Charts and bytes on disk, beside a real Prometheus that holds the same samples.

A chart is the lowest and highest value of 3 metrics in each of 720 buckets. Caraway's time is that
of the call its pages make, from a store with all 80 attributes. Prometheus's is that of two
range queries over loopback, one for the lows and one for the highs, from compacted blocks.
"""

import shutil
import statistics
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.result import Result
from benchmarks.support import prometheus
from benchmarks.support.schedd_samples import (
    COUNTERS,
    DAY,
    HOUR,
    LEVELS,
    POOL,
    START,
    STEP,
    as_batch,
    schedd_samples,
)
from caraway.analysis.series.query import Query
from caraway.analysis.series.thinning import Line, lines
from caraway.store import Store
from caraway.store.store import SEAL_AT_ROWS

BUCKETS = 720
REPEATS = 9


class Chart(NamedTuple):
    title: str
    metrics: tuple[str, ...]
    attributes: tuple[str, ...]
    # A range vector in PromQL, with places for the series and the length of a bucket.
    promql: str


CHARTS = (
    Chart("min/max", LEVELS, LEVELS, "{series}[{length}]"),
    Chart(
        "rate",
        ("JobSubmissionRate", "JobStartRate", "JobCompletionRate"),
        COUNTERS,
        f"irate({{series}}[{STEP + 1}s])[{{length}}:{STEP}s]",
    ),
)


def run(scale: int = 1) -> list[Result]:
    if not (shutil.which("prometheus") and shutil.which("promtool")):
        raise SystemExit("this benchmark needs Prometheus: apt-get install prometheus")
    with tempfile.TemporaryDirectory() as folder:
        return [*_charts(Path(folder), scale), _bytes_per_value(Path(folder), scale)]


def _charts(folder: Path, scale: int) -> list[Result]:
    # More is stored than is charted, so that the first rate has a sample before it.
    days, seconds = 30 * scale, 31 * scale * DAY
    prometheus.back_fill(folder / "tsdb", schedd_samples(seconds), COUNTERS + LEVELS)
    ranges = [(f"{days}-day", days * DAY, 3), ("1-day", DAY, 1), ("1-hour", HOUR, 1)]
    with Store.open(str(folder / "charts")) as store, prometheus.serving(folder / "tsdb") as url:
        _fill(store, seconds)
        results = []
        for chart in CHARTS:
            for label, length, times_faster in ranges:
                ours, theirs = _time_chart(store, url, chart, START + seconds - length, length)
                work = f"{label} {chart.title} chart"
                results.append(
                    Result(work, ours, "ms", theirs / times_faster, "Prometheus", theirs)
                )
        return results


def _fill(store: Store, seconds: int) -> None:
    """The newest samples come one by one, and leave the head as long as it gets in service."""
    unsealed_from = START + seconds - (SEAL_AT_ROWS - 1) * STEP
    for table in schedd_samples(seconds):
        store.append([as_batch(table.between(None, unsealed_from - 1))])
        for time in table.between(unsealed_from, None).times.tolist():
            store.append([as_batch(table.between(time, time))])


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
        bounds = np.searchsorted(line.times, np.arange(start, end, width))
        np.testing.assert_array_equal(np.minimum.reduceat(line.values, bounds), lows[attribute])
        np.testing.assert_array_equal(np.maximum.reduceat(line.values, bounds), highs[attribute])
    return _median_milliseconds(ours, theirs)


def _median_milliseconds(
    ours: Callable[[], object], theirs: Callable[[], object]
) -> tuple[float, float]:
    """Taking turns spreads any other load on the machine over both."""
    rounds = [[timeit.timeit(side, number=1) for side in (ours, theirs)] for _ in range(REPEATS)]
    our_seconds, their_seconds = zip(*rounds, strict=True)
    return 1000 * statistics.median(our_seconds), 1000 * statistics.median(their_seconds)


def _bytes_per_value(folder: Path, scale: int) -> Result:
    """Caraway's whole folder, with a poll for each sample, against Prometheus's blocks alone."""
    seconds = 3 * DAY * scale
    attributes = next(schedd_samples(STEP)).attributes
    prometheus.back_fill(folder / "blocks", schedd_samples(seconds), attributes)
    with Store.open(str(folder / "size")) as store:
        _fill(store, seconds)
    values = len(attributes) * seconds // STEP
    ours, theirs = (_folder_bytes(folder / name) / values for name in ("size", "blocks"))
    return Result("Bytes on disk per value", ours, "B", theirs, "Prometheus", theirs)


def _folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
