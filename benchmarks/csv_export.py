"""An export of 80 columns from the store, beside DataFrame.to_csv on a frame already in memory."""

import io
import statistics
import tempfile
import timeit
import tracemalloc
from collections import deque

import numpy as np
import pandas as pd

from benchmarks.result import Result
from benchmarks.support.measuring import repeats, scaled
from benchmarks.support.schedd_samples import DAY, NAME, POOL, START, STEP, as_batch, schedd_samples
from caraway.analysis.series.export import export_csv
from caraway.analysis.series.query import Query
from caraway.store import Store

DAYS = 3
REPEATS = 3


def run(scale: float = 1) -> list[Result]:
    seconds = scaled(DAYS * DAY, scale)
    metrics = next(schedd_samples(STEP)).attributes
    query = Query((POOL.name,), metrics=metrics)
    with tempfile.TemporaryDirectory() as folder, Store.open(folder) as store:
        store.append(map(as_batch, schedd_samples(seconds)))
        frame = _peer_frame(seconds)
        _check_agreement(store, metrics, frame)

        def ours() -> None:
            deque(export_csv(store, query), maxlen=0)

        def theirs() -> None:
            frame.to_csv(io.BytesIO(), index=False)

        rounds = [
            [timeit.timeit(f, number=1) for f in (ours, theirs)]
            for _ in range(repeats(REPEATS, scale))
        ]
        our_time, their_time = map(statistics.median, zip(*rounds, strict=True))
        tracemalloc.start()
        ours()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    work = f"CSV of {len(frame):,} rows and {len(metrics)} columns"
    return [
        Result(work, our_time, "s", their_time / 5, "DataFrame.to_csv", their_time),
        Result(f"{work}, peak allocation", peak / 2**20, "MiB"),
    ]


def _peer_frame(seconds: int) -> pd.DataFrame:
    """The form that pandas writes fastest: counts as integers, and times already text."""
    frame = pd.concat(table.samples().frame() for table in schedd_samples(seconds))
    whole = [name for name in frame if (frame[name] % 1 == 0).all()]
    times = frame.index.strftime("%Y-%m-%dT%H:%M:%SZ")
    labels = pd.DataFrame({"time": times, "pool": POOL.name, "kind": "schedd", "name": NAME})
    numbers = frame.astype(dict.fromkeys(whole, np.int64)).reset_index(drop=True)
    return pd.concat([labels, numbers], axis=1).copy()


def _check_agreement(store: Store, metrics: tuple[str, ...], frame: pd.DataFrame) -> None:
    first_days = Query((POOL.name,), metrics=metrics, end=START + DAYS * DAY - 1)
    expected = frame.head(DAYS * DAY // STEP).to_csv(index=False, lineterminator="\n")
    if b"".join(export_csv(store, first_days)) != expected.encode():
        raise AssertionError("the export differs from what pandas writes")
