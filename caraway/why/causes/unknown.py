"""The ads do not settle it. Each of these says what is missing."""

from caraway.why.explanation import Reason
from caraway.why.waiting import Waiting
from caraway.why.wording import joined, slots_fit

MAX_DOUBTS_NAMED = 3

TOO_COSTLY = Reason(
    "unknown",
    "Matching it, or its submitter's other jobs, takes more time or memory than Caraway allows.",
    "Simplify its Requirements, or ask the pool itself, with condor_q -better-analyze.",
    "unknown",
)


def status(waiting: Waiting) -> Reason | None:
    if waiting.group.status == "idle":
        return None
    summary = "Slots suit these jobs, which may be running or held: their ads do not say."
    return _reason(summary, "Import the output of condor_q -allusers -l.")


def slots(waiting: Waiting) -> Reason | None:
    if not waiting.slots.empty.table.size:
        if waiting.state.queue_machines:
            return _reason("The pool has no slots at all.", "An administrator must start some.")
        summary = "No slot ads are stored for that time, so the job cannot be matched."
        return _reason(summary, "Import the output of condor_status -any -l, saved with the queue.")
    whole, room = waiting.empty.whole, waiting.room
    if room.sure or (whole.sure & waiting.suitable and not room.possible):
        return None
    doubts = list(dict.fromkeys(whole.unsettled + room.unsettled))[:MAX_DOUBTS_NAMED]
    summary = f"Whether a slot takes it depends on {joined(doubts) or 'what else runs there'}."
    return _reason(summary, "Ask the pool itself, with condor_q -better-analyze.")


def passed_over(waiting: Waiting) -> Reason | None:
    if not waiting.was_passed_over:
        return None
    limits = map(waiting.totals.limit, waiting.limits)
    suspects = [f"the cap of the limit {use.name}" for use in limits if use.cap is None]
    suspects += [] if waiting.state.accounts else ["a quota or a ceiling"]
    suspects += ["the user's MaxJobsRunning in condor_qusers"]
    if not waiting.pool.constraints.are_known:
        suspects += ["the daemons' constraints, which `caraway why --config` takes"]
    fits = slots_fit(waiting.room.sure.bit_count())
    summary = f"{fits} it now, yet the negotiator has passed it over, and no ad says why."
    return _reason(summary, f"An administrator can check {joined(suspects)}.")


def _reason(summary: str, remedy: str) -> Reason:
    return Reason("unknown", summary, remedy, "unknown")
