"""The order in which slots are offered to a request."""

from dataclasses import dataclass
from functools import lru_cache

from caraway.condor.config import Config
from caraway.twin.expressions import as_number
from caraway.twin.matching import JobExpression, Matching
from caraway.twin.protocol import ResourceRequest
from caraway.twin.startd.fleet import Fleet
from caraway.twin.startd.slot import SlotClass

LOWEST = float("-inf")
_KNOBS = ("NEGOTIATOR_PRE_JOB_RANK", "NEGOTIATOR_POST_JOB_RANK")

# NEGOTIATOR_PRE_JOB_RANK, the job's Rank and NEGOTIATOR_POST_JOB_RANK. Higher is better.
SlotRank = tuple[float, float, float]


@dataclass(frozen=True, slots=True)
class Ranking:
    """Requests that agree on all that the ranks read have equal ones."""

    before: JobExpression
    own: JobExpression | None
    after: JobExpression

    def __call__(self, kind: SlotClass) -> SlotRank:
        return (
            as_number(self.before.value(kind), LOWEST),
            as_number(self.own.value(kind)) if self.own else 0.0,
            as_number(self.after.value(kind), LOWEST),
        )


class Ranks:
    def __init__(self, config: Config, fleet: Fleet, matching: Matching) -> None:
        self._fleet = fleet
        self._matching = matching
        self.for_request = lru_cache(maxsize=2**14)(self._ranking)
        self.before, self.after = (config.text(k, "NEGOTIATOR") or "undefined" for k in _KNOBS)
        # The stock ranks take the lowest SlotID of equals, which decides what stays unfragmented.
        divided = (machine.slots for machine in fleet.machines if len(machine.slots) > 1)
        if any(slot.whole.partitionable for slots in divided for slot in slots):
            matching.inputs("SlotID")
        self._configured = any(config.macros.find(knob, "NEGOTIATOR") for knob in _KNOBS) or any(
            len(fleet.values_of(name)) > 1 for name in ("Start", "Rank", "KFlops")
        )

    def only_size_matters(self, request: ResourceRequest) -> bool:
        """Whether the stock ranks come down to `tightest_fit`."""
        ranked = request.rank or request.machine_rank
        return not (ranked or self._configured or self._fleet.told_apart_by)

    def _ranking(self, request: ResourceRequest) -> Ranking:
        before, after = (
            self._matching.bind(text, request.ad, request.definitions, of_slot=True)
            for text in (self.before, self.after)
        )
        return Ranking(before, request.rank, after)


def tightest_fit(kind: SlotClass) -> int:
    """The stock NEGOTIATOR_PRE_JOB_RANK of an unclaimed slot, less a constant."""
    return -100_000 * kind.cpus - kind.memory
