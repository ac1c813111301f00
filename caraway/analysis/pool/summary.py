"""A pool's schedds and slots at one time, as tiles and tables show them."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from caraway.analysis.machines.states import TOTALS
from caraway.analysis.pool.duty_cycle import DUTY_METRICS, last_duty_cycle
from caraway.analysis.series.derived import SeriesReader
from caraway.condor.ads.ad import figure
from caraway.model.history import History
from caraway.model.metrics import histogram_labels
from caraway.state import PoolState
from caraway.state.staleness import LONGEST_HOLD

_SCHEDD_ATTRIBUTES = {
    "users": "NumUsers",
    "running": "TotalRunningJobs",
    "idle": "TotalIdleJobs",
    "held": "TotalHeldJobs",
    "autoclusters": "Autoclusters",
    "uptime": "StatsLifetime",
}


class ScheddSummary(NamedTuple):
    name: str
    heard: int
    users: float | None
    running: float | None
    idle: float | None
    held: float | None
    duty_cycle: float | None
    autoclusters: float | None
    uptime: float | None
    # The collector of its own pool, where its ad says. In another pool it is flocking.
    collector: str = ""


class SlotSummary(NamedTuple):
    """Free cores are those that a job could take; they include the stranded ones."""

    time: int
    cores: float | None
    claimed: float | None
    free: float | None
    stranded: float | None
    memory: float | None
    # By state, the cores that are neither claimed nor free.
    other_cores: dict[str, float]


class PoolSummary(NamedTuple):
    """`time` is None for a pool with no samples, and `slots` where none is current."""

    time: int | None
    schedds: int
    running: float | None
    idle: float | None
    held: float | None
    highest_duty_cycle: float | None
    slots: SlotSummary | None
    queues: tuple[ScheddSummary, ...] = ()


class Histograms(NamedTuple):
    """Counts by bucket attribute, under the name of each histogram that the ad has."""

    time: int
    counts: dict[str, dict[str, float]]


def sum_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def summarise_pool(state: PoolState) -> PoolSummary:
    schedds = summarise_schedds(state)
    duty_cycles = [each.duty_cycle for each in schedds if each.duty_cycle is not None]
    return PoolSummary(
        time=state.time if state.is_polled or state.history.span(state.pool) else None,
        schedds=len(schedds),
        running=sum_known(each.running for each in schedds),
        idle=sum_known(each.idle for each in schedds),
        held=sum_known(each.held for each in schedds),
        highest_duty_cycle=max(duty_cycles, default=None),
        slots=summarise_slots(state),
        queues=tuple(schedds),
    )


def summarise_schedds(state: PoolState) -> list[ScheddSummary]:
    found, reader = [], SeriesReader(state.history, state.pool, "schedd")
    for each in state.ads("schedd", list(_SCHEDD_ATTRIBUTES.values())):
        figures = {key: figure(each.ad, name) for key, name in _SCHEDD_ATTRIBUTES.items()}
        lately = reader.read(each.name, DUTY_METRICS, each.time - LONGEST_HOLD, each.time)
        figures["duty_cycle"] = last_duty_cycle(lately)
        collector = str(each.ad.get("CollectorHost") or "").lower()
        found.append(ScheddSummary(each.name, each.time, **figures, collector=collector))
    return found


def summarise_slots(pool: PoolState) -> SlotSummary | None:
    states = pool.ads("slots", TOTALS)
    if not states:
        return None
    cores = {state.name: figure(state.ad, "Cpus") for state in states}
    claimed, free = cores.pop("Claimed", None), cores.pop("Unclaimed", None)
    return SlotSummary(
        time=max(state.time for state in states),
        cores=sum_known([claimed, free, *cores.values()]),
        claimed=claimed,
        free=free,
        stranded=sum_known(figure(state.ad, "StrandedCpus") for state in states),
        memory=sum_known(figure(state.ad, "Memory") for state in states),
        other_cores={state: count for state, count in cores.items() if count},
    )


def leading_names(
    history: History, pool: str, kind: str, attribute: str, start: int, end: int
) -> list[str]:
    """The names with samples in the range, by their value at its end. Those gone come last."""
    names = history.names(pool, kind, start, end)
    if len(names) < 2:
        return names
    ads = PoolState(history, pool, end).as_of(kind).ads(kind, [attribute])
    values = {each.name: figure(each.ad, attribute) or 0 for each in ads}
    return sorted(names, key=lambda name: -values.get(name, -math.inf))


def last_histograms(
    history: History, pool: str, schedd: str, names: Iterable[str], suffix: str, end: int
) -> Histograms:
    """From the schedd's last ad up to `end`. The names end in `suffix`: Runtimes or Sizes."""
    size = len(histogram_labels(suffix))
    buckets = {name: [f"{name}_{index}" for index in range(size)] for name in names}
    attributes = [bucket for each in buckets.values() for bucket in each]
    last = history.read(pool, "schedd", schedd, attributes, end, end, lead_in=True)
    counts = {
        name: {bucket: float(last[bucket][-1]) for bucket in each}
        for name, each in buckets.items()
        if len(last) and last[each[0]][-1] >= 0
    }
    return Histograms(int(last.times[-1]) if counts else end, counts)
