"""One run's figures: those of the pool, and waits by submitter, group and job size."""

from collections import Counter
from collections.abc import Callable, Mapping

import pandas as pd

from caraway.clone.figures import Figures, JobTimeline, figures_of
from caraway.clone.replaying import Replayed
from caraway.condor.config import Config
from caraway.experiments.request.answer_figures import POOL, WAIT_FIGURES, Scope, Subject
from caraway.text.counts import count_of
from caraway.twin.fairshare.groups import GroupTree

# Some of the `FIGURES` of each subject.
RunFigures = dict[Subject, dict[str, float | None]]


def run_figures(replayed: Replayed, config: Config, seconds: float) -> RunFigures:
    """`seconds` is the length of the run, before any time in which its last jobs finished."""
    timeline, groups = replayed.timeline, GroupTree(config)
    whole, gpus = figures_of(timeline), figures_of(replayed.gpus)
    jobs = timeline.jobs
    waiting = jobs["started"].isna() & (jobs["waited_until"] >= timeline.period[1])
    figures = {
        POOL: _waits(whole)
        | {
            "jobs_waiting": int(waiting.sum()),
            "throughput": 3600 * replayed.outcome.jobs_completed / seconds,
            "utilisation": whole.utilisation,
            "lost_core_hours": replayed.outcome.lost_core_hours,
            "gpu_mean_wait": gpus.mean_wait,
            "gpu_p95_wait": gpus.p95_wait,
            "gpu_utilisation": gpus.utilisation,
        }
    }
    scopes: dict[Scope, Mapping[str, Figures]] = {
        "submitter": whole.submitters,
        "group": _by(timeline, "submitter", lambda name: groups.group_of(str(name)).name),
        "size": _by(timeline, "cpus", lambda cpus: _size(int(cpus))),
    }
    for scope, by_name in scopes.items():
        figures |= {
            Subject(scope, name): _waits(each) for name, each in by_name.items() if each.jobs
        }
    return figures


def _waits(figures: Figures) -> dict[str, float | None]:
    return {key: getattr(figures, key) for key in ("jobs", *WAIT_FIGURES)}


def _by(
    timeline: JobTimeline, column: str, name_of: Callable[[str | int], str]
) -> Mapping[str, Figures]:
    def renamed(frame: pd.DataFrame) -> pd.DataFrame:
        names = {value: name_of(value) for value in frame[column].unique()}
        return frame.assign(submitter=frame[column].map(names))

    jobs, runs, batches = map(renamed, (timeline.jobs, timeline.runs, timeline.batches))
    regrouped = timeline._replace(jobs=jobs, runs=runs, batches=batches, set_apart=Counter())
    return figures_of(regrouped).submitters


def _size(cpus: int) -> str:
    """Up to each power of two."""
    top = 1 << (cpus - 1).bit_length()
    if top > 2:
        return f"{top // 2 + 1}-{top} cores"
    return count_of(top, "core")
