"""The parts of a daemon's duty cycle, and the counters that are stored to work them out."""

from caraway.model.activities import ACTIVITIES, DETAIL, HANDLING, OTHER, PHASES, UNTIMED, Activity
from caraway.model.metrics.metric import Metric, declare

_KINDS = {
    activity: tuple(kind for kind, own in ACTIVITIES.items() if activity in own)
    for activities in ACTIVITIES.values()
    for activity in activities
}
_TIMED = [activity for activity in _KINDS if activity not in PHASES.values()]
_WITH_HANDLERS = ("schedd", "collector")

# All that the formula may read. The first is in every ad.
INPUTS = (
    *("DaemonCoreDutyCycle", "DCSelectWaittime", "JobsSubmitted", "JobsStarted"),
    *(DETAIL, HANDLING, UNTIMED),
    *(activity.counter for activity in _TIMED if activity != OTHER),
    *(activity.untimed for activity in _TIMED),
)
FSYNC = "DCfsyncRuntime"
# All that a profile reads. The store's hourly chunks hold these, so they are part of its format.
PROFILED = (*INPUTS, "DaemonStartTime", "StatsLifetime", FSYNC)


def _part(activity: Activity) -> Metric:
    help = f"Part of the duty cycle. {activity.help}"
    return Metric(activity.metric, _KINDS[activity], "gauge", "ratio", help, "activity", INPUTS[:1])


def _counters(activity: Activity) -> list[Metric]:
    seconds = activity.counter, "s", f"Time on {activity.name}, as far as it was timed"
    commands = activity.untimed, "commands", f"Commands of {activity.name} that share {UNTIMED}"
    return declare(_KINDS[activity], "counter", *([] if activity == OTHER else [seconds]), commands)


METRICS = [
    *map(_part, _KINDS),
    *(metric for activity in _TIMED for metric in _counters(activity)),
    Metric(DETAIL, _WITH_HANDLERS, "gauge", "", "1 if the ad has DC:2, plus 2 if it times users"),
    Metric(HANDLING, _WITH_HANDLERS, "counter", "s", "Time in timers, sockets, signals and pipes"),
    Metric(UNTIMED, _WITH_HANDLERS, "counter", "s", "Time in commands that were not timed singly"),
]
