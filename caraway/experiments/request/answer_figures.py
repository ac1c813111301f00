"""The figures of an answer, and whose they can be."""

from typing import Literal, NamedTuple

from caraway.experiments.request.outcome_figures import OUTCOME_FIGURES, OutcomeFigure

Scope = Literal["pool", "submitter", "group", "size"]

_WAIT = OUTCOME_FIGURES["wait_median"].help
# All but the jobs and their waits are of the whole pool only.
FIGURES = {
    "jobs": OutcomeFigure("Jobs", help="Submitted in the run, or waiting as it began"),
    "mean_wait": OutcomeFigure("Mean wait", "duration", _WAIT),
    "turnaround": OutcomeFigure(
        "Turnaround",
        "duration",
        "The mean time from a workflow's or cluster's submission to the end of its last job",
    ),
    "median_wait": OUTCOME_FIGURES["wait_median"],
    "p95_wait": OUTCOME_FIGURES["wait_p95"],
    "jobs_waiting": OUTCOME_FIGURES["jobs_waiting"],
    "throughput": OutcomeFigure("Jobs completed an hour"),
    "utilisation": OUTCOME_FIGURES["utilisation"],
    "lost_core_hours": OUTCOME_FIGURES["lost_core_hours"],
    "gpu_mean_wait": OutcomeFigure("Mean GPU wait", "duration", "Of the jobs that ask for a GPU"),
    "gpu_p95_wait": OutcomeFigure("95% GPU wait", "duration", "Of the jobs that ask for a GPU"),
    "gpu_utilisation": OutcomeFigure(
        "GPU utilisation", "percent", "The share of the pool's GPU time that jobs held"
    ),
}
WAIT_FIGURES = ("mean_wait", "turnaround", "median_wait", "p95_wait")


class Subject(NamedTuple):
    scope: Scope
    name: str = ""


POOL = Subject("pool")
