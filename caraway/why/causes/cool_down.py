"""After a run that ended badly, the schedd offers it to nobody for a time."""

from caraway.text.times import format_time
from caraway.why.explanation import Reason
from caraway.why.waiting import Waiting
from caraway.why.wording import shortened


def reason(waiting: Waiting) -> Reason | None:
    until = waiting.job.date("jobcooldownexpiration")
    if until is None or until < waiting.queue.time:
        return None
    summary = f"It is cooling down: the schedd offers it to nobody until {format_time(until)}."
    if ended := waiting.job.text("vacatereason"):
        summary += f' Its last run ended with "{shortened(ended)}".'
    remedy = "Wait. The schedd's SYSTEM_ON_VACATE_COOL_DOWN sets how long."
    return Reason("cool-down", summary, remedy, "passes")
