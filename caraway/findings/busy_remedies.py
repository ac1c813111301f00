"""What to do about a busy daemon, by the activity that takes most of its time."""

from caraway.analysis.profile.profile import Profile

# With this much of its busy time in fsync, a daemon's disk slows every activity.
_SLOW_DISK = 0.3

_OF_KIND = {
    "schedd": (
        "# Spread users over more schedds, put SPOOL on a faster disk, or slow the churn:\n"
        "JOB_START_COUNT = 10\nJOB_START_DELAY = 1"
    ),
    "negotiator": (
        "# If you do not use preemption, leaving it out shortens every cycle:\n"
        "NEGOTIATOR_CONSIDER_PREEMPTION = false"
    ),
    "collector": (
        "# Add child collectors, or have the execution points report less often:\n"
        "UPDATE_INTERVAL = 400"
    ),
}
_OF_ACTIVITY = {
    ("schedd", "submit"): (
        "# Ask {who} to queue many jobs with one submission, and not to edit them in a loop.\n"
        "# With max_idle in the submit file, a large cluster is made a little at a time."
    ),
    ("schedd", "query"): (
        "# Ask {who} to use condor_watch_q or the job log in place of condor_q in a loop.\n"
        "# A query that finds no free worker is answered by the schedd itself:\n"
        "SCHEDD_QUERY_WORKERS = 16"
    ),
    ("schedd", "job-actions"): (
        "# Ask {who} to stop holding, releasing or removing jobs in a loop,\n"
        "# and to act on many jobs with one command."
    ),
    ("schedd", "shadows"): (
        "# Many jobs are very short or fail at once. Have them batched, or slow the churn:\n"
        "JOB_START_COUNT = 10\nJOB_START_DELAY = 1"
    ),
    ("schedd", "periodic-expressions"): (
        "# Simplify costly periodic_* and SYSTEM_PERIODIC_* expressions, or limit their time:\n"
        "PERIODIC_EXPR_TIMESLICE = 0.01"
    ),
    ("schedd", "negotiation"): (
        "# Jobs that differ in few attributes make few requests. Round those that vary:\n"
        "SCHEDD_ROUND_ATTR_RequestMemory = 25%"
    ),
    ("schedd", "housekeeping"): (
        "# It recounts a long queue often. Shorten the queue, or recount less often:\n"
        "SCHEDD_INTERVAL_TIMESLICE = 0.02"
    ),
    ("schedd", "connections"): (
        "# Every command authenticates anew. Find the script that runs tools in a loop."
    ),
    ("collector", "query"): (
        "# Find what polls it in a loop, and have its queries name the attributes that they need."
    ),
}
KINDS = tuple(_OF_KIND)


def remedy_for(profile: Profile) -> str:
    cause = profile.cause()
    activity, user = (cause.activity, cause.user) if cause else ("", "")
    remedy = _OF_ACTIVITY.get((profile.kind, activity), _OF_KIND[profile.kind])
    remedy = remedy.format(who=" ".join(user.split()) or "users")
    if profile.fsync and (share := profile.fsync / profile.busy) >= _SLOW_DISK:
        remedy += f"\n# {min(share, 1):.0%} of its time is fsync: move SPOOL to a faster disk."
    return remedy
