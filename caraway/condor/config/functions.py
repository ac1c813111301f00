"""The `$NAME(...)` functions of the config language. Their names are case-sensitive."""

import math
import posixpath
import random
import re
from collections.abc import Callable

from caraway.condor.ads.ad import Expression
from caraway.condor.classad import evaluate, try_evaluate
from caraway.condor.classad.values import as_real, as_text
from caraway.errors import InputError

LookUp = Callable[[str], str | None]

_FILE_FUNCTION = re.compile(r"F[pnxdqabfwu]*", re.IGNORECASE)
# One printf conversion, with a width too small to fill memory.
_FORMAT = r"[^%]*%[-+ #0]{{0,5}}\d{{0,3}}(?:\.\d{{0,2}})?l?[{}][^%]*"


def call(function: str, body: str, look_up: LookUp) -> str | None:
    """The function's text, or None if there is no such function."""
    if function.startswith("F") and _FILE_FUNCTION.fullmatch(function):
        return _file_parts(function[1:].lower(), _named(body, look_up))
    if function not in _FUNCTIONS:
        return None
    try:
        return _FUNCTIONS[function](body, look_up)
    except ValueError as error:
        raise InputError(f"${function}({body[:60]}): {error}") from None


def number(text: str) -> int | float | None:
    """A literal or a ClassAd expression as a number, or None if it is not one."""
    value = try_evaluate(text)
    return value + 0 if isinstance(value, int | float) and math.isfinite(value) else None


def leading_number(text: str) -> float | None:
    """The number that C's `atof` finds at the start, or None if there is none."""
    try:
        value = as_real(text)
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _arguments(body: str) -> list[str]:
    return [argument.strip() for argument in body.split(",")]


def _named(argument: str, look_up: LookUp) -> str:
    """An argument is a macro's name if there is such a macro, and otherwise stands for itself."""
    value = look_up(argument.strip())
    return argument.strip() if value is None else value


def _numeric(argument: str, look_up: LookUp) -> int | float:
    text = _named(argument, look_up)
    value = number(text)
    if value is None:
        raise ValueError(f"{text[:60]!r} is not a number")
    return value


def _formatted(value: object, form: str, conversions: str) -> str:
    form = form.replace("%ll", "%")
    if not re.fullmatch(_FORMAT.format(conversions), form):
        raise ValueError(f"{form[:60]!r} is not a format such as %{conversions[0]}")
    return form % value


def _integer(body: str, look_up: LookUp) -> str:
    argument, _, form = body.partition(",")
    return _formatted(int(_numeric(argument, look_up)), form or "%d", "dioxXu")


def _real(body: str, look_up: LookUp) -> str:
    argument, _, form = body.partition(",")
    text = _formatted(_numeric(argument, look_up), form or "%.16G", "feEgG")
    return f"{text}.0" if form and "." not in text else text


def _string(body: str, look_up: LookUp) -> str:
    argument, _, form = body.partition(",")
    text = _named(argument, look_up)
    value = try_evaluate(text)
    return _formatted(value if isinstance(value, str) else text, form or "%s", "s")


def _evaluated(body: str, look_up: LookUp) -> str:
    text = _named(body, look_up)
    try:
        value = evaluate(text)
    except InputError:
        return text
    return value.text if isinstance(value, Expression) else as_text(value)


def _items(arguments: list[str], look_up: LookUp) -> list[str]:
    return _arguments(_named(arguments[0], look_up)) if len(arguments) == 1 else arguments


def _choice(body: str, look_up: LookUp) -> str:
    first, *rest = _arguments(body)
    index, items = int(_numeric(first, look_up)), _items(rest, look_up)
    if not 0 <= index < len(items):
        raise ValueError(f"index {index} is outside its list of {len(items)}; the first is 0")
    return items[index]


def _random_choice(body: str, look_up: LookUp) -> str:
    # Seeded by its own text, so that settings and seed still fix a run's result.
    return random.Random(body).choice(_items(_arguments(body), look_up))


def _random_integer(body: str, look_up: LookUp) -> str:
    numbers = [int(_numeric(argument, look_up)) for argument in _arguments(body)]
    if len(numbers) == 2:
        numbers.append(1)
    if len(numbers) != 3 or numbers[0] > numbers[1] or numbers[2] < 1:
        raise ValueError("give a minimum, a maximum that is no smaller, and perhaps a step")
    return str(random.Random(body).randrange(numbers[0], numbers[1] + 1, numbers[2]))


def _substring(body: str, look_up: LookUp) -> str:
    name, *rest = _arguments(body)
    numbers = [int(_numeric(argument, look_up)) for argument in rest]
    if len(numbers) not in (1, 2):
        raise ValueError("give a macro's name, a start, and perhaps a length")
    length = numbers[1] if len(numbers) == 2 else None
    return _named(name, look_up)[numbers[0] :][:length]


def _file_parts(options: str, path: str) -> str:
    path = path.strip('"')
    folder = path[: path.rfind("/") + 1]
    stem, extension = posixpath.splitext(path[len(folder) :])
    if "d" in options:
        folder = "".join(f"{part}/" for part in folder.split("/")[-options.count("d") - 1 : -1])
    parts = {"pd": folder, "n": stem, "x": extension}
    chosen = [part for letters, part in parts.items() if set(letters) & set(options)]
    text = "".join(chosen) if chosen else path
    if "b" in options and "n" not in options:
        text = text.removesuffix("/").removeprefix(".")
    if "u" in options or "w" in options:
        text = text.replace("\\", "/") if "u" in options else text.replace("/", "\\")
    quote = "" if "q" not in options else "'" if "a" in options else '"'
    return quote + text + quote


_FUNCTIONS: dict[str, Callable[[str, LookUp], str]] = {
    "INT": _integer,
    "REAL": _real,
    "STRING": _string,
    "EVAL": _evaluated,
    "CHOICE": _choice,
    "RANDOM_CHOICE": _random_choice,
    "RANDOM_INTEGER": _random_integer,
    "SUBSTR": _substring,
    "BASENAME": lambda body, look_up: _file_parts("nx", _named(body, look_up)),
    "DIRNAME": lambda body, look_up: _file_parts("p", _named(body, look_up)),
}
