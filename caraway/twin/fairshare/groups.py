"""The tree of accounting groups."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from caraway.condor.config import Config
from caraway.errors import InputError
from caraway.limits import MAX_GROUPS
from caraway.twin.notes import Notes

ROOT = "<none>"
MAX_DEPTH = 50


@dataclass(eq=False, slots=True)
class Group:
    name: str
    parent: "Group | None" = None
    children: list["Group"] = field(default_factory=list)
    configured_quota: float = 0.0
    static: bool = False
    accepts_surplus: bool = True
    autoregroup: bool = False
    factor: float = 0.0  # 0 when unset

    # As of the latest cycle. `quota` is for the group's own submitters.
    quota: float = 0.0
    subtree_quota: float = 0.0
    requested: float = 0.0
    sort_key: float = 0.0
    last_served: int = 0

    def lineage(self) -> Iterator["Group"]:
        """This group and its ancestors, without the root unless it is the root."""
        yield self
        group = self.parent
        while group and group.parent:
            yield group
            group = group.parent

    def surplus_policy(self) -> str:
        return "regroup" if self.autoregroup else "byquota" if self.accepts_surplus else "no"


class GroupTree:
    def __init__(self, config: Config, notes: Notes | None = None) -> None:
        self.root = Group(ROOT)
        self._by_name = {ROOT: self.root}
        names = config.items("GROUP_NAMES", "NEGOTIATOR")
        if len(names) > MAX_GROUPS or any(name.count(".") >= MAX_DEPTH for name in names):
            raise InputError(
                f"{config.where('GROUP_NAMES', 'NEGOTIATOR')}: GROUP_NAMES may list at most "
                f"{MAX_GROUPS:,} groups, nested at most {MAX_DEPTH} deep"
            )
        for name in sorted(names, key=str.lower):
            self._add(config, notes or Notes(config), name)
        self.groups = [self.root]
        for group in self.groups:  # grows as it is read: breadth first
            self.groups.extend(group.children)
        self.named = self.groups[1:]
        self.root.autoregroup = _setting(config, "GROUP_AUTOREGROUP") or any(
            group.autoregroup for group in self.groups
        )
        self.any_surplus = _setting(config, "GROUP_ACCEPT_SURPLUS") or any(
            group.accepts_surplus for group in self.named
        )

    def group_of(self, submitter: str) -> Group:
        """`a.b.user`, of any domain, belongs to the deepest group that is a prefix of `a.b`."""
        path = submitter.rsplit("@", 1)[0].lower().rpartition(".")[0]
        while path and path not in self._by_name:
            path = path.rpartition(".")[0]
        return self._by_name.get(path, self.root)

    def user_of(self, submitter: str) -> str:
        """The name without its domain and its group. Other dots are part of a user's name."""
        name, group = submitter.rpartition("@")[0], self.group_of(submitter)
        return name[len(group.name) + 1 :] if group.parent else name

    def _add(self, config: Config, notes: Notes, name: str) -> None:
        if name.lower() in self._by_name:
            return
        parent_name = name.rpartition(".")[0]
        parent = self._by_name.get(parent_name.lower() or ROOT)
        if parent is None:
            text = f"group {name} is dropped, as HTCondor drops it: {parent_name} is not a group"
            notes.about_knob("GROUP_NAMES", "NEGOTIATOR", text)
            return
        group = self._by_name[name.lower()] = Group(name, parent)
        parent.children.append(group)
        group.static = config.is_set(f"GROUP_QUOTA_{name}", "NEGOTIATOR")
        group.configured_quota = _amount(config, quota_knob(name, group.static))
        group.factor = _amount(config, f"GROUP_PRIO_FACTOR_{name}")
        group.accepts_surplus = _setting(config, "GROUP_ACCEPT_SURPLUS", name)
        group.autoregroup = _setting(config, "GROUP_AUTOREGROUP", name)


def quota_knob(group: str, is_static: bool) -> str:
    return f"GROUP_QUOTA_{group}" if is_static else f"GROUP_QUOTA_DYNAMIC_{group}"


def _amount(config: Config, knob: str) -> float:
    return config.real(knob, "NEGOTIATOR") if config.is_set(knob, "NEGOTIATOR") else 0.0


def _setting(config: Config, knob: str, group: str = "") -> bool:
    own = f"{knob}_{group}"
    return config.boolean(own if group and config.is_set(own, "NEGOTIATOR") else knob, "NEGOTIATOR")
