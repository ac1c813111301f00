"""No negotiator runs cycles."""

from caraway.text.times import format_time
from caraway.why.explanation import Reason
from caraway.why.waiting import Waiting


def reason(waiting: Waiting) -> Reason | None:
    if (stop := waiting.pool.stop) is None:
        return None
    summary = f"{stop.summary} since {format_time(stop.since)}."
    remedy = "An administrator must start the negotiator again, and read the NegotiatorLog."
    return Reason("no-negotiator", summary, remedy, "needs-action")
