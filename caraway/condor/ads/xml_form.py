"""Ads as `condor_status -xml` writes them. Entities are refused, and no DTD is fetched."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import BinaryIO
from xml.parsers import expat

from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.ads.lines import ATTRIBUTE_NAME, LocatedAd, too_deep, too_large
from caraway.condor.ads.values import list_expression, nested_ad_expression, parse_number
from caraway.errors import InputError
from caraway.limits import MAX_AD_BYTES, MAX_AD_NESTING

_CHUNK_BYTES = 2**16
_BOOLEANS = {"t": True, "true": True, "f": False, "false": False}
_NOT_FINITE = ("inf", "-inf", "nan")


@dataclass(slots=True)
class _Element:
    tag: str
    attributes: dict[str, str]
    line: int
    text: list[str] = field(default_factory=list)
    items: list[Value] = field(default_factory=list)
    ad: Ad = field(default_factory=dict)


def read_xml(name: str, first_line: int, opening: bytes, file: BinaryIO) -> Iterator[LocatedAd]:
    """`opening` is the XML that was already taken from `file`, starting at `first_line`."""
    reader = _Reader(name, first_line)
    size = 0
    for data in chain([opening], iter(partial(file.read, _CHUNK_BYTES), b""), [b""]):
        reader.feed(data)
        size = 0 if reader.ads else size + len(data)
        if size > MAX_AD_BYTES:
            raise too_large(name, reader.line, MAX_AD_BYTES)
        yield from reader.ads
        reader.ads.clear()


class _Reader:
    def __init__(self, name: str, first_line: int) -> None:
        self.name = name
        self._lines_before = first_line - 1
        self.ads: list[LocatedAd] = []
        self._open: list[_Element] = []
        self._parser = expat.ParserCreate("utf-8")
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.CharacterDataHandler = self._text
        self._parser.EndElementHandler = self._end
        self._parser.EntityDeclHandler = self._entity
        self._parser.SkippedEntityHandler = self._entity

    @property
    def line(self) -> int:
        return self._lines_before + self._parser.CurrentLineNumber

    def feed(self, data: bytes) -> None:
        """No data means the end of the file."""
        try:
            self._parser.Parse(data, not data)
        except expat.ExpatError as error:
            raise self._error(
                f"the XML is cut off or malformed ({expat.ErrorString(error.code)})"
            ) from None

    def _error(self, cause: str) -> InputError:
        return InputError(
            f"{self.name}:{self.line}: {cause}; expected the output of condor_status -xml"
        )

    def _entity(self, entity: str, *_: object) -> None:
        raise self._error(f"the XML entity {entity[:60]!r} is not expanded")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self._open) >= MAX_AD_NESTING:
            raise too_deep(self.name, self.line)
        tag = tag.lower()
        if len(self._open) < 2 and tag != ("classads", "c")[len(self._open)]:
            raise self._error(f"<{tag[:60]}> is out of place")
        self._open.append(_Element(tag, attributes, self.line))

    def _text(self, text: str) -> None:
        element = self._open[-1]
        if element.tag not in ("classads", "c"):
            element.text.append(text)

    def _end(self, _: str) -> None:
        element = self._open.pop()
        if len(self._open) == 1:
            self.ads.append(LocatedAd(element.ad, element.line))
        elif element.tag == "a":
            attribute = element.attributes.get("n", "")
            if not ATTRIBUTE_NAME.fullmatch(attribute) or len(element.items) != 1:
                raise self._error(f"the attribute {attribute[:60]!r} needs a name and one value")
            self._open[-1].ad[attribute] = element.items[0]
        elif self._open:
            self._open[-1].items.append(self._value(element))

    def _value(self, element: _Element) -> Value:
        written = "".join(element.text)
        text = written.strip()
        match element.tag:
            case "i" | "r" if (number := parse_number(text)) is not None:
                return number
            case "r" if text.lower() in _NOT_FINITE:
                return Expression(f'real("{text}")')
            case "s":
                return written
            case "b" if (flag := element.attributes.get("v", "").lower()) in _BOOLEANS:
                return _BOOLEANS[flag]
            case "e" if text:
                return Expression(text)
            case "un":
                return None
            case "er":
                return Expression("error")
            case "at" | "rt":
                return text
            case "l":
                return list_expression(element.items)
            case "c":
                return nested_ad_expression(element.ad)
        raise self._error(f"<{element.tag[:60]}> with {text[:60]!r} is not a value")
