"""The slots that NEGOTIATOR_SLOT_CONSTRAINT keeps from the negotiator."""

from caraway.condor.classad import examine
from caraway.twin.environment import Environment
from caraway.twin.expressions import inputs_of
from caraway.twin.startd.fleet import Fleet
from caraway.twin.startd.slot_ads import class_ad

_KNOB = "NEGOTIATOR_SLOT_CONSTRAINT"


def apply_slot_constraint(env: Environment, fleet: Fleet) -> None:
    """It is tried once, on the empty slots."""
    text = env.config.text(_KNOB, "NEGOTIATOR")
    if not text:
        return
    fleet.tell_apart(inputs_of([text], fleet.definitions).names)
    verdicts = {k: examine(text, class_ad(k), now=env.clock.start) for k in fleet.empty_classes}
    refused = {kind: verdict for kind, verdict in verdicts.items() if not verdict.holds}
    missing = list(dict.fromkeys(name for verdict in refused.values() for name in verdict.missing))
    if missing and len(refused) == len(verdicts):
        # It describes the site's real machines, which the made-up ones are to stand for.
        note = (
            f"{_KNOB} is left out, as no slot has {', '.join(missing[:5])}; to put it in force, "
            f"add lines such as {missing[0]} = VALUE and "
            f"STARTD_ATTRS = $(STARTD_ATTRS) {missing[0]}"
        )
        env.notes.about_knob(_KNOB, "NEGOTIATOR", note)
    else:
        fleet.hide(set(refused))
