"""Free cores that no job can use, because their slot's memory is spent."""

from collections.abc import Iterator

import numpy as np

from caraway.analysis.machines.totals import DEFAULT_MEMORY_FLOOR
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Threshold
from caraway.model.samples import Samples

_USUAL_MEMORY_PER_CORE = 2048


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    states = pool.present("slots")
    if "Unclaimed" not in states:
        return
    free = states["Unclaimed"]
    cores = np.nansum([s["Cpus"][-1] for s in states.values() if s.times[-1] == free.times[-1]])
    stranded, idle = float(free["StrandedCpus"][-1]), float(free["Cpus"][-1])
    if not 0 < stranded <= idle:
        return
    threshold = pool.thresholds.of("stranded-cores", "slots")
    if severity := threshold.severity(stranded / cores):
        summary = (
            f"{stranded:g} of {idle:g} free cores are stranded: their slots have under "
            f"{DEFAULT_MEMORY_FLOOR} MiB of memory left"
        )
        evidence: Evidence = {
            "stranded": stranded,
            "free": idle,
            "cores": float(cores),
            "memory_floor": DEFAULT_MEMORY_FLOOR,
        }
        since = pool.onset("slots", "Unclaimed", free, "StrandedCpus", threshold.lowest * cores)
        yield Observation(severity, "Unclaimed", summary, evidence, _remedy(states, free), since)


def _remedy(states: dict[str, Samples], free: Samples) -> str:
    """SLOT_WEIGHT may name only resources, so the machines' memory per core is a number."""
    latest = [each for each in states.values() if each.times[-1] == free.times[-1]]
    memory, cores = (np.nansum([each[key][-1] for each in latest]) for key in ("Memory", "Cpus"))
    per_core = round(memory / cores) or _USUAL_MEMORY_PER_CORE
    return (
        "# Jobs ask for more memory per core than the machines have, perhaps more than they use.\n"
        "# To charge them for the cores that their memory blocks, set on every machine:\n"
        f"SLOT_WEIGHT = max({{Cpus, Memory / {per_core}}})"
    )


CHECK = Check(
    id="stranded-cores",
    help="Cores are free but cannot be used, for lack of memory beside them",
    cause=(
        "A partitionable slot hands out cores and memory separately. Once its memory is taken, "
        "its remaining cores count as unclaimed although no job fits on them."
    ),
    kind="slots",
    metrics=("StrandedCpus", "Cpus"),
    reads={"slots": ("Cpus", "StrandedCpus", "Memory")},
    thresholds=[Threshold("ratio", "Share of all cores", info=0.02, warning=0.25)],
    in_pool=_in_pool,
)
