"""Find `$(NAME)` and `$FUNCTION(...)` in config text."""

import re
from collections.abc import Callable

from caraway.errors import InputError
from caraway.limits import MAX_MACRO_LENGTH, MAX_MACRO_NESTING

# Given a function's name ("" for a plain macro) and the text between its parentheses, a
# resolver returns the replacement, or None to leave the reference as it is.
Resolver = Callable[[str, str], str | None]

_MARK = re.compile(r"(?<!\$)\$([A-Za-z_]*)\(|[()]")


class LimitError(InputError):
    """A loop or runaway growth, which is refused even in a knob that nothing reads."""


def substitute(text: str, resolve: Resolver) -> str:
    """Replace references, innermost first. `$$(NAME)` is for match time and stays."""
    if "$" not in text:
        return text
    pieces: list[str] = []
    # For each open parenthesis: its function, if it is a reference, and its place in `pieces`.
    opened: list[tuple[str | None, int]] = []
    position = depth = added = 0
    for mark in _MARK.finditer(text):
        pieces += text[position : mark.start()], mark[0]
        position = mark.end()
        if mark[0] != ")":
            opened.append((mark[1], len(pieces) - 1))
            depth += mark[1] is not None
        elif opened:
            function, start = opened.pop()
            if function is None:
                continue
            depth -= 1
            replacement = resolve(function, "".join(pieces[start + 1 : -1]))
            if replacement is not None:
                pieces[start:] = [replacement]
                added += len(replacement)
        if depth > MAX_MACRO_NESTING:
            raise LimitError(f"macros are nested deeper than the limit of {MAX_MACRO_NESTING}")
        if added > MAX_MACRO_LENGTH:
            raise LimitError(f"expands to more than the limit of {MAX_MACRO_LENGTH:,} characters")
    return "".join(pieces) + text[position:]
