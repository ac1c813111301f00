"""The jobs that a simulated pool is given."""

from pool_engine.workload.model import Mixture, Replay, Submission, Workload
from pool_engine.workload.patterns import parse_pattern
from pool_engine.workload.reader import read_workload

__all__ = ["Mixture", "Replay", "Submission", "Workload", "parse_pattern", "read_workload"]
