"""Cores, memory and GPUs of a pool, from its slot ads.

A partitionable slot's `Cpus` and `Memory` are what it has left, and each dynamic slot carved
from it has an ad of its own. Adding up those two attributes therefore counts everything once,
whereas `TotalCpus` repeats the whole machine in every ad.

Two states are added to HTCondor's, for slots that it calls Unclaimed but that no job can take:
Offline, for a machine that sleeps, and Unusable, where Start refuses every job.
"""

from collections.abc import Iterable
from math import nan
from typing import TypedDict

from caraway.analysis.machines.start_policy import refuses_every_job
from caraway.condor.ads.ad import Ad, figure

# In MiB. A partitionable slot with less than this left is taken to fit no further job.
DEFAULT_MEMORY_FLOOR = 1024

SLOT_ATTRIBUTES = (
    "MyType",
    "Name",
    "Machine",
    "State",
    "Activity",
    "SlotType",
    "PartitionableSlot",
    "BackfillSlot",
    "Cpus",
    "Memory",
    "GPUs",
    "Offline",
    "Start",
    "GLIDEIN_ToRetire",
    "LastHeardFrom",
    "MyCurrentTime",
)

_STATES = ("Owner", "Unclaimed", "Matched", "Claimed", "Preempting", "Backfill", "Drained")
TOTALS = ("Slots", "Cpus", "Memory", "GPUs", "StrandedCpus")


class Machine(TypedDict):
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


def state_totals(
    ads: Iterable[Ad], memory_floor: float = DEFAULT_MEMORY_FLOOR
) -> dict[str, dict[str, float]]:
    """Totals by slot state. Claimed and Unclaimed are always there, since none is a true zero.

    Cores or memory that no ad states are NaN. GPUs are not, since a slot with none may say nothing.
    """
    ads = _primary(ads)
    totals = {state: dict.fromkeys(TOTALS, 0.0) for state in ("Claimed", "Unclaimed")}
    for ad in ads:
        state = _state(ad)
        if state not in totals:
            totals[state] = dict.fromkeys(TOTALS, 0.0)
        total = totals[state]
        cpus = figure(ad, "Cpus") or 0
        total["Cpus"] += cpus
        total["Memory"] += figure(ad, "Memory") or 0
        total["GPUs"] += figure(ad, "GPUs") or 0
        if not _is_partitionable(ad):
            total["Slots"] += 1
        elif cpus > 0:
            total["Slots"] += 1
            if state == "Unclaimed" and _lacks_memory(ad, memory_floor):
                total["StrandedCpus"] += cpus
    for attribute in ("Cpus", "Memory"):
        if ads and all(figure(ad, attribute) is None for ad in ads):
            for total in totals.values():
                total[attribute] = nan
    return totals


def machines(ads: Iterable[Ad], memory_floor: float = DEFAULT_MEMORY_FLOOR) -> list[Machine]:
    """A row per machine, sorted by name. Free cores include the stranded ones."""
    by_machine: dict[str, list[Ad]] = {}
    for ad in _primary(ads):
        by_machine.setdefault(_machine_name(ad), []).append(ad)
    return [_machine(name, slots, memory_floor) for name, slots in sorted(by_machine.items())]


def _machine(name: str, slots: list[Ad], memory_floor: float) -> Machine:
    totals = state_totals(slots, memory_floor)
    states = {state for state, total in totals.items() if total["Slots"]}
    # A full machine that is being drained says so only in its partitionable slot, with no core.
    states |= {"Drained"} & totals.keys()
    claimed, free = totals["Claimed"], totals["Unclaimed"]
    whole = {key: sum(total[key] for total in totals.values()) for key in TOTALS}
    return Machine(
        machine=name,
        state=", ".join(sorted(states)),
        slots=whole["Slots"],
        cpus=whole["Cpus"],
        claimed_cpus=claimed["Cpus"],
        free_cpus=free["Cpus"],
        stranded_cpus=free["StrandedCpus"],
        other_cpus=whole["Cpus"] - claimed["Cpus"] - free["Cpus"],
        memory=whole["Memory"],
        free_memory=free["Memory"],
        gpus=whole["GPUs"],
    )


def _primary(ads: Iterable[Ad]) -> list[Ad]:
    """Backfill slots lend out the cores of other slots, so they would count twice."""
    return [ad for ad in ads if ad.get("BackfillSlot") is not True]


def _state(ad: Ad) -> str:
    state = str(ad.get("State")).capitalize()
    if ad.get("Offline") is True:
        return "Offline"
    if state == "Unclaimed" and figure(ad, "Cpus") and refuses_every_job(ad):
        return "Unusable"
    return state if state in _STATES else "Unknown"


def _machine_name(ad: Ad) -> str:
    return str(ad.get("Machine") or ad.get("Name") or "unknown").rpartition("@")[2]


def _is_partitionable(ad: Ad) -> bool:
    return ad.get("PartitionableSlot") is True or ad.get("SlotType") == "Partitionable"


def _lacks_memory(ad: Ad, memory_floor: float) -> bool:
    memory = figure(ad, "Memory")
    return memory is not None and memory < memory_floor
