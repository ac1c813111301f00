"""The ring of slots behind a Recent value, for the twin and for reading real daemons alike."""

from typing import NamedTuple

from caraway.condor.config import Config

WINDOW_KNOB = "STATISTICS_WINDOW_SECONDS"
QUANTUM_KNOB = "STATISTICS_WINDOW_QUANTUM"
_DAEMON_CORE_WINDOW_KNOB = "DCSTATISTICS_WINDOW_SECONDS"


class RecentWindow(NamedTuple):
    """In seconds. A schedd has two rings: its own, for job counters, and DaemonCore's."""

    window: int
    quantum: int

    def slots(self, daemon_core: bool = False) -> int:
        """The schedd's own ring rounds down and DaemonCore's rounds up."""
        whole, rest = divmod(self.window, self.quantum)
        return max(1, whole + 1 if daemon_core and rest else whole)

    def covered_seconds(self, daemon_core: bool = False) -> int:
        """The time that the ring covers just before its oldest slot is dropped."""
        return self.slots(daemon_core) * self.quantum

    def drop(self, daemon_core: bool = False) -> float:
        """The share of a steady Recent value that goes with the oldest slot."""
        return 1 / self.slots(daemon_core)


def quantum_knob(config: Config, daemon_core: bool = False) -> str:
    """The knob that decides a schedd's quantum in this config."""
    suffixes = ("DAEMONCORE", "DC") if daemon_core else ("SCHEDULER", "SCHEDD")
    knobs = (f"{QUANTUM_KNOB}_{suffix}" for suffix in suffixes)
    return next((knob for knob in knobs if config.is_set(knob, "SCHEDD")), QUANTUM_KNOB)


def configured_window(config: Config, daemon_core: bool = False) -> RecentWindow:
    window = config.integer(WINDOW_KNOB, "SCHEDD")
    if daemon_core and config.is_set(_DAEMON_CORE_WINDOW_KNOB, "SCHEDD"):
        own = config.integer(_DAEMON_CORE_WINDOW_KNOB, "SCHEDD")
        window = own if own >= 0 else window
    return RecentWindow(window, config.integer(quantum_knob(config, daemon_core), "SCHEDD"))
