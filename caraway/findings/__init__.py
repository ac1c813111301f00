"""Says which of a pool's numbers mislead or call for action, from samples or from config.

Each module under `checks` is one finding and defines `CHECK`; nothing else needs to list it.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from pkgutil import walk_packages

from caraway.condor.config import Config
from caraway.findings import checks
from caraway.findings.check import Check, Observation, finding
from caraway.findings.check import Finding as Finding
from caraway.findings.inspection import Defer, Inspection
from caraway.findings.per_snapshot import NotJudgedYetError
from caraway.findings.remedies import without_settings
from caraway.findings.thresholds import SEVERITIES, Thresholds
from caraway.model.history import History
from caraway.state import PoolState

# The id of the finding that stands in for a check that raised an error. Its name is the check's id.
CHECK_FAILED = "check-failed"

log = logging.getLogger(__name__)

CHECKS: tuple[Check, ...] = tuple(
    import_module(module.name).CHECK
    for module in walk_packages(checks.__path__, f"{checks.__name__}.")
    if not module.ispkg
)
CHECKS_BY_ID = {check.id: check for check in CHECKS}


def check_pool(
    history: History,
    pool: str,
    thresholds: Thresholds,
    now: float | None,
    config: Config | None = None,
    more_checks: Sequence[Check] = (),
    defer: Defer | None = None,
    onsets: Sequence[int] = (),
) -> list[Finding]:
    """Judges the hour before `now` or the last news, or longer where needed. Worst come first."""
    reads: dict[str, set[str]] = defaultdict(set)
    for check in CHECKS:
        for kind, metrics in check.reads.items():
            reads[kind].update(metrics)
    state = PoolState(history, pool, None if now is None else int(now))
    inspection = Inspection(state, thresholds, reads, config, defer)
    inspection.onsets = onsets
    found = [each for check in (*CHECKS, *more_checks) for each in _run(check, inspection)]
    found = [each for each in found if defer or not each.undecided]
    faults = [each for each in found if each.severity != "info" and not each.undecided]
    findings = [each for each in found if each.undecided or not is_symptom(each, faults)]
    return worst_first(_with_new_settings_only(each, inspection) for each in findings)


def _with_new_settings_only(found: Finding, pool: PoolState) -> Finding:
    known = pool.config_of(found.kind, found.name) if found.kind == "schedd" else pool.config
    return replace(found, remedy=without_settings(found.remedy, known)) if known else found


def _run(check: Check, pool: Inspection) -> list[Finding]:
    """One check's fault must not hide what the others find."""
    try:
        return [finding(check, seen) for seen in check.observe(pool)]
    except NotJudgedYetError:
        return [finding(check, Observation.unknown("*", "the jobs have yet to be judged"))]
    except Exception as error:
        log.exception("the check %s failed on %s", check.id, pool.pool)
        return [_failure(check, error)]


def _failure(check: Check, error: Exception) -> Finding:
    summary = f"Caraway's check {check.id} failed with {type(error).__name__}"
    cause = "Whether the pool has what this check looks for is unknown. The other checks ran."
    remedy = "# Caraway's log has the traceback. Please report it."
    failed = Check(CHECK_FAILED, "A check has failed", cause, "collector", ())
    return finding(failed, Observation("warning", check.id, summary, {}, remedy))


def check_config(config: Config, thresholds: Thresholds) -> list[Finding]:
    """Judges only what the config sets: it may be one file of many."""
    return worst_first(finding(c, seen) for c in CHECKS for seen in c.in_config(config, thresholds))


def exit_status(findings: Iterable[Finding]) -> int:
    """0, 1 or 2 by the worst severity, as monitoring plugins expect."""
    return max((SEVERITIES.index(each.severity) for each in findings), default=0)


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: (-SEVERITIES.index(each.severity), each.id, each.name))


def is_symptom(found: Finding, faults: Iterable[Finding]) -> bool:
    """Whether one of the faults explains a finding, which is then left out."""
    check = CHECKS_BY_ID.get(found.id)
    return check is not None and any(
        fault.id in check.symptom_of
        or (
            fault.id in check.symptom_of_own
            and (fault.kind, fault.name) == (found.kind, found.name)
        )
        for fault in faults
    )
