"""Jobs in time order, out of blocks whose times may overlap."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import numpy as np

from caraway.model.jobs.job import Job, JobFilter

if TYPE_CHECKING:
    from caraway.model.columns.jobs import JobTable
    from caraway.store.jobs.blocks import JobBlocks

# The first page ends with one block, for a reader that wants a few jobs. Later ones have more.
MAX_PAGE_BLOCKS = 6
# The same goes for the jobs that are taken out of their columns at a time.
_FEWEST_JOBS, _MOST_JOBS = 100, 4000


def pages(
    reading: Callable[[], AbstractContextManager["JobBlocks"]],
    where: JobFilter,
    newest_first: bool,
    with_ads: bool,
) -> Iterator[list["JobTable"]]:
    """Each is a read of its own, so a slow consumer holds neither a connection nor a snapshot."""
    rest: JobFilter | None = where
    count = 1
    while rest is not None:
        with reading() as blocks:
            part, found, rest = rest, blocks.find(rest), None
            if len(found) > count and newest_first:
                edge = sorted(block.first_time for block in found)[-count]
                if edge > (part.start or 0):
                    part, rest = part._replace(start=edge), part._replace(end=edge - 1)
                    found = [block for block in found if block.last_time >= edge]
            elif len(found) > count:
                edge = sorted(block.last_time for block in found)[count - 1]
                if part.end is None or edge < part.end:
                    part, rest = part._replace(end=edge), part._replace(start=edge + 1)
                    found = [block for block in found if block.first_time <= edge]
            tables = list(blocks.tables(found, part, with_ads))
        count = min(3 * count, MAX_PAGE_BLOCKS)
        if tables:
            yield tables


def in_order(
    pages: Iterable[list["JobTable"]], newest_first: bool, offset: int, limit: int | None
) -> Iterator[Job]:
    step = limit or _FEWEST_JOBS
    for tables in pages:
        sizes = [jobs.size for jobs in tables]
        if offset >= sum(sizes):
            offset -= sum(sizes)
            continue
        keys = [(jobs.numbers, jobs.times) for jobs in tables]
        order = np.lexsort(np.hstack(keys))[:: -1 if newest_first else 1][offset:][:limit]
        offset, limit = 0, None if limit is None else limit - len(order)
        places = np.repeat(np.arange(len(tables)), sizes)
        rows = np.concatenate([np.arange(size) for size in sizes])
        while len(order):
            some, order = np.split(order, [min(step, _MOST_JOBS)])
            step = min(4 * step, _MOST_JOBS)
            found = {
                place: iter(tables[place].take(rows[some[places[some] == place]]).jobs())
                for place in set(places[some].tolist())
            }
            yield from (next(found[place]) for place in places[some].tolist())
        if limit == 0:
            return
