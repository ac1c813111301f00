"""The settings that a pool's ads show, for the knobs that its config was not given for."""

from collections.abc import Sequence

import numpy as np

from caraway.analysis.recent.inference import RING_ATTRIBUTES, infer_ring
from caraway.clone.figures import Period
from caraway.clone.model import SETTINGS, Basis, Fact
from caraway.clone.reading.daemon_config import SampledConfig
from caraway.condor.config import SUBSYSTEMS, Config, read_config
from caraway.condor.knobs import find_knob
from caraway.model.history import History
from caraway.model.samples import NO_TIMES, Positions, Samples, Values
from caraway.state import PoolState
from caraway.text.source import Source

_CYCLE = (
    *("Period", "Duration", "Phase1Duration", "Phase2Duration", "TotalSlots", "TrimmedSlots"),
    *("ActiveSubmitterCount", "Matches", "Rejections"),
)
_UPDATES = "UpdateSequenceNumber"
_LEAST_CYCLES, _LEAST_GAPS = 3, 5
# Whole seconds at both ends, and timers that fire late.
_TIMER_SLACK = 2
# A schedd asks for a cycle within SCHEDD_MIN_INTERVAL of a submission.
_ASKING_SECONDS = 6
_DAY = 86400


class CloneSettings:
    """Gathers config lines, and the facts of the whole clone."""

    def __init__(self, given: Config, stored: str, sampled: SampledConfig) -> None:
        """`given` includes the `sampled` lines, and the `stored` ones that a simulated pool has."""
        self.given, self.stored, self.sampled = given, stored, sampled
        self.facts: list[Fact] = []
        self.values: dict[str, str] = {}

    def is_given(self, knob: str) -> bool:
        is_set = any(self.given.is_set(knob, daemon) for daemon in ("", *SUBSYSTEMS))
        return is_set or knob.upper() in self.sampled.knobs

    def number(self, knob: str) -> float:
        """As it stands so far."""
        known = self.values.get(knob)
        return self.given.real(knob, "NEGOTIATOR") if known is None else float(known)

    def set(self, knob: str, value: float | str, basis: Basis | None = None, why: str = "") -> None:
        """Unless the config has it. With a `basis` it is listed as a fact."""
        if self.is_given(knob):
            return
        if not isinstance(value, str) and (declared := find_knob(knob)):
            value = min(max(value, declared.low or 0), declared.high or value)
        self.values[knob] = value if isinstance(value, str) else f"{value:.10g}"
        if basis:
            self.note(basis, "Settings", f"{knob} = {self.values[knob]}, {why}")

    def note(self, basis: Basis, subject: str, text: str) -> None:
        self.facts.append(Fact(basis, subject, text))

    def note_defaults(self, knobs: Sequence[str]) -> None:
        left = [knob for knob in knobs if knob not in self.values and not self.is_given(knob)]
        listed = "".join(f"{knob} = {self.given.text(knob)}, " for knob in left)
        self.note("assumed", "Settings", f"{listed}HTCondor's defaults for any other knob")

    def text(self) -> str:
        lines = (f"{knob} = {value}\n" for knob, value in self.values.items())
        return "".join(lines) + self.stored

    def config(self, configs: Sequence[Source]) -> Config:
        """As a twin would have it now, with the pool's own `configs`."""
        return read_config([Source(SETTINGS, self.text()), *configs, self.sampled.lines])


def read_cycles(history: History, pool: str, period: Period) -> Samples:
    """Of the negotiator with the most, from an hour before the period."""
    start, end = period[0] - 3600, period[1]
    names = history.names(pool, "cycle", start, end)
    each = [history.read(pool, "cycle", name, _CYCLE, start, end) for name in names]
    cycles = max(each, key=len, default=Samples(NO_TIMES, {}))
    state = PoolState(history, pool, end)
    if state.is_polled and (ads := state.ads("negotiator", ())):
        # It publishes a cycle minutes later, and a period's clone must stay as it is.
        return cycles.rows(~(cycles.times + cycles["Duration"] > max(ad.time for ad in ads)))
    return cycles


def infer_cycle_timing(settings: CloneSettings, cycles: Samples, submissions: Values) -> None:
    """A cycle that a submission asked for shows the delay, and any other shows the interval."""
    cycles = cycles.rows((cycles["Period"] > 0) & (cycles["Duration"] >= 0))
    pause = cycles["Period"] - cycles["Duration"]
    began = cycles.times.astype(np.float64)
    last_end = began - pause

    def submitted(since: Values, until: Values) -> Positions:
        return np.searchsorted(submissions, until, "right") - np.searchsorted(submissions, since)

    asked = pause[submitted(last_end + 1, began - _ASKING_SECONDS) > 0]
    unasked = cycles["Period"][submitted(last_end - _ASKING_SECONDS, began) == 0]
    if len(asked) >= _LEAST_CYCLES:
        why = f"the pause before {len(asked):,} cycles that a submission had asked for"
        _set_timer(settings, "NEGOTIATOR_CYCLE_DELAY", float(np.quantile(asked, 0.25)), why)
    elif len(pause) and pause.min() < settings.number("NEGOTIATOR_CYCLE_DELAY") - _TIMER_SLACK:
        _set_timer(settings, "NEGOTIATOR_CYCLE_DELAY", pause.min(), "the shortest pause seen")
    if len(unasked) >= _LEAST_CYCLES:
        why = f"the period of {len(unasked):,} cycles that no submission had asked for"
        # Other events ask for cycles too, and timers are often late but never early.
        usual = unasked[
            np.abs(unasked - np.quantile(unasked, 0.75, method="nearest")) <= _TIMER_SLACK
        ]
        _set_timer(settings, "NEGOTIATOR_INTERVAL", float(np.quantile(usual, 0.25)), why)


def infer_statistics(settings: CloneSettings, history: History, pool: str, period: Period) -> None:
    start, end = max(period[0], period[1] - _DAY), period[1]
    for name in history.names(pool, "schedd", start, end)[:1]:
        samples = history.read(pool, "schedd", name, list(RING_ATTRIBUTES), start, end)
        ring = infer_ring(samples) if len(samples) else None
        if ring and ring.window and ring.quantum:
            why = "from the schedd's Recent values"
            settings.set("STATISTICS_WINDOW_SECONDS", ring.window, "inferred", why)
            settings.set("STATISTICS_WINDOW_QUANTUM", ring.quantum, "inferred", why)


def infer_schedd_interval(
    settings: CloneSettings, history: History, pool: str, period: Period
) -> None:
    """Updates come sooner when asked for, and never later: a longest gap that recurs is it."""
    start, end = max(period[0], period[1] - _DAY), period[1]
    for name in history.names(pool, "schedd", start, end)[:1]:
        samples = history.read(pool, "schedd", name, [_UPDATES, "JobsSubmitted"], start, end)
        samples = samples.rows(np.diff(samples[_UPDATES], prepend=np.nan) != 0)
        updates = np.diff(samples[_UPDATES])
        # Under steady submissions every update is asked for, and the gaps say nothing.
        unasked = (updates > 0) & ~(np.diff(samples["JobsSubmitted"]) > 0)
        every = np.diff(samples.times) / np.where(updates > 0, updates, np.inf)
        gaps = every[unasked]
        longest = gaps[gaps >= every.max(initial=0) - _TIMER_SLACK]
        if len(longest) >= _LEAST_GAPS:
            why = f"the longest time between the schedd's updates, {len(longest):,} times over"
            _set_timer(settings, "SCHEDD_INTERVAL", float(np.median(longest)), why)


def _set_timer(settings: CloneSettings, knob: str, seconds: float, why: str) -> None:
    default = settings.number(knob)
    is_default = abs(seconds - default) < _TIMER_SLACK
    settings.set(knob, default if is_default else round(seconds), "inferred", why)
