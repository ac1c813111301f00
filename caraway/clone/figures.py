"""What happened to a pool's jobs in a period, really or in a replay, and its figures."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from caraway.model.samples import Times, Values
from caraway.twin.ledger import nearest_rank
from caraway.twin.startd.machine_shapes import MachineShape

# Epoch seconds.
Period = tuple[int, int]
# A job's submitter and cores, and when it was submitted, first started and stopped waiting.
JobRow = tuple[str, int, float, float, float]
# A run's submitter, cores, start and end.
RunRow = tuple[str, int, float, float]


class JobTimeline(NamedTuple):
    """Times are epoch seconds, and cores are those that the jobs asked for."""

    period: Period
    # Those that waited at its start or came in it. One that never started waits until its end.
    jobs: pd.DataFrame
    # Cut to the period.
    runs: pd.DataFrame
    # The cores of like machines, and from when to when they were there.
    machines: pd.DataFrame

    @property
    def offered(self) -> float:
        return _core_seconds(self.machines)


class Figures(NamedTuple):
    """Waits are seconds until the first start. A submitter's utilisation is of the whole pool."""

    jobs: int
    mean_wait: float | None
    median_wait: float | None
    p95_wait: float | None
    utilisation: float | None
    submitters: Mapping[str, "Figures"]

    def as_json(self, whole_pool: bool = True) -> dict[str, Any]:
        own = self._asdict()
        del own["submitters"]
        each = {name: figures.as_json(False) for name, figures in self.submitters.items()}
        return own | {"submitters": each} if whole_pool else own


def timeline_of(
    period: Period,
    jobs: Iterable[JobRow],
    runs: Iterable[RunRow],
    machines: Iterable[MachineShape],
    origin: int,
    followed_until: int | None = None,
) -> JobTimeline:
    """`origin` is the epoch second from which the machines' times count.

    Waits are cut off at the period's end, unless the jobs were followed for longer.
    """
    start, end = period
    table = _table(jobs, "submitter", "cpus", "submitted", "started", "waited_until")
    table = table[(table["submitted"] <= end) & (table["waited_until"] >= start)]
    until = table["waited_until"].clip(table["submitted"], followed_until or end)
    table = table.assign(waited_until=until, wait=until - table["submitted"])
    present = (
        ("", shape.machines * shape.cpus, origin + shape.arrives, origin + shape.leaves)
        for shape in machines
    )
    return JobTimeline(period, table, _within(runs, period), _within(present, period))


def figures_of(timeline: JobTimeline) -> Figures:
    offered = timeline.offered
    jobs = dict(iter(timeline.jobs.groupby("submitter")))
    runs = dict(iter(timeline.runs.groupby("submitter")))
    submitters = {
        str(name): _figures(
            jobs.get(name, timeline.jobs[:0]), runs.get(name, timeline.runs[:0]), offered
        )
        for name in sorted(jobs.keys() | runs.keys(), key=str)
    }
    return _figures(timeline.jobs, timeline.runs, offered)._replace(submitters=submitters)


def series_of(timeline: JobTimeline, edges: Times) -> pd.DataFrame:
    """The means between neighbouring edges, each at the earlier of the two."""
    jobs, runs, machines = timeline.jobs, timeline.runs, timeline.machines
    offered = _level(machines["start"], machines["end"], machines["cpus"], edges)
    cores = _level(runs["start"], runs["end"], runs["cpus"], edges)
    columns = {
        "running": _level(runs["start"], runs["end"], 1, edges),
        "idle": _level(jobs["submitted"], jobs["waited_until"], 1, edges),
        "utilisation": cores / np.where(offered > 0, offered, np.nan),
    }
    return pd.DataFrame(columns, index=pd.Index(edges[:-1], name="time"))


def _level(starts: Any, ends: Any, weights: Any, edges: Times) -> Values:
    ends = np.minimum(ends, edges[-1])
    steps = np.broadcast_to(np.asarray(weights, float), len(starts))
    times = np.concatenate([edges[:1], starts, ends]) - edges[0]
    order = np.argsort(times, kind="stable")
    times, levels = times[order], np.concatenate([[0], steps, -steps])[order].cumsum()
    area = np.append(0, (levels[:-1] * np.diff(times)).cumsum())
    means: Values = np.diff(np.interp(edges - edges[0], times, area)) / np.diff(edges)
    return means


def _table(rows: Iterable[tuple[Any, ...]], *columns: str) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=columns).astype(dict.fromkeys(columns[1:], float))


def _within(rows: Iterable[RunRow], period: Period) -> pd.DataFrame:
    table = _table(rows, "submitter", "cpus", "start", "end")
    table[["start", "end"]] = table[["start", "end"]].clip(*period)
    return table[table["end"] > table["start"]]


def _core_seconds(runs: pd.DataFrame) -> float:
    return float(((runs["end"] - runs["start"]) * runs["cpus"]).sum())


def _figures(jobs: pd.DataFrame, runs: pd.DataFrame, offered: float) -> Figures:
    utilisation = _core_seconds(runs) / offered if offered else None
    waits = Counter(jobs["wait"].tolist())
    mean = float(jobs["wait"].mean()) if waits else None
    return Figures(
        len(jobs), mean, nearest_rank(waits, 0.5), nearest_rank(waits, 0.95), utilisation, {}
    )
