"""A run's samples as CSV, computed in this process."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from collectors.plan import PlannedPool
from collectors.runs import RUN_START, RunRequest, poll_batches
from pool_engine.pool import Pool
from timeseries.memory import MemoryHistory
from timeseries.query import Query, export_csv

_POLLS_PER_WRITE = 5000


def sample_csv(
    request: RunRequest,
    planned: Sequence[PlannedPool],
    notes: list[str],
    progress: Callable[[float], None],
) -> Iterator[bytes]:
    """Samples of the request's one kind. What the engine has to say is added to `notes`.

    Rows are written while the run goes on where that is safe. Otherwise they wait, packed, for
    its end: the columns are not known before, and a cycle's row can change with the next cycle.
    """
    [kind] = request.kinds
    as_it_goes = kind == "schedd" and bool(request.metrics)
    everything = Query(tuple(pool.info.name for pool in planned), kind, metrics=request.metrics)
    history = MemoryHistory()
    for number, variant in enumerate(planned):
        pool = Pool(variant.spec, RUN_START)
        query = replace(everything, pools=(variant.info.name,))
        written = RUN_START - 1
        for count, (offset, batch) in enumerate(poll_batches(request, variant.info, pool)):
            history.append([batch])
            progress((number + offset / request.duration) / len(planned))
            if number == count == 0:
                # An unknown metric is refused now, not at the end of a long run.
                header = next(export_csv(history, query))
                yield header if as_it_goes else b""
            reached = RUN_START + offset
            if as_it_goes and reached - written > _POLLS_PER_WRITE * request.step:
                yield from _rows(history, replace(query, start=written + 1, end=reached - 1))
                written = reached - 1
        notes += pool.notes
        if as_it_goes:
            yield from _rows(history, replace(query, start=written + 1))
            history = MemoryHistory()
    if not as_it_goes:
        yield from export_csv(history, everything)


def _rows(history: MemoryHistory, query: Query) -> Iterator[bytes]:
    return islice(export_csv(history, query), 1, None)
