"""Rounding of a job attribute that HTCondor keeps adding to."""

import re
from collections.abc import Iterator

from caraway.condor.config import Config
from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.thresholds import Thresholds

_PREFIX = "SCHEDD_ROUND_ATTR_"
# NumCkpts is a sum too, but the shadow knows to read NumCkpts_RAW.
_SUMS = re.compile(
    r"(Committed|Cumulative)\w+|RemoteWallClockTime|Bytes(Sent|Recvd)|JobRunCount|TotalSuspensions"
    r"|Num(JobStarts|JobMatches|JobCompletions|JobReconnects|ShadowStarts|ShadowExceptions"
    r"|Restarts|SystemHolds|Holds|Vacates)",
    re.IGNORECASE,
)
_OFF = re.compile(r"[0.]*\s*%?")


def _in_config(config: Config, thresholds: Thresholds) -> Iterator[Observation]:
    if config.boolean("SIM_ROUND_SEPARATELY", "SCHEDD"):
        return
    for knob in config.names(_PREFIX, "SCHEDD"):
        attribute, rule = knob[len(_PREFIX) :], config.text(knob, "SCHEDD") or ""
        if _SUMS.fullmatch(attribute) and not _OFF.fullmatch(rule):
            summary = f"{attribute} is a running sum, so rounding it by {rule} compounds each run"
            where = config.where(knob, "SCHEDD")
            evidence: Evidence = {"attribute": attribute, "rule": rule, "where": where}
            yield Observation("warning", knob, summary, evidence, f"{knob} = 0")


CHECK = Check(
    id="rounded-sum",
    help="SCHEDD_ROUND_ATTR rounds a sum, which corrupts job history and goodput",
    cause=(
        "The schedd overwrites the attribute with its rounded value. The next run adds to that "
        "and is rounded again, so even the _RAW copy goes wrong: two runs of 130 s, rounded to "
        "hundreds, are recorded as 400 (raw 330) and not 260."
    ),
    kind="schedd",
    metrics=("Autoclusters",),
    scenario="rounding",
    in_config=_in_config,
    # Only job ads show the damage, and no check looks for it in them.
    can_hide=True,
)
