"""The thresholds and alerts files, which several commands take."""

from typing import TYPE_CHECKING

from caraway.api.arguments import Files, sources
from caraway.api.options import Option

if TYPE_CHECKING:
    from caraway.alerts.alerts_file import AlertSettings
    from caraway.findings.thresholds_file import Thresholds
    from caraway.model.history import History

THRESHOLDS = Option(
    "Warning and critical levels for the findings. A later file's rows win.",
    "FILE",
    name="thresholds",
    repeats=True,
    refers_to="file",
)
ALERTS = Option(
    "An alerts file: rules of your own, and who is notified.",
    "FILE",
    name="alerts",
    repeats=True,
    refers_to="file",
)


def load_thresholds(files: Files | None) -> "Thresholds | None":
    """Each file's rows laid over those of the files before it; None without a file."""
    from caraway.findings.thresholds_file import DEFAULT_THRESHOLDS, read_thresholds

    thresholds = None
    for source in sources(files):
        thresholds = read_thresholds(source, thresholds or DEFAULT_THRESHOLDS)
    return thresholds


def load_alerts(files: Files, history: "History | None") -> "AlertSettings":
    """If there is a history, rules may name any attribute in it."""
    from caraway.alerts.alerts_file import read_alerts

    return read_alerts(sources(files), history)
