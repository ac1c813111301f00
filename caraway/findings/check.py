"""What a check declares, and what it reports."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from caraway.condor.config import Config
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Severity, Threshold, Thresholds
from caraway.text.times import format_time

Evidence = dict[str, float | str | Sequence[float | str] | None]


class Observation(NamedTuple):
    """One case that a check found. `remedy` is config lines, with advice as comments."""

    severity: Severity
    name: str
    summary: str
    evidence: Evidence
    remedy: str
    since: int | None = None
    # The kind of the daemon named, where that is not the check's own.
    kind: str = ""
    # Why the check cannot tell whether the name, or with "*" any name, has the fault.
    undecided: str = ""

    @classmethod
    def unknown(cls, name: str, cause: str) -> "Observation":
        """It is no finding, but an alert that fires is not resolved."""
        return cls("info", name, "", {}, "", undecided=cause)


@dataclass(frozen=True, slots=True)
class Check:
    """`kind` and `metrics` are the chart that shows it; `reads` is what `Inspection.hour` holds."""

    id: str
    help: str
    cause: str
    kind: str
    metrics: tuple[str, ...]
    scenario: str | None = None
    reads: Mapping[str, Iterable[str]] = field(default_factory=dict)
    thresholds: Sequence[Threshold] = ()
    in_pool: Callable[[Inspection], Iterable[Observation]] = lambda pool: ()
    in_config: Callable[[Config, Thresholds], Iterable[Observation]] = lambda config, limits: ()
    # Whether samples can hide it, so that a pool stored with its config is judged by that too.
    can_hide: bool = False
    # Findings of which this one is a symptom, and beside which it is left out: any in the pool,
    # or one about the same daemon.
    symptom_of: tuple[str, ...] = ()
    symptom_of_own: tuple[str, ...] = ()
    # Whether it is found by a sudden change, which an alert then keeps in sight.
    needs_onset: bool = False
    # A page that says more than that chart, and its parameter that takes the finding's name.
    own_page: tuple[str, str] | None = None

    def default_thresholds(self) -> list[Threshold]:
        return [
            each._replace(signal=each.signal or self.id, kind=each.kind or self.kind)
            for each in self.thresholds
        ]

    def observe(self, pool: Inspection) -> list[Observation]:
        if seen := list(self.in_pool(pool)):
            return seen
        configs = pool.judged_configs or ([pool.config] if self.can_hide and pool.config else [])
        found = [each for config in configs for each in self.in_config(config, pool.thresholds)]
        return list({each.name: each for each in reversed(found)}.values())


@dataclass(frozen=True, slots=True)
class Finding:
    """`name` is a daemon or submitter, or for a config the knob. `since` is when it began."""

    id: str
    severity: Severity
    name: str
    summary: str
    evidence: Evidence
    remedy: str
    cause: str
    kind: str
    metrics: tuple[str, ...]
    scenario: str | None = None
    since: int | None = None
    undecided: str = ""

    @property
    def key(self) -> tuple[str, str, str]:
        """Tells it from the pool's other findings, and stays the same while its fault lasts."""
        return self.id, self.kind, self.name

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "severity": self.severity,
            "name": self.name,
            "summary": self.summary,
            "evidence": self.evidence,
            "remedy": self.remedy,
        }


def finding(check: Check, seen: Observation) -> Finding:
    began: Evidence = {} if seen.since is None else {"since": format_time(seen.since)}
    own = seen._replace(evidence=seen.evidence | began, kind=seen.kind or check.kind)._asdict()
    return Finding(
        check.id, cause=check.cause, metrics=check.metrics, scenario=check.scenario, **own
    )
