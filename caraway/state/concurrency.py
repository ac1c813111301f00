"""Concurrency limits: how much of each is in use, its cap, and the jobs that wait for it."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from caraway.condor.ads.ad import Expression
from caraway.condor.classad import ClassAd, try_evaluate
from caraway.condor.config import Config
from caraway.model.machines.limits import caps_of, limit_amounts, limits_in_use
from caraway.model.snapshots import MachineSnapshot, QueueGroup, QueueSnapshot

# A refusal says something of a cap only if it was made this shortly before the queue was read.
_RECENT_SECONDS = 900
_REFUSAL = re.compile(r"concurrency limit (.+) reached")


class LimitUse(NamedTuple):
    name: str
    used: float
    # HTCondor publishes no cap. It is known from the negotiator's config, where that can be read.
    cap: float | None
    # Idle jobs that ask for it, and those of them for which too little is left.
    waiting: int = 0
    blocked: int = 0
    # The smallest amount that the negotiator has lately refused.
    refused: float | None = None

    @property
    def is_reached(self) -> bool:
        return bool(self.blocked) or self.blocks(1)

    def blocks(self, amount: float) -> bool:
        if self.cap is not None:
            return self.used + amount > self.cap
        return self.refused is not None and amount >= self.refused


def limit_uses(
    machines: MachineSnapshot | None,
    queues: Iterable[QueueSnapshot] = (),
    config: Config | None = None,
) -> dict[str, LimitUse]:
    """By name, each limit that a slot holds or an idle job asks for."""
    asked = [
        (queue.time, group, amounts)
        for queue in queues
        for group in queue.groups
        if (amounts := limits_of(group))
    ]
    running: Counter[str] = Counter()
    for _, group, amounts in asked:
        if group.status == "running":
            running.update({name: amount * group.size for name, amount in amounts.items()})
    classes = machines.classes if machines else ()
    # Slots may have been saved without their limits, and a queue may be one of several.
    used = dict(running) | limits_in_use(slot for each in classes for slot in each.slots)
    caps = dict(machines.caps) if machines else {}
    if config:
        names = {*used, *(name for _, _, amounts in asked for name in amounts)}
        caps |= caps_of(names, lambda knob: _set_text(config, knob))
    uses = {name: LimitUse(name, amount, caps.get(name)) for name, amount in used.items()}
    idle = [each for each in asked if each[1].status == "idle"]
    for time, group, amounts in idle:
        is_recent = group.rejected is None or time - group.rejected <= _RECENT_SECONDS
        refusal = _REFUSAL.match(group.rejection) if is_recent else None
        for name, amount in amounts.items():
            use = uses.get(name) or LimitUse(name, 0, caps.get(name))
            if refusal and name in refusal[1].split(", "):
                use = use._replace(refused=min(amount, use.refused or amount))
            uses[name] = use._replace(waiting=use.waiting + group.size)
    for _, group, amounts in idle:
        for name, amount in amounts.items():
            if uses[name].blocks(amount):
                uses[name] = uses[name]._replace(blocked=uses[name].blocked + group.size)
    return dict(sorted(uses.items()))


def limits_of(group: QueueGroup) -> dict[str, float]:
    """What each of the jobs takes. Limits that depend on the slot are left out."""
    value = ClassAd(group.ad)["concurrencylimits"]
    if isinstance(value, Expression):
        value = try_evaluate(value.text, group.ad)
    return limit_amounts(value)


def _set_text(config: Config, knob: str) -> str | None:
    return config.text(knob, "NEGOTIATOR") if config.is_set(knob, "NEGOTIATOR") else None
