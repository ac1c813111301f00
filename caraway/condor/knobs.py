"""The knobs that the simulated pool models, with HTCondor 25.7.2's defaults and ranges.

Names that start with SIM_ are not HTCondor's: they size the pool, set its cost models, and switch
on old faults or proposed remedies.
"""

from dataclasses import dataclass
from typing import Literal

KnobType = Literal["integer", "real", "boolean", "text", "list", "expression"]

_INT_MAX = 2**31 - 1
_LIMIT = "<NAME>_LIMIT"


@dataclass(frozen=True, slots=True)
class Knob:
    """One setting. With `family`, `name` is a prefix that a group or attribute name completes."""

    name: str
    type: KnobType
    default: str | None
    help: str
    low: float | None = None
    high: float | None = None
    family: bool = False


def _seconds(name: str, default: str | None, help: str, low: int = 0) -> Knob:
    return Knob(name, "integer", default, help, low, _INT_MAX)


def _quantum(suffix: str, collection: str) -> Knob:
    help = f"Overrides the quantum of the {collection} statistics"
    return _seconds(f"STATISTICS_WINDOW_QUANTUM_{suffix}", None, help, low=1)


def _rounded(attribute: str, default: str) -> Knob:
    return Knob(f"SCHEDD_ROUND_ATTR_{attribute}", "text", default, f"How {attribute} is rounded")


def _factor(name: str, default: str, whose: str) -> Knob:
    return Knob(name, "real", default, f"Priority factor of {whose}", 0)


def _expression(name: str, default: str | None, help: str) -> Knob:
    return Knob(name, "expression", default, help)


def _periodic(action: str, help: str) -> tuple[Knob, Knob]:
    name = f"SYSTEM_PERIODIC_{action}"
    more = f"{name}'s REASON and SUBCODE; NAMES lists further such expressions"
    return _expression(name, None, help), Knob(f"{name}_", "text", None, more, family=True)


def _cost(name: str, default: str, help: str) -> Knob:
    return Knob(name, "real", default, help, 0, 3600)


# fmt: off
_STATISTICS = (
    Knob("STATISTICS_WINDOW_SECONDS", "integer", "1200",
         "Seconds that Recent values cover", 1, 1e9),
    Knob("STATISTICS_WINDOW_QUANTUM", "integer", "240",
         "Seconds in each slot of the ring; Recent values drop one slot at a time", 1, 1e9),
    _quantum("SCHEDULER", "job"),
    _quantum("SCHEDD", "job"),
    _quantum("DAEMONCORE", "DaemonCore"),
    _quantum("DC", "DaemonCore"),
    _seconds("DCSTATISTICS_WINDOW_SECONDS", None,
             "Overrides the window of the DaemonCore statistics, unless -1", low=-1),
    Knob("STATISTICS_TO_PUBLISH", "text", None,
         "Collections and levels in the schedd ad, such as SCHEDD:2 DC:2"),
    Knob("STATISTICS_TO_PUBLISH_LIST", "list", None, "Attributes published whatever their level"),
)

_SCHEDD = (
    _seconds("SCHEDD_INTERVAL", "300", "Seconds between pushes of the schedd and submitter ads"),
    _seconds("SCHEDD_MIN_INTERVAL", "5", "Least seconds between pushes, when one is asked for"),
    Knob("SCHEDD_INTERVAL_TIMESLICE", "real", "0.05",
         "Most of its time that the schedd spends recounting the queue", 0, 1),
    _seconds("CLASSAD_LIFETIME", "900", "Seconds for which the pool collector keeps an ad", low=1),
    _seconds("COLLECTOR_UPDATE_INTERVAL", "900",
             "Seconds between updates of the pool collector's own ad", low=1),
    _seconds("SHADOW_WORKLIFE", "3600", "Seconds for which a shadow takes further jobs", low=-1),
    Knob("MAX_JOBS_RUNNING", "integer", None,
         "Most jobs that one schedd runs at once; the twin has no limit unless it is set",
         0, _INT_MAX),
    Knob("SCHEDD_ROUND_ATTR_", "text", None,
         "Rounds a job attribute up: to a power of ten (0 to 9), or by a percentage (25%)",
         family=True),
    _rounded("ImageSize", "25%"),
    _rounded("ExecutableSize", "25%"),
    _rounded("DiskUsage", "25%"),
    _rounded("ResidentSetSize", "25%"),
    _rounded("ProportionalSetSizeKb", "25%"),
    _rounded("NumCkpts", "4"),
    Knob("SIGNIFICANT_ATTRIBUTES", "list", None, "Replaces the attributes that form autoclusters"),
    Knob("ADD_SIGNIFICANT_ATTRIBUTES", "list", None, "Further attributes that form autoclusters"),
    Knob("REMOVE_SIGNIFICANT_ATTRIBUTES", "list",
         "CpusUsage, DiskUsage, GPUsUsage, MemoryUsage, ResidentSetSize",
         "Attributes that never form autoclusters"),
)

_WORKFLOWS = (
    _seconds("DAGMAN_USER_LOG_SCAN_INTERVAL", "5", "Seconds between DAGMan's scans", low=1),
    Knob("DAGMAN_MAX_SUBMITS_PER_INTERVAL", "integer", "100",
         "Most nodes that DAGMan submits in a scan", 1, 1000),
    _seconds("DAGMAN_SUBMIT_DELAY", "0", "Seconds that DAGMan sleeps for each node it submits"),
    Knob("DAGMAN_MAX_JOBS_IDLE", "integer", "1000",
         "Idle jobs at which a DAG stops submitting; 0 is no limit", 0, _INT_MAX),
    Knob("DAGMAN_MAX_JOBS_SUBMITTED", "integer", "0",
         "Most nodes of a DAG in the queue; 0 is no limit", 0, _INT_MAX),
    Knob("DAGMAN_HOLD_CLAIM_TIME", "integer", "20",
         "Seconds for which a node with children keeps its claim idle", 0, 3600),
    Knob("MAX_MATERIALIZED_JOBS_PER_CLUSTER", "integer", "2147483647",
         "Most jobs of one factory in the queue", 0, _INT_MAX),
)

_NEGOTIATOR = (
    _seconds("NEGOTIATOR_INTERVAL", "60", "Seconds from the start of one cycle to the next"),
    _seconds("NEGOTIATOR_CYCLE_DELAY", "20", "Least seconds from the end of a cycle to the next"),
    _seconds("NEGOTIATOR_MIN_INTERVAL", "5", "Least seconds from the start of a cycle to the next"),
    _seconds("NEGOTIATOR_MAX_TIME_PER_CYCLE", "1200", "Seconds after which a cycle is cut short"),
    _seconds("NEGOTIATOR_MAX_TIME_PER_SCHEDD", "120", "Most seconds of a cycle for one schedd"),
    _seconds("NEGOTIATOR_MAX_TIME_PER_SUBMITTER", "60", "Most seconds of a cycle for a submitter"),
    _seconds("NEGOTIATOR_MAX_TIME_PER_PIESPIN", "120", "Most seconds of a submitter's turn"),
    _seconds("NEGOTIATOR_UPDATE_INTERVAL", "300", "Seconds between pushes of the negotiator ad"),
    Knob("NEGOTIATOR_UPDATE_AFTER_CYCLE", "boolean", "false",
         "Push the negotiator ad after every cycle too"),
    Knob("NEGOTIATION_CYCLE_STATS_LENGTH", "integer", "3", "Cycles in the negotiator ad", 0, 100),
    Knob("NEGOTIATOR_USE_SLOT_WEIGHTS", "boolean", "true",
         "Count a slot by SLOT_WEIGHT rather than as 1"),
    Knob("NEGOTIATOR_CONSIDER_PREEMPTION", "boolean", "true",
         "Keep claimed slots and busy submitters in the cycle, so that jobs can be preempted"),
    Knob("NEGOTIATOR_ADVERTISE_ACCOUNTING", "boolean", "true",
         "Send accounting ads to the pool collector after each cycle"),
)

_FAIR_SHARE = (
    Knob("PRIORITY_HALFLIFE", "real", "86400", "Seconds in which past usage halves", 0.00001),
    _factor("DEFAULT_PRIO_FACTOR", "1000", "a new submitter"),
    _factor("NICE_USER_PRIO_FACTOR", "10000000000", "nice-user jobs"),
    _factor("REMOTE_PRIO_FACTOR", "10000000", "users of other domains"),
    Knob("ACCOUNTANT_LOCAL_DOMAIN", "text", None, "Users of any other domain are remote"),
    Knob("UID_DOMAIN", "text", "example.org", "Domain of a submitter whose name has none"),
    Knob("GROUP_NAMES", "list", None, "Accounting groups, as a dotted tree"),
    Knob("GROUP_QUOTA_", "real", None, "A group's quota, in slot weight", 0, _INT_MAX, family=True),
    Knob("GROUP_QUOTA_DYNAMIC_", "real", None, "A group's quota, as a fraction of its parent's",
         0, 1, family=True),
    Knob("GROUP_PRIO_FACTOR_", "real", None, "Priority factor of a group's submitters", 0,
         family=True),
    Knob("GROUP_ACCEPT_SURPLUS", "boolean", "false", "Groups may use quota that others leave"),
    Knob("GROUP_ACCEPT_SURPLUS_", "boolean", None, "GROUP_ACCEPT_SURPLUS for one group",
         family=True),
    Knob("GROUP_AUTOREGROUP", "boolean", "false",
         "Groups' submitters also compete, by priority, for the slots left at the end"),
    Knob("GROUP_AUTOREGROUP_", "boolean", None, "GROUP_AUTOREGROUP for one group", family=True),
    Knob("GROUP_QUOTA_MAX_ALLOCATION_ROUNDS", "integer", "3",
         "Times that unused allocation is handed out again in a cycle", 1, 1e9),
    Knob("GROUP_QUOTA_ROUND_ROBIN_RATE", "real", "1e100",
         "Slot weight by which the groups' limits rise in turn", 1),
    Knob("GROUP_SORT_EXPR", "expression", None,
         "Groups negotiate in ascending order of this; by default, of usage over quota"),
    Knob("NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION", "boolean", "true",
         "Static quotas may add up to more than their parent's"),
    Knob("NEGOTIATOR_STRICT_ENFORCE_QUOTA", "boolean", "true",
         "A subtree that refuses surplus never exceeds its quota"),
    Knob("NEGOTIATOR_USE_WEIGHTED_DEMAND", "boolean", "true",
         "A group's demand counts cores rather than jobs"),
)

_MACHINES = (
    Knob("DAEMON_LIST", "list", None,
         "Every daemon runs; but if this lists others without STARTD, START is left out"),
    Knob("NUM_CPUS", "integer", "4", "Cores of each machine; 0 for the default", 0, 1_000_000),
    Knob("MEMORY", "integer", None, "MiB of each machine; 4096 a core if unset or 0", 0, _INT_MAX),
    Knob("NUM_SLOTS", "integer", None, "Equal slots on each machine", 0, 1_000_000),
    Knob("NUM_SLOTS_TYPE_", "integer", None, "Slots of a numbered type on each machine",
         0, 1_000_000, family=True),
    Knob("SLOT_TYPE_", "text", None,
         "Resources of a numbered slot type; with _PARTITIONABLE, _START and so on, its own policy",
         family=True),
    Knob("SLOT_WEIGHT", "expression", "Cpus", "What a slot counts for in shares and quotas"),
    Knob("START", "expression", "true", "Which jobs a slot accepts"),
    _seconds("CLAIM_WORKLIFE", "1200",
             "Seconds for which a claim takes further jobs; negative for ever", low=-_INT_MAX),
    Knob("CLAIM_PARTITIONABLE_LEFTOVERS", "boolean", None,
         "The schedd fills the rest of a matched partitionable slot; on if slot weights are"),
)

_RESOURCES = (
    Knob("DISK", "integer", None, "KiB of each machine; disk is not counted if unset", 1, 2**53),
    Knob("MACHINE_RESOURCE_", "text", None,
         "A machine's GPUs or other resource: a quantity, or the names of its units", family=True),
    Knob("STARTD_ATTRS", "list", None, "Macros that become attributes of the slot ads"),
    Knob("STARTD_EXPRS", "list", None, "The old name of STARTD_ATTRS"),
    Knob("STARTD_JOB_ATTRS", "list", None, "Job attributes that a claimed slot's ad repeats"),
    Knob(_LIMIT, "text", None, "How much of a concurrency limit may be in use"),
    Knob("CONCURRENCY_LIMIT_DEFAULT", "real", "2308032", "A concurrency limit that is not set"),
    Knob("CONCURRENCY_LIMIT_DEFAULT_", "real", None,
         "The default of a set's limits, which are named set.limit", family=True),
)

_ORDER = (
    _expression("NEGOTIATOR_PRE_JOB_RANK",
                "(10000000 * My.Rank) + (1000000 * (RemoteOwner =?= UNDEFINED))"
                " - (100000 * Cpus) - Memory",
                "Orders the slots that match, ahead of the job's Rank"),
    _expression("NEGOTIATOR_POST_JOB_RANK",
                "(RemoteOwner =?= UNDEFINED) * ((KFlops ?: 1000) - SlotID"
                " - 1.0e10 * (Offline =?= True))",
                "Orders the slots that the job ranks alike"),
    _expression("NEGOTIATOR_SLOT_CONSTRAINT", None, "The slots that the negotiator sees"),
    _expression("NEGOTIATOR_SUBMITTER_CONSTRAINT", None, "The submitters that it sees"),
    Knob("SIM_FLOOR_", "integer", None, "A submitter's floor, as condor_userprio -setfloor sets",
         0, _INT_MAX, family=True),
    Knob("SIM_CEILING_", "integer", None, "A submitter's ceiling, in slot weight; -1 for none",
         -1, _INT_MAX, family=True),
)

_PREEMPTION = (
    _expression("RANK", None, "How much a slot wants a job; one that it ranks higher preempts"),
    _expression("PREEMPTION_REQUIREMENTS", "false",
                "Whether one submitter may take another's slot; if empty, it may"),
    _expression("PREEMPTION_RANK", "(RemoteUserPrio * 1000000) - (TotalJobRuntime ?: 0)",
                "Orders the slots that could be preempted"),
    Knob("NEGOTIATOR_CONSIDER_EARLY_PREEMPTION", "boolean", "false",
         "Match a slot whose job still has retirement time"),
    _expression("PREEMPT", "false", "Whether a slot retires its job"),
    _expression("WANT_SUSPEND", "false", "While it is true, PREEMPT is not tried"),
    _expression("WANT_HOLD", None, "Whether a job that PREEMPT evicts is held"),
    _expression("WANT_HOLD_REASON", None, "The HoldReason of such a job"),
    _expression("WANT_HOLD_SUBCODE", None, "The HoldReasonSubCode of such a job"),
    _expression("MAXJOBRETIREMENTTIME", "0", "Seconds that a job may run, once started"),
    _expression("WANT_VACATE", "true", "Whether a job is given time to vacate"),
    _expression("MachineMaxVacateTime", "$(MaxVacateTime)",
                "That time; vacating begins so long before the retirement is over"),
    _seconds("POLLING_INTERVAL", "5", "Seconds between a startd's looks at PREEMPT", low=1),
    _seconds("UPDATE_INTERVAL", "300",
             "Seconds between a startd's updates, which tell a job's age and end a drain", low=1),
)

_DEFRAG = (
    Knob("DEFRAG_DRAINING_MACHINES_PER_HOUR", "real", "0",
         "Machines that defrag drains in an hour; above 0, the twin runs defrag", 0, 1e9),
    _seconds("DEFRAG_INTERVAL", "600", "Seconds between defrag's polls", low=-_INT_MAX),
    Knob("DEFRAG_MAX_CONCURRENT_DRAINING", "integer", "-1",
         "No more are drained while this many are draining; -1 for no limit", -1, _INT_MAX),
    Knob("DEFRAG_MAX_WHOLE_MACHINES", "integer", "-1",
         "No more are drained while this many are whole; -1 for no limit", -1, _INT_MAX),
    _expression("DEFRAG_WHOLE_MACHINE_EXPR", "Cpus == TotalSlotCpus", "Which machines are whole"),
    _expression("DEFRAG_CANCEL_REQUIREMENTS", "$(DEFRAG_WHOLE_MACHINE_EXPR)",
                "Which machines stop draining"),
    _expression("DEFRAG_REQUIREMENTS", None, "Which machines may be drained"),
    _expression("DEFRAG_RANK", "-ExpectedMachineGracefulDrainingBadput", "Which go first"),
    Knob("DEFRAG_DRAINING_SCHEDULE", "text", "graceful",
         "graceful lets jobs retire; quick and fast evict them at once"),
)

_HOLDS = (
    *_periodic("HOLD", "Which idle or running jobs are held"),
    *_periodic("RELEASE", "Which held jobs are released"),
    *_periodic("REMOVE", "Which jobs are removed"),
    *_periodic("VACATE", "Which running jobs are evicted"),
    _seconds("PERIODIC_EXPR_INTERVAL", "60", "Seconds between looks at those; 0 for never"),
    Knob("CGROUP_MEMORY_LIMIT_POLICY", "text", None,
         "If it is set to hard, a job that outgrows its slot's memory is held"),
    _expression("SIM_BLACK_HOLE", None, "The slots on which every job fails, with exit code 1"),
    _seconds("SIM_BLACK_HOLE_SECONDS", "2", "Seconds that such a failure takes", low=1),
)

_SIMULATION = (
    Knob("SIM_MACHINES", "integer", "1", "Machines in the pool", 1, 1_000_000),
    Knob("SIM_MACHINE_SHAPES", "list", None,
         "Machines of several shapes, each COUNTxCORES[xMIB[xGPUS]]; replaces SIM_MACHINES"),
    Knob("SIM_SCHEDDS", "integer", "1", "Schedds; submitters are dealt out to them in turn",
         1, 1000),
    Knob("SIM_SCHEDD_NAMES", "list", None,
         "The schedds' real names, which with the submitters' decide who of two equals goes first"),
    _seconds("SIM_RESTART_SECONDS", "10", "Seconds for which a restarting schedd is down"),
    _seconds("SIM_EVICT_AFTER", "0", "Every run is evicted after this many seconds; 0 for never"),
    _seconds("SIM_EVICT_MEAN", "0", "Mean seconds to a random eviction of a run; 0 for never"),
    Knob("SIM_CHECKPOINT", "boolean", "true",
         "A job evicted by SIM_EVICT_* resumes; one evicted by a policy does only if this is set"),
    Knob("SIM_JITTER", "boolean", "false",
         "Timers, start delays and the order of equal submitters vary by seed, as real ones do"),
    Knob("SIM_EXACT_CYCLE_PERIOD", "boolean", "false",
         "Remedy: publish a true period for the oldest cycle too"),
    Knob("SIM_ADAPTIVE_INTERVAL", "boolean", "false",
         "Remedy: the cycle period follows the cycles' duration, replacing interval and delay"),
    _seconds("SIM_ADAPTIVE_INTERVAL_MIN", "2", "Shortest adaptive period, in seconds", low=1),
    _seconds("SIM_ADAPTIVE_INTERVAL_MAX", "300", "Longest adaptive period, in seconds", low=1),
    Knob("SIM_ADAPTIVE_INTERVAL_TIMESLICE", "real", "0.1",
         "Fraction of its time that an adaptive negotiator aims to spend in cycles", 0.001, 1),
    Knob("SIM_ACCOUNTANT_VERSION", "text", "25.7.2",
         "Whose rule deletes unused accounting records: 7.6.3, 7.6.4 or 25.7.2"),
    Knob("SIM_ROUND_SEPARATELY", "boolean", "false",
         "Remedy: leave x true, and form autoclusters and matches from x_ROUNDED"),
    _cost("SIM_JOB_OVERHEAD", "0.3", "Seconds that starting and ending add to each run"),
    _cost("SIM_CLAIM_SECONDS", "0", "Seconds between claims on one partitionable slot's leftovers"),
    _cost("SIM_SCHEDD_COST_SUBMIT", "0.02", "Schedd seconds to take one submission"),
    _cost("SIM_SCHEDD_COST_RUN", "0.04", "Schedd seconds to start and end one run"),
    _cost("SIM_SCHEDD_COST_QUERY", "0.01", "Schedd seconds to answer a query or push its ads"),
    _cost("SIM_SCHEDD_COST_JOB", "0.00001", "Schedd seconds to queue or recount one job"),
    _cost("SIM_CYCLE_COST_SLOT", "0.0003", "Negotiator seconds to fetch one slot ad"),
    _cost("SIM_CYCLE_COST_SUBMITTER", "0.01", "Negotiator seconds for one submitter's turn"),
    _cost("SIM_CYCLE_COST_SCAN", "0.000001",
          "Negotiator seconds to try one autocluster against one slot"),
    _cost("SIM_CYCLE_COST_REQUEST", "0.001", "Negotiator seconds for one match or rejection"),
)
# fmt: on

KNOBS: tuple[Knob, ...] = (
    *_STATISTICS,
    *_SCHEDD,
    *_WORKFLOWS,
    *_NEGOTIATOR,
    *_FAIR_SHARE,
    *_MACHINES,
    *_RESOURCES,
    *_ORDER,
    *_PREEMPTION,
    *_DEFRAG,
    *_HOLDS,
    *_SIMULATION,
)

_BY_NAME = {knob.name.upper(): knob for knob in KNOBS if not knob.family}
_FAMILIES = sorted((knob for knob in KNOBS if knob.family), key=lambda knob: -len(knob.name))


def find_knob(name: str) -> Knob | None:
    """The knob that `name` sets, in any letter case, or None if the twin does not model it."""
    name = name.upper()
    if name in _BY_NAME:
        return _BY_NAME[name]
    matching = (knob for knob in _FAMILIES if name.startswith(knob.name) and name != knob.name)
    return next(matching, _BY_NAME[_LIMIT] if name.endswith("_LIMIT") else None)
