"""The jobs that a simulated pool is given."""

from caraway.twin.workload.model import Mixture, Replay, Submission, Workflow, Workload
from caraway.twin.workload.patterns import parse_pattern
from caraway.twin.workload.reader import read_workload

__all__ = [
    "Mixture",
    "Replay",
    "Submission",
    "Workflow",
    "Workload",
    "parse_pattern",
    "read_workload",
]
