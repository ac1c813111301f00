"""A job's arguments and environment, in HTCondor's old (1) and new (2) syntax."""

import re
from collections.abc import Iterable
from typing import Any

from caraway.condor.classad.functions.function import Function
from caraway.condor.classad.values import Result, need

_WORD = re.compile(r"(?:[^\s']|'(?:[^']|'')*+')++")
_QUOTED = re.compile(r"'((?:[^']|'')*+)'")


def _is_old(version: Any) -> bool:
    return {1: True, 2: False}[need(int, version)]


def _words(text: str, version: int = 2) -> tuple[str, ...]:
    if _is_old(version):
        return tuple(need(str, text).split())
    if need(str, text).count("'") % 2:
        raise ValueError("a quote is not closed")
    words = _WORD.findall(text)
    return tuple(_QUOTED.sub(lambda part: part[1].replace("''", "'"), word) for word in words)


def _line(words: Any, version: int = 2) -> str:
    words = [need(str, word) for word in need(tuple, words)]
    if not _is_old(version):
        return " ".join(map(_quoted, words))
    if any(re.search(r"\s", word) for word in words):
        raise ValueError("the old syntax has no quotes")
    return " ".join(words).lstrip()


def _quoted(word: str) -> str:
    return re.sub(r"[\s']+", lambda run: "'" + run[0].replace("'", "''") + "'", word) or "''"


def _environment(settings: Iterable[str]) -> str:
    values = {}
    for setting in settings:
        name, value = setting.split("=", 1)
        if not name:
            raise ValueError(setting)
        values[name] = value
    return _line(tuple(f"{name}={values[name]}" for name in sorted(values)))


def _convert_environment(text: Any) -> Result:
    if text is None:
        return None
    return _environment(filter(None, map(str.lstrip, need(str, text).split(";"))))


def _merge_environments(*texts: Any) -> str:
    return _environment(word for text in texts if text is not None for word in _words(text))


FUNCTIONS = {
    "argstolist": Function(_words),
    "listtoargs": Function(_line),
    "envv1tov2": Function(_convert_environment),
    "mergeenvironment": Function(_merge_environments),
}
