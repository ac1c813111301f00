"""Slots suit it, but the room on them is taken, or goes to those who come before it."""

from caraway.text.counts import count_of
from caraway.why.advice import smaller_requests
from caraway.why.causes.elsewhere import flocks_to
from caraway.why.explanation import Reason
from caraway.why.matching.room import Room, needs_of
from caraway.why.rivals import Ahead
from caraway.why.waiting import Waiting

_WANTED = {"gpus": "a GPU", "cpus": "cores"}


def reason(waiting: Waiting, room: Room | None, ahead: Ahead, starting: int) -> Reason:
    """The next cycles start `starting` of the jobs, and leave `room`. None is the room of now."""
    wanted, left = _scarcest(waiting, room), waiting.group.size - starting
    summary = f"It waits for {wanted}"
    if starting:
        summary = f"There is room for {starting:,} of these jobs; {left:,} more "
        summary += f"{'waits' if left == 1 else 'wait'} for {wanted}"
    if ahead.jobs:
        others = count_of(ahead.submitters, "submitter")
        summary += f", behind {count_of(ahead.jobs, 'job')} of {others} with a better priority"
    elif waiting.room.sure and not starting:
        summary += ": what is free now goes to jobs that come before it"
    advice = ["It starts when enough jobs end."]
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


def _may_preempt(waiting: Waiting) -> bool:
    knob = waiting.pool.constraints.of_negotiators
    if all(text.lower() == "false" for text in knob("NEGOTIATOR_CONSIDER_PREEMPTION")):
        return False
    by_priority = any(text.lower() not in ("", "false") for text in knob("PREEMPTION_REQUIREMENTS"))
    return by_priority or bool(waiting.slots.empty.table.column("rank").expressions)
