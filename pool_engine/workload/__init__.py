"""The jobs that a simulated pool is given."""

from pool_engine.workload.model import Mixture, Replay, Submission, Workload

__all__ = ["Mixture", "Replay", "Submission", "Workload"]
