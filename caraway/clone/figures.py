"""What happened to a pool's jobs in a period, really or in a replay, and its figures."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from caraway.model.samples import Times, Values
from caraway.twin.ledger import quantile
from caraway.twin.startd.machine_shapes import MachineShape
from caraway.twin.workload.model import Apart

# Epoch seconds.
Period = tuple[int, int]
# A run's submitter, cores, start and end.
RunRow = tuple[str, int, float, float]

_NUMBERS = {
    **dict.fromkeys(("cpus", "submitted", "started", "waited_until", "began", "ended"), float),
    "partial": bool,
}


class JobRow(NamedTuple):
    submitter: str
    cpus: int
    # When it began to wait for a slot, first started, and stopped waiting.
    submitted: float
    started: float
    waited_until: float
    # Its workflow or else its cluster, when that was submitted, and when this job ended.
    batch: object
    began: float
    ended: float
    apart: Apart = ""
    partial: bool = False


class JobTimeline(NamedTuple):
    """Times are epoch seconds, and cores are those that the jobs asked for."""

    period: Period
    # Those that waited at its start or came in it. One that never started waits until its end.
    jobs: pd.DataFrame
    # Cut to the period.
    runs: pd.DataFrame
    # The cores of like machines, and from when to when they were there.
    machines: pd.DataFrame
    # Each submitter's workflows and clusters. One that is not over counts at its age.
    batches: pd.DataFrame
    # The jobs that are in neither `jobs` nor `batches`, by submitter.
    set_apart: Counter[str]
    # From then on, some runs began at unknown times.
    runs_known_until: float = math.inf

    def with_runs_until(self, time: float) -> "JobTimeline":
        period = self.period[0], int(min(time, self.period[1]))
        return self._replace(runs=_cut(self.runs, period), machines=_cut(self.machines, period))

    def without_estimates(self) -> "JobTimeline":
        jobs, batches = self.jobs, self.batches
        return self._replace(
            jobs=jobs[~jobs["estimated"]],
            batches=batches[~batches["estimated"]],
            set_apart=self.set_apart + Counter(jobs["submitter"][jobs["estimated"]]),
        )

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
    # The mean seconds from a workflow's or cluster's submission to the end of its last job.
    turnaround: float | None
    submitters: Mapping[str, "Figures"]

    def as_json(self, whole_pool: bool = True) -> dict[str, Any]:
        own = self._asdict()
        del own["submitters"]
        each = {name: figures.as_json(False) for name, figures in self.submitters.items()}
        return own | {"submitters": each} if whole_pool else own


NO_FIGURES = Figures(0, None, None, None, None, None, {})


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
    table = pd.DataFrame(list(jobs), columns=JobRow._fields).astype(_NUMBERS)
    held = table["apart"] == "hold"
    table = table.assign(estimated=table["apart"] == "estimate", partial=table["partial"] | held)
    batches = _batches(table, period, followed_until or end)
    # A replay that is followed to its end counts the nodes that it submits after the period's.
    came = table["began" if followed_until and followed_until > end else "submitted"] <= end
    is_waiting = came & (table["submitted"] < np.inf) & (table["waited_until"] >= start)
    set_apart = Counter(table["submitter"][is_waiting & held])
    table = table[is_waiting & ~held].drop(columns=["batch", "began", "ended", "apart", "partial"])
    until = table["waited_until"].clip(table["submitted"], followed_until or end)
    table = table.assign(waited_until=until, wait=until - table["submitted"])
    present = (
        ("", shape.machines * shape.cpus, origin + shape.arrives, origin + shape.leaves)
        for shape in machines
    )
    spans = _within(runs, period), _within(present, period)
    return JobTimeline(period, table, *spans, batches, set_apart)


def figures_of(timeline: JobTimeline) -> Figures:
    offered, frames = timeline.offered, (timeline.jobs, timeline.runs, timeline.batches)
    grouped = [dict(iter(frame.groupby("submitter"))) for frame in frames]
    submitters = {
        str(name): _figures(
            offered, *(own.get(name, frame[:0]) for own, frame in zip(grouped, frames, strict=True))
        )
        for name in sorted(set(timeline.set_apart).union(*grouped), key=str)
    }
    return _figures(offered, *frames)._replace(submitters=submitters)


def series_of(timeline: JobTimeline, edges: Times) -> pd.DataFrame:
    """The means between neighbouring edges, each at the earlier of the two."""
    jobs, runs, machines = timeline.jobs, timeline.runs, timeline.machines
    offered = _level(machines["start"], machines["end"], machines["cpus"], edges)
    cores = _level(runs["start"], runs["end"], runs["cpus"], edges)
    known = np.where(edges[1:] <= timeline.runs_known_until, 1, np.nan)
    columns = {
        "running": known * _level(runs["start"], runs["end"], 1, edges),
        "idle": _level(jobs["submitted"], jobs["waited_until"], 1, edges),
        "utilisation": known * cores / np.where(offered > 0, offered, np.nan),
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


def _batches(jobs: pd.DataFrame, period: Period, until: int) -> pd.DataFrame:
    numbers = pd.factorize(jobs["batch"])[0]
    highest = jobs.groupby([jobs["submitter"], numbers])[
        ["cpus", "began", "ended", "estimated", "partial"]
    ].max()
    highest = highest.reset_index(level=0)
    found = highest[(highest["began"] <= period[1]) & (highest["ended"] >= period[0])]
    found = found[~found["partial"]]
    return found.assign(turnaround=found["ended"].clip(upper=until) - found["began"])


def _within(rows: Iterable[RunRow], period: Period) -> pd.DataFrame:
    table = pd.DataFrame(list(rows), columns=["submitter", "cpus", "start", "end"])
    return _cut(table.astype(dict.fromkeys(table.columns[1:], float)), period)


def _cut(spans: pd.DataFrame, period: Period) -> pd.DataFrame:
    start, end = spans["start"].clip(lower=period[0]), spans["end"].clip(upper=period[1])
    return spans.assign(start=start, end=end)[end > start]


def _core_seconds(runs: pd.DataFrame) -> float:
    return float(((runs["end"] - runs["start"]) * runs["cpus"]).sum())


def _figures(
    offered: float, jobs: pd.DataFrame, runs: pd.DataFrame, batches: pd.DataFrame
) -> Figures:
    waits = Counter(jobs["wait"].tolist())
    return Figures(
        len(jobs),
        float(jobs["wait"].mean()) if waits else None,
        quantile(waits, 0.5),
        quantile(waits, 0.95),
        _core_seconds(runs) / offered if offered else None,
        float(batches["turnaround"].mean()) if len(batches) else None,
        {},
    )
