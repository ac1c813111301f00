"""The limits that a schedd sets on itself, in words."""

from caraway.state.schedds import Schedd, ScheddLimit
from caraway.text.counts import count_of, number
from caraway.why.explanation import Reason


def schedd_reason(schedd: Schedd, limit: ScheddLimit) -> Reason:
    summary = f"The schedd {schedd.name} starts no more such jobs, by its {limit.knob}"
    if limit.running is not None and limit.most is not None:
        summary += f" of {number(limit.most)}: it runs {count_of(limit.running, 'job')}"
    remedy = f"It starts when others end. An administrator can relax {limit.knob}."
    return Reason("schedd-limit", f"{summary}.", remedy)
