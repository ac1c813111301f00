"""Which knobs a running daemon is asked for: those that Caraway reads, and that act in it."""

import re

from caraway.condor.config.functions import number
from caraway.condor.config.macros import Macros, other_defaults
from caraway.condor.knobs import find_knob

# Of the knobs that the twin models, those that begin so.
_MODELLED = {
    "collector": ("CLASSAD_LIFETIME", "COLLECTOR_"),
    "negotiator": (
        *("NEGOTIAT", "PRIORITY_", "DEFAULT_PRIO", "NICE_USER_", "REMOTE_PRIO", "ACCOUNTANT_"),
        *("UID_DOMAIN", "GROUP_", "CONCURRENCY_", "PREEMPTION_", "SLOT_WEIGHT", "DEFRAG_"),
    ),
    "schedd": (
        *("STATISTICS_", "DCSTATISTICS_", "SCHEDD_", "SHADOW_", "MAX_JOBS_", "CLAIM_PARTITIONABLE"),
        *("SIGNIFICANT_", "ADD_SIGNIFICANT", "REMOVE_SIGNIFICANT", "SYSTEM_PERIODIC_", "PERIODIC_"),
        "DAGMAN_",
    ),
}
_OTHERS = {
    "collector": {"COLLECTOR_QUERY_WORKERS", "ABSENT_REQUIREMENTS"},
    "negotiator": {"NEGOTIATOR_JOB_CONSTRAINT", "NEGOTIATOR_SLOT_POOLSIZE_CONSTRAINT"},
    "schedd": {
        *("START_VANILLA_UNIVERSE", "START_LOCAL_UNIVERSE", "START_SCHEDULER_UNIVERSE", "FLOCK_TO"),
        *("MAX_JOBS_PER_OWNER", "MAX_JOBS_SUBMITTED", "MAX_JOBS_PER_SUBMISSION"),
        *("MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER", "MAX_SCHEDULER_JOBS_RUNNING"),
        *("MAX_MATERIALIZED_JOBS_PER_CLUSTER", "JOB_START_COUNT", "JOB_START_DELAY"),
        *("MAX_CONCURRENT_UPLOADS", "MAX_CONCURRENT_DOWNLOADS", "SCHEDD_QUERY_WORKERS"),
        *("HISTORY_HELPER_MAX_HISTORY", "MAX_HISTORY_LOG", "MAX_HISTORY_ROTATIONS"),
    },
}
# Defaults that HTCondor spells otherwise than Caraway does.
_STOCK = {
    "GROUP_SORT_EXPR": 'ifThenElse(AccountingGroup=?="<none>", 3.4e+38,'
    " ifThenElse(GroupQuota>0, GroupResourcesInUse/GroupQuota, 3.3e+38))",
    "NEGOTIATOR_POST_JOB_RANK": "(RemoteOwner =?= UNDEFINED) * (ifThenElse(isUndefined(KFlops),"
    " 1000, KFlops) - SlotID - 1.0e10*(Offline=?=True))",
    "PREEMPTION_RANK": "(RemoteUserPrio * 1000000)"
    " - ifThenElse(isUndefined(TotalJobRuntime), 0, TotalJobRuntime)",
}
# A concurrency limit has any name, so this is where a secret could pass for a knob.
_NO_LIMIT = re.compile(r"^SEC_|^DETECTED_|PASSW|SECRET|TOKEN|CRED")


def is_asked_of(kind: str, name: str) -> bool:
    """`kind` is "collector", "negotiator" or "schedd"."""
    name = name.upper()
    knob = find_knob(name)
    if knob is None or not knob.name.endswith("_LIMIT"):
        return name in _OTHERS[kind] or (knob is not None and name.startswith(_MODELLED[kind]))
    return kind == "negotiator" and name not in other_defaults() and not _NO_LIMIT.search(name)


def is_default(name: str, text: str) -> bool:
    """A daemon tells the value in force, and not whether anybody set it."""
    default = _STOCK.get(name.upper()) or Macros().value(name) or ""
    if "".join(text.lower().split()) == "".join(default.lower().split()):
        return True
    return bool(default) and number(default) is not None and number(text) == number(default)
