"""A parallel job needs all its slots at once, from machines dedicated to its schedd."""

import numpy as np

from caraway.text.counts import count_of
from caraway.why.explanation import Outlook, Reason
from caraway.why.matching.fit import Fitter
from caraway.why.matching.room import needs_of
from caraway.why.matching.slot_table import Rows
from caraway.why.waiting import Waiting


def reason(waiting: Waiting) -> Reason | None:
    empty = waiting.slots.empty
    if not waiting.is_parallel or not waiting.empty.whole.possible:
        return None
    rows = waiting.empty.whole.possible
    rows &= empty.matcher.passing(waiting.dedication, waiting.ad).possible
    outlook: Outlook = "unknown" if waiting.gone else "never"
    if not rows:
        summary = "It is a parallel job, and no slot that suits it names its DedicatedScheduler."
        remedy = (
            "If one machine will do, use the vanilla universe. Else ask for dedicated machines."
        )
        return Reason("requirements", summary, remedy, outlook)
    nodes, most = _nodes(waiting), _capacity(waiting, empty, rows)
    if most < nodes and not waiting.pool.machine:
        summary = (
            f"It needs {count_of(nodes, 'node')} at once, and its dedicated machines have room "
            f"for {most:,} when they are empty."
        )
        return Reason("too-large", summary, "Lower its machine_count or its requests.", outlook)
    return None


def gathering(waiting: Waiting) -> Reason:
    """For one that nothing else holds back. The dedicated scheduler may hold some slots already."""
    nodes, free = _nodes(waiting), _capacity(waiting, waiting.slots.free, waiting.room.sure)
    summary = f"It needs {count_of(nodes, 'node')} at once, and there is room for {free:,} now."
    remedy = "The dedicated scheduler gathers slots as they come free, for one job after another."
    return Reason("busy" if free < nodes else "next-cycle", summary, remedy, "passes")


def _nodes(waiting: Waiting) -> int:
    return waiting.job.whole("minhosts") or 1


def _capacity(waiting: Waiting, fitter: Fitter, rows: Rows) -> int:
    table = fitter.table
    shares = [table.numbers(name) // need for name, need in needs_of(waiting.empty).items()]
    nodes = np.where(table.flags(table.divisible), np.fmin.reduce(shares), 1)
    return int(np.nansum(nodes[table.flags(rows)]))
