"""The long form: one `Name = value` a line, with an empty line or a banner after each ad."""

import re
import sys
from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import BinaryIO

from caraway.condor.ads.ad import Ad, Value
from caraway.condor.ads.lines import ATTRIBUTE_NAME, LocatedAd, too_large
from caraway.condor.ads.values import format_value, parse_value
from caraway.errors import InputError
from caraway.limits import MAX_LINE_BYTES, MAX_LONG_AD_BYTES
from caraway.text.source import NOT_TEXT

_ASSIGNMENT = re.compile(rf"({ATTRIBUTE_NAME.pattern})\s*=\s*(.*)", re.DOTALL)
_PLAIN_VALUE = re.compile(rb'(?:([0-9]{1,18}\.[0-9]{1,30})|"([ !#-~]{0,9999})")\r?\n')
_BLANK, _BANNER, _COMMENT = "", "***", "#"
# Stands for a line at which an ad stops: an empty one, a banner, or one that is malformed.
_STOP = (_BLANK, None)
_BLOCK_BYTES = 2**14
_MOST_DIGITS = 18
_MOST_REMEMBERED_BYTES = 2**21
_MOST_REMEMBERED_NAMES = 2**14
# Whole ads of one type differ by a few attributes at their end, but not by this many.
_MISSING_WHEN_CUT_OFF = 10


class _ParsedLines(dict[bytes, tuple[str, Value]]):
    """Most lines of a large file are repeats, and are looked up with no Python code run."""

    __slots__ = ("_names", "_size")

    def __init__(self) -> None:
        # By the text before " = ". Interned, they make the names of two ads quick to compare.
        self._names: dict[bytes, str] = {}
        self._size = 0

    def __missing__(self, line: bytes) -> tuple[str, Value]:
        if self._size > _MOST_REMEMBERED_BYTES:
            self.clear()
            self._size = 0
        self._size += len(line)
        head, _, text = line.partition(b" = ")
        name = self._names.get(head)
        # Nearly every line that is no repeat gives a known attribute a plain value.
        parsed: tuple[str, Value]
        if name and len(text) <= _MOST_DIGITS and text.rstrip().isdigit():
            parsed = name, int(text)
        elif name and (plain := _PLAIN_VALUE.fullmatch(text)):
            real, words = plain.groups()
            parsed = name, float(real) if real else words.decode()
        else:
            parsed = self._parse(line, head)
        self[line] = parsed
        return parsed

    def _parse(self, line: bytes, head: bytes) -> tuple[str, Value]:
        try:
            name, value = _parse_line(line)
        except InputError:
            return _STOP
        if name == _BANNER:
            return _STOP
        if name not in (_BLANK, _COMMENT) and head == name.encode():
            if len(self._names) >= _MOST_REMEMBERED_NAMES:
                self._names.clear()
            name = self._names[head] = sys.intern(name)
        return name, value


def read_long(
    name: str, number: int, opening: bytes, file: BinaryIO, notes: list[str]
) -> Iterator[LocatedAd]:
    """`opening` is the line of that number, and `file` has those after it."""
    ad: Ad = {}
    first = size = 0
    previous: Ad = {}
    has_banners = False
    last_line = opening
    for lines, pairs, stop in _stretches(opening, file):
        if lines:
            own = dict(pairs)
            own.pop(_COMMENT, None)
            if own and not ad:
                first = number + next(n for n, pair in enumerate(pairs) if pair[0] != _COMMENT)
            if "Name" in own and ("Name" in ad or len(own) < len(pairs)):
                _check_one_name(name, number, ad, pairs)
            ad = ad | own if ad else own
            size += sum(map(len, lines))
            if size > MAX_LONG_AD_BYTES:
                raise too_large(name, first, MAX_LONG_AD_BYTES)
            number, last_line = number + len(lines), lines[-1]
        if stop is not None:
            try:
                sort, _ = _parse_line(stop)
            except InputError as error:
                raise InputError(f"{name}:{number}: {error}") from None
            if ad:
                yield LocatedAd(ad, first)
                previous, ad, size = ad, {}, 0
                has_banners = sort == _BANNER
            number += 1
    if ad:
        missing = _missing_from_end(ad, previous)
        if has_banners or missing >= _MISSING_WHEN_CUT_OFF:
            raise InputError(
                f"{name}:{first}: the ad that starts here is cut off at line {number - 1}; "
                "delete it, or end it with an empty line if it is whole"
            )
        if not (last_line.endswith(b"\n") and _looks_whole(ad, previous)):
            notes.append(f"{name}:{number - 1}: the last ad ends abruptly, and may be cut off")
        yield LocatedAd(ad, first)


def _stretches(
    opening: bytes, file: BinaryIO
) -> Iterator[tuple[list[bytes], list[tuple[str, Value]], bytes | None]]:
    """Lines of one ad, what they say, and the line at which the ad stops if it does so there."""
    parsed = _ParsedLines()
    while block := opening + file.read(_BLOCK_BYTES) + file.readline(MAX_LINE_BYTES):
        opening, start = b"", 0
        lines = BytesIO(block).readlines()
        pairs = [*map(parsed.__getitem__, lines), _STOP]
        while start < len(lines):
            end = pairs.index(_STOP, start)
            yield lines[start:end], pairs[start:end], lines[end] if end < len(lines) else None
            start = end + 1


def _check_one_name(name: str, first: int, ad: Ad, pairs: list[tuple[str, Value]]) -> None:
    names = {"Name": ad["Name"]} if "Name" in ad else {}
    for number, (attribute, value) in enumerate(pairs, first):
        if attribute == "Name" and names.setdefault("Name", value) != value:
            raise InputError(f"{name}:{number}: a second Name; put an empty line between ads")


def _parse_line(line: bytes) -> tuple[str, Value]:
    """An attribute and its value, or the sort of line it is and None."""
    if len(line) >= MAX_LINE_BYTES:
        raise InputError(f"the line is longer than the limit of {MAX_LINE_BYTES // 2**20} MiB")
    try:
        text = line.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise InputError(NOT_TEXT) from None
    if match := _ASSIGNMENT.fullmatch(text):
        try:
            return match[1], parse_value(match[2])
        except ValueError:
            raise InputError(
                f"the value of {match[1]} is cut off or malformed: {match[2][:60]!r}; "
                "expected a number, a quoted string or an expression, as -l or -af:r prints them"
            ) from None
    # condor_history -global and condor_q head each schedd's ads with "-- Schedd: ...".
    if not text or text.startswith("-- "):
        return _BLANK, None
    for mark in (_BANNER, _COMMENT):
        if text.startswith(mark):
            return mark, None
    raise InputError(f"{text[:60]!r} is cut off or malformed; expected Name = value")


def _looks_whole(last: Ad, previous: Ad) -> bool:
    """HTCondor's tools put an empty line after every ad but the numbered one of condor_userprio."""
    return "NumSubmittors" in last or next(reversed(last)) == next(reversed(previous), None)


def _missing_from_end(last: Ad, previous: Ad) -> int:
    """By how many attributes the ad before the file's last went on, if it is of the same type."""
    final = next(reversed(last))
    if final not in previous or last.get("MyType") != previous.get("MyType"):
        return 0
    attributes = list(previous)
    rest = attributes[attributes.index(final) + 1 :]
    return len(rest) if last.keys().isdisjoint(rest) else 0


def write_long(ads: Iterable[Ad]) -> Iterator[str]:
    """The text of each ad: its attributes in alphabetical order, then an empty line."""
    for ad in ads:
        lines = (f"{name} = {format_value(ad[name])}\n" for name in sorted(ad, key=str.lower))
        yield "".join(lines) + "\n"
