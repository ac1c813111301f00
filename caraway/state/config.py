"""A pool's settings: as its daemons gave them, and where they did not, as files say."""

from collections.abc import Iterable
from itertools import groupby, pairwise
from typing import NamedTuple

from caraway.condor.config import Config, read_config, split_subsystem
from caraway.condor.config.macros import Definition, Macros
from caraway.condor.daemon_knobs import is_asked_of, is_default
from caraway.errors import InputError
from caraway.model.history import History
from caraway.model.records import DaemonConfig, PoolInfo
from caraway.text.source import Source


class KnobChange(NamedTuple):
    time: int
    kind: str
    name: str
    knob: str
    # None where the knob was, or is, not set.
    old: str | None
    new: str | None


def knob_changes(
    history: History, pool: str, start: int | None = None, end: int | None = None
) -> list[KnobChange]:
    """In time order. A daemon's first config is no change."""
    changes = []
    configs = sorted(history.configs(pool, end), key=lambda each: each[:3])
    for _, versions in groupby(configs, lambda each: each[:2]):
        for old, new in pairwise(versions):
            before, after = ({k.upper(): v for k, v in each.knobs.items()} for each in (old, new))
            changes += [
                KnobChange(new.time, new.kind, new.name, knob, before.get(knob), after.get(knob))
                for knob in before | after
                if before.get(knob) != after.get(knob) and (start is None or new.time >= start)
            ]
    return sorted(changes, key=lambda change: change[:4])


def newest_configs(history: History, pool: str, end: int | None) -> list[DaemonConfig]:
    """Each daemon's last by then, sorted by kind and name."""
    newest = {each[:2]: each for each in history.configs(pool, end)}
    return [newest[key] for key in sorted(newest)]


def own_config(info: PoolInfo | None) -> Config | None:
    """The lines that a simulated pool was made from."""
    try:
        return (
            read_config([Source(info.name, info.config_lines)])
            if info and info.config_lines
            else None
        )
    except InputError:
        return None


def joined_config(sampled: Iterable[DaemonConfig], stand_in: Config | None) -> Config | None:
    """What the first daemon of each kind said, and the stand-in for the knobs of other kinds.

    A daemon tells its defaults too. Those that are Caraway's own count as not set.
    """
    first = {each.kind: each for each in reversed(list(sampled))}
    if not first:
        return stand_in
    macros = Macros()
    for definition in stand_in.macros if stand_in else ():
        knob = split_subsystem(definition.name)[1]
        if not any(is_asked_of(kind, knob) for kind in first):
            macros.assign(definition)
    for kind, name, _, knobs in first.values():
        for knob, text in knobs.items():
            if not is_default(knob, text):
                macros.assign(Definition(knob, text.replace("$", "$(DOLLAR)"), f"{kind} {name}"))
    return Config(macros, stand_in.templates if stand_in else [], [])
