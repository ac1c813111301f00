"""The machines that suit it are drained, offline, refusing every job, or have lately gone."""

from caraway.state.availability import Unavailable
from caraway.text.counts import count_of
from caraway.text.times import format_time
from caraway.why.explanation import Reason
from caraway.why.waiting import Waiting
from caraway.why.wording import shortened

MAX_MACHINES_NAMED = 3

_STATES = {
    "drained": "drained",
    "offline": "offline",
    "refusing": "refusing every job",
    "gone": "gone from the pool",
}
_REMEDIES = {
    "drained": "A drain may end by itself; an administrator ends it with condor_drain -cancel.",
    "offline": "An administrator, or condor_rooster, can wake it.",
    "refusing": "It takes jobs again once that changes; if it lasts, tell its administrator.",
    "gone": "Ask its administrator whether it is coming back.",
}


def reason(waiting: Waiting) -> Reason | None:
    if waiting.has_a_machine:
        return None
    machines = waiting.slots.unavailable_among(waiting.empty.whole.possible, waiting.gone)
    if not machines:
        return None
    told = [_described(each) for each in machines[:MAX_MACHINES_NAMED]]
    if more := len(machines) - len(told):
        told.append(f"and {count_of(more, 'other')}")
    which = "The one machine that suits it takes no job"
    if waiting.pool.machine:
        which = "No job is taken"
    elif len(machines) > 1:
        which = f"None of the {len(machines):,} machines that suit it takes a job"
    remedies = dict.fromkeys(_REMEDIES[each.state] for each in machines[:MAX_MACHINES_NAMED])
    remedy = " ".join(["Nothing is wrong with the job.", *remedies])
    return Reason("unavailable", f"{which}: {'; '.join(told)}.", remedy, "unknown")


def _described(machine: Unavailable) -> str:
    state = _STATES[machine.state]
    when = (
        f"has been {state} since {format_time(machine.since)}" if machine.since else f"is {state}"
    )
    why = f" ({shortened(machine.reason)})" if machine.reason else ""
    return f"{machine.machine} {when}{why}"
