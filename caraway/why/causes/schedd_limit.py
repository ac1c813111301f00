"""Its schedd starts no more such jobs."""

from caraway.state.schedds import OWN_UNIVERSES, ScheddLimit
from caraway.text.counts import count_of, number
from caraway.why.constraints import VANILLA
from caraway.why.explanation import Reason
from caraway.why.waiting import Waiting
from caraway.why.wording import quoted

_OVERLOADS = {
    "CURB_MATCHMAKING": "is overloaded and asks for no slots: its CURB_MATCHMAKING is true",
    "RESERVED_SWAP": "has too little swap left for another shadow, by its RESERVED_SWAP",
}


def reason(waiting: Waiting) -> Reason | None:
    schedd, started = waiting.schedd, waiting.totals.started[waiting.queue.schedd]
    limit = schedd.limit_on(waiting.group.ad)
    if limit is None and started and not waiting.schedd_has_room(started):
        limit = ScheddLimit("MAX_JOBS_RUNNING", "", schedd.running + started, schedd.max_running)
    if limit is None:
        return None
    subject = f"The schedd {schedd.name}".strip()
    if limit.knob in _OVERLOADS:
        remedy = "It starts once the schedd's load falls."
        return Reason("schedd-limit", f"{subject} {_OVERLOADS[limit.knob]}.", remedy, "passes")
    if limit.running is None or limit.most is None:
        summary = f"{subject} starts it itself, and its {limit.knob} is false."
    else:
        jobs = count_of(limit.running, "job")
        jobs += " of this owner in the scheduler universe" if limit.universe else ""
        summary = f"{subject} runs {jobs}, and its {limit.knob} is {number(limit.most)}."
    wait = "It starts when one of those ends. " if limit.running else ""
    remedy = f"{wait}An administrator can relax {limit.knob}."
    return Reason("schedd-limit", summary, remedy, "passes" if limit.running else "needs-action")


def on_the_schedd(waiting: Waiting) -> Reason | None:
    """Jobs of the scheduler and local universes take no slot, so no later cause applies."""
    if waiting.universe not in OWN_UNIVERSES:
        return None
    summary = "The schedd itself starts it, and the ads show nothing in its way."
    remedy = (
        "If it stays idle, check its Requirements, and have an administrator read the SchedLog."
    )
    return reason(waiting) or Reason("unknown", summary, remedy, "unknown")


def start_vanilla(waiting: Waiting) -> Reason | None:
    constraints, name = waiting.pool.constraints, waiting.schedd.name
    text = constraints.knob("schedd", name, VANILLA)
    if not text or waiting.is_parallel or not waiting.suitable or waiting.room.possible:
        return None
    allowed = constraints.schedd_starts(waiting.slots.empty, waiting.ad, waiting.queue)
    if allowed.possible & waiting.suitable:
        return None
    summary = f"The schedd {name} will not start it, by {VANILLA} = {quoted(text)}."
    if any(word in text.lower() for word in ("owner.jobs", "schedd.", "time()")):
        return Reason("schedd-limit", summary, "It may start as other jobs end.", "unknown")
    return Reason("schedd-limit", summary, "Ask the schedd's administrator why.", "needs-action")
