"""`use CATEGORY : Name(arguments)`: what HTCondor's templates do to the knobs that are modelled."""

import re
from difflib import get_close_matches
from typing import NamedTuple

from caraway.condor.config.references import substitute
from caraway.errors import InputError

_OVER_MEMORY = {"MEMORY_EXCEEDED": "(JobUniverse != 13 && (MemoryUsage ?: 0) > Memory)"}
_RUNTIME = {"MAX_JOB_RUNTIME": "$(1:24*3600)"}
_OVER_RUNTIME = '(JobState == "Running" && time() - JobCurrentStartDate > $(MAX_JOB_RUNTIME))'


def _preempt_if(condition: str) -> dict[str, str]:
    """At once, whatever retirement time the job has."""
    return {
        "PREEMPT": f"{condition} || $(PREEMPT)",
        "MAXJOBRETIREMENTTIME": f"ifThenElse({condition}, -1, $(MAXJOBRETIREMENTTIME))",
        "WANT_SUSPEND": f"{condition} =!= true && $(WANT_SUSPEND)",
    }


def _hold_if(condition: str, subcode: str, reason: str) -> dict[str, str]:
    return _preempt_if(condition) | {
        "WANT_HOLD": f"{condition} || $(WANT_HOLD:false)",
        "WANT_HOLD_SUBCODE": f"ifThenElse({condition}, {subcode}, $(WANT_HOLD_SUBCODE:undefined))",
        "WANT_HOLD_REASON": f'ifThenElse({condition}, "{reason}", $(WANT_HOLD_REASON:undefined))',
    }


_SETTINGS = {
    "ROLE:PERSONAL": {"DAEMON_LIST": "MASTER COLLECTOR NEGOTIATOR STARTD SCHEDD"},
    "ROLE:CENTRALMANAGER": {"DAEMON_LIST": "$(DAEMON_LIST) COLLECTOR NEGOTIATOR"},
    "ROLE:SUBMIT": {"DAEMON_LIST": "$(DAEMON_LIST) SCHEDD"},
    "ROLE:EXECUTE": {"DAEMON_LIST": "$(DAEMON_LIST) STARTD"},
    "FEATURE:STATICSLOTS": {
        "SLOT_TYPE_$(1:1)": "$(3+)",
        "SLOT_TYPE_$(1:1)_PARTITIONABLE": "false",
        "NUM_SLOTS_TYPE_$(1:1)": "$(2:$(NUM_CPUS))",
    },
    "FEATURE:PARTITIONABLESLOT": {
        "SLOT_TYPE_$(1:1)": "$(2+:100%)",
        "SLOT_TYPE_$(1:1)_PARTITIONABLE": "true",
        "NUM_SLOTS_TYPE_$(1:1)": "1",
    },
    "POLICY:ALWAYS_RUN_JOBS": {
        "START": "True",
        "CLAIM_WORKLIFE": "1200",
        "NEGOTIATOR_CONSIDER_PREEMPTION": "False",
        "PREEMPT": "False",
        "PREEMPTION_REQUIREMENTS": "False",
        "MAXJOBRETIREMENTTIME": "2147483647",
    },
    "POLICY:PREEMPT_IF": _preempt_if("$($(1))"),
    "POLICY:WANT_HOLD_IF": _hold_if("$($(1))", "$(2)", "$(3+)"),
    "POLICY:PREEMPT_IF_MEMORY_EXCEEDED": _OVER_MEMORY | _preempt_if("$(MEMORY_EXCEEDED)"),
    "POLICY:HOLD_IF_MEMORY_EXCEEDED": _OVER_MEMORY
    | _hold_if("$(MEMORY_EXCEEDED)", "102", "memory usage exceeded request_memory"),
    "POLICY:PREEMPT_IF_RUNTIME_EXCEEDS": _RUNTIME | _preempt_if(_OVER_RUNTIME),
    "POLICY:HOLD_IF_RUNTIME_EXCEEDS": _RUNTIME
    | _hold_if(_OVER_RUNTIME, "103", "runtime exceeded maximum ($(MAX_JOB_RUNTIME) seconds)"),
    "POLICY:LIMIT_JOB_RUNTIMES": _RUNTIME
    | {
        "MAXJOBRETIREMENTTIME": "$(MAX_JOB_RUNTIME) + 120",
        "PREEMPT": 'Activity == "Busy" && time() - EnteredCurrentActivity > $(MAX_JOB_RUNTIME)',
    },
}
# The installer's roles add only security settings to these.
_SETTINGS |= {
    f"ROLE:GET_HTCONDOR_{role}": _SETTINGS[f"ROLE:{role.replace('_', '')}"]
    for role in ("CENTRAL_MANAGER", "SUBMIT", "EXECUTE")
}

# The other templates of 25.7.2. They concern security, hooks, desktops and eviction policies.
_NOT_MODELLED = {
    "FEATURE": """ADSTASH AssignAccountingGroup ChildCollector CommonCloudAttributesAWS
        CommonCloudAttributesGoogle ContinuousCronHook DefaultCheckpointDestination GANGLIA GPUs
        GPUsMonitor HPC_ANNEX JobsHaveInstanceIDs KRB Monitor OAUTH OneShotCronHook PelicanCache
        PelicanRetryPolicy PeriodicCronHook POLICY_EXPR_FRAGMENTS POLICY_HOURS_TO_START
        REMOTE_CONFIG REMOTE_RUNTIME_CONFIG ScheddCronContinuous ScheddCronOneShot
        ScheddCronPeriodic ScheddUsermapFile SetJobAttrFromUsermap StartdCronContinuous
        StartdCronOneShot StartdCronPeriodic TESTINGMODE_POLICY_VALUES
        UWCS_DESKTOP_POLICY_VALUES""",
    "POLICY": """DESKTOP DESKTOP_HOURS DESKTOP_IDLE HOLD_IF_CPUS_EXCEEDED HOLD_IF_DISK_EXCEEDED
        OnlyRegisteredCheckpointDestinations PREEMPT_IF_CPUS_EXCEEDED PREEMPT_IF_DISK_EXCEEDED
        STARTD_PUBLISH_CpusUsage UWCS_DESKTOP""",
    "SECURITY": """FIPS get_htcondor_idtokens HOST_BASED recommended recommended_v9_0
        recommended_v24_0 STRONG USER_BASED WITH_AUTHENTICATION""",
    "EXPERIMENTAL": "CollectorNode HAD HADFixedPort HADReplication HADSharedPort",
    "UPGRADE": "DISCARD DISCARD_VMWARE DISCARDIF DISCARDIFX DISCARDX",
}
_KNOWN = {
    f"{category}:{name.upper()}"
    for category, names in _NOT_MODELLED.items()
    for name in names.split()
} | _SETTINGS.keys()

_USE = re.compile(r"(\w+)\s*(?:\((.*)\))?", re.DOTALL)
_ARGUMENT = re.compile(r"([1-9])(\+?)(?::(.*))?", re.DOTALL)


class Use(NamedTuple):
    category: str
    name: str
    arguments: list[str]

    @property
    def key(self) -> str:
        return f"{self.category}:{self.name}".upper()

    @property
    def modelled(self) -> bool:
        return self.key in _SETTINGS

    def settings(self) -> dict[str, str]:
        return {
            substitute(name, self._argument): substitute(text, self._argument)
            for name, text in _SETTINGS.get(self.key, {}).items()
        }

    def _argument(self, function: str, body: str) -> str | None:
        """`$(2)` is the second argument and `$(2+)` that one and all after it."""
        found = _ARGUMENT.fullmatch(body)
        if not found:
            return None
        first = int(found[1]) - 1
        return ", ".join(self.arguments[first : None if found[2] else first + 1]) or found[3] or ""


def is_known(key: str) -> bool:
    """Whether HTCondor has this `CATEGORY` or `CATEGORY:Name`."""
    return key.upper() in _KNOWN or key.upper() in {*_NOT_MODELLED, "ROLE"}


def parse_uses(category: str, text: str) -> list[Use]:
    uses = []
    for item in _split(re.sub(r"\s+", " ", text).replace(" (", "("), ", "):
        if not item:
            continue
        found = _USE.fullmatch(item)
        use = Use(category, found[1], _split(found[2] or "", ",")) if found else None
        if use is None or use.key not in _KNOWN:
            raise InputError(_unknown(f"{category}:{item.partition('(')[0][:60]}"))
        uses.append(use)
    if not uses:
        raise InputError(f"use {category} names no template; write, say, use FEATURE : StaticSlots")
    return uses


def _split(text: str, separators: str) -> list[str]:
    """Split at separators that are outside parentheses."""
    items, start, depth = [], 0, 0
    for place, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if character in separators and depth == 0:
            items.append(text[start:place].strip())
            start = place + 1
    return [*items, text[start:].strip()]


def _unknown(key: str) -> str:
    close = get_close_matches(key.upper(), sorted(_KNOWN), n=1, cutoff=0.8)
    advice = f"did you mean {close[0]}?" if close else "check its spelling, or remove the line"
    return f"HTCondor 25.7.2 has no template {key}; {advice}"
