"""The thresholds files that a command or a call names."""

from collections.abc import Sequence
from pathlib import Path

from caraway.findings.thresholds_file import DEFAULT_THRESHOLDS, Thresholds, read_thresholds
from caraway.text.source import read_source


def load_thresholds(paths: Sequence[str]) -> Thresholds | None:
    """Each file's rows laid over those of the files before it; None without a file."""
    thresholds = None
    for path in paths:
        thresholds = read_thresholds(read_source(Path(path)), thresholds or DEFAULT_THRESHOLDS)
    return thresholds
