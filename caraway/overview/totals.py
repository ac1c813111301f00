"""Totals over pools, in which a schedd or a pool that is stored twice counts once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from caraway.analysis.pool.summary import PoolSummary, ScheddSummary, sum_known
from caraway.model.machines.slots import machine_name
from caraway.state import PoolState

# Enough for two snapshots of one pool to have a machine in common.
MAX_MACHINES_COMPARED = 64


class PoolFigures(NamedTuple):
    """A pool's figures. Pools that share one of their `marks` have the same slots."""

    summary: PoolSummary
    marks: frozenset[str]


NOTHING = PoolFigures(PoolSummary(None, 0, None, None, None, None, None), frozenset())


class Total(NamedTuple):
    pools: int
    # Pools that have nothing current, and pools whose slots another one has too.
    silent_pools: int
    repeated_pools: int
    schedds: int
    # Schedds that report to several of the pools.
    shared_schedds: int
    running: float | None
    idle: float | None
    held: float | None
    cores: float | None
    claimed: float | None


def slot_marks(pool: PoolState, summary: PoolSummary) -> frozenset[str]:
    """What gives away that two names stand for one pool."""
    if summary.slots is None:
        return frozenset()
    if pool.is_polled:
        # Both collectors of a high-availability pair hear from the one negotiator.
        ads = (each.ad for each in pool.negotiators)
        return frozenset(str(ad["MyAddress"]) for ad in ads if "MyAddress" in ad)
    classes = pool.machines.classes if pool.machines else ()
    machines = {machine_name(slot).lower() for each in classes for slot in each.slots}
    # A CSV of samples names no machine, but a copy has the same figures at the same second.
    figures = [] if machines else [repr((summary.slots, [each.name for each in summary.queues]))]
    return frozenset([*sorted(machines)[:MAX_MACHINES_COMPARED], *figures])


def add_up(pools: Sequence[PoolFigures]) -> Total:
    """Where there are two accounts of a thing, the newer counts."""
    reports = _reports_by_schedd(each for pool in pools for each in pool.summary.queues)
    schedds = [max(alike, key=lambda each: each.heard) for alike in reports]
    with_slots = [(pool.summary.slots, pool.marks) for pool in pools if pool.summary.slots]
    seen: set[str] = set()
    slots = []
    for each, marks in sorted(with_slots, key=lambda pair: -pair[0].time):
        if seen.isdisjoint(marks):
            slots.append(each)
        seen |= marks
    return Total(
        pools=len(pools),
        silent_pools=sum(not (pool.summary.queues or pool.summary.slots) for pool in pools),
        repeated_pools=len(with_slots) - len(slots),
        schedds=len(schedds),
        shared_schedds=sum(len(alike) > 1 for alike in reports),
        running=sum_known(each.running for each in schedds),
        idle=sum_known(each.idle for each in schedds),
        held=sum_known(each.held for each in schedds),
        cores=sum_known(each.cores for each in slots),
        claimed=sum_known(each.claimed for each in slots),
    )


def _reports_by_schedd(reports: Iterable[ScheddSummary]) -> list[list[ScheddSummary]]:
    """A schedd sends the same ad to each pool that it flocks to, and names its own pool in it."""
    by_name: dict[str, dict[str, list[ScheddSummary]]] = defaultdict(dict)
    for report in sorted(reports, key=lambda each: not each.collector):
        homes = by_name[report.name.lower()]
        # An ad that was cut down to its figures may be of any pool.
        home = report.collector or next(iter(homes), "")
        homes.setdefault(home, []).append(report)
    return [alike for homes in by_name.values() for alike in homes.values()]
