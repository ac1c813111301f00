"""Notes on what the job records of a pool leave out."""

from caraway.model.history import History
from caraway.text.counts import first_few
from caraway.text.times import format_time

MAX_GAPS_NAMED = 5

# A schedd whose jobs were last read this long before the others' has gone.
_GONE_SECONDS = 3600

NO_JOB_RECORDS = "has no job records; import the output of condor_history, or sample its jobs"

_CAUSES = {
    "rotation": "are missing: its history had rotated away before it was read",
    "limit": "are missing: they lay further back than a query may read, which "
    "HISTORY_HELPER_MAX_HISTORY limits; import the schedd's history files to have them",
    "count": "may be missing: the schedd counted more jobs than its queue and history held",
    "": "are missing: its history had rotated away, or HISTORY_HELPER_MAX_HISTORY hid them",
}


def gap_notes(history: History, pool: str, start: int | None, end: int | None) -> list[str]:
    notes = [
        f"jobs that left {gap.schedd} from {format_time(gap.start)} to {format_time(gap.end)} "
        + _CAUSES[gap.cause]
        for gap in history.history_gaps(pool)
        if (start is None or gap.end >= start) and (end is None or gap.start <= end)
    ]
    return first_few(notes, MAX_GAPS_NAMED, "gaps in the history")


def running_counted_until(history: History, pool: str, end: int | None) -> int | None:
    """If before `end`, the time after which usage lacks jobs that have not ended."""
    times = history.started_times(pool)
    newest = max(times, default=0)
    until = min((time for time in times if time > newest - _GONE_SECONDS), default=None)
    return until if until is not None and (end is None or until < end) else None


def expiry_notes(history: History, pool: str, start: int | None) -> list[str]:
    """For an answer that needs single jobs."""
    expired = history.jobs_expired_until(pool)
    if expired is None or (start is not None and start > expired):
        return []
    return [f"single jobs up to {format_time(expired)} have expired, and are left out"]
