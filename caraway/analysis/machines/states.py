"""Slots by state: a pool's totals, which are its samples, and a row for each machine.

Two states are added to HTCondor's, for slots that it calls Unclaimed but that no job can take:
Offline, for a machine that sleeps, and Unusable, where Start refuses every job. A claimed
backfill slot is in the state Backfill.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import nan
from typing import TypedDict

from caraway.analysis.machines.totals import (
    DEFAULT_MEMORY_FLOOR,
    SlotTotals,
    totals_by,
)
from caraway.model.machines.slots import Slot, amount, machine_name, own_part
from caraway.state.start_policy import refusals

TOTALS = ("Slots", "Cpus", "Memory", "GPUs", "StrandedCpus")

_STATES = ("Owner", "Unclaimed", "Matched", "Claimed", "Preempting", "Backfill", "Drained")


class MachineRow(TypedDict):
    machine: str
    state: str
    slots: float
    cpus: float
    claimed_cpus: float
    free_cpus: float
    stranded_cpus: float
    other_cpus: float
    memory: float
    free_memory: float
    gpus: float


def slot_state(slot: Slot, now: int) -> str:
    state = str((own := own_part(slot)).get("State")).capitalize()
    if own.get("Offline") is True:
        return "Offline"
    if state == "Claimed" and slot.get("BackfillSlot") is True:
        return "Backfill"
    if state == "Unclaimed" and amount(own, "Cpus") and refusals(slot, now):
        return "Unusable"
    return state if state in _STATES else "Unknown"


def state_totals(slots: Sequence[Slot], now: int) -> dict[str, dict[str, float]]:
    """TOTALS by state. Claimed and Unclaimed are always there, since none is a true zero.

    Cores or memory that no slot states are NaN. GPUs are not: a slot with none may say nothing.
    """
    by_state = _with_usual_states(totals_by(slots, lambda slot: slot_state(slot, now)))
    unstated = [name for name in ("Cpus", "Memory") if all(amount(s, name) is None for s in slots)]
    return {
        state: {
            "Slots": each.slots,
            "Cpus": each.cpus.total,
            "Memory": each.memory.total,
            "GPUs": each.gpus.total,
            "StrandedCpus": each.spent_cpus if state == "Unclaimed" else 0,
            **dict.fromkeys(unstated, nan),
        }
        for state, each in by_state.items()
    }


def machine_rows(
    slots: Iterable[Slot], now: int, memory_floor: float = DEFAULT_MEMORY_FLOOR
) -> list[MachineRow]:
    """Sorted by name. Free cores include the stranded ones."""
    totals = totals_by(
        slots, lambda slot: (machine_name(own_part(slot)), slot_state(slot, now)), memory_floor
    )
    by_machine: defaultdict[str, dict[str, SlotTotals]] = defaultdict(dict)
    for (name, state), each in totals.items():
        by_machine[name][state] = each
    return [_row(name, _with_usual_states(by_machine[name])) for name in sorted(by_machine)]


def _row(name: str, by_state: dict[str, SlotTotals]) -> MachineRow:
    # A full machine that is being drained says so only in its partitionable slot, with no core.
    states = [
        state
        for state, each in by_state.items()
        if each.slots or each.cpus.total or state == "Drained"
    ]
    claimed, free = by_state["Claimed"], by_state["Unclaimed"]
    cpus = sum(each.cpus.total for each in by_state.values())
    return MachineRow(
        machine=name,
        state=", ".join(sorted(states)),
        slots=sum(each.slots for each in by_state.values()),
        cpus=cpus,
        claimed_cpus=claimed.cpus.total,
        free_cpus=free.cpus.total,
        stranded_cpus=free.spent_cpus,
        other_cpus=cpus - claimed.cpus.total - free.cpus.total,
        memory=sum(each.memory.total for each in by_state.values()),
        free_memory=free.memory.total,
        gpus=sum(each.gpus.total for each in by_state.values()),
    )


def _with_usual_states(by_state: dict[str, SlotTotals]) -> dict[str, SlotTotals]:
    return {"Claimed": SlotTotals(), "Unclaimed": SlotTotals()} | by_state
