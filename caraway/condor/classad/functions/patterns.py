"""Regular expressions. RE2 never backtracks, so a pattern from a browser cannot hang the server."""

import re
from functools import lru_cache
from typing import Any

import re2

from caraway.condor.classad.functions.function import UnsettledError
from caraway.condor.classad.values import MAX_VALUE_LENGTH, need


@lru_cache(maxsize=256)
def compiled_pattern(pattern: str, flags: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    options.max_mem = 2**18
    if "x" in need(str, flags):
        pattern = re.sub(r"(\\.|\[[^\]]*\])|\s+|#.*", r"\1", pattern)
    modes = "".join(mode for mode in "ims" if mode in flags)
    try:
        return re2.compile(f"(?{modes})" + need(str, pattern), options)
    except re2.error:
        # PCRE, which HTCondor uses, also has look-around and back-references.
        raise UnsettledError(f"the regular expression {pattern[:80]!r}") from None


def search(pattern: str, text: str, flags: str = "") -> bool:
    return compiled_pattern(pattern, flags).search(need(str, text)) is not None


def substitute(always: str, pattern: str, text: str, replacement: str, flags: str = "") -> str:
    """With the flag `f` the text around the matches is kept, and `g` takes every match."""
    flags, replacement = always + need(str, flags), need(str, replacement)
    pieces, end, size = [], 0, 0
    for found in compiled_pattern(pattern, flags).finditer(need(str, text)):
        pieces.append(text[end : found.start()] if "f" in flags else "")
        pieces.append(_expanded(replacement, found))
        end, size = found.end(), size + len(pieces[-1])
        if "g" not in flags or size > MAX_VALUE_LENGTH:
            break
    return "".join(pieces) + (text[end:] if "f" in flags else "")


def _expanded(replacement: str, found: Any) -> str:
    groups = [found.group(), *found.groups()]
    while groups[-1] is None:
        del groups[-1]
    if len(groups[0]) * replacement.count("\\") > MAX_VALUE_LENGTH:
        raise ValueError("too long")
    return re.sub(r"\\(\d)", lambda digit: groups[int(digit[1])] or "", replacement)
