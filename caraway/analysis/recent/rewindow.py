"""Choosing the window and quanta under which a schedd's counters are redrawn."""

import re

from caraway.analysis.recent.sawtooth import Teeth
from caraway.analysis.series.query import MAX_WINDOW
from caraway.errors import InputError, about_option
from caraway.model.recent_window import QUANTUM_KNOB, WINDOW_KNOB, RecentWindow
from caraway.text.times import parse_duration

STOCK = RecentWindow(window=1200, quantum=240)


def suggested_settings(measured: Teeth | None) -> tuple[int, list[int]]:
    """The schedd's own window, with half and a twentieth of its quantum."""
    window = (measured and measured.window) or STOCK.window
    quantum = (measured and measured.quantum) or STOCK.quantum
    return window, list(dict.fromkeys(max(1, quantum // parts) for parts in (2, 20)))


def parse_window(text: str) -> int:
    return _whole_seconds(text, "window", option="window")


def parse_quanta(text: str, most: int) -> list[int]:
    words = re.findall(r"[^,;\s]+", text)
    if not 0 < len(words) <= most:
        raise InputError(f"{len(words)} quanta are given; give 1 to {most}", option="quanta")
    return [_whole_seconds(word, "quantum", option="quanta") for word in words]


def config_lines(ring: RecentWindow) -> str:
    return f"{WINDOW_KNOB} = {ring.window}\n{QUANTUM_KNOB} = {ring.quantum}"


def _whole_seconds(text: str, what: str, option: str) -> int:
    with about_option(option):
        seconds = parse_duration(text)
    if not 1 <= seconds <= MAX_WINDOW or seconds % 1:
        message = f"the {what} is {text!r}; give whole seconds, from 1 to {MAX_WINDOW}"
        raise InputError(message, option=option)
    return int(seconds)
