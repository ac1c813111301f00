"""It waits for its DeferralTime or cron time, or has missed it."""

from caraway.condor.classad import examine
from caraway.text.times import format_time
from caraway.why.explanation import Reason
from caraway.why.waiting import Waiting

_CRON = ("cronminute", "cronhour", "crondayofmonth", "cronmonth", "crondayofweek")
_LAST_DATE = 2**33


def reason(waiting: Waiting) -> Reason | None:
    ad, now = waiting.ad.class_ad, waiting.queue.time
    if all(examine(clause, ad, now=now).holds for clause in waiting.empty.deferrals):
        return None
    is_cron = any(name in waiting.job for name in _CRON)
    what, due = "cron time" if is_cron else "deferral_time", examine("DeferralTime", ad, now=now)
    if not isinstance(due.value, int | float) or not 0 <= due.value < _LAST_DATE:
        return Reason(
            "deferred", f"It waits for its {what}, which its ad lacks.", "Wait.", "unknown"
        )
    if due.value > now:
        summary = f"It waits for its {what}, {format_time(due.value)}."
        remedy = "Wait: it is matched a few minutes before then."
        return Reason("deferred", summary, remedy, "passes")
    summary = f"It has missed its {what}, {format_time(due.value)}, and matches nothing now."
    remedy = "Set a later DeferralTime or a wider DeferralWindow with condor_qedit."
    return Reason("deferred", summary, remedy, "needs-action")
