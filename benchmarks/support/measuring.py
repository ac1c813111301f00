"""What the benchmarks share: sizes by scale, and the cost of a command."""

import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

import psutil

CARAWAY = (sys.executable, Path(__file__).parents[2] / "app.py")


class MissingProgramError(Exception):
    """A benchmark needs a program that is not installed."""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float


def need_program(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise MissingProgramError(f"{name} is not installed")


def scaled(usual: int, scale: float, least: int = 1) -> int:
    return max(round(usual * scale), least)


def repeats(usual: int, scale: float) -> int:
    """Fewer in a small run, and no more in a large one."""
    return scaled(usual, min(scale, 1))


def cost_of(
    command: Sequence[str | Path], statuses: Sequence[int] = (0,), output: IO[bytes] | None = None
) -> Cost:
    """With its children. For the peak, getrusage would count this process in."""
    began, before, peak = time.perf_counter(), children_seconds(), 0.0
    with psutil.Popen(command, stdout=output or subprocess.DEVNULL) as child:
        while child.poll() is None:
            peak = max(peak, resident_mib(child))
            time.sleep(0.02)
    assert child.returncode in statuses, (command, child.returncode)
    return Cost(time.perf_counter() - began, children_seconds() - before, peak)


def resident_mib(parent: psutil.Process, with_children: bool = True) -> float:
    total = 0
    with suppress(psutil.NoSuchProcess):
        for each in parent, *(parent.children(recursive=True) if with_children else ()):
            total += each.memory_info().rss
    return total / 2**20


def children_seconds() -> float:
    """The CPU time of the children that have ended."""
    return sum(psutil.Process().cpu_times()[2:4])
