"""Regular expressions: PCRE2 on bytes, as in HTCondor, with bounds on backtracking."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

import pcre2

from caraway.condor.classad.budget import Budget, TooCostlyError, is_over_budget
from caraway.condor.classad.values import MAX_VALUE_LENGTH, need

# PCRE2 applies its limits to each place where a match may start. The callout comes between places.
_GUARD = "(*LIMIT_MATCH=20000)(*LIMIT_HEAP=8192)(?C)"
_SECONDS = 0.25
# Such as (*UTF), which must stay at the front.
_OPTIONS = re.compile(r"(?:\(\*[A-Z_]+(?:=[0-9]+)?\))*")
_FLAGS = {"i": pcre2.IGNORECASE, "m": pcre2.MULTILINE, "s": pcre2.DOTALL, "x": pcre2.VERBOSE}


def search(pattern: str, text: str, flags: str = "") -> bool:
    return bool(_matches(pattern, text, flags, every=False))


def any_matches(pattern: str, texts: Iterable[str], flags: str) -> bool:
    with Budget(_SECONDS):
        return any(search(pattern, text, flags) for text in texts)


def substitute(always: str, pattern: str, text: str, replacement: str, flags: str = "") -> str:
    """With the flag `f` the text around the matches is kept, and `g` takes every match."""
    flags, template, whole = always + need(str, flags), _bytes(replacement), _bytes(text)
    pieces, end, size = [], 0, 0
    for found in _matches(pattern, text, flags, every="g" in flags):
        pieces.append(whole[end : found.start()] if "f" in flags else b"")
        pieces.append(_expanded(template, found))
        end, size = found.end(), size + len(pieces[-1])
        if size > MAX_VALUE_LENGTH:
            break
    return b"".join([*pieces, whole[end:] if "f" in flags else b""]).decode(errors="replace")


def check_pattern(pattern: str, flags: str) -> None:
    _compiled(need(str, pattern), need(str, flags))


def _matches(pattern: str, text: str, flags: str, every: bool) -> list[Any]:
    found: Iterator[Any] = _compiled(need(str, pattern), need(str, flags)).finditer(_bytes(text))
    try:
        with Budget(_SECONDS):
            return list(islice(found, None if every else 1))
    except pcre2.LibraryError:
        raise TooCostlyError from None


@lru_cache(maxsize=256)
def _compiled(pattern: str, flags: str) -> Any:
    guarded = _OPTIONS.sub(lambda options: options[0] + _GUARD, pattern, count=1)
    modes = sum(flag for letter, flag in _FLAGS.items() if letter in flags)
    try:
        return pcre2.compile(_bytes(guarded), modes, jit=False, callout=_go_on)
    except pcre2.PatternError as error:
        raise ValueError(pattern) from error


def _go_on(_: object) -> Any:
    return pcre2.CalloutReturn.ABORT if is_over_budget() else pcre2.CalloutReturn.PASS


def _bytes(text: str) -> bytes:
    return need(str, text).encode(errors="replace")  # type: ignore[no-any-return]


def _expanded(template: bytes, found: Any) -> bytes:
    groups = [found.group(), *found.groups()]
    while groups[-1] is None:
        del groups[-1]
    if max(len(group or b"") for group in groups) * template.count(b"\\") > MAX_VALUE_LENGTH:
        raise ValueError("too long")
    return re.sub(rb"\\(\d)", lambda digit: groups[int(digit[1])] or b"", template)
