"""The levels at which a measured signal becomes a finding."""

from typing import Literal, NamedTuple

Severity = Literal["info", "warning", "critical"]
SEVERITIES: tuple[Severity, ...] = ("info", "warning", "critical")


class Threshold(NamedTuple):
    """A signal above a level has that severity. A level of None is never reached."""

    unit: str
    help: str
    info: float | None = None
    warning: float | None = None
    critical: float | None = None
    # Where a check leaves these out, they are its own id and kind.
    signal: str = ""
    kind: str = ""

    @property
    def levels(self) -> dict[Severity, float]:
        levels = zip(SEVERITIES, (self.info, self.warning, self.critical), strict=True)
        return {severity: level for severity, level in levels if level is not None}

    @property
    def lowest(self) -> float:
        return min(self.levels.values(), default=float("inf"))

    def severity(self, value: float) -> Severity | None:
        passed = [severity for severity, level in self.levels.items() if value > level]
        return passed[-1] if passed else None


class Thresholds(NamedTuple):
    rows: tuple[Threshold, ...]

    def of(self, signal: str, kind: str) -> Threshold:
        return next(row for row in self.rows if (row.signal, row.kind) == (signal, kind))
