"""The text of one attribute's value, as `condor_status -l` writes it."""

import math
import re
from collections.abc import Iterable

from caraway.condor.ads.ad import Ad, Expression, Value

_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")
_REAL = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_WORDS: dict[str, Value] = {"true": True, "false": False, "undefined": None}

# An unclosed string matches too, or each quote in it would start another scan to its end.
_QUOTED = re.compile(r""""(?:\\"|[^"])*+(?:"|(?P<unclosed>$))|'[^']*'""")
_WORD_OPERATOR = re.compile(r"\b(is|isnt)\b", re.IGNORECASE)
_BROKEN = re.compile(
    r"""["'\x00-\x08]"""  # an unclosed quote, or not text at all
    r"|\w\s+\w"  # two operands in a row
    r"|^[=<>&|*/,?:;)]|[-+=<>&|*/,?:;!(]$"  # an operator that lacks an operand
    r"|^[^({\[]*[,;]"  # a separator outside any list, such as a decimal comma
    r"|^[^\[=]*(?<![!<>])=(?![=?!])"  # two attributes on one line
)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029]")


def parse_number(text: str) -> int | float | None:
    if _INTEGER.fullmatch(text):
        return int(text)
    if _REAL.fullmatch(text) and math.isfinite(number := float(text)):
        return number
    return None


def parse_value(text: str) -> Value:
    """Raises ValueError for text that is cut off or garbled."""
    if (number := parse_number(text)) is not None:
        return number
    if len(text) > 1 and text[0] == text[-1] == '"':
        # In this format a backslash is itself, except before a quote.
        inner = text[1:-1]
        if '"' not in inner.replace('\\"', ""):
            return inner.replace('\\"', '"')
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if not _is_whole_expression(text):
        raise ValueError(text)
    return Expression(text)


def _is_whole_expression(text: str) -> bool:
    """A check of shape, not a parse: expressions are kept as text and never evaluated."""
    bare = _QUOTED.sub(lambda quoted: '"' if quoted.lastgroup else "x", text)
    bare = _WORD_OPERATOR.sub("==", bare)
    balanced = all(bare.count(left) == bare.count(right) for left, right in ("()", "[]", "{}"))
    return bool(bare) and balanced and not _BROKEN.search(bare)


def format_value(value: Value) -> str:
    """Always one line, so that a value cannot pass for another attribute."""
    match value:
        case None:
            return "undefined"
        case bool():
            return str(value).lower()
        case float() if not math.isfinite(value):
            return f'real("{value}")'
        case int() | float():
            return repr(value)
        case str():
            return '"' + _CONTROL.sub(" ", value).replace('"', '\\"') + '"'
        case Expression(text):
            return _CONTROL.sub(" ", text)


def list_expression(items: Iterable[Value]) -> Expression:
    return Expression("{ " + ",".join(map(format_value, items)) + " }")


def nested_ad_expression(ad: Ad) -> Expression:
    members = (f"{name} = {format_value(value)}" for name, value in ad.items())
    return Expression("[ " + "; ".join(members) + " ]")
