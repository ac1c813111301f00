"""No slot that is large enough passes the job's own Requirements."""

from functools import reduce

from caraway.why.advice import gpu_shortfall, slots_instead, smaller_requests
from caraway.why.explanation import Reason
from caraway.why.matching.fit import Fit
from caraway.why.matching.matcher import Passing
from caraway.why.matching.slot_table import Rows
from caraway.why.waiting import Waiting
from caraway.why.wording import MAX_CLAUSES_NAMED, joined, listed, quantity_of, quoted, slots_fit

_EDIT = "Change its Requirements with condor_qedit."
# For the clauses that condor_submit adds by itself, which dropping would not help.
_ADDED = {
    "target.hasdocker": "It needs Docker: try the container universe, or ask for Docker.",
    "target.hascontainer": "It needs a container runtime, which an administrator must install.",
    "target.hassingularity": "It needs Apptainer, which an administrator must install.",
    "target.hasjava": "It needs Java: ask for it, or bring your own in the vanilla universe.",
    "target.hasvm": "It needs a hypervisor, which an administrator must set up.",
    "target.filesystemdomain == my.filesystemdomain": (
        "No slot shares its files: submit it again with should_transfer_files = yes."
    ),
}


def reason(waiting: Waiting) -> Reason | None:
    if not waiting.matches_nothing:
        return None
    fit, fitter = waiting.empty, waiting.slots.empty
    if fit.demanded.possible & fit.large_enough.possible:
        return None
    unmet = [clause for clause, passing in fit.demands.items() if not passing.possible]
    if any(clause.lower() == "false" for clause in unmet):
        summary = "Its Requirements are always false, whatever the slot."
        return Reason("requirements", summary, _EDIT, "never")
    if any("requiregpus" in clause.lower() for clause in unmet):
        remedy = "Lower require_gpus or its gpus_minimum_* settings, or use a pool with such a GPU."
        return Reason("requirements", gpu_shortfall(fitter, fit), remedy, "never")
    if unmet:
        # What one machine lacks, another may have.
        may_be_misspelt = not waiting.pool.machine
        summary = f"No slot passes {listed(unmet)} in its Requirements."
        advice = [
            _ADDED.get(clause.lower()) or slots_instead(fitter, fit, clause, may_be_misspelt)
            for clause in unmet[:MAX_CLAUSES_NAMED]
        ]
        choices = [unmet]
    else:
        conflict = _conflict(fit, fitter.table.all)
        unmet = [clause for clause in conflict if clause in fit.demands]
        parts = [quoted(each) if each in fit.demands else f"has {each}" for each in conflict]
        summary = f"No one slot passes {joined(parts)}, though each is met by some."
        advice, choices = smaller_requests(fitter, fit), [[clause] for clause in unmet]
    for dropped in choices[:MAX_CLAUSES_NAMED]:
        rest = [passing for clause, passing in fit.demands.items() if clause not in dropped]
        without = reduce(Passing.both, rest, fit.large_enough.both(fit.start))
        count = (without.sure & waiting.slots.available).bit_count()
        if count and not any(clause.lower() in _ADDED for clause in dropped):
            advice.append(f"Without {listed(dropped)}, {slots_fit(count)}.")
    may_pass = any(fitter.changes_with_time(clause, fit.job) for clause in unmet)
    remedy = " ".join(filter(None, advice)) or _EDIT
    return Reason("requirements", summary, remedy, "unknown" if may_pass else "never")


def _conflict(fit: Fit, every: Rows) -> list[str]:
    """Clauses and requests that no slot meets together, of which none can be left out."""
    tests = {clause: passing.possible for clause, passing in fit.demands.items()}
    tests |= {quantity_of(r.resource, r.amount): r.passing.possible for r in fit.requests}
    for name in list(tests):
        others = (rows for other, rows in tests.items() if other != name)
        if not reduce(int.__and__, others, every):
            del tests[name]
    return list(tests)
