"""What the config says about the schedd's two statistics collections."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from caraway.condor.config import Config
from caraway.model.recent_window import configured_window, quantum_knob
from caraway.twin.notes import Notes
from caraway.twin.stats.ring import Window, bookkeeping_levels

_UNLISTABLE = {name.lower() for prefix in ("", "DC") for name in bookkeeping_levels(prefix)}


@dataclass(frozen=True, slots=True)
class Detail:
    """One collection's part of STATISTICS_TO_PUBLISH and STATISTICS_TO_PUBLISH_LIST."""

    level: int
    recent: bool = True
    omit_zeros: bool = False
    listed: frozenset[str] = frozenset()
    # If given, the only attributes that anyone will read.
    wanted: frozenset[str] | None = None

    def mask(self, levels: Mapping[str, int]) -> list[bool]:
        """For each attribute, whether it is published."""
        return [self._shows(name, level) for name, level in levels.items()]

    def _shows(self, name: str, level: int) -> bool:
        if "Recent" in name and not self.recent:
            return False
        # Whether a zero is omitted depends on another attribute.
        if not (self.wanted is None or name in self.wanted or self.omit_zeros):
            return False
        return level <= self.level or name.lower() in self.listed


@dataclass(frozen=True, slots=True)
class StatsSettings:
    job_window: Window
    job_detail: Detail
    daemon_window: Window
    daemon_detail: Detail


def read_stats_settings(
    config: Config, notes: Notes, wanted: frozenset[str] | None = None
) -> StatsSettings:
    return StatsSettings(
        _job_window(config, notes),
        replace(_detail(config, {"SCHEDD", "SCHEDULER"}, level=1), wanted=wanted),
        _daemon_window(config),
        replace(_detail(config, {"DC", "DAEMONCORE"}, level=0), wanted=wanted),
    )


def _job_window(config: Config, notes: Notes) -> Window:
    """This ring's size rounds down, yet it publishes the window as configured."""
    ring, knob = configured_window(config), quantum_knob(config)
    quantum, seconds, slots = ring.quantum, ring.window, ring.slots()
    source = knob if config.is_set(knob, "SCHEDD") else "STATISTICS_WINDOW_SECONDS"
    if quantum > seconds:
        notes.about_knob(
            source,
            "SCHEDD",
            f"the quantum of {quantum} s is larger than the window of {seconds} s, so Recent "
            f"counters have one slot and fall to 0 every {quantum} s",
        )
    elif seconds % quantum:
        notes.about_knob(
            source,
            "SCHEDD",
            f"the quantum of {quantum} s does not divide the window of {seconds} s, so Recent job "
            f"counters cover at most {ring.covered_seconds()} s while RecentWindowMax says "
            f"{seconds}",
        )
    return Window(quantum, slots, seconds)


def _daemon_window(config: Config) -> Window:
    """This ring's size rounds up, and it publishes what it really covers."""
    ring = configured_window(config, daemon_core=True)
    covered = ring.covered_seconds(daemon_core=True) if ring.window else 0
    return Window(ring.quantum, ring.slots(daemon_core=True), covered)


def _detail(config: Config, names: set[str], level: int) -> Detail:
    listed = frozenset(map(str.lower, config.items("STATISTICS_TO_PUBLISH_LIST", "SCHEDD")))
    listed -= _UNLISTABLE
    default = Detail(level, listed=listed)
    items = re.findall(r"[^\s,]+", (config.text("STATISTICS_TO_PUBLISH", "SCHEDD") or "").upper())
    if not items:
        return default
    detail = off = Detail(0, recent=False, listed=listed)
    for item in items:
        name, _, options = item.partition(":")
        if name in names or name in ("ALL", "DEFAULT"):
            detail = off if options == "NONE" else _with_options(default, options)
    return detail


def _with_options(detail: Detail, options: str) -> Detail:
    wanted = True
    for option in options:
        if option == "!":
            wanted = False
        elif option in "0123":
            detail = replace(detail, level=int(option))
        elif option == "R":
            detail = replace(detail, recent=wanted)
        elif option == "Z":
            detail = replace(detail, omit_zeros=wanted)
    return detail
