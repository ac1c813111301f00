"""The charts of a whole pool that Overview shares with Schedulers and Slots."""

import math

from dashboard.charts.charts import Chart, Panel, palette_of
from dashboard.context.view import View

RATES = {
    "JobSubmissionRate": "submitted",
    "JobStartRate": "started",
    "JobCompletionRate": "completed",
}
# Between two samples a rate is mostly noise. The longest range for each mean, and its name.
RATE_MEANS = (
    (3 * 3600, "1m", "minute"),
    (2 * 86_400, "10m", "10 minutes"),
    (math.inf, "1h", "hour"),
)
QUEUE = Panel(
    "Jobs in the queue",
    {"TotalRunningJobs": "running", "TotalIdleJobs": "idle", "TotalHeldJobs": "held"},
    "Recounted whenever a schedd sends its ad to the pool collector",
    "steps",
)


def rates(view: View) -> Panel:
    start, end = view.range
    suffix, words = next(mean for longest, *mean in RATE_MEANS if end - start <= longest)
    help = f"Over the last {words}, from the lifetime counters: the quantum plays no part"
    return Panel("Job rates", {f"{rate}_{suffix}": label for rate, label in RATES.items()}, help)


def by_state(view: View, title: str, metric: str) -> Chart:
    states = view.history.names(view.pool.name, "slots")
    colours = palette_of(view).by_state(states)
    counted = "A partitionable slot counts with what it has left, so nothing is counted twice"
    if "Unusable" in states:
        counted += ". Unusable is Unclaimed with a Start expression that no job can meet"
    query = view.query("slots", [metric], states)
    return Chart(title, [query], counted, "stacked", colours=colours)
