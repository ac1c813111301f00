"""The workload of a pool that was given none."""

from collections.abc import Sequence

from caraway.condor.config import Config
from caraway.twin.startd.machine_shapes import read_machine_shapes
from caraway.twin.workload import Mixture, Submission, Workload
from caraway.twin.workload.arrivals import Pattern, Steady

_HOUR = 3600
_ORIGIN = "the default workload"


def default_workload(configs: Sequence[Config]) -> Workload:
    """One workload for all the variants, or they could not be compared."""
    cores = max(
        sum(shape.machines * shape.cpus for shape in read_machine_shapes(config))
        for config in configs
    )
    groups = {
        group.lower(): group
        for config in configs
        for group in config.items("GROUP_NAMES", "NEGOTIATOR")
    }
    return _every_group_hungry(list(groups.values()), cores) if groups else _half_busy(cores)


def _half_busy(cores: int) -> Workload:
    runtime = cores / 2
    job = Submission(0, "alice", runtime, origin=_ORIGIN)
    note = f"No workload was given, so alice submits a job of {runtime:g} s every second"
    return Mixture([Pattern(Steady(1), job)], [note])


def _every_group_hungry(groups: list[str], cores: int) -> Workload:
    """Quotas show only when every group wants more than it can have."""
    jobs = (Submission(0, f"{group}.user", _HOUR, cores, origin=_ORIGIN) for group in groups)
    note = (
        "No workload was given, so every hour a user in each group submits enough one-hour jobs "
        f"to fill the pool ({cores:,})"
    )
    return Mixture([Pattern(Steady(_HOUR), job) for job in jobs], [note])
