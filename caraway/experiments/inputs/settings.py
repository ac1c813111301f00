"""The settings that a variant really runs with, and where each came from."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from caraway.condor.config import SUBSYSTEMS, Config, split_subsystem
from caraway.condor.knobs import find_knob
from caraway.experiments.inputs.assignments import assigned_knob
from caraway.text.counts import some_of
from caraway.text.source import Source

# Listed even where nothing sets them, since every answer depends on the pool's size.
_SIZE_KNOBS = ("SIM_MACHINES", "NUM_CPUS")


class Setting(NamedTuple):
    knob: str
    value: str
    # A file and line, or "default".
    origin: str
    # The line of the user's config that it overrides, if any.
    replaces: str


def effective_settings(
    config: Config, given: Sequence[Source], has_size: bool = True
) -> list[Setting]:
    """The modelled knobs that something sets, expanded. `given` is the user's own config.

    Without `has_size`, the pool's machines are not those that its config describes.
    """
    own_lines = {
        assigned_knob(line): f"{source.name}:{number}: {line.strip()}"
        for source in given
        for number, line in enumerate(source.text.splitlines(), start=1)
    }
    written = (each.name for each in config.macros if each.text or not each.by_template)
    sizes = _SIZE_KNOBS if has_size else ()
    settings = []
    for key, name in {name.upper(): name for name in (*sizes, *written)}.items():
        daemon, knob = split_subsystem(name)
        if find_knob(knob):
            origin = config.where(knob, daemon)
            is_own = origin.rpartition(":")[0] in (source.name for source in given)
            replaces = "" if is_own or origin == "default" else own_lines.get(key, "")
            settings.append(Setting(name, config.text(knob, daemon) or "", origin, replaces))
    return settings


def lines_in_force(config: Config, scenario_lines: list[str], changes: list[str]) -> list[str]:
    """The scenario's lines and the changes, without any that did not run.

    A scenario's line that a config file replaced gives way to that file's.
    """
    lines = [*(_as_run(config, line) for line in scenario_lines), *changes]
    last = {assigned_knob(line): place for place, line in enumerate(lines) if "$(" not in line}
    last.pop(None, None)
    return [
        line.strip()
        for place, line in enumerate(lines)
        if line.strip() and place >= last.get(assigned_knob(line), 0)
    ]


def _as_run(config: Config, line: str) -> str:
    knob = assigned_knob(line)
    if knob is None or not find_knob(split_subsystem(knob)[1]):
        return line
    name, _, written = line.partition("=")
    value = config.text(knob) or ""
    definition = config.macros.find(knob)
    unchanged = definition is None or definition.text == written.strip()
    return line if unchanged else f"{name.strip()} = {value}"


def shadowed_changes(config: Config, changes: Iterable[str]) -> list[str]:
    """A prefixed setting wins wherever it stands, which would make a what-if change nothing."""
    return [
        f"{config.where(knob, daemon)}: {daemon}.{knob} wins over {knob} in that daemon; "
        f"change {daemon}.{knob} instead"
        for knob in dict.fromkeys(filter(None, map(assigned_knob, changes)))
        for daemon in SUBSYSTEMS
        if config.macros.find(f"{daemon}.{knob}")
    ]


def _values(config: Config) -> dict[str, Setting]:
    return {each.knob.upper(): each for each in effective_settings(config, ())}


def differing_lines(config: Config, present: Config) -> list[str]:
    """What a whole new config sets otherwise than the present one."""
    before = {key: each.value for key, each in _values(present).items()}
    changed = (each for key, each in _values(config).items() if each.value != before.get(key))
    return [f"{each.knob} = {each.value}" for each in changed if each.origin != "default"]


def unset_knobs(name: str, config: Config, present: Config) -> list[str]:
    """A warning, since a file of just the changed lines is easily taken for a whole config."""
    kept = {key for key, each in _values(config).items() if each.origin != "default"}
    given = (each for each in _values(present).values() if each.origin != "default")
    lost = [each.knob for each in given if each.knob.upper() not in kept]
    return [f"{name} is a whole config, and does not set {some_of(lost)}"] if lost else []
