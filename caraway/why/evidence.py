"""The figures behind an explanation."""

from bisect import bisect_left

from caraway.condor.ads.ad import figure
from caraway.text.times import format_time
from caraway.why.causes import held
from caraway.why.explanation import Evidence
from caraway.why.waiting import Waiting

MAX_REFUSALS_LISTED = 20


def of_group(waiting: Waiting) -> Evidence:
    """What needs no matching."""
    group = waiting.group
    found: Evidence = {
        **(held.evidence(waiting.job) if group.status == "held" else {}),
        "to_come": group.to_come or None,
        "since": group.since and format_time(group.since),
        "rejection": group.rejection or None,
    }
    return {key: value for key, value in found.items() if value is not None}


def of_slots(waiting: Waiting) -> Evidence:
    table, empty, free = waiting.slots.empty.table, waiting.empty, waiting.free
    if not table.size:
        return {}
    passing = table.all
    for each in empty.clauses.values():
        passing &= each.sure
    refusals = sorted(empty.refusals.items(), key=lambda item: -item[1].bit_count())
    evidence: Evidence = {
        "slots": table.size,
        "requirements": [
            {"clause": clause, "slots": each.sure.bit_count()}
            for clause, each in empty.clauses.items()
        ],
        "pass_requirements": passing.bit_count(),
        "pass_start": empty.start.sure.bit_count(),
        "start_refusals": [
            {"clause": clause, "slots": rows.bit_count()}
            for clause, rows in refusals[:MAX_REFUSALS_LISTED]
        ],
        "fit_when_empty": empty.whole.sure.bit_count(),
        "fit_now": free.whole.sure.bit_count(),
    }
    if closed := empty.whole.sure & ~waiting.slots.available:
        evidence["unavailable"] = closed.bit_count()
    if unsettled := empty.whole.unsettled + free.whole.unsettled:
        evidence["not_evaluated"] = list(dict.fromkeys(unsettled))
    return evidence


def of_places(waiting: Waiting) -> Evidence:
    """The machines that have room for it now, and that would suit it when empty."""
    slots = waiting.slots
    places = {
        "machines_now": slots.free.table.machines_of(waiting.room.sure),
        "machines": slots.empty.table.machines_of(waiting.suitable & waiting.empty.whole.sure),
    }
    return {key: names for key, names in places.items() if names}


def of_standing(waiting: Waiting, priorities: list[float]) -> Evidence:
    """`priorities` are those of all who wait, in order."""
    found: Evidence = {}
    totals, name, schedd = waiting.totals, waiting.submitter, waiting.schedd
    if priority := figure(totals.account(name), "Priority"):
        rank = bisect_left(priorities, priority) + 1
        found["priority"] = {"effective": priority, "rank": rank, "of": max(rank, len(priorities))}
    if (ceiling := totals.ceiling(name)) is not None:
        found["ceiling"] = {"ceiling": ceiling, "used": totals.held_by(name)}
    if group := totals.quotas.blocking(name) or next(iter(totals.quotas.lineage(name)), None):
        found["quota"] = {
            "group": group.group,
            "quota": group.quota,
            "used": group.used,
            "accepts_surplus": group.policy != "no",
        }
    if (most := schedd.max_running) is not None:
        found["schedd"] = {"name": schedd.name, "running": schedd.running, "limit": most}
    if limits := [(totals.limit(each), amount) for each, amount in waiting.limits.items()]:
        found["limits"] = [
            {"name": use.name, "used": use.used, "cap": use.cap, "requested": amount}
            for use, amount in limits
        ]
    return found
