"""What several checks need to know about accounting groups."""

from collections import defaultdict

from caraway.findings.inspection import Inspection
from caraway.model.samples import Mask, Samples
from caraway.state.quotas import is_at_quota
from caraway.state.readings import once
from caraway.state.rounds import ROOT_GROUP, own_name
from caraway.state.workload import count, submitters

MAX_GROUPS_READ = 100

GROUP_FIGURES = ("EffectiveQuota", "Requested", "WeightedResourcesUsed")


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


def is_held_by_quota(pool: Inspection, name: str) -> Mask:
    """At each sample of a waiting group, whether its quota, or one above, explains its wait."""
    group, own = waiting_groups(pool)[name], own_name(name)
    quota, used = group["EffectiveQuota"], group["WeightedResourcesUsed"]
    idle = _idle_jobs(pool)[own.lower()]
    cores = max(1, (group["Requested"][-1] - used[-1]) / idle) if idle else 1
    full = pool.quotas.blocking(f"{own}.anyone", cores)
    is_below_a_full_one = full is not None and full.group != own
    return (quota > 0) & (is_at_quota(quota, used, cores) | is_below_a_full_one)


@once
def _idle_jobs(pool: Inspection) -> dict[str, float]:
    """By the group's name in lower case."""
    idle: dict[str, float] = defaultdict(float)
    for each in submitters(pool):
        if lineage := pool.quotas.lineage(own_name(each.name)):
            idle[lineage[0].group.lower()] += count(each, "IdleJobs")
    return idle
