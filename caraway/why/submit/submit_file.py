"""The jobs of a submit file. HTCondor's bindings expand its macros and its queue statements.

They are given single settings and lists of items, and never a line that could name a program.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import chdir
from typing import Any

from caraway.condor.ads.ad import Ad
from caraway.errors import InputError
from caraway.limits import MAX_SUBMIT_CHARACTERS, MAX_SUBMIT_ITEMS
from caraway.text.source import Source
from caraway.why.submit.job_ad import is_for_matching, job_ad

_DRY_RUN = "give what `condor_submit FILE -dry-run -` prints instead"
_SETTING = re.compile(r"(\+?[\w.]+)\s*=(.*)", re.DOTALL)
_QUEUE = re.compile(r"queue(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)
_COUNT = re.compile(r"([0-9]{1,9})?\s*((?![0-9]).*)", re.DOTALL)
_LIVE_MACROS = ("Cluster", "ClusterId", "Process", "ProcId", "Step", "Row", "ItemIndex", "Node")


def submit_file_jobs(source: Source, user: str) -> Iterator[tuple[Ad, int]]:
    """Each ad with how many jobs have it. The jobs of one item are taken to be like its first."""
    if len(source.text) > MAX_SUBMIT_CHARACTERS:
        limit = f"the limit of {MAX_SUBMIT_CHARACTERS:,} characters"
        raise InputError(f"{source.name}: longer than {limit}", option="submit")
    htcondor = _bindings()
    submit, made = htcondor.Submit(dict.fromkeys(_LIVE_MACROS, "0")), 0
    for number, line in _statements(source.text):
        try:
            if setting := _SETTING.fullmatch(line):
                submit[re.sub(r"^\+", "MY.", setting[1])] = setting[2].strip()
                continue
            count, items = _queued(submit, line, source)
            for item in items:
                submit.update(item | dict.fromkeys(("Process", "ProcId"), str(made)))
                commands = {name: submit.expand(name) for name in submit if is_for_matching(name)}
                yield job_ad(commands, user, htcondor.param), count
                made += count
        except (InputError, ValueError, OSError, htcondor.HTCondorException) as error:
            raise InputError(f"{source.name}:{number}: {error}", option="submit") from None


def _queued(submit: Any, line: str, source: Source) -> tuple[int, list[dict[str, str]]]:
    """How many jobs a queue statement makes of each of its items, and the items."""
    statement = _QUEUE.fullmatch(line)
    if statement is None:
        raise InputError(f"{line[:40]!r} is no setting or queue statement; {_DRY_RUN}")
    submit["_queue"] = statement[1] or "1"
    arguments = submit.expand("_queue")
    parts = _COUNT.fullmatch(arguments.strip())
    if parts is None or "|" in arguments or "$" in arguments or re.search(r"\s-\s*$", arguments):
        raise InputError(f"Caraway runs no program and reads no input for items; {_DRY_RUN}")
    if not parts[2]:
        return int(parts[1] or 1), [{}]
    if source.path is None and "(" not in parts[2]:
        raise InputError(f"only a file's queue statement may name other files; {_DRY_RUN}")
    with chdir(source.path.parent if source.path else "."):
        items = list(type(submit)(f"queue {parts[2]}\n").itemdata() or ())
    if len(items) > MAX_SUBMIT_ITEMS:
        raise InputError(f"more than the limit of {MAX_SUBMIT_ITEMS:,} items")
    return int(parts[1] or 1), [{"Item": i} if isinstance(i, str) else i for i in items if i]


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Without comments, and with continued lines and lists of items joined."""
    pending, first = "", 0
    for number, line in enumerate([*text.splitlines(), ""], 1):
        if line.lstrip().startswith("#"):
            continue
        first, pending = first if pending else number, pending + line.strip()
        if pending.endswith("\\"):
            pending = pending[:-1]
        elif (
            _QUEUE.match(pending)
            and pending.partition("\n")[0].endswith("(")
            and line.strip() != ")"
        ):
            pending += "\n"
        elif pending:
            yield first, pending
            pending = ""
    if pending:
        yield first, pending


def _bindings() -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            import htcondor2
    except ImportError:
        message = f"a submit file needs HTCondor's bindings; install them, or {_DRY_RUN}"
        raise InputError(message, option="submit") from None
    return htcondor2
