"""A pool whose collector cannot be asked."""

from collections.abc import Iterator

from caraway.findings.check import Check, Evidence, Observation
from caraway.findings.inspection import Inspection
from caraway.findings.thresholds import Threshold
from caraway.text.times import format_time

_REMEDY = (
    "# Try condor_status -pool from Caraway's machine. If that fails too, see on the central\n"
    "# manager that condor_master and condor_collector run, and read the CollectorLog."
)


def _in_pool(pool: Inspection) -> Iterator[Observation]:
    failed = pool.failed_polls
    if severity := pool.thresholds.of("no-answer", "collector").severity(len(failed)):
        since, message = failed[0].time, failed[-1].message
        summary = f"The pool has not answered since {format_time(since)}"
        summary += f": {message}" if message else ""
        evidence: Evidence = {"failed_polls": len(failed), "error": message}
        yield Observation(severity, pool.pool, summary, evidence, _REMEDY, since)


CHECK = Check(
    id="no-answer",
    help="The pool's collector does not answer",
    cause=(
        "The pool collector is down, hung or out of reach, or refuses Caraway. Running jobs go "
        "on, but without it no new match is made. Other findings stay as they were at the last "
        "good poll."
    ),
    kind="collector",
    metrics=(),
    thresholds=[Threshold("polls", "Failed polls in a row", critical=1)],
    in_pool=_in_pool,
)
