"""The limits that a schedd sets on itself."""

from contextlib import suppress

from caraway.condor.ads.ad import Ad, figure
from caraway.condor.classad import examine
from caraway.errors import InputError
from caraway.model.snapshots import QueueSnapshot
from caraway.text.counts import count_of, number
from caraway.why.explanation import Evidence, Reason

# The universes whose jobs run on the schedd's own machine.
OWN_UNIVERSES = {7: "Scheduler", 12: "Local"}
GRID_UNIVERSE = 9


class ScheddLimits:
    """`ad` is the schedd's, and is empty if that is not known."""

    def __init__(self, queue: QueueSnapshot, ad: Ad) -> None:
        self._name, self._ad = queue.schedd or str(ad.get("Name", "")), ad
        self._limit = figure(ad, "MaxJobsRunning")
        on_slots = sum(
            group.size
            for group in queue.groups
            if group.status == "running"
            and group.ad.get("JobUniverse") not in (*OWN_UNIVERSES, GRID_UNIVERSE)
        )
        # The ad may be minutes old, and the queue only one user's.
        at_home = sum(figure(ad, f"Total{each}JobsRunning") or 0 for each in OWN_UNIVERSES.values())
        counted = figure(ad, "ShadowsRunning")
        if counted is None:
            counted = (figure(ad, "TotalRunningJobs") or 0) - at_home
        self._running = max(on_slots, counted)

    def evidence(self) -> Evidence:
        if self._limit is None:
            return {}
        return {"schedd": {"name": self._name, "running": self._running, "limit": self._limit}}

    def reached(self) -> Reason | None:
        if self._limit is not None and self._running >= self._limit:
            return Reason(
                "schedd-limit",
                f"The schedd {self._name} runs {count_of(self._running, 'job')}, and its "
                f"MAX_JOBS_RUNNING is {number(self._limit)}.",
                "It starts when other jobs of that schedd end. An administrator can raise "
                "MAX_JOBS_RUNNING, if the schedd's machine has the memory.",
            )
        if self._truth("CurbMatchmaking", {}):
            return Reason(
                "schedd-limit",
                f"The schedd {self._name} is overloaded and asks for no slots: its "
                "CURB_MATCHMAKING is true.",
                "It starts once the schedd's duty cycle and its queue of file transfers fall.",
            )
        return None

    def for_own_universe(self, universe: str, job: Ad) -> Reason:
        """For an idle job that runs on the schedd's machine."""
        knob = f"START_{universe.upper()}_UNIVERSE"
        what = f"It is a {universe.lower()} universe job, which the schedd itself starts"
        if self._truth(f"Start{universe}Universe", job) is False:
            remedy = f"It starts when others of its kind end. An administrator can relax {knob}."
            return Reason("schedd-limit", f"{what}, and {knob} is false.", remedy)
        remedy = f"If it stays idle, check its Requirements and {knob}, and read the SchedLog."
        return Reason("unknown", f"{what}, and the ads show nothing in its way.", remedy)

    def _truth(self, attribute: str, job: Ad) -> bool | None:
        with suppress(InputError):
            verdict = examine(f"MY.{attribute}", self._ad, job)
            if isinstance(verdict.value, int | float) and not verdict.unsettled:
                return verdict.holds
        return None
