"""Seeded samples with the mix of a real schedd ad: 80 attributes, one sample every 5 s."""

from collections.abc import Iterator

import numpy as np

from caraway.model.records import Batch, Poll, PoolInfo, Sample
from caraway.store.series.table import SampleTable

POOL = PoolInfo("bench", "live", "Benchmark")
NAME = "submit.example.org"
STEP = 5
HOUR, DAY = 3600, 86_400
# A multiple of every bucket width that is charted, and of Prometheus's block lengths.
START = 162 * HOUR * 4 * 750

COUNTERS = ("JobsSubmitted", "JobsStarted", "JobsCompleted")
LEVELS = ("RecentJobsSubmitted", "TotalIdleJobs", "RecentDaemonCoreDutyCycle")


def schedd_samples(seconds: int) -> Iterator[SampleTable]:
    """16 counters, their 16 Recent sums, 12 gauges, 6 reals, 4 clocks, 6 constants, 20 zeros.

    They come a day at a time, so that ten times the history needs no more memory.
    """
    random = np.random.default_rng(0)
    counters = [*COUNTERS, *(f"Counter{n}" for n in range(13))]
    gauges = ["TotalIdleJobs", *(f"Gauge{n}" for n in range(11))]
    reals = ["RecentDaemonCoreDutyCycle", *(f"Real{n}" for n in range(5))]
    totals = dict.fromkeys(counters, 0)
    for day_start in range(START, START + seconds, DAY):
        times = np.arange(day_start, min(day_start + DAY, START + seconds), STEP)
        count = len(times)
        load = 1 + 0.5 * np.sin(2 * np.pi * times / DAY)
        columns = {}
        for rank, name in enumerate(counters):
            counts = random.poisson(STEP * load / (1 + rank // 3) ** 2).cumsum()
            columns[name] = totals[name] + counts
            columns[f"Recent{name}"] = _recent(counts)
            totals[name] += counts[-1]
        for name in gauges:
            columns[name] = np.abs(500 + random.integers(-2, 3, count).cumsum())
        for name in reals:
            columns[name] = 0.2 * load + 0.05 * random.random(count)
        columns["StatsLifetime"] = times - START + STEP
        columns["MyCurrentTime"] = columns["StatsLastUpdateTime"] = times
        columns["RecentStatsTickTime"] = times - times % 240
        columns["DaemonStartTime"] = np.full(count, START - STEP)
        columns |= {f"Constant{n}": np.full(count, 10 ** (n + 1)) for n in range(5)}
        columns |= {f"Zero{n}": np.zeros(count) for n in range(20)}
        yield SampleTable(times, tuple(columns), np.array(list(columns.values()), np.float64))


def as_batch(table: SampleTable) -> Batch:
    """With a good poll for each sample, as the sampler would store it."""
    times, rows = table.times.tolist(), table.values.T.tolist()
    samples = [
        Sample("schedd", NAME, time, dict(zip(table.attributes, row, strict=True)))
        for time, row in zip(times, rows, strict=True)
    ]
    return Batch(POOL, samples, polls=[Poll(time, True, 0.0123) for time in times])


def _recent(counts: np.ndarray) -> np.ndarray:
    """The sum over HTCondor's stock window of 1200 s, which drops a quantum of 240 s at a time."""
    quantum = 240 // STEP
    window_start = (np.arange(len(counts)) // quantum - 4).clip(0) * quantum
    return counts - counts[window_start]
