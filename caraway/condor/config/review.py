"""Check the modelled knobs of a config, and sort the rest into ignored and misspelt."""

import re
from difflib import get_close_matches

from caraway.condor.classad import parse
from caraway.condor.config.functions import number
from caraway.condor.config.macros import Definition, other_defaults, split_subsystem
from caraway.condor.config.references import LimitError
from caraway.condor.config.settings import READ_WITH_ATOF, BrokenExpression, Config
from caraway.condor.knobs import KNOBS, Knob, find_knob
from caraway.errors import InputError, located

MAX_NOTES = 100
# Comparing names is slow, and no hand-written config has this many.
MAX_NAMES_COMPARED = 1000

_SIMILARITY = 0.8
# The schedd logs one of these that does not parse, and carries on without it.
_SCHEDD_POLICY = re.compile(r"SYSTEM_PERIODIC_(?!\w*_NAMES$)\w+", re.IGNORECASE)
_WHOLE_NAMES = {knob.name.upper(): knob.name for knob in KNOBS if not knob.family}
_PREFIXES = [knob.name for knob in KNOBS if knob.family]
# Real knobs that look like misspellings of modelled ones.
_LOOKALIKES = {
    "FORCE_NEGOTIATOR_SLOT_WEIGHT",
    "MAX_NUM_CPUS",
    "DC_DAEMON_LIST",
    "DEFRAG_DRAINING_START_EXPR",
    "DEFRAG_UPDATE_INTERVAL",
    "MAX_PERIODIC_EXPR_INTERVAL",
    "NEGOTIATOR_JOB_CONSTRAINT",
    "NEGOTIATOR_SLOT_POOLSIZE_CONSTRAINT",
    "PREEMPTION_RANK_STABLE",
    "PREEMPTION_REQUIREMENTS_STABLE",
    "STARTD_SLOT_ATTRS",
    "STARTER_UPDATE_INTERVAL",
    "SYSTEM_STARTD_ATTRS",
    "REMOVE_SIGNIFICANT_ATTRIBUTES_REGEX",
    "SOFT_UID_DOMAIN",
    "STARTD",
    "STARTER",
    "VM_MEMORY",
}


def review(config: Config) -> None:
    """Raises InputError for a bad value, and fills in `config.ignored` and `config.notes`."""
    # The user's own lines come first, since a template only passes their mistakes on.
    definitions = sorted(config.macros, key=lambda definition: definition.by_template)
    others = []
    for definition in definitions:
        subsystem, name = split_subsystem(definition.name)
        if knob := find_knob(name):
            _check(config, knob, name, subsystem)
        elif not definition.by_template:
            others.append(definition)
    _look_up_slot_attributes(config)
    # A macro that a modelled knob or an `if` was built from has had its effect.
    used = config.macros.looked_up
    others = [definition for definition in others if definition.name.upper() not in used]
    mentioned = _mentioned(definitions)
    for place, definition in enumerate(others):
        _check_for_loops(config, definition.name)
        config.ignored.append(definition.name)
        if place < MAX_NAMES_COMPARED and definition.name.upper() not in mentioned:
            config.notes.extend(_explain(definition))
    config.ignored.extend(
        f"use {use.category} : {use.name}" for use in config.templates if not use.modelled
    )
    if len(config.notes) > MAX_NOTES:
        config.notes[MAX_NOTES:] = [f"and {len(config.notes) - MAX_NOTES} more notes on the config"]


def suggest_knob(name: str) -> str | None:
    """The modelled knob that `name` is probably a misspelling of."""
    if len(name) > 100 or name.upper() in _LOOKALIKES or name.upper() in other_defaults():
        return None
    if close := get_close_matches(name.upper(), _WHOLE_NAMES, n=1, cutoff=_SIMILARITY):
        return _WHOLE_NAMES[close[0]]
    for prefix in sorted(_PREFIXES, key=len, reverse=True):
        *words, rest = name.split("_", prefix.count("_"))
        if get_close_matches("_".join(words).upper() + "_", [prefix], cutoff=_SIMILARITY):
            return prefix + rest
    limit, _, last = name.rpartition("_")
    if (
        limit
        and last.upper() != "LIMITS"
        and get_close_matches(last.upper(), ["LIMIT"], 1, _SIMILARITY)
    ):
        return f"{limit}_LIMIT"
    return None


def _look_up_slot_attributes(config: Config) -> None:
    """Mark as used the macros that STARTD_ATTRS lists, for all slots or for one."""
    lists = ["STARTD_EXPRS", "STARTD_ATTRS"]
    lists += [name for name in config.names("SLOT", "STARTD") if name.upper().endswith("D_ATTRS")]
    listed = {name.upper() for knob in lists for name in config.items(knob, "STARTD")}
    listed.add("STARTD_ATTRS")
    for definition in config.macros:
        name = split_subsystem(definition.name)[1].upper()
        if re.sub(r"^SLOT[0-9]+_", "", name) in listed:
            config.macros.looked_up.add(definition.name.upper())
            config.text(name, "STARTD")


def _check(config: Config, knob: Knob, name: str, subsystem: str) -> None:
    is_text = knob.type in ("text", "list") and not _SCHEDD_POLICY.fullmatch(name)
    if is_text or not config.is_set(name, subsystem):
        _note_undefined(config, name, subsystem)
        return
    with located(config.where(name, subsystem)):
        config.macros.charge_evaluation(config.macros.value(name, subsystem) or "")
    if knob.type == "integer":
        config.integer(name, subsystem)
    elif knob.type == "real":
        config.real(name, subsystem)
    elif knob.type == "boolean":
        config.boolean(name, subsystem)
    else:
        _check_expression(config, knob, name, subsystem)
    _note_undefined(config, name, subsystem)
    text = config.text(name, subsystem) or ""
    if name.upper() in READ_WITH_ATOF and number(text) != (value := config.real(name, subsystem)):
        config.notes.append(
            f"{config.where(name, subsystem)}: {name} = {text[:60]} counts as {value:g},"
            " since the negotiator reads only the number that it starts with"
        )


def _note_undefined(config: Config, name: str, subsystem: str) -> None:
    definition = config.macros.find(name, subsystem)
    undefined = config.macros.undefined_in(name, subsystem)
    if definition and undefined and not definition.by_template:
        config.notes.append(
            f"{definition.where}: {name} uses $({undefined[0]}), which is not defined here"
            " and so counts as empty"
        )


def _check_expression(config: Config, knob: Knob, name: str, subsystem: str) -> None:
    try:
        parse(config.text(name, subsystem) or "")
    except InputError as error:
        undefined = config.macros.undefined_in(name, subsystem)
        definition = config.macros.find(name, subsystem)
        if definition and undefined:
            # Policies lean on macros from other files and from HTCondor's own defaults.
            config.notes.append(
                f"{definition.where}: {name} needs $({undefined[0]}), which is not defined here, "
                "so its default is used"
            )
        elif definition and _SCHEDD_POLICY.fullmatch(name):
            config.broken.append(BrokenExpression(name, definition.where, str(error)))
            config.notes.append(
                f"{definition.where}: {name} is no ClassAd expression ({error}), and is ignored"
            )
        else:
            raise config.refusal(name, subsystem, f"a ClassAd expression ({error})") from None
        config.macros.assign(definition._replace(text=knob.default or ""))


def _check_for_loops(config: Config, name: str) -> None:
    try:
        config.text(name)
    except LimitError:
        raise
    except InputError:
        # A daemon would object only if it read this knob, and the twin never does.
        return


def _mentioned(definitions: list[Definition]) -> set[str]:
    texts = (definition.text.upper() for definition in definitions)
    return {name for text in texts for name in re.findall(r"\$\(([\w.]+)", text)}


def _explain(definition: Definition) -> list[str]:
    _, name = split_subsystem(definition.name)
    prefix, dot, rest = name.partition(".")
    start = f"{definition.where}: {definition.name} is ignored"
    if dot and find_knob(rest):
        return [f"{start}: it is for the daemon named {prefix}, and the twin has no such daemon"]
    suggestion = suggest_knob(name)
    return [f"{start}; did you mean {suggestion}?"] if suggestion else []
