"""Slots suit it, but the room on them is taken, or goes to those who come before it."""

from collections import defaultdict

from caraway.model.jobs.attributes import JobAttributes
from caraway.model.snapshots import QueueGroup
from caraway.state import PoolState
from caraway.state.concurrency import limits_of
from caraway.state.readings import once
from caraway.state.schedds import GRID_UNIVERSE, OWN_UNIVERSES
from caraway.text.counts import count_of
from caraway.why.advice import smaller_requests
from caraway.why.causes.elsewhere import flocks_to
from caraway.why.explanation import Reason
from caraway.why.matching.room import Room, needs_of
from caraway.why.rivals import Ahead
from caraway.why.waiting import Waiting

_SIZES = ("cpus", "memory", "gpus")
_WANTED = {"gpus": "a GPU", "cpus": "cores"}
_FOLLOWS = (
    "As their jobs end, the schedd starts their next on the same slots, ahead of other submitters,"
    " until a claim is older than its machine's CLAIM_WORKLIFE."
)
_KEPT = (
    "Whatever the priorities, others keep their slots for their own next jobs until CLAIM_WORKLIFE"
    " has passed, which by default is 20 minutes."
)


def reason(waiting: Waiting, room: Room | None, ahead: Ahead, starting: int) -> Reason:
    """The next cycles start `starting` of the jobs, and leave `room`. None is the room of now."""
    wanted, left = _scarcest(waiting, room), waiting.group.size - starting
    summary = f"It waits for {wanted}"
    if starting:
        summary = f"There is room for {starting:,} of these jobs; {left:,} more "
        summary += f"{'waits' if left == 1 else 'wait'} for {wanted}"
    if own := _reusable_claims(waiting):
        summary += f", in line for the {count_of(own, 'slot')} that its submitter holds"
    elif ahead.jobs:
        others = count_of(ahead.submitters, "submitter")
        summary += f", behind {count_of(ahead.jobs, 'job')} of {others} with a better priority"
    elif waiting.room.sure and not starting:
        summary += ": what is free now goes to jobs that come before it"
    advice = [_FOLLOWS if own else "It starts when enough jobs end."]
    if not own and _keeping_claims(waiting.state) - {waiting.submitter}:
        advice.append(_KEPT)
    if not waiting.room.possible:
        advice += smaller_requests(waiting.slots.free, waiting.free, " now")
    if _may_preempt(waiting):
        advice.append("This pool preempts, so it may also take the slot of a running job.")
    if pools := flocks_to(waiting):
        advice.append(f"It may also start in {pools}.")
    return Reason("busy", f"{summary}.", " ".join(advice), "passes")


def on_one_machine(waiting: Waiting) -> Reason:
    summary = f"It would fit if other jobs ended, but now waits for {_scarcest(waiting, None)}."
    advice = smaller_requests(waiting.slots.free, waiting.free, " now")
    return Reason("busy", summary, " ".join(["Wait for them.", *advice]), "passes")


def _scarcest(waiting: Waiting, room: Room | None) -> str:
    room = room or waiting.slots.room
    fit, needs = waiting.free, needs_of(waiting.empty)
    left = room.is_open & waiting.slots.free.table.flags(fit.demanded.sure & fit.start.sure)
    for resource in sorted(needs, key=lambda name: (name != "gpus", name != "cpus")):
        left &= room.left(resource) >= needs[resource]
        if not left.any():
            return _WANTED.get(resource, resource)
    return "a slot"


def _reusable_claims(waiting: Waiting) -> int:
    """The submitter's running jobs whose slots are large enough, and hold the same limits."""
    needs = needs_of(waiting.empty)
    return sum(
        group.size
        for group in _running(waiting.state).get((waiting.queue.schedd, waiting.submitter), ())
        for job in [JobAttributes(group.ad)]
        if limits_of(group) == waiting.limits
        and all((job.number(f"request{r}") or 0) >= needs.get(r, 0) for r in _SIZES)
    )


@once
def _running(state: PoolState) -> dict[tuple[str, str], list[QueueGroup]]:
    """By schedd and submitter, the groups that hold slots."""
    found = defaultdict(list)
    for queue in state.queues.queues:
        for group in queue.groups:
            is_on_slot = group.ad.get("JobUniverse") not in (*OWN_UNIVERSES, GRID_UNIVERSE)
            if group.status == "running" and is_on_slot:
                found[queue.schedd, group.submitter].append(group)
    return found


@once
def _keeping_claims(state: PoolState) -> set[str]:
    """Two of the submitters who hold slots and have more jobs for them: enough to find another."""
    groups = ((queue.schedd, group) for queue in state.queues.queues for group in queue.groups)
    idle = ((schedd, group.submitter) for schedd, group in groups if group.status == "idle")
    return set(sorted({name for schedd, name in idle if (schedd, name) in _running(state)})[:2])


def _may_preempt(waiting: Waiting) -> bool:
    knob = waiting.pool.constraints.of_negotiators
    if all(text.lower() == "false" for text in knob("NEGOTIATOR_CONSIDER_PREEMPTION")):
        return False
    by_priority = any(text.lower() not in ("", "false") for text in knob("PREEMPTION_REQUIREMENTS"))
    return by_priority or bool(waiting.slots.empty.table.column("rank").expressions)
