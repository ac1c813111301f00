"""A clone with its names replaced, which behaves as before wherever they are only compared."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from caraway.clone.model import NOT_SAMPLED, SETTINGS, Clone
from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.config import read_config, split_subsystem
from caraway.condor.knobs import find_knob
from caraway.text.source import Source
from caraway.twin.workload import Replay

_QUOTED = re.compile(r'"((?:\\.|[^"\\])*)"')
_WORD = re.compile(r"[^\W_][\w-]*")
# HTCondor's own words, which the twin or any pool may compare with.
_KEPT = frozenset(
    """x86_64 aarch64 ppc64le intel linux windows osx macos nice-user none static partitionable
    dynamic owner unclaimed claimed matched preempting drained idle busy retiring vacating
    suspended i""".split()  # noqa: SIM905
)
_OF_A_NAME = re.compile(
    r"(GROUP_(?:QUOTA_DYNAMIC|QUOTA|PRIO_FACTOR|ACCEPT_SURPLUS|AUTOREGROUP)_|SIM_(?:FLOOR|CEILING)_"
    r"|CONCURRENCY_LIMIT_DEFAULT_)(.+)()|()(.+)(_LIMIT)",
    re.IGNORECASE,
)
_LISTING_NAMES = ("GROUP_NAMES", "UID_DOMAIN", "ACCOUNTANT_LOCAL_DOMAIN")


def settings_in_force(clone: Clone) -> dict[str, str]:
    """The knobs that the twin reads, expanded, so that no other file or macro is needed."""
    config = read_config(clone.sources)
    published = {name.upper() for name in config.items("STARTD_ATTRS", "STARTD")}
    found = {}
    for definition in config.macros:
        daemon, knob = split_subsystem(definition.name)
        if find_knob(knob) or knob.upper() in published:
            found[definition.name] = " ".join((config.text(knob, daemon) or "").split("\n"))
    return found


class _Names:
    """Replaces word by word, so that a user keeps their group and a host its domain."""

    def __init__(self) -> None:
        self._words: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        self._ads: dict[int, Ad] = {}

    def word(self, word: str, kind: str) -> str:
        key = word.lower()
        if key not in self._words and key not in _KEPT and not key.isdecimal():
            self._counts[kind] += 1
            self._words[key] = f"{kind}{self._counts[kind]}"
        return self._words.get(key, word)

    def text(self, text: str, kind: str = "name") -> str:
        return _WORD.sub(lambda found: self.word(found[0], kind), text)

    def submitter(self, name: str) -> str:
        account, at, domain = name.partition("@")
        group, dot, user = account.rpartition(".")
        parts = self.text(group, "group"), dot, self.text(user, "user"), at
        return "".join(parts) + self.text(domain, "domain")

    def machine(self, name: str) -> str:
        host, dot, domain = name.partition(".")
        return self.text(host, "node") + dot + self.text(domain, "domain")

    def expression(self, text: str) -> str:
        return _QUOTED.sub(lambda found: f'"{self.text(found[1])}"', text)

    def ad(self, ad: Mapping[str, Value]) -> Ad:
        if id(ad) not in self._ads:
            self._ads[id(ad)] = {name: self._value(value) for name, value in ad.items()}
        return self._ads[id(ad)]

    def setting(self, name: str, value: str) -> str:
        daemon, knob = split_subsystem(name)
        declared, found = find_knob(knob), _OF_A_NAME.fullmatch(knob)
        if found and declared and declared.name.upper() != knob.upper():
            before, own, after = (part for part in found.groups() if part is not None)
            knob = before + self.text(own) + after
        value = self.text(value) if knob.upper() in _LISTING_NAMES else self.expression(value)
        return f"{daemon}{'.' * bool(daemon)}{knob} = {value}\n"

    def _value(self, value: Value) -> Value:
        if isinstance(value, Expression):
            return Expression(self.expression(value.text))
        return self.text(value) if isinstance(value, str) else value


def anonymised(clone: Clone) -> Clone:
    """Every word of every name and quoted text is replaced. Attributes keep their names."""
    names = _Names()
    submitters = {job.submitter: "" for job in clone.workload.listed}
    submitters = {name: names.submitter(name) for name in submitters}
    shapes = [s._replace(names=tuple(map(names.machine, s.names))) for s in clone.machines]
    for place, shape in enumerate(shapes):
        types = (each._replace(attributes=names.ad(each.attributes)) for each in shape.slot_types)
        shapes[place] = shape._replace(slot_types=tuple(types))
    jobs = [
        job._replace(
            submitter=submitters[job.submitter],
            attributes=names.ad(job.attributes),
            machine=job.machine and names.machine(job.machine),
        )
        for job in clone.workload.listed
    ]
    # The real names fixed the order of equal submitters. Without them, each seed draws one.
    settings = settings_in_force(clone).items()
    lines = (names.setting(*each) for each in settings if each[0].upper() != "SIM_SCHEDD_NAMES")
    return replace(
        clone,
        pool="a pool",
        settings=Source(SETTINGS, "".join(lines)),
        configs=(),
        sampled=NOT_SAMPLED,
        machines=tuple(shapes),
        accounts=tuple(s._replace(submitter=names.submitter(s.submitter)) for s in clone.accounts),
        setfactors=tuple((names.submitter(name), factor) for name, factor in clone.setfactors),
        workload=Replay(jobs),
        facts=(),
        observed=None,
    )
