"""A SYSTEM_PERIODIC expression that does not parse, and that the schedd therefore ignores."""

from collections.abc import Iterator

from caraway.condor.config import Config
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.thresholds import Thresholds


def _in_config(config: Config, thresholds: Thresholds) -> Iterator[Observation]:
    for knob, where, fault in config.broken:
        summary = f"{where}: {knob} is no ClassAd expression ({fault}), so the schedd ignores it"
        evidence: Evidence = {"where": where, "fault": fault}
        yield Observation("warning", knob, summary, evidence, "# Check its brackets and quotes.")


CHECK = Check(
    id="broken-policy",
    help="A SYSTEM_PERIODIC expression does not parse, so it has no effect",
    cause=(
        "The schedd starts all the same. A broken condition holds, releases or removes no job, "
        "and a broken reason or subcode leaves jobs with the default one."
    ),
    kind="schedd",
    metrics=("TotalHeldJobs",),
    in_config=_in_config,
    can_hide=True,
)
