"""Gathers the submissions of a file, and an account of the rows that were left out."""

from collections import defaultdict
from operator import attrgetter

from caraway.errors import InputError
from caraway.limits import MAX_SUBMISSIONS
from caraway.text.counts import count_of
from caraway.text.times import format_time
from caraway.twin.workload.model import Replay, Submission

# No pool is simulated for ten years, so a first submission this late is a date.
_FIRST_DATE = 10 * 365 * 86400
# Read as seconds, a spreadsheet's day numbers since 2000 are at least this.
_LATE_START = 36_526
_LINES_NAMED = 5


class Listing:
    def __init__(self, name: str) -> None:
        self.notes: list[str] = []
        self._name = name
        self._submissions: list[Submission] = []
        self._dropped: dict[str, list[int]] = defaultdict(list)

    def add(self, submission: Submission) -> None:
        if len(self._submissions) == MAX_SUBMISSIONS:
            raise InputError(
                f"{submission.origin}: over the limit of {MAX_SUBMISSIONS:,} submissions; "
                "replay a part of the file"
            )
        self._submissions.append(submission)

    def drop(self, line: int, reason: str) -> None:
        self._dropped[reason].append(line)

    def replay(self) -> Replay:
        notes = [self._account(reason, lines) for reason, lines in self._dropped.items()]
        if not self._submissions:
            reasons = "".join(f"; {note}" for note in notes or self.notes)
            raise InputError(f"{self._name}: no job to replay{reasons}")
        listed = sorted(self._submissions, key=attrgetter("time"))
        first = listed[0].time
        if first >= _FIRST_DATE:
            listed = [job._replace(time=job.time - first) for job in listed]
            notes.append(
                f"{self._name}: the pool starts with the first job, of {format_time(first)}"
            )
        elif first >= _LATE_START:
            notes.append(
                f"{listed[0].origin}: the first job comes {first / 3600:.0f} hours after the pool "
                "starts; if the times are a spreadsheet's dates, save them formatted as dates"
            )
        return Replay(listed, [*self.notes, *notes])

    def _account(self, reason: str, lines: list[int]) -> str:
        jobs = count_of(len(lines), "job")
        note = f"{self._name}:{lines[0]}: dropped {jobs} {reason}"
        if len(lines) == 1:
            return note
        more = ", ..." if len(lines) > _LINES_NAMED else ""
        return f"{note} (lines {', '.join(map(str, lines[:_LINES_NAMED]))}{more})"
