"""The negotiator's slot, submitter or job constraint leaves it or its machines out."""

from caraway.why.constraints import JOB, SLOT, SUBMITTER
from caraway.why.explanation import Reason
from caraway.why.waiting import Waiting
from caraway.why.wording import joined, quoted

_LEFT_OUT = {SLOT: "every slot that suits it", JOB: "this job", SUBMITTER: "its submitter"}


def reason(waiting: Waiting) -> Reason | None:
    offered, against = waiting.offered
    if not against or not waiting.suitable or offered & waiting.suitable or waiting.room.possible:
        return None
    parts = [f"{_LEFT_OUT[knob]}, by {knob} = {quoted(text)}" for knob, text in against]
    summary = f"The negotiator leaves out {joined(list(dict.fromkeys(parts)))}."
    remedy = "Ask an administrator why. Only a change of the negotiator's config lets it in."
    return Reason("excluded", summary, remedy, "needs-action")
