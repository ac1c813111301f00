"""What a daemon spends its time on. No second belongs to two activities."""

from enum import IntFlag
from typing import NamedTuple


class Activity(NamedTuple):
    name: str
    help: str

    @property
    def counter(self) -> str:
        """The stored attribute with its seconds since the start, as far as they were timed."""
        return f"Busy{self._title}"

    @property
    def untimed(self) -> str:
        """The stored attribute that counts its commands whose seconds may be among UNTIMED."""
        return f"Untimed{self._title}"

    @property
    def metric(self) -> str:
        """Its part of the duty cycle."""
        return f"DutyCycle{self._title}"

    @property
    def _title(self) -> str:
        return self.name.title().replace("-", "")


class Detail(IntFlag):
    """What an ad says of its daemon's time, beyond the duty cycle."""

    # Runtimes by timer, socket and command, which come with DC:2.
    PROBES = 1
    # Runtimes by user and handler, in a direct reply of a schedd from 25.0 on.
    HANDLERS = 2


DETAIL = "BusyDetail"
# Seconds in all timers, sockets, signals and pipes.
HANDLING = "BusyHandling"
# Seconds in handlers that are not put down to a command, since it had to wait for its payload.
UNTIMED = "BusyUntimed"

SUBMIT = Activity("submit", "Taking submissions and edits of jobs")
QUERY = Activity("query", "Answering queries, such as condor_q or condor_status")
JOB_ACTIONS = Activity("job-actions", "Holding, releasing, vacating and removing jobs")
SHADOWS = Activity("shadows", "Starting and ending runs, and taking the shadows' updates")
PERIODIC = Activity("periodic-expressions", "Evaluating every job's periodic expressions")
NEGOTIATION = Activity("negotiation", "Asking for matches, and claiming slots")
HOUSEKEEPING = Activity("housekeeping", "Other timers, such as recounting and cleaning up")
CONNECTIONS = Activity("connections", "Accepting and authenticating connections")
OTHER = Activity("other", "What the ads do not attribute")
SLOT_UPDATES = Activity("slot-updates", "Taking the ads of slots")
OTHER_UPDATES = Activity("other-updates", "Taking the ads of other daemons and of submitters")
# By the number of the cycle's phase.
PHASES = {
    1: Activity("fetch-ads", "Fetching ads from the pool collector"),
    2: Activity("accounting", "Working out priorities and quotas"),
    3: Activity("sort-submitters", "Sorting the submitters"),
    4: Activity("matchmaking", "Negotiating with schedds, and waiting for them"),
}

ACTIVITIES = {
    "schedd": (
        *(SUBMIT, QUERY, JOB_ACTIONS, SHADOWS, PERIODIC, NEGOTIATION),
        *(HOUSEKEEPING, CONNECTIONS, OTHER),
    ),
    "negotiator": (*PHASES.values(), OTHER),
    "collector": (SLOT_UPDATES, OTHER_UPDATES, QUERY, HOUSEKEEPING, CONNECTIONS, OTHER),
}
