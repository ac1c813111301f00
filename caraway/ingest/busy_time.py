"""A daemon's hundreds of runtimes, added up by activity and, for a schedd, by user.

DaemonCore times each timer, socket and command. A command runs inside the socket that brought it,
and one that has to wait for its payload is timed only as HandleReqPayloadReady. A schedd also
times each command's handler by user, whether or not it waited: `DIAG_CCS<user>_<handler>`.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from caraway.model import activities as of
from caraway.model.activities import ACTIVITIES, DETAIL, HANDLING, UNTIMED, Activity, Detail
from caraway.model.records import UserTimes

# There are as many of these as users, so no sample keeps them.
PER_USER = re.compile(r"DIAG_C[CF]S", re.IGNORECASE)

# How long the rows of a schedd's users give only what has changed.
_WHOLE_EVERY = 3600

_HANDLERS = {
    of.SUBMIT: "handle_q|spoolJobFiles",
    of.QUERY: r"command_query_\w+|command_history|get_job_connect_info",
    of.JOB_ACTIONS: "actOnJobs",
    of.SHADOWS: "HandleChildAliveCommand|TransferQueueManager::HandleRequest|receive_startd_alive",
    of.NEGOTIATION: "negotiate|reschedule_negotiator|release_claim",
}
_COMMANDS = {
    of.SLOT_UPDATES: r"(UPDATE|MERGE|INVALIDATE)_STARTD_\w+",
    of.OTHER_UPDATES: r"(UPDATE|INVALIDATE)_\w*ADS?(_GENERIC)?",
    of.SUBMIT: r"QMGMT_WRITE_CMD|SPOOL_JOB_FILES\w*",
    of.QUERY: r"QUERY_\w+|QMGMT_READ_CMD",
    of.JOB_ACTIONS: "ACT_ON_JOBS",
    of.SHADOWS: "RECYCLE_SHADOW|DC_CHILDALIVE|TRANSFER_QUEUE_REQUEST|ALIVE",
    of.NEGOTIATION: "NEGOTIATE|RESCHEDULE|RELEASE_CLAIM",
}
# Timers, reapers and the sockets that bring no command.
_PROBES = {
    of.SUBMIT: r"DCTimer_\w*Materialize\w*",
    of.QUERY: "DCSocket_QueryJobAdsContinuation",
    of.JOB_ACTIONS: r"DCTimer_\w*(act_on_job_myself|stop_job)_queue",
    of.SHADOWS: r"DCTimer_(\w*job_is_finished_queue|Start_?Job\w*|checkReconnectQueue)",
    of.PERIODIC: "DCTimer_PeriodicExpr",
    of.NEGOTIATION: r"DCTimer_(checkContactQueue|BuildPrioRec\w*)"
    r"|DCSocket_\w*(NegotiatorCommand|NEGOTIATE|_CLAIM|RESCHEDULE)",
    of.HOUSEKEEPING: r"DCTimer_\w+",
    of.CONNECTIONS: r"DCSocket_\w*(DCCommandHandler|WaitForSocketData|HandleListenerAccept)",
}
_WAITED = "dcsocket_daemoncorehandlereqpayloadreadyruntime"
_WHOLES = [f"dc{part}runtime" for part in ("timer", "socket", "signal", "pipe")]
_SHADOW_REAPER = "diag_crschild_exit"
# The only command that is not timed by user, and those that never wait.
_WITH_NO_USER = "recycle_shadow"
_NEVER_WAITING = ("reschedule", "dc_childalive", "alive")
# A schedd's children share its own session. The rest name a kind of session, and no person.
_CHILDREN = re.compile(r"condor@(child|family|parent)")
_NOBODY = re.compile(r"|condor@(child|family|parent)|.*@(matchsession|unmapped(user)?)")
_USER_AND_HANDLER = re.compile(
    rf"(.*?)_({'|'.join(_HANDLERS.values())})|(.*@[^_]*|)_(.*)", re.IGNORECASE
)
_NOTHING_YET = {
    kind: {each.counter: 0.0 for each in own if each != of.OTHER}
    for kind, own in ACTIVITIES.items()
}


class _Term(NamedTuple):
    """An attribute's part in a counter."""

    counter: str
    sign: int = 1
    # The activity and the user, where it is one user's.
    user: tuple[str, str] | None = None


class BusyTime(NamedTuple):
    # To be stored with the sample, in place of the attributes that match PER_USER.
    counters: dict[str, float]
    by_user: dict[tuple[str, str], float]
    per_user_names: tuple[str, ...]


def busy_time(kind: str, numbers: Mapping[str, float]) -> BusyTime | None:
    """None for an ad that gives no more than a duty cycle."""
    detail, terms, per_user_names = _plan(kind, tuple(numbers))
    if not detail:
        return None
    counters: defaultdict[str, float] = defaultdict(float, _NOTHING_YET[kind])
    counters[DETAIL] = detail
    by_user: defaultdict[tuple[str, str], float] = defaultdict(float)
    for name, (counter, sign, user) in terms:
        counters[counter] += sign * numbers[name]
        if user:
            by_user[user] += numbers[name]
    return BusyTime(counters, by_user, per_user_names)


class UserTimeRows:
    """One schedd's times by user. Most users are quiet, so most rows have only the others."""

    def __init__(self, least_step: int) -> None:
        self._least_step = least_step
        self._whole: UserTimes | None = None
        self._last = 0
        self._started: float | None = None

    def row(
        self, name: str, time: int, started: float | None, by_user: Mapping[tuple[str, str], float]
    ) -> UserTimes | None:
        whole = self._whole
        is_continued = started == self._started and time > self._last
        if whole and is_continued and time - self._last < self._least_step:
            return None
        self._last, self._started = time, started
        seconds = {key: round(value, 3) for key, value in by_user.items()}
        if whole and is_continued and time - whole.time < _WHOLE_EVERY:
            changed = {key: each for key, each in seconds.items() if whole.seconds.get(key) != each}
            return UserTimes(name, time, changed, whole.time)
        self._whole = UserTimes(name, time, seconds)
        return self._whole


@lru_cache(maxsize=64)
def _plan(
    kind: str, names: tuple[str, ...]
) -> tuple[int, list[tuple[str, _Term]], tuple[str, ...]]:
    per_user = tuple(filter(PER_USER.match, names))
    has_probes = any(name.lower().startswith(("dctimer_", "dccommand_")) for name in names)
    detail = has_probes * Detail.PROBES | bool(per_user) * Detail.HANDLERS
    terms = [(name, term) for name in names for term in _terms(kind, name, detail)]
    return int(detail), terms, per_user


@lru_cache(maxsize=65536)
def _terms(kind: str, name: str, detail: int) -> list[_Term]:
    key, timed = name.lower(), name.lower().removesuffix("runtime")
    if key.startswith("diag_ccs"):
        activity, user = _handler(name[len("DIAG_CCS") :])
        own = _Term(activity.counter, 1, (activity.name, user) if user else None)
        return [own, _Term(UNTIMED, -1)] if detail & Detail.PROBES else [own]
    if key.startswith("dccommand_"):
        return _command_terms(kind, timed.removeprefix("dccommand_"), timed != key, detail)
    if key in _WHOLES:
        return [_Term(HANDLING)]
    if key in (_WAITED, _SHADOW_REAPER):
        return [_Term(UNTIMED if key == _WAITED else of.SHADOWS.counter)]
    activity = _find(_PROBES, kind, timed) if timed != key else of.OTHER
    return [] if activity == of.OTHER else [_Term(activity.counter)]


def _command_terms(kind: str, command: str, is_runtime: bool, detail: int) -> list[_Term]:
    activity = _find(_COMMANDS, kind, command)
    is_in_handlers = detail & Detail.HANDLERS and command != _WITH_NO_USER
    if not is_runtime:
        return [] if is_in_handlers or command in _NEVER_WAITING else [_Term(activity.untimed)]
    # Submitters and shadows write to the queue with one command, which only counts can part.
    is_apart = not is_in_handlers and activity != of.SUBMIT
    return [_Term(activity.counter if is_apart else UNTIMED), _Term(of.CONNECTIONS.counter, -1)]


def _handler(text: str) -> tuple[Activity, str]:
    found = _USER_AND_HANDLER.fullmatch(text)
    user, handler = (found[1] or found[3] or "", found[2] or "") if found else ("", "")
    activity = _find(_HANDLERS, "schedd", handler)
    if activity == of.SUBMIT and _CHILDREN.fullmatch(user):
        activity = of.SHADOWS
    return activity, "" if _NOBODY.fullmatch(user) else user


def _find(patterns: Mapping[Activity, str], kind: str, text: str) -> Activity:
    own = (each for each in patterns if each in ACTIVITIES[kind])
    return next((a for a in own if re.fullmatch(patterns[a], text, re.IGNORECASE)), of.OTHER)
