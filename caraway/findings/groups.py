"""What several checks need to know about accounting groups."""

from caraway.findings.inspection import Inspection
from caraway.model.samples import Mask, Samples
from caraway.state.readings import once
from caraway.state.rounds import ROOT_GROUP, own_name
from caraway.state.workload import count

MAX_GROUPS_READ = 100

GROUP_FIGURES = ("EffectiveQuota", "Requested", "WeightedResourcesUsed")
# Jobs of several cores seldom fill a quota to the last core.
_FILLED = 0.75


@once
def waiting_groups(pool: Inspection) -> dict[str, Samples]:
    """The last day of the groups that ask for more than they hold, most wanting first."""
    if "Requested" not in pool.stored_attributes("accounting"):
        return {}
    names = pool.history.names(pool.pool, "accounting", pool.start, pool.time)
    if all("@" in own_name(name) or own_name(name) == ROOT_GROUP for name in names):
        return {}
    wanting = {
        each.name: count(each, "Requested") - count(each, "WeightedResourcesUsed")
        for each in pool.ads("accounting", GROUP_FIGURES)
        if own_name(each.name) != ROOT_GROUP
    }
    names = sorted((name for name in wanting if wanting[name] > 0), key=wanting.__getitem__)
    most = reversed(names[-MAX_GROUPS_READ:])
    return {name: pool.day("accounting", name, GROUP_FIGURES) for name in most}


def is_at_quota(group: Samples) -> Mask:
    """At each sample, whether the group's quota explains why it gets no more."""
    quota, used = group["EffectiveQuota"], group["WeightedResourcesUsed"]
    at_quota: Mask = (quota > 0) & ((used >= _FILLED * quota) | (used + 1 > quota))
    return at_quota
