"""A clone with its names replaced, which gives the same figures."""

import re
from collections.abc import Mapping
from dataclasses import replace

from caraway.clone.model import NOT_SAMPLED, SETTINGS, Clone
from caraway.clone.pseudonyms import Pseudonyms
from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.config import Config, read_config, split_subsystem
from caraway.condor.knobs import find_knob
from caraway.text.source import Source
from caraway.twin.collector import table_places
from caraway.twin.spec import InitialAccount
from caraway.twin.startd.machine_shapes import MachineShape, shape_of
from caraway.twin.workload import Replay

_OF_A_NAME = re.compile(
    r"(GROUP_(?:QUOTA_DYNAMIC|QUOTA|PRIO_FACTOR|ACCEPT_SURPLUS|AUTOREGROUP)_|SIM_(?:FLOOR|CEILING)_"
    r"|CONCURRENCY_LIMIT_DEFAULT_)(.+)()|()(.+)(_LIMIT)",
    re.IGNORECASE,
)
_LISTING_NAMES = ("GROUP_NAMES", "UID_DOMAIN", "ACCOUNTANT_LOCAL_DOMAIN", "SIM_SCHEDD_NAMES")
_OF_AN_ATTRIBUTE = re.compile(
    r"(SCHEDD_ROUND_ATTR_|MACHINE_RESOURCE_|SYSTEM_PERIODIC_[a-z]+_)(.+?)(_REASON|_SUBCODE|)",
    re.IGNORECASE,
)
_LISTING_ATTRIBUTES = re.compile(r"_ATTRS$|_ATTRIBUTES$|^SYSTEM_PERIODIC_", re.IGNORECASE)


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


def anonymised(clone: Clone) -> Clone:
    """Every word of every name and quoted text is replaced, as are the site's own attributes."""
    config, listed = read_config(clone.sources), clone.workload.listed
    names = Pseudonyms(config.items("GROUP_NAMES", "NEGOTIATOR"))
    accounts = _accounts(clone, config)
    submitters = {name: names.submitter(name) for name in (*accounts, *dict(clone.setfactors))}
    machines = {name: names.machine(name) for shape in clone.machines for name in shape.names}
    slot_ads = (each.attributes for shape in clone.machines for each in shape.slot_types)
    ads = {id(ad): ad for ad in (*slot_ads, *(job.attributes for job in listed))}
    for value in (value for ad in ads.values() for value in ad.values()):
        if isinstance(value, str):
            names.value(value)
    new_ads = {key: _ad(names, ad) for key, ad in ads.items()}

    def shape_without_names(shape: MachineShape) -> MachineShape:
        types = [
            each._replace(
                attributes=new_ads[id(each.attributes)],
                assets={names.attribute(name): amount for name, amount in each.assets.items()},
            )
            for each in shape.slot_types
        ]
        own = tuple(machines[name] for name in shape.names)
        return shape._replace(slot_types=tuple(types), assets=shape_of(types).assets, names=own)

    jobs = [
        job._replace(
            submitter=submitters[job.submitter],
            attributes=new_ads[id(job.attributes)],
            machine=job.machine and names.machine(job.machine),
        )
        for job in listed
    ]
    lines = (_setting(names, *each) for each in settings_in_force(clone).items())
    return replace(
        clone,
        pool="a pool",
        settings=Source(SETTINGS, "".join(lines)),
        configs=(),
        sampled=NOT_SAMPLED,
        machines=tuple(map(shape_without_names, clone.machines)),
        accounts=tuple(each._replace(submitter=submitters[n]) for n, each in accounts.items()),
        setfactors=tuple((submitters[name], factor) for name, factor in clone.setfactors),
        workload=Replay(jobs),
        facts=(),
        observed=None,
    )


def _accounts(clone: Clone, config: Config) -> dict[str, InitialAccount]:
    """Everybody's, with the order that their real names gave them among equals."""
    given = {each.submitter: each for each in clone.accounts}
    everyone = list(dict.fromkeys([*(job.submitter for job in clone.workload.listed), *given]))
    schedds, domain = config.items("SIM_SCHEDD_NAMES"), config.text("UID_DOMAIN") or "example.org"
    full = {name: name if "@" in name else f"{name}@{domain}" for name in everyone}
    places = table_places([(full[name], schedd) for name in everyone for schedd in schedds])
    accounts = (given.get(name, InitialAccount(name)) for name in everyone)
    return {
        each.submitter: each._replace(
            places=each.places or tuple(places[full[each.submitter], schedd] for schedd in schedds)
        )
        for each in accounts
    }


def _ad(names: Pseudonyms, ad: Mapping[str, Value]) -> Ad:
    def value(old: Value) -> Value:
        if isinstance(old, Expression):
            return Expression(names.expression(old.text))
        return names.text(old) if isinstance(old, str) else old

    return {names.attribute(name): value(old) for name, old in ad.items()}


def _setting(names: Pseudonyms, name: str, value: str) -> str:
    daemon, knob = split_subsystem(name)
    declared = find_knob(knob)
    if knob.upper() in _LISTING_NAMES:
        value = names.text(value, "listed")
    elif not declared or declared.type == "expression" or _LISTING_ATTRIBUTES.search(knob):
        value = names.expression(value)
    if not declared:  # one of STARTD_ATTRS
        knob = names.attribute(knob)
    elif declared.name.upper() != knob.upper():
        if found := _OF_A_NAME.fullmatch(knob):
            before, own, after = (part for part in found.groups() if part is not None)
            knob = before + names.text(own, "listed") + after
        elif found := _OF_AN_ATTRIBUTE.fullmatch(knob):
            knob = found[1] + names.attribute(found[2]) + found[3]
    return f"{daemon}{'.' * bool(daemon)}{knob} = {value}\n"
