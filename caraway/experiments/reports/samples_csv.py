"""A run's samples as CSV, computed in this process."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, groupby, islice
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from caraway.analysis.series.export import export_csv
from caraway.analysis.series.query import Query
from caraway.experiments.plan.run_plan import RunPlan
from caraway.experiments.run import Progress, attributes_read, poll_batches, share_of
from caraway.model.records import Batch
from caraway.store.memory import MemoryHistory
from caraway.twin.pool import Pool

if TYPE_CHECKING:
    from caraway.store import Store

# The samples of a longer run wait on disk.
MAX_POLLS_IN_MEMORY = 100_000
_POLLS_PER_WRITE = 5000

_Polled = Iterator[tuple[int, Batch]]


def sample_csv(plan: RunPlan, notes: list[str], progress: Progress) -> Iterator[bytes]:
    """Samples of the request's one kind. What the engine has to say is added to `notes`.

    The first chunk comes as soon as the request is known to be good, and may be empty. Rows are
    written while the run goes on where that is safe. Otherwise they wait for its end: the columns
    are not known before, and a cycle's row can change with the next cycle.
    """
    request = plan.request
    [kind] = request.kinds
    query = Query(tuple(pool.info.name for pool in plan.pools), kind, metrics=request.metrics)
    polled = _poll_variants(plan, notes, progress)
    opening = list(_until_sampled(polled, kind))
    polled = chain(opening, polled)
    # An unknown metric is refused now, not at the end of a long run.
    trial = MemoryHistory()
    trial.append(batch for _, batch in opening)
    header = next(export_csv(trial, replace(query, pools=query.pools[:1])))
    if kind == "schedd" and request.metrics:
        yield header
        for name, batches in groupby(polled, key=lambda each: each[1].pool.name):
            yield from _as_it_goes(batches, replace(query, pools=(name,)), plan)
    else:
        yield b""
        with _temporary_history(len(plan.offsets) * len(plan.pools)) as history:
            history.append(batch for _, batch in polled)
            yield from export_csv(history, query)


def _poll_variants(plan: RunPlan, notes: list[str], progress: Progress) -> _Polled:
    for number, variant in enumerate(plan.pools):
        pool = Pool(variant.spec, plan.start, wanted=attributes_read(plan.request))
        for offset, batch in poll_batches(plan, variant.info, pool):
            share_of(progress, number, len(plan.pools))(offset / plan.duration)
            yield plan.start + offset, batch
        notes += pool.notes


def _until_sampled(polled: _Polled, kind: str) -> _Polled:
    """A submitter has no ad before its first job, so its attributes are not known before."""
    for reached, batch in polled:
        yield reached, batch
        if any(sample.kind == kind for sample in batch.samples):
            return


def _as_it_goes(polled: _Polled, query: Query, plan: RunPlan) -> Iterator[bytes]:
    history = MemoryHistory()
    written = plan.start - 1
    for reached, batch in polled:
        history.append([batch])
        if reached - written > _POLLS_PER_WRITE * plan.step:
            yield from _rows(history, replace(query, start=written + 1, end=reached - 1))
            written = reached - 1
    yield from _rows(history, replace(query, start=written + 1))


def _rows(history: MemoryHistory, query: Query) -> Iterator[bytes]:
    return islice(export_csv(history, query), 1, None)


@contextmanager
def _temporary_history(polls: int) -> "Iterator[MemoryHistory | Store]":
    if polls <= MAX_POLLS_IN_MEMORY:
        yield MemoryHistory()
        return
    from caraway.store import Store

    with TemporaryDirectory(prefix="caraway-") as folder, Store.open(folder) as store:
        yield store
