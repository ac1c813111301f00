"""It is matched again and again, and never starts."""

from caraway.analysis.jobs.holds import describe_hold, is_hold_code
from caraway.model.jobs.attempts import failed_starts
from caraway.why.explanation import Reason
from caraway.why.waiting import Waiting
from caraway.why.wording import shortened


def reason(waiting: Waiting) -> Reason | None:
    job = waiting.job
    if not (failures := failed_starts(job)):
        return None
    starts = job.whole("numjobstarts") or 0
    summary = f"It has been matched {failures + starts:,} times, and "
    summary += f"failed to start in {failures:,} of them" if starts else "has never started"
    remedy = "Its event log says what fails. If that is on one machine, tell an administrator."
    # The schedd gives a run that it may retry the code that a hold for the same fault has.
    if is_hold_code(code := job.whole("vacatereasoncode")):
        summary += f", lately because {describe_hold(code).cause}"
    elif told := job.text("vacatereason"):
        summary += f', lately with "{shortened(told)}"'
    return Reason("failing-start", f"{summary}.", remedy, "needs-action")
