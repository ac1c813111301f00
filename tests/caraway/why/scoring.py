"""Holds what `why` said of each job against what then happened to it."""

from bisect import bisect_right
from collections import Counter
from typing import NamedTuple

# From a cycle's start until its jobs run.
CLAIM_SECONDS = 4


class Events(NamedTuple):
    """In epoch seconds. `starts` has each job's first, and the lists are in order."""

    starts: dict[str, int]
    ends: list[int]
    cycles: list[int]


class Score:
    def __init__(self):
        self.told, self.wrong, self.mistakes = Counter(), Counter(), []

    def add(self, report, events, label=""):
        """Statements that the record is too short to judge are left out."""
        now = report.time
        later = events.cycles[bisect_right(events.cycles, now) :]
        first_end = min((end for end in events.ends if end >= now), default=float("inf"))
        for found in report.explanations if len(later) >= 2 else ():
            kind = "never" if found.outlook == "never" else found.cause
            for job in found.group.jobs:
                start = events.starts.get(job, float("inf"))
                self.told[kind] += 1
                if {
                    "next-cycle": start > later[1] + CLAIM_SECONDS,
                    "busy": start < first_end,
                    "never": job in events.starts,
                }.get(kind):
                    self.wrong[kind] += 1
                    self.mistakes.append((label, now, job, start - now, found.summary))

    def share_wrong(self, kind):
        return self.wrong[kind] / self.told[kind]
