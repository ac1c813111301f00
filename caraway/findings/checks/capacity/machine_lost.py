"""A machine that has left the pool and stays away."""

from collections.abc import Iterator

from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.per_snapshot import per_snapshot, unseen
from caraway.findings.thresholds import Threshold
from caraway.model.machines.slots import amount, parent_slots
from caraway.model.snapshots import MachineClass
from caraway.state.availability import Unavailable
from caraway.state.gone_machines import SETTLED_SECONDS
from caraway.text.counts import count_of
from caraway.text.times import format_time

# Machines of one make differ a little in the memory that they report.
_ALIKE = 1.1
_RESOURCES = {"GPUs": "GPUs", "Cpus": "cores", "Memory": "memory"}
_REMEDY = (
    "# See that it is up and that condor_master runs on it, and read its MasterLog and StartLog.\n"
    "# The CollectorLog shows updates that were refused."
)


@per_snapshot
def _in_pool(pool: Inspection) -> Iterator[Observation]:
    yield from unseen(pool)
    if pool.machines is None or not pool.lost:
        return
    threshold = pool.thresholds.of("machine-lost", "slots")
    sizes = [_largest(each) for each in pool.machines.classes]
    most = {name: max((each[name] for each in sizes), default=0) for name in _RESOURCES}
    found = []
    for machine in pool.lost.values():
        if pool.has_lasted(machine.since or 0, threshold.lowest):
            found.append(_observation(pool, machine, most, threshold))
        else:
            yield Observation.unknown(machine.machine, "it has gone again")
    yield from sorted(found, key=lambda each: (each.severity == "info", each.name))


def _observation(
    pool: Inspection, machine: Unavailable, most: dict[str, float], threshold: Threshold
) -> Observation:
    """One that was idle or drained, and has its like in the pool, was probably sent away."""
    name, size, slots = machine.machine, _largest(machine.slots), machine.slots.slots
    jobs = sum(slot.get("State") == "Claimed" for slot in slots)
    unique = [word for key, word in _RESOURCES.items() if size[key] > _ALIKE * most[key]]
    summary = f"{name} has been gone since {format_time(machine.since or pool.time)}"
    summary += f", and was running {count_of(jobs, 'job')}" if jobs else ""
    if size["GPUs"] and not most["GPUs"]:
        summary += "; no other machine has GPUs"
    elif unique:
        summary += f"; no other machine can give a job as much in {' or '.join(unique)}"
    is_drained = any(slot.get("State") == "Drained" for slot in slots)
    is_missed = unique or (jobs and pool.is_polled and not is_drained)
    severity = (threshold.severity(float("inf")) if is_missed else None) or "info"
    evidence: Evidence = {"running_jobs": jobs, "cores": size["Cpus"], "gpus": size["GPUs"]}
    return Observation(severity, name, summary, evidence, _REMEDY, machine.since)


def _largest(machines: MachineClass) -> dict[str, float]:
    """Of each resource, the most that one job could get."""
    slots = [machines.ad | own for own in parent_slots(machines)]
    return {
        name: max(amount(s, f"TotalSlot{name}") or amount(s, name) or 0 for s in slots)
        for name in _RESOURCES
    }


CHECK = Check(
    id="machine-lost",
    help="A machine has left the pool while it ran jobs, or was the last of its size",
    cause=(
        "The machine or its startd has stopped, or cannot reach the pool collector. Its jobs run "
        "again elsewhere once their lease is over, and those that only it could take wait. "
        "Glideins are not reported."
    ),
    kind="slots",
    metrics=("Cpus",),
    thresholds=[Threshold("s", "Time without its ad", warning=SETTLED_SECONDS)],
    in_pool=_in_pool,
    symptom_of=("cores-collapse",),
    own_page=("slots", "find"),
)
