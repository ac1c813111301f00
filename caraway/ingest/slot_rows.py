"""One sample for each slot state, out of all a pool's slots."""

from collections.abc import Iterable, Sequence

from caraway.analysis.machines.states import TOTALS, state_totals
from caraway.model.machines.slots import Slot
from caraway.model.records import Batch, Event, Sample


class SlotRows:
    """Remembers the last reply, so that slots that have not changed are not counted again."""

    def __init__(self, earlier_states: Iterable[str] = ()) -> None:
        self._states = list(earlier_states)
        self._reply: Sequence[Slot] | None = None
        self._totals: dict[str, dict[str, float]] = {}

    def add(self, batch: Batch, slots: Sequence[Slot], time: int) -> None:
        if slots != self._reply:
            self._reply = slots
            self._count(batch, slots, time)
        batch.samples.extend(
            Sample("slots", state, time, totals) for state, totals in self._totals.items()
        )

    def _count(self, batch: Batch, slots: Sequence[Slot], time: int) -> None:
        """A state that no slot is in counts 0, but a reply with no slots at all is a gap."""
        if slots:
            emptied = {state: dict.fromkeys(TOTALS, 0.0) for state in self._states}
            self._totals = emptied | state_totals(slots, time)
        else:
            self._totals = {}
            batch.events.extend(Event("slots", state, time, "gone") for state in self._states)
        self._states = list(self._totals)
