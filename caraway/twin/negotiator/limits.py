"""Concurrency limits: how much of each is in use, and whether a request may have more."""

from collections import defaultdict
from collections.abc import Mapping

from caraway.condor.ads.ad import Ad
from caraway.condor.config import Config
from caraway.condor.config.functions import number
from caraway.model.machines.limits import cap_knobs
from caraway.twin.notes import Notes
from caraway.twin.startd.slot import Limits

_DEFAULT = "CONCURRENCY_LIMIT_DEFAULT"


class ConcurrencyLimits:
    def __init__(self, config: Config, notes: Notes) -> None:
        self._config = config
        self._notes = notes
        self._maxima: dict[str, float] = {}
        self._in_use: defaultdict[str, float] = defaultdict(float)

    def recount(self, claims: Mapping[Limits, int]) -> None:
        """A limit that was ever in use stays listed."""
        self._in_use.update(dict.fromkeys(self._in_use, 0.0))
        for limits, count in claims.items():
            self.take(limits, count)

    def take(self, limits: Limits, claims: int = 1) -> None:
        for name, weight in limits:
            self._in_use[name] += weight * claims

    def first_reached(self, limits: Limits) -> str | None:
        for name, weight in limits:
            if self._in_use.get(name, 0.0) + weight > self._maximum(name, weight):
                return name
        return None

    def any_seen(self) -> bool:
        return bool(self._maxima)

    def attributes(self) -> Ad:
        return {f"ConcurrencyLimit_{k.replace('.', '_')}": v for k, v in self._in_use.items()}

    def _maximum(self, name: str, weight: float) -> float:
        if name not in self._maxima:
            knob = self._knob(name)
            value = number(self._config.text(knob, "NEGOTIATOR") or "")
            if value is None:
                self._notes.about_knob(knob, "NEGOTIATOR", f"{knob} is left out: it is no number")
                value = self._config.real(_DEFAULT, "NEGOTIATOR")
            elif not self._config.is_set(knob, "NEGOTIATOR"):
                own = cap_knobs(name)[0]
                self._notes.add("", f"jobs name the limit {name}, but no {own} caps them")
            self._maxima[name] = value
        if weight > self._maxima[name]:
            text = f"jobs that need {weight:g} of the limit {name} can never run"
            self._notes.about_knob(self._knob(name), "NEGOTIATOR", text)
        return self._maxima[name]

    def _knob(self, name: str) -> str:
        return next((k for k in cap_knobs(name) if self._config.is_set(k, "NEGOTIATOR")), _DEFAULT)
