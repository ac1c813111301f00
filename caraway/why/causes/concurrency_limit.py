"""A concurrency limit that it names is at its cap."""

from caraway.text.counts import number
from caraway.why.explanation import Reason
from caraway.why.waiting import Waiting


def reason(waiting: Waiting) -> Reason | None:
    for name, amount in waiting.limits.items():
        use, knob = waiting.totals.limit(name), f"{name.upper()}_LIMIT"
        if not use.blocks(amount):
            continue
        if use.cap is not None and amount > use.cap:
            summary = (
                f"It asks for {number(amount)} of the concurrency limit {name}, "
                f"whose cap is {number(use.cap)}."
            )
            remedy = f"Ask for less, or have an administrator raise {knob}."
            return Reason("concurrency-limit", summary, remedy, "never")
        of_cap = "" if use.cap is None else f" of {number(use.cap)}"
        return Reason(
            "concurrency-limit",
            f"The concurrency limit {name} is reached, with {number(use.used)}{of_cap} in use.",
            f"It starts when jobs that hold the limit end. An administrator can raise {knob}.",
            "passes",
        )
    return None
