"""The settings that a sampled pool's daemons gave, as config lines for its twin."""

from collections.abc import Iterator
from typing import NamedTuple

from caraway.clone.model import NOT_SAMPLED, Basis, Fact
from caraway.condor.config import Config, read_config, split_subsystem
from caraway.errors import InputError
from caraway.state import PoolState
from caraway.state.config import knob_changes
from caraway.text.counts import some_of
from caraway.text.source import Source

# Every schedd sets these, and a clone has no job that they govern.
_OF_SLOTLESS_JOBS = ("START_LOCAL_UNIVERSE", "START_SCHEDULER_UNIVERSE")


class SampledConfig(NamedTuple):
    # Read after the config files, it makes them say what the daemons did.
    lines: Source = NOT_SAMPLED
    # In upper case, with those that are at their defaults.
    knobs: frozenset[str] = frozenset()
    facts: tuple[Fact, ...] = ()


def sampled_config(state: PoolState, files: Config, since: int) -> SampledConfig:
    """As of the state's time, which is the end of the period that begins at `since`."""
    state.given_config = files
    if not state.daemon_configs or state.config is None:
        return SampledConfig()
    lines = dict(_differences(files, state.config))
    kinds = ", ".join(sorted({each.kind for each in state.daemon_configs}))
    facts = [Fact("known", "Settings", f"as the pool's daemons gave them: {kinds}")]
    changed = (each.knob for each in knob_changes(state.history, state.pool, since, state.time))
    refused = [name for name, line in lines.items() if not _is_accepted(line)]
    replaced = [name for name in lines if name not in refused and files.macros.find(name)]
    notes: list[tuple[Basis, list[str], str]] = [
        ("known", replaced, "the daemons' values count, and not those of the config"),
        ("assumed", list(dict.fromkeys(changed)), "changed in the period; the last value is used"),
        ("assumed", refused, "the twin cannot take the daemons' values"),
    ]
    facts += [Fact(basis, "Settings", f"{some_of(n)}: {text}") for basis, n, text in notes if n]
    knobs = {knob.upper() for each in state.daemon_configs for knob in each.knobs}
    text = "\n".join(line for name, line in lines.items() if name not in refused)
    known = frozenset(knobs.difference(map(str.upper, refused)))
    return SampledConfig(Source(NOT_SAMPLED.name, text), known, tuple(facts))


def _differences(files: Config, wanted: Config) -> Iterator[tuple[str, str]]:
    """Each name whose value differs, and the line that gives it the wanted one."""
    for name in dict.fromkeys(each.name for each in (*files.macros, *wanted.macros)):
        if name not in _OF_SLOTLESS_JOBS and files.macros.find(name) != wanted.macros.find(name):
            daemon, knob = split_subsystem(name)
            text = wanted.text(knob, daemon) or ""
            if text != (files.text(knob, daemon) or ""):
                yield name, f"{name} = {' '.join(text.splitlines()).replace('$', '$(DOLLAR)')}"


def _is_accepted(line: str) -> bool:
    try:
        read_config([Source(NOT_SAMPLED.name, line)])
    except InputError:
        return False
    return True
