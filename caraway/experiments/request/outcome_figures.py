"""The figures of a run's outcome, declared once for tables, charts and scenario files."""

from typing import Literal, NamedTuple

Form = Literal["number", "percent", "duration"]


class OutcomeFigure(NamedTuple):
    title: str
    form: Form = "number"
    help: str = ""


_WAIT = "From submission to first start. A job that has not started counts at its age so far"

# By the name of the field of `Outcome`.
OUTCOME_FIGURES = {
    "jobs_submitted": OutcomeFigure("Submitted"),
    "jobs_started": OutcomeFigure("Started"),
    "jobs_waiting": OutcomeFigure("Still waiting", help="Queued at the end, and never started"),
    "jobs_completed": OutcomeFigure("Completed"),
    "wait_median": OutcomeFigure("Median wait", "duration", _WAIT),
    "wait_p95": OutcomeFigure("95% wait", "duration", _WAIT),
    "utilisation": OutcomeFigure(
        "Utilisation", "percent", "The share of the pool's core time that jobs held"
    ),
    "goodput": OutcomeFigure(
        "Goodput",
        "percent",
        "CommittedTime over wall-clock time, as job ads say",
    ),
    "autoclusters": OutcomeFigure("Autoclusters", help="The most there were at one time"),
    "cycle_period": OutcomeFigure("Cycle period", "duration", "The mean over the run"),
    "evictions": OutcomeFigure("Evictions", help="Runs that were cut short, and queued again"),
    "holds": OutcomeFigure("Holds"),
    "lost_core_hours": OutcomeFigure(
        "Lost core-hours", help="Of runs that an eviction or a policy ended with no checkpoint"
    ),
    "drained_core_hours": OutcomeFigure(
        "Drained core-hours", help="Cores that stood idle while their machine was drained"
    ),
}
# Most pools have none of these, and tables then leave them out.
RARE_FIGURES = ("evictions", "holds", "lost_core_hours", "drained_core_hours")
