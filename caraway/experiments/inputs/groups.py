"""A workload's submitters and a config's accounting groups."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle
from typing import NamedTuple

from caraway.condor.config import Config, split_subsystem
from caraway.condor.knobs import find_knob
from caraway.errors import InputError
from caraway.experiments.inputs.assignments import assigned_knob
from caraway.experiments.inputs.workloads import Edited, typical_jobs
from caraway.text.counts import some_of
from caraway.text.spelling import near
from caraway.twin.fairshare.groups import GroupTree, quota_knob
from caraway.twin.workload import Submission, Workload


class GroupQuota(NamedTuple):
    """As configured: in cores if it is static, and otherwise a share."""

    group: str
    is_static: bool
    amount: float

    @property
    def knob(self) -> str:
        return quota_knob(self.group, self.is_static)


def group_quotas(config: Config) -> tuple[GroupQuota, ...]:
    groups = sorted(GroupTree(config).named, key=lambda group: group.name.split("."))
    return tuple(GroupQuota(group.name, group.static, group.configured_quota) for group in groups)


def dealt_into_groups(workload: Workload, configs: Sequence[Config]) -> Workload:
    """Those in no group go, the busiest first, to each childless group in turn.

    The groups are those of the first config that has any, so that every variant has one deal.
    """
    groups = next((each for each in map(GroupTree, configs) if each.named), None)
    if groups is None:
        raise InputError(
            "the config has no GROUP_NAMES, so there is no group to deal users into",
            option="deal-users",
        )
    work: defaultdict[str, float] = defaultdict(float)
    for job in typical_jobs(workload):
        work[job.submitter] += job.count * job.cpus * job.runtime
    loose = [name for name in work if not groups.group_of(name).parent]
    loose.sort(key=lambda name: (-work[name], name))
    leaves = cycle(group.name for group in groups.named if not group.children)
    names = {name: f"{leaf}.{name}" for name, leaf in zip(loose, leaves, strict=False)}
    note = "Every submitter is in a group already, so none was dealt into one"
    if names:
        note = f"Users were dealt into groups, the busiest first: {some_of(list(names.values()))}"
    return Edited(workload, partial(_rename, names), [*workload.notes, note])


def _rename(names: Mapping[str, str], jobs: Iterator[Submission]) -> Iterator[Submission]:
    return (job._replace(submitter=names.get(job.submitter, job.submitter)) for job in jobs)


def idle_quota_changes(workload: Workload, configs: Sequence[Config]) -> list[str]:
    """A warning if the variants differ in the quota of a group that nobody is in."""
    trees = [GroupTree(config) for config in configs]
    quotas = [{g.name: (g.static, g.configured_quota) for g in tree.named} for tree in trees]
    names = dict.fromkeys(name for each in quotas for name in each)
    changed = [name for name in names if len({each.get(name) for each in quotas}) > 1]
    if not changed:
        return []
    submitters = {job.submitter for job in typical_jobs(workload)}
    peopled = {
        g.name for tree in trees for name in submitters for g in tree.group_of(name).lineage()
    }
    advice = "deal the users into the groups, or name them as in group.user"
    if peopled.isdisjoint(names):
        return [f"every submitter is in <none>, so a change of quota can do nothing; {advice}"]
    empty = [name for name in changed if name not in peopled]
    return [f"the quota of {some_of(empty)} is changed, but no submitter is there"] if empty else []


def unknown_groups(config: Config, changes: Iterable[str]) -> list[str]:
    """A warning for each change to a group that the config does not have."""
    names = [group.name for group in GroupTree(config).named]
    warnings = []
    for name in filter(None, map(assigned_knob, changes)):
        bare = split_subsystem(name)[1]
        knob = find_knob(bare)
        group = bare[len(knob.name) :] if knob and knob.name.startswith("GROUP_") else ""
        if group and group.lower() not in map(str.lower, names):
            close = near(group.lower(), names)
            advice = f"did you mean {close[0]}?" if close else "add it to GROUP_NAMES"
            warnings.append(f"there is no group {group.lower()}, so {name} does nothing; {advice}")
    return warnings
