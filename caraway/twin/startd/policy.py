"""The attributes that a config gives a slot: its policy, and those of STARTD_ATTRS."""

import re

from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.classad import evaluate, parse
from caraway.condor.config import Config
from caraway.errors import InputError
from caraway.twin.expressions import inputs_of
from caraway.twin.notes import Notes

_POLICY = {
    "START": "Start",
    "RANK": "Rank",
    "SLOT_WEIGHT": "SlotWeight",
    "MAXJOBRETIREMENTTIME": "MaxJobRetirementTime",
    "MachineMaxVacateTime": "MachineMaxVacateTime",
    **{
        name: name
        for name in """PREEMPT WANT_SUSPEND WANT_VACATE WANT_HOLD WANT_HOLD_REASON
            WANT_HOLD_SUBCODE""".split()  # noqa: SIM905
    },
}
_OTHER_ROLES = {"collector", "negotiator", "schedd"}


class StartdPolicy:
    def __init__(self, config: Config, notes: Notes) -> None:
        self._config = config
        self._notes = notes
        self._knobs = dict(_POLICY)
        names = config.names("SLOT", "STARTD")
        self.varies_by_slot = any(re.match(r"SLOT[0-9]+_", name.upper()) for name in names)
        daemons = {name.lower() for name in config.items("DAEMON_LIST")}
        if daemons & _OTHER_ROLES and "startd" not in daemons:
            # Sites switch the startd off twice over, on their central managers and schedds.
            del self._knobs["START"]
            if (config.text("START", "STARTD") or "true").lower() != "true":
                text = "START is left out, as DAEMON_LIST runs no startd here"
                notes.about_knob("START", "STARTD", text)

    def attributes(self, slot_type: int, slot_id: int) -> Ad:
        config, by_type = self._config, f"SLOT_TYPE_{slot_type}_"
        ad: Ad = {}
        prefixes = (f"SLOT{slot_id}_", by_type, "")
        lists = (*(f"{prefix}STARTD_ATTRS" for prefix in prefixes), "STARTD_EXPRS")
        for name in [name for knob in lists for name in config.items(knob, "STARTD")]:
            knob = self._first_set(name, prefixes)
            try:
                ad |= {name: self._value(knob)} if knob else {}
            except InputError:
                text = f"{name} is left out of the slot ads: it is not a ClassAd expression"
                self._notes.about_knob(knob or name, "STARTD", f"{text} (quote a string)")
        for name, attribute in self._knobs.items():
            if knob := self._first_set(name, (by_type, "")):
                try:
                    ad[attribute] = self._value(knob)
                except InputError as error:
                    accepted = f"a ClassAd expression ({error})"
                    raise config.refusal(knob, "STARTD", accepted) from None
        return ad

    def _first_set(self, name: str, prefixes: tuple[str, ...]) -> str | None:
        knobs = (prefix + name for prefix in prefixes)
        return next((knob for knob in knobs if self._config.is_set(knob, "STARTD")), None)

    def _value(self, knob: str) -> Value:
        return constant_or_expression(self._config.text(knob, "STARTD") or "")


def constant_or_expression(text: str) -> Value:
    parse(text)
    inputs = inputs_of([text])
    return (
        Expression(" ".join(text.split("\n"))) if inputs.names or inputs.clock else evaluate(text)
    )
