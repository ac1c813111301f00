"""A group whose quota is too small for a single job."""

from collections.abc import Iterator

from caraway.findings.changes import spell_start
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.groups import waiting_groups
from caraway.findings.inspection import Inspection
from caraway.state.rounds import own_name
from caraway.text.times import format_time

# Long enough for surplus to reach the group, and for a loss of machines to be named first.
_WAIT_SECONDS = 240


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    for name, group in waiting_groups(pool).items():
        quota, requested = group["EffectiveQuota"], group["Requested"]
        # A quota of 0 is meant: such a group lives on surplus.
        stuck = (quota > 0) & (quota < 1) & (requested > 0) & (group["WeightedResourcesUsed"] == 0)
        since = spell_start(group.times, stuck, stuck)
        if since is None or not pool.has_lasted(since, _WAIT_SECONDS):
            continue
        summary = (
            f"The group {own_name(name)} has a quota of {quota[-1]:.2g} cores, and has run nothing "
            f"since {format_time(since)} although it asks for {requested[-1]:,.0f}"
        )
        evidence: Evidence = {"quota": float(quota[-1]), "requested": float(requested[-1])}
        remedy = (
            "# Merge small groups, or give this one a whole core, which beats a dynamic quota:\n"
            f"GROUP_QUOTA_{own_name(name)} = 1"
        )
        yield Observation("warning", name, summary, evidence, remedy, since)


CHECK = Check(
    id="tiny-quota",
    help="A group's quota is under one slot, so none of its jobs start",
    cause=(
        "The negotiator cuts each group's limit down to a whole number. Under 1 that leaves "
        "nothing, even if the group accepts surplus, unless others leave enough of it unclaimed."
    ),
    kind="accounting",
    metrics=("EffectiveQuota", "Requested", "WeightedResourcesUsed"),
    in_pool=_in_pool,
    symptom_of=("cores-collapse",),
)
