"""RequireGPUs in a clone: the GPUs that meet each constraint are a resource of their own."""

from collections.abc import Mapping, Sequence

from caraway.clone.reading.jobs import PastJob
from caraway.clone.reading.machines import PastMachines
from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.classad import evaluate
from caraway.errors import InputError
from caraway.model.machines.attributes import names_in
from caraway.model.machines.slots import Slot
from caraway.twin.startd.slot_ads import SUITABLE_GPUS

_MOST_KINDS = 16
# By slot and attribute, the GPUs that meet a constraint.
_Gpus = frozenset[tuple[int, str]]


def with_suitable_gpus(
    jobs: Sequence[PastJob], machines: PastMachines
) -> tuple[list[PastJob], PastMachines, int]:
    """Also gives the number of constraints that tell GPUs apart.

    A job that takes some also takes them of every wider kind. One that would take any GPU is
    taken to get the least sought, which a real startd does not see to.
    """
    ads = {id(job.attributes): job.attributes for job in jobs}
    ads = {key: ad for key, ad in ads.items() if _constraint(ad)}
    if not ads:
        return list(jobs), machines, 0
    slots = list(machines.descriptions())
    devices = [_devices(slot) for slot in slots]
    every = frozenset((place, name) for place, own in enumerate(devices) for name in own)
    meeting = {
        key: frozenset(gpu for gpu in every if _meets(ad, devices[gpu[0]][gpu[1]]))
        for key, ad in ads.items()
    }
    kinds = [each for each in dict.fromkeys(meeting.values()) if each != every][:_MOST_KINDS]
    changed = {key: _requesting(ads[key], own, kinds) for key, own in meeting.items()}
    counts = {
        id(slot): {
            f"{SUITABLE_GPUS}{number}": sum((place, name) in kind for name in devices[place])
            for number, kind in enumerate(kinds, 1)
        }
        for place, slot in enumerate(slots)
        if devices[place]
    }
    startds = [
        startd._replace(suitable_gpus=tuple(counts.get(id(slot), {}) for slot in startd.slots))
        for startd in machines.startds
    ]
    own = [job._replace(attributes=changed.get(id(job.attributes), job.attributes)) for job in jobs]
    return own, machines._replace(startds=startds), len(kinds)


def _constraint(ad: Mapping[str, Value]) -> str | None:
    return next((name for name in ad if name.lower() == "requiregpus"), None)


def _devices(slot: Slot) -> dict[str, Expression]:
    """A partitionable slot describes all of its GPUs, whichever are free."""
    assigned = str(slot.get("AssignedGPUs") or "").replace("-", "_").replace(" ", "").split(",")
    own = {f"gpus_{name}".lower() for name in assigned} | names_in(slot.get("AvailableGPUs"))
    return {
        name: value
        for name, value in slot.items()
        if name.lower() in own and type(value) is Expression and value.text.startswith("[")
    }


def _meets(job: Mapping[str, Value], device: Expression) -> bool:
    try:
        return (
            evaluate("countMatches(MY.RequireGPUs, { TARGET.GPU })", dict(job), {"GPU": device})
            == 1
        )
    except InputError:
        return True


def _requesting(job: Mapping[str, Value], own: _Gpus, kinds: list[_Gpus]) -> Ad:
    ad = {name: value for name, value in job.items() if name != _constraint(job)}
    wider = (number for number, kind in enumerate(kinds, 1) if own <= kind)
    return ad | {f"Request{SUITABLE_GPUS}{n}": job.get("RequestGPUs", 0) for n in wider}
