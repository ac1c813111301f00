"""Its submitter holds all that an administrator allows them."""

from math import floor

from caraway.text.counts import count_of, number
from caraway.why.explanation import Reason
from caraway.why.waiting import Waiting


def reason(waiting: Waiting) -> Reason | None:
    name = waiting.submitter
    ceiling, held = waiting.totals.ceiling(name), waiting.totals.held_by(name)
    if ceiling is None or ceiling - floor(held) >= 1:
        return None
    wait = "It starts when one of their running jobs ends. " if ceiling else ""
    return Reason(
        "ceiling",
        f"The submitter {name} holds {count_of(held, 'core')}, at a ceiling of {number(ceiling)}.",
        f"{wait}An administrator can raise the ceiling with condor_userprio -setceiling.",
        "passes" if ceiling else "needs-action",
    )
