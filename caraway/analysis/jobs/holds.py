"""Why a job is held, in words, by its HoldReasonCode."""

from typing import NamedTuple


class Hold(NamedTuple):
    # Follows "held because".
    cause: str
    remedy: str


_RELEASE = "Release it with condor_release."
_FILES = "Correct the path or its permissions, then release the job."
_RETRY = "This is often a passing fault: release the job, and see the ShadowLog if it recurs."
_TIME = "Allow it more time with condor_qedit, or shorten the work, then release it."
_ADMINISTRATOR = "The cause is in the pool, not the job: show its HoldReason to an administrator."
_RULE = "Change the job to keep to the rule that its HoldReason names, then release it."
_IMAGE = "Check the name of the image and that the machines can fetch it, then release the job."

_HOLDS = {
    1: Hold("someone ran condor_hold", _RELEASE),
    3: Hold(
        "its own periodic_hold or on_exit_hold became true",
        "Change that expression or what sets it off, then release the job.",
    ),
    4: Hold("its credential is missing or invalid", "Renew the credential, then release the job."),
    5: Hold("one of its policy expressions is undefined", "Correct it with condor_qedit."),
    6: Hold(
        "its executable could not be started",
        "Check that it exists, may be executed and suits the machine, then release the job.",
    ),
    7: Hold("its output file could not be opened", _FILES),
    8: Hold("its input file could not be opened", _FILES),
    9: Hold("its output could not be streamed", _FILES),
    10: Hold("its input could not be streamed", _FILES),
    11: Hold("a file transfer was not acknowledged", _RETRY),
    12: Hold(
        "its output files could not be transferred",
        "Check that the job writes every output file and that there is room for them.",
    ),
    13: Hold(
        "its input files could not be transferred",
        "Check that every input file exists and can be read, then release the job.",
    ),
    14: Hold("its working directory could not be reached", _FILES),
    15: Hold("it was submitted on hold", _RELEASE),
    16: Hold("its input files are being spooled", "Wait: it is released when they have arrived."),
    17: Hold("the schedd has no shadow that suits it", _ADMINISTRATOR),
    18: Hold("a file transfer was not allowed to begin", _RETRY),
    19: Hold("the machine's hook that prepares jobs failed", _ADMINISTRATOR),
    20: Hold("it missed its deferred start", "Set a later deferral_time or a wider window."),
    21: Hold("it broke a rule of its machine, WANT_HOLD", _RULE),
    22: Hold("its event log could not be written", _FILES),
    23: Hold("its user's account could not be used", _ADMINISTRATOR),
    24: Hold("the schedd has no shadow that suits it", _ADMINISTRATOR),
    25: Hold("its cron settings are invalid", "Correct them and submit it again."),
    26: Hold("it broke a rule of its site, SYSTEM_PERIODIC_HOLD", _RULE),
    27: Hold("one of the schedd's policy expressions is undefined", _ADMINISTRATOR),
    32: Hold("its input is larger than allowed", "Send less, or raise max_transfer_input_mb."),
    33: Hold("its output is larger than allowed", "Write less, or raise max_transfer_output_mb."),
    34: Hold(
        "it used more memory or disk than it requested",
        "Raise RequestMemory or RequestDisk with condor_qedit, then release the job.",
    ),
    35: Hold("its container image is invalid", _IMAGE),
    36: Hold("its checkpoint failed", "Check its checkpoint files, then release the job."),
    **dict.fromkeys(range(37, 43), Hold("its cloud service reported an error", _ADMINISTRATOR)),
    43: Hold("the script that runs before it failed", "Correct the script, then release the job."),
    44: Hold("the script that runs after it failed", "Correct the script, then release the job."),
    45: Hold("its container failed to start", _IMAGE),
    46: Hold("it ran longer than its allowed_job_duration", _TIME),
    47: Hold("it ran longer than its allowed_execute_duration", _TIME),
    48: Hold("the schedd's hook that prepares jobs failed", _ADMINISTRATOR),
    49: Hold("it could not run under the Unix group that it asked for", _ADMINISTRATOR),
}
# The subcodes that HTCondor gives with codes 21 and 34.
_EXCEEDED = {102: "memory", 104: "disk"}


def is_hold_code(code: int | None) -> bool:
    return code in _HOLDS


def exceeded_resource(code: int | None, subcode: int | None) -> str | None:
    return _EXCEEDED.get(subcode or 0) if code in (21, 34) else None


def describe_hold(code: int | None, subcode: int | None = None) -> Hold:
    if what := exceeded_resource(code, subcode):
        remedy = f"Raise Request{what.title()} with condor_qedit, then release the job."
        return Hold(f"it used more {what} than it requested", remedy)
    unknown = f"of something with HoldReasonCode {code}" if code else "of something not recorded"
    return _HOLDS.get(code or 0, Hold(unknown, "Read its HoldReason with condor_q -hold."))
