"""Histories for tests: written out by hand, imported from files, or simulated."""

import csv
import io
from contextlib import ExitStack

import numpy as np
import pytest

from caraway.analysis.series.derived import SeriesReader
from caraway.analysis.series.export import export_csv
from caraway.analysis.series.query import Query, ring_of, spelled_as_stored
from caraway.experiments.plan.run_plan import RunRequest
from caraway.experiments.request.options import PoolOptions
from caraway.ingest.normaliser import Normaliser
from caraway.model.records import Batch, Event, Poll, PoolInfo, Sample
from caraway.store import Store
from caraway.text.source import Source
from collectors.files.importer import import_files
from tests.caraway.experiments.running import run
from tests.caraway.store.polled_memory import PolledMemory

T0 = 1_767_225_600
POOL = PoolInfo("p", "live", "p")


class Written(PolledMemory):
    """The pool "p". Times are seconds after T0."""

    def add(self, name, times, kind="schedd", **columns):
        """A column is a value for each time, or one for all of them; None is a gap."""
        times = list(times)
        samples = [Sample(kind, name, T0 + int(time), {}) for time in times]
        for attribute, values in columns.items():
            values = [values] * len(times) if np.isscalar(values) else values
            for sample, value in zip(samples, values, strict=True):
                if value is not None:
                    sample.values[attribute] = float(value)
        self.append([Batch(POOL, samples)])
        return self

    def event(self, name, time, what, kind="schedd"):
        self.append([Batch(POOL, events=[Event(kind, name, T0 + time, what)])])
        return self

    def poll(self, time, ok=True):
        self.append([Batch(POOL, polls=[Poll(T0 + time, ok, 0.1)])])
        return self

    def replies(self, kind, replies):
        """Whole good replies of the pool collector, by time."""
        normaliser = Normaliser(POOL)
        for time, ads in replies.items():
            batch = Batch(POOL, polls=[Poll(T0 + time, True, 0.1)])
            normaliser.add(batch, ads, T0 + time, complete=(kind,))
            self.append([batch])
        return self


def series(history, pool, kind, name, metrics, start=None, end=None, window=None, quantum=None):
    """One daemon at full resolution: a row per sample and a column per metric."""
    reader = SeriesReader(history, pool, kind, ring_of(window, quantum))
    return reader.read(name, spelled_as_stored(metrics, reader.stored), start, end).frame()


def column(history, metric, name="s", kind="schedd", pool="p", **options):
    """With None for a gap, so that lists can be compared."""
    values = series(history, pool, kind, name, [metric], **options)[metric]
    return [None if np.isnan(value) else value for value in values]


def exported(history, *metrics, pools=("p",), **options):
    text = b"".join(export_csv(history, Query(pools, metrics=metrics, **options))).decode()
    return list(csv.DictReader(io.StringIO(text)))


def simulated(settings, workload, duration, step=1, via="direct", seed=0, events=(), **request):
    """The history, and the pool's name."""
    sets = tuple(f"{knob}={value}" for knob, value in settings.items())
    options = PoolOptions(
        sets=sets, workloads=(Source("jobs", workload),), seed=seed, events=events
    )
    result = run(RunRequest(options, duration, step, via, **request))
    return result.history, result.variants[0].info.name


def only_name(history, pool="p", kind="schedd"):
    (name,) = history.names(pool, kind)
    return name


@pytest.fixture(name="load")
def load_fixture(tmp_path):
    """Imports files as one pool, and returns the store."""
    with Store.open(str(tmp_path / "data")) as store:

        def load(*paths, pool="p"):
            with ExitStack() as stack:
                files = [(path.name, stack.enter_context(path.open("rb"))) for path in paths]
                import_files(store, files, pool, None)
            return store

        yield load
