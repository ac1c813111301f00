"""The DAGs and factories among a period's jobs."""

import math
from collections.abc import Mapping, Sequence

from caraway.clone.figures import Period
from caraway.clone.reading.jobs import PastJob
from caraway.clone.reading.settings import CloneSettings
from caraway.twin.workload.membership import DagmanJob
from caraway.twin.workload.recorded_workflows import (
    RecordedJob,
    Watch,
    find_workflows,
    scan_interval,
)

_SCAN = "DAGMAN_USER_LOG_SCAN_INTERVAL"


def placed_in_workflows(
    jobs: Sequence[PastJob],
    dagmen: Mapping[tuple[str, int], DagmanJob],
    period: Period,
    settings: CloneSettings,
) -> list[PastJob]:
    if seconds := scan_interval(dagmen.values()):
        settings.set(_SCAN, seconds, "inferred", "from DAGMan's own statistics")
    submits = int(settings.number("DAGMAN_MAX_SUBMITS_PER_INTERVAL"))
    recorded = [
        RecordedJob(*job[:3], job.runs[0].start if job.runs else math.inf, job.ended, job.member)
        for job in jobs
    ]
    found = find_workflows(recorded, dagmen, Watch(*period, settings.number(_SCAN), submits))
    for basis, text in found.notes:
        settings.note(basis, "Workflows", text)
    placed = zip(jobs, found.places, strict=True)
    return [job._replace(place=place) if place else job for job, place in placed]
