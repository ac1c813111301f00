"""Notes on what a config or a workload depends on, and the twin does not model."""

from collections.abc import Mapping

from caraway.condor.ads.ad import Expression, Value
from caraway.twin.environment import Environment
from caraway.twin.expressions import inputs_of
from caraway.twin.startd.fleet import Fleet

_OFF = ("false", "0", "undefined")
# By the daemon that reads it: a knob, and what the twin does instead.
_KNOBS = {
    "STARTD": {
        "SUSPEND": "no job is suspended",
        "IS_OWNER": "no slot is in the Owner state",
        "START_BACKFILL": "no backfill runs",
        "STARTD_CRON_JOBLIST": "give the attributes that those jobs set in STARTD_ATTRS",
        "STARTD_SLOT_ATTRS": "a slot cannot see another's attributes",
        "CONSUMPTION_POLICY": "the negotiator matches a partitionable slot once in a cycle",
        "MODIFY_REQUEST_EXPR_REQUESTCPUS": "a job gets the cores that it requests",
        "MODIFY_REQUEST_EXPR_REQUESTMEMORY": "memory is rounded up to 128 MiB",
        "MODIFY_REQUEST_EXPR_REQUESTDISK": "disk is rounded up to 1 MiB",
    },
    "NEGOTIATOR": {
        "ALLOW_PSLOT_PREEMPTION": "one job preempts at most one other",
        "NEGOTIATOR_DEPTH_FIRST": "each match takes a slot of its own",
        "NEGOTIATOR_JOB_CONSTRAINT": "every job is negotiated",
        "NEGOTIATOR_SLOT_POOLSIZE_CONSTRAINT": "every slot counts towards shares and quotas",
        "NEGOTIATOR_IGNORE_USER_PRIORITIES": "priorities decide the shares",
        "USE_GLOBAL_JOB_PRIOS": "JobPrio orders the jobs of one submitter at one schedd",
    },
    "SCHEDD": {
        "JOB_TRANSFORM_NAMES": "give the workload the attributes that the transforms would set",
        "JOB_ROUTER_ENTRIES": "jobs run as they are submitted",
        "JOB_ROUTER_ROUTE_NAMES": "jobs run as they are submitted",
        "SUBMIT_REQUIREMENT_NAMES": "no submission is refused",
        "START_VANILLA_UNIVERSE": "the schedd uses every match",
        "MAX_RUNNING_JOBS_PER_OWNER": "only MAX_JOBS_RUNNING limits a schedd",
        "APPEND_REQUIREMENTS": "give the workload those Requirements",
        "JOB_START_DELAY": "every matched job starts at once",
        "MAX_JOBS_PER_OWNER": "no submission is refused",
        "MAX_JOBS_SUBMITTED": "no submission is refused",
        "SYSTEM_ON_VACATE_COOL_DOWN": "an evicted job may be matched at once",
        "FLOCK_TO": "jobs run in this pool only",
    },
    "DEFRAG": {"DEFRAG_DRAINING_START_EXPR": "a draining machine starts no job"},
}
_ATTRIBUTES = {
    "deferraltime": "DeferralTime defers no job; give deferral, in seconds after submission",
    "allowedjobduration": "AllowedJobDuration is not modelled; use PeriodicHold",
    "allowedexecuteduration": "AllowedExecuteDuration is not modelled; use PeriodicHold",
    "nextjobstartdelay": "NextJobStartDelay is not modelled: every matched job starts at once",
    **{
        f"{side}jobprio{n}".lower(): f"{side}JobPrio{n} is not modelled: JobPrio orders the jobs"
        for side in ("Pre", "Post")
        for n in (1, 2)
    },
    "jobmaterializelimit": "JobMaterializeLimit makes no factory; give max_materialize",
    "jobmaterializemaxidle": "JobMaterializeMaxIdle makes no factory; give max_idle",
}
_UNIVERSES = {7: "scheduler", 9: "grid", 11: "parallel", 12: "local"}
# A slot is matched as an unclaimed one of its class, which does not have these.
_CHANGING = ("NumDynamicSlots", "EnteredCurrentState", "EnteredCurrentActivity", "ProcId")
_GPU_DISCOVERY = "MACHINE_RESOURCE_INVENTORY_"


def note_unmodelled_config(env: Environment, fleet: Fleet) -> None:
    config, notes = env.config, env.notes
    backfill = (k for k in config.names("SLOT_TYPE_", "STARTD") if k.upper().endswith("_BACKFILL"))
    left_out = dict.fromkeys(backfill, "backfill slots are left out")
    for daemon, knobs in [*_KNOBS.items(), ("STARTD", left_out)]:
        for knob, instead in knobs.items():
            if config.is_set(knob, daemon) and str(config.text(knob, daemon)).lower() not in _OFF:
                notes.about_knob(knob, daemon, f"{knob} is not modelled: {instead}")
    discovers = config.uses("FEATURE", "GPUs") or config.names(_GPU_DISCOVERY, "STARTD")
    if discovers and not any(shape.assets for shape in fleet.machines.values()):
        notes.add("", "the twin discovers no GPUs; give it some, as in MACHINE_RESOURCE_GPUs = 4")
    names = inputs_of(["Start"], fleet.definitions).names
    for name in _CHANGING:
        if name.lower() in names:
            text = f"START reads {name}, which is not modelled in matching: it is undefined"
            notes.about_knob("START", "STARTD", text)


def note_unmodelled_attributes(env: Environment, ad: Mapping[str, Value], origin: str) -> None:
    for name, value in ad.items():
        if value and (text := _instead(name.lower(), value)):
            env.notes.add_once(text, origin, text)


def _instead(name: str, value: Value) -> str | None:
    if name == "concurrencylimits" and isinstance(value, Expression):
        return "ConcurrencyLimits is not modelled as an expression: these jobs have no limit"
    if name == "jobuniverse" and isinstance(value, int) and value in _UNIVERSES:
        return f"the {_UNIVERSES[value]} universe is not modelled: each such job takes one slot"
    return _ATTRIBUTES.get(name)
