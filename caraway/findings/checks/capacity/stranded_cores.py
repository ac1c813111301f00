"""Free cores that no job can use, because their slot's memory is spent."""

from collections.abc import Iterator

import numpy as np

from caraway.analysis.pool.slots import DEFAULT_MEMORY_FLOOR
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Threshold

_REMEDY = (
    "# Jobs ask for more memory per core than the machines have. Have users request what they\n"
    "# use, and charge them for the cores that their memory blocks:\n"
    "SLOT_WEIGHT = max({Cpus, Memory * TotalCpus / TotalMemory})"
)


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
        yield Observation(severity, "Unclaimed", summary, evidence, _REMEDY, since)


CHECK = Check(
    id="stranded-cores",
    help="Cores are free but cannot be used, for lack of memory beside them",
    cause=(
        "A partitionable slot hands out cores and memory separately. Once its memory is taken, "
        "its remaining cores count as unclaimed although no job fits on them."
    ),
    kind="slots",
    metrics=("StrandedCpus", "Cpus"),
    reads={"slots": ("Cpus", "StrandedCpus")},
    thresholds=(
        Threshold("stranded-cores", "slots", 0.02, 0.25, None, "ratio", "Share of all cores"),
    ),
    in_pool=_in_pool,
)
