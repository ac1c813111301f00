"""HTCondor's files that people take for importable ones, and what to tell them."""

import re

from caraway.errors import InputError

_IMPORTED = (
    "Caraway imports what condor_status, condor_q, condor_history and condor_userprio print with "
    "-l, -json, -xml or -af:h, history files, job event logs, and CSV of samples or ads"
)
_SIGNS = {
    "a submit file": rb"(?im)^\s*queue\b(?!\s*=)",
    "a DAG's node status file": rb'\bType\s*=\s*"DagStatus"',
    "a DAG's metrics file": rb'"client"\s*:\s*"condor_dagman"',
    "a DAG file": rb"(?im)^\s*(JOB|SUBDAG\s+EXTERNAL)\s+[^\s=]+\s+(\S+\.(sub|submit|dag)\b|\{)",
    "a daemon's or DAGMan's log": rb"\A\d\d/\d\d/\d\d \d\d:\d\d:\d\d\b",
}
_HEAD_BYTES = 2**16


def not_imported(what: str) -> InputError:
    return InputError(f"{what}; {_IMPORTED}")


def refusal_of_other_file(name: str, head: bytes) -> InputError | None:
    """For a file that starts with `head` and has failed to import."""
    for what, sign in _SIGNS.items():
        if re.search(sign, head[:_HEAD_BYTES]):
            return not_imported(f"{name}: this looks like {what}")
    return None
