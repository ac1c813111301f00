"""Every slot that suits the job refuses it, for something in the job."""

from functools import reduce

from caraway.condor.ads.values import format_value
from caraway.condor.classad import attributes_used
from caraway.condor.classad.values import ABSENT
from caraway.errors import InputError
from caraway.why.advice import MAX_VALUES_NAMED, smaller_requests
from caraway.why.explanation import Reason
from caraway.why.matching.slot_table import Rows
from caraway.why.waiting import Waiting
from caraway.why.wording import joined, listed, quoted


def reason(waiting: Waiting) -> Reason | None:
    if not waiting.matches_nothing:
        return None
    fit, fitter = waiting.empty, waiting.slots.empty
    suitable = fit.demanded.possible & fit.large_enough.possible
    fixed = {
        clause: rows
        for clause, rows in fit.refusals.items()
        if not fitter.changes_with_time(clause, fit.job, of_slot=True)
        and not fitter.changes_with_use(clause, fit.job, rows)
    }
    is_lasting = not suitable & ~reduce(int.__or__, fixed.values(), 0)
    decisive = _fewest_covering(fixed if is_lasting else fit.refusals, suitable)
    total = suitable.bit_count()
    which = "the one slot that suits it" if total == 1 else f"all {total:,} slots that suit it"
    which += " there" if waiting.pool.machine else ""
    policy = fitter.policy_name(decisive[0])
    summary = f"{policy} refuses it on {which}, by {listed(decisive)}."
    advice = smaller_requests(fitter, fit)
    if seen := _job_values(decisive[0], waiting):
        advice.append(f"That policy sees {joined(seen)}.")
    advice.append(
        "Change the job to meet it, or ask the machines' administrator."
        if is_lasting
        else "It depends on the time or on what else runs there, so it may take the job later."
    )
    return Reason("start", summary, " ".join(advice), "never" if is_lasting else "unknown")


def _job_values(clause: str, waiting: Waiting) -> list[str]:
    """What a slot's clause finds in the job."""
    try:
        names = attributes_used(clause, waiting.slots.empty.table.spellings).target
    except InputError:
        return []
    job = waiting.ad.class_ad
    values = {name: job[key] for key, name in names.items() if key != "currenttime"}
    return [
        f"no {name} in the job" if value is ABSENT else quoted(f"{name} = {format_value(value)}")
        for name, value in list(values.items())[:MAX_VALUES_NAMED]
    ]


def _fewest_covering(refusals: dict[str, Rows], rows: Rows) -> list[str]:
    """Clauses that between them refuse all of these rows, the one that refuses most first."""
    chosen: list[str] = []
    for clause in sorted(refusals, key=lambda each: -(refusals[each] & rows).bit_count()):
        if refusals[clause] & rows:
            chosen.append(clause)
            rows &= ~refusals[clause]
    return chosen
