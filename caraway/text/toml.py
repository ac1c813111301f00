"""A user's TOML file as a msgspec struct, with errors that name the line.

Keys and choices may be in any letter case, a number may be in quotes, and a list of texts may be
one text with commas. A field's `Meta(description=...)` completes "give ..." in its errors.
"""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from caraway.errors import InputError
from caraway.limits import MAX_TOML_CHARACTERS
from caraway.text.source import Source
from caraway.text.times import parse_duration

_Struct = TypeVar("_Struct", bound=msgspec.Struct)
# The keys and list positions that lead to a value.
_KeyPath = tuple[str | int, ...]

_ACCEPTED: dict[type[inspect.Type], str] = {
    inspect.StrType: "text in quotes",
    inspect.IntType: "a whole number",
    inspect.FloatType: "a number",
    inspect.BoolType: "true or false",
    inspect.CustomType: 'seconds, or a duration such as "10m"',
    inspect.VarTupleType: 'a list of texts, such as ["a", "b"]',
}
# A table's header, or a key with its value if that is a text of several lines.
_STATEMENT = re.compile(
    r"^[ \t]*(?:\[\[?[ \t]*(?=[a-zA-Z])(?P<table>[\w-]+)|(?P<key>[\w-]+)[ \t]*=[ \t]*"
    r"(?:(?P<quotes>\"{3}|'{3}).*?(?P=quotes))?)",
    re.MULTILINE | re.DOTALL,
)
_NOT_LITERAL = re.compile(r"'''|[\x00-\x08\x0b-\x1f\x7f]")


class Seconds(float):
    """The type of a field that is written as 90 or "10m"."""


def read_toml(source: Source, struct: type[_Struct], noun: str) -> _Struct:
    """`noun` is what the file is, as in "a scenario". Give `struct` `forbid_unknown_fields`."""
    shape = inspect.type_info(struct)
    document = _tidied(source, _parse(source, noun), shape)
    try:
        return msgspec.convert(document, struct, strict=False, dec_hook=_seconds)
    except msgspec.ValidationError as error:
        path = _path_in(str(error))
        tables = "".join(
            f"{path[place - 1]} {step + 1}: "
            for place, step in enumerate(path[:-1])
            if isinstance(step, int)
        )
        problem = _problem(document, shape, path) if path else str(error)
        raise InputError(f"{locate(source, *path)}: {tables}{problem}") from None


def locate(source: Source, *path: str | int) -> str:
    """The file and line of a key such as ("variant", 0, "name"), else of its table."""
    starts: dict[_KeyPath, int] = {}
    table: _KeyPath = ()
    seen: Counter[str] = Counter()
    for found in _STATEMENT.finditer(source.text):
        if found["table"]:
            name = found["table"].lower()
            table = (name, seen[name])
            seen[name] += 1
            starts[table] = found.start()
            starts.setdefault((name,), found.start())
        else:
            starts[(*table, found["key"].lower())] = found.start()
    while path and path not in starts:
        path = path[:-1]
    if not path:
        return source.name
    line = source.text.count("\n", 0, starts[path]) + 1
    return f"{source.name}:{line}"


@contextmanager
def in_table(source: Source, table: str, place: int, usual_key: str = "") -> Iterator[None]:
    """Gives an error the line of the key that its `option` names, in one of a list of tables."""
    try:
        yield
    except InputError as error:
        where = locate(source, table, place, error.option or usual_key)
        raise InputError(f"{where}: {table} {place + 1}: {error}") from None


def write_toml(table: dict[str, Any], path: str = "") -> str:
    """Of plain values, lists of them, tables and lists of tables. Keys must need no quotes."""
    plain, nested = [], []
    for key, value in table.items():
        if isinstance(value, dict):
            nested.append(f"\n[{path}{key}]\n{write_toml(value, f'{path}{key}.')}")
        elif isinstance(value, list | tuple) and value and isinstance(value[0], dict):
            nested += (f"\n[[{path}{key}]]\n{write_toml(each, f'{path}{key}.')}" for each in value)
        else:
            plain.append(f"{key} = {_written(value)}\n")
    return "".join(plain + nested)


def _written(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, str) and value.endswith("\n") and not _NOT_LITERAL.search(value):
        return f"'''\n{value}'''"
    # A JSON value is a TOML one, but for the one character that JSON need not escape.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _parse(source: Source, noun: str) -> dict[str, Any]:
    if len(source.text) > MAX_TOML_CHARACTERS:
        raise InputError(f"{source.name}: over the limit of {MAX_TOML_CHARACTERS:,} characters")
    try:
        document = tomllib.loads(source.text)
    except ValueError as error:
        problem, _, line = str(error).partition(" (at line ")
        where = f"{source.name}:{line.partition(',')[0]}" if line else source.name
        raise InputError(
            f'{where}: {problem}; {noun} is TOML, with key = "text" and # before a comment'
        ) from None
    except RecursionError:
        raise InputError(f"{source.name}: nested too deeply to be {noun}") from None
    if not document:
        raise InputError(f"{source.name}: it is empty; give {noun}")
    return document


def _bare(shape: inspect.Type) -> inspect.Type:
    """Without its description, and without the None of an optional field."""
    if isinstance(shape, inspect.UnionType):
        return _bare(shape.types[0])
    return _bare(shape.type) if isinstance(shape, inspect.Metadata) else shape


def _fields(shape: inspect.StructType) -> dict[str, inspect.Type]:
    return {field.encode_name: field.type for field in shape.fields}


def _lower_keys(source: Source, table: dict[str, Any]) -> dict[str, Any]:
    keys = Counter(key.strip().lower() for key in table)
    if len(keys) < len(table):
        [(key, _)] = keys.most_common(1)
        raise InputError(f"{source.name}: {key[:60]!r} is written in two letter cases; use one")
    return dict(zip(keys, table.values(), strict=True))


def _tidied(source: Source, value: Any, shape: inspect.Type) -> Any:
    match _bare(shape), value:
        case inspect.StructType() as struct, dict():
            fields = _fields(struct)
            return {
                key: _tidied(source, item, fields[key]) if key in fields else item
                for key, item in _lower_keys(source, value).items()
            }
        case inspect.VarTupleType(), str():
            return _tidied(source, value.split(","), shape)
        case inspect.VarTupleType(item_type=item_shape), list():
            items = (_tidied(source, item, item_shape) for item in value)
            return [item for item in items if item != ""]
        case inspect.LiteralType(), str():
            return value.strip().lower()
        case _, str():
            return value.strip()
    return value


def _seconds(_: type, value: object) -> Seconds:
    try:
        return Seconds(parse_duration(str(value)))
    except InputError as error:
        raise ValueError("not a duration") from error


def _path_in(message: str) -> _KeyPath:
    """From such as "Object missing required field `name` - at `$.variant[0]`"."""
    place = re.search(r" - at `\$([\w.\[\]]*)`$", message)
    steps = re.findall(r"\w+", place[1]) if place else []
    problem = message[: place.start()] if place else message
    field = re.fullmatch(r"Object [a-z ]+ field `(.*)`", problem, re.DOTALL)
    path = [int(step) if step.isdigit() else step for step in steps]
    return (*path, field[1]) if field else tuple(path)


def _problem(table: Any, shape: inspect.Type, path: _KeyPath) -> str:
    struct, key = _bare(shape), str(path[0])
    assert isinstance(struct, inspect.StructType)
    fields = _fields(struct)
    if key not in fields:
        close = get_close_matches(key[:60], fields, n=1)
        advice = f"did you mean {close[0]}?" if close else f"use {', '.join(fields)}"
        return f"unknown key {key[:60]!r}; {advice}"
    field, value = _bare(fields[key]), table.get(key)
    if isinstance(field, inspect.StructType) and len(path) > 1:
        return _problem(value, field, path[1:])
    if isinstance(field, inspect.VarTupleType) and isinstance(field.item_type, inspect.StructType):
        if len(path) > 2:
            return _problem(value[path[1]], field.item_type, path[2:])
        if isinstance(value, list) and len(value) > (field.max_length or len(value)):
            return f"{len(value)} {key}s, and the limit is {field.max_length}"
        accepted = f"sections headed [[{key}]]"
    else:
        accepted = _accepted(fields[key])
    return f"{key} is {'missing' if value is None else repr(value)[:60]}; give {accepted}"


def _accepted(shape: inspect.Type) -> str:
    if isinstance(shape, inspect.Metadata) and shape.extra_json_schema:
        return str(shape.extra_json_schema["description"])
    if isinstance(bare := _bare(shape), inspect.LiteralType):
        return f"one of {', '.join(str(choice) for choice in bare.values if choice)}"
    return _ACCEPTED.get(type(bare), "another value")
