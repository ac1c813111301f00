"""No machine is that large, even when it is empty."""

from caraway.why.advice import smaller_requests
from caraway.why.explanation import Reason
from caraway.why.waiting import Waiting
from caraway.why.wording import joined, listed, quantity, quantity_of


def reason(waiting: Waiting) -> Reason | None:
    if not waiting.matches_nothing or waiting.empty.large_enough.possible:
        return None
    fit, fitter = waiting.empty, waiting.slots.empty
    if beyond := [request for request in fit.requests if not request.passing.possible]:
        asked = joined([quantity_of(each.resource, each.amount) for each in beyond])
        mosts = [(r.resource, fitter.most(r.resource, fitter.table.all)) for r in beyond]
        has = [quantity(resource, most) for resource, most in mosts if most]
        ending = f"more than {joined(has, 'or')}" if len(has) == len(beyond) else "that"
    else:
        scarce = [each for each in fit.requests if each.passing.possible != fitter.table.all]
        asked = joined([quantity_of(each.resource, each.amount) for each in scarce])
        ending = "those together"
    advice = smaller_requests(fitter, fit) or ["Ask for less, or use a pool with such a machine."]
    if unmet := [clause for clause, passing in fit.demands.items() if not passing.possible]:
        advice.append(f"No slot passes {listed(unmet)} of its Requirements either.")
    there = " there" if waiting.pool.machine else ""
    summary = f"It asks for {asked}, and no slot{there} has {ending}."
    return Reason("too-large", summary, " ".join(advice), "never")
