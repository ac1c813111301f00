"""Its accounting group, or one above that, holds all that it may."""

from caraway.state.quotas import GroupQuota, is_at_quota
from caraway.text.counts import count_of, number
from caraway.why.explanation import Reason
from caraway.why.waiting import Waiting


def reason(waiting: Waiting) -> Reason | None:
    quotas = waiting.totals.quotas
    group = quotas.blocking(waiting.submitter) if quotas.groups else None
    return None if group is None else _reason(group, "and accepts no surplus")


def passed_over(waiting: Waiting) -> Reason | None:
    """For a job that the negotiator has left, although a slot was free for it."""
    cores = waiting.job.positive("requestcpus") or 1
    for group in waiting.totals.quotas.lineage(waiting.submitter):
        if is_at_quota(group.quota, group.used, cores) and waiting.was_passed_over:
            ending = "was given no surplus" if group.policy != "no" else "accepts no surplus"
            return _reason(group, f"which leaves too little for it, and {ending}")
    return None


def no_surplus(waiting: Waiting) -> Reason:
    """For a job that the next cycles leave beside free room."""
    own = next((each.group for each in waiting.totals.quotas.lineage(waiting.submitter)), None)
    who = f"the group {own} is" if own else "submitters outside every group are"
    summary = f"There is room for it, but {who} given no more of the other groups' unused quota."
    remedy = "It starts as others ask for less, or once an administrator changes the quotas."
    return Reason("quota", summary, remedy, "unknown")


def _reason(group: GroupQuota, ending: str) -> Reason:
    knobs = f"raise GROUP_QUOTA_{group.group}"
    if group.policy == "no":
        knobs += f" or set GROUP_ACCEPT_SURPLUS_{group.group} = true"
    wait = "It starts when enough of the group's running jobs end. " if group.used else ""
    return Reason(
        "quota",
        f"The group {group.group} uses {number(group.used)} of its quota of "
        f"{count_of(group.quota, 'core')}, {ending}.",
        f"{wait}An administrator can {knobs}.",
        "passes" if group.used else "needs-action",
    )
