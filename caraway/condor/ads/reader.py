"""Streams the ads out of a saved file, whichever of HTCondor's tools wrote it."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import BinaryIO

from caraway.condor.ads.ad import Ad, Expression
from caraway.condor.ads.json_form import read_json
from caraway.condor.ads.lines import LocatedAd, numbered_lines
from caraway.condor.ads.long_form import read_long
from caraway.condor.ads.new_form import read_new
from caraway.condor.ads.xml_form import read_xml
from caraway.errors import InputError
from caraway.text.source import decode

MAX_TITLE_LINES = 1000

_OPENING = re.compile(
    rb"""(?P<json>\[\s*(\{|\]|$)|\{\s*("|$))
       | (?P<new>(\{\s*)?\[\s*'?[A-Za-z_][\w.]*'?\s*=|\{\s*\[\s*$)
       | (?P<xml><(\?xml|!DOCTYPE|classads))
       | (?P<long>[A-Za-z_][\w.]*\s*=)""",
    re.VERBOSE | re.IGNORECASE,
)
# HTCondor writes these itself, and always as strings.
_STRINGS = ("GlobalJobId", "Owner", "User", "MyType", "Name", "Machine", "State")
_NUMBERED = re.compile(r"([A-Za-z]+)([0-9]+)")


def ad_form(line: bytes) -> str | None:
    """The form of the ads that open with this line: "long", "json", "new", "xml" or None."""
    match = _OPENING.match(line.removeprefix(codecs.BOM_UTF8).strip())
    return match.lastgroup if match else None


def read_ads(name: str, file: BinaryIO, notes: list[str] | None = None) -> Iterator[LocatedAd]:
    """Each ad with the line it starts on, and its attribute names as they are written.

    Raises InputError, with the line, at the first ad that is malformed or cut off. Text that
    was passed over or is in doubt is described in `notes`.
    """
    notes = [] if notes is None else notes
    lines = numbered_lines(file)
    title = None
    for number, line in islice(lines, MAX_TITLE_LINES):
        if form := ad_form(line):
            break
        if title is None and line.removeprefix(codecs.BOM_UTF8).strip():
            title = number, line
    else:
        raise _no_ads(name, title)
    if title:
        notes.append(f"{name}:{title[0]}: skipped the text above the first ad")
    opening = line.removeprefix(codecs.BOM_UTF8).lstrip()
    top = [(number, opening)]
    if opening.strip() in (b"[", b"{"):
        # JSON and the new form both open so, and the next line tells them apart.
        top += islice((each for each in lines if each[1].strip()), 1)
        form = "new" if ad_form(b"".join(text for _, text in top)) == "new" else form
    if form == "xml":
        ads = read_xml(name, number, opening, file)
    elif form == "json":
        ads = read_json(name, chain(top, lines))
    elif form == "new":
        ads = read_new(name, chain(top, lines))
    elif b"\r" in opening.rstrip():
        raise InputError(f"{name}:{number}: lines end in CR alone; save the file with LF or CRLF")
    else:
        ads = read_long(name, number, opening, file, notes)
    for located in ads:
        _check_quotes(name, located)
        if _is_numbered(located.ad):
            yield from (LocatedAd(ad, located.line) for ad in _split_numbered(name, located))
        else:
            yield located


def _no_ads(name: str, title: tuple[int, bytes] | None) -> InputError:
    expected = "expected the output of an HTCondor tool run with -l, -json or -xml"
    if not title:
        return InputError(f"{name}: the file is empty; {expected}")
    number, line = title
    text = decode(name, line).text.strip()
    return InputError(f"{name}:{number}: {text[:60]!r} is not the start of an ad; {expected}")


def _check_quotes(name: str, located: LocatedAd) -> None:
    for attribute in _STRINGS:
        value = located.ad.get(attribute)
        if type(value) is Expression and '"' not in value.text:
            raise InputError(
                f"{name}:{located.line}: {attribute} = {value.text[:60]} has no quotes, so strings "
                "cannot be told from expressions; save the ads with -l, or keep them with -af:r"
            )


def _is_numbered(ad: Ad) -> bool:
    if "Name" in ad or "ClusterId" in ad:
        return False
    return any(key.lower() in ("name1", "numsubmittors") for key in ad)


def _split_numbered(name: str, located: LocatedAd) -> list[Ad]:
    """condor_userprio -l -negotiator puts every user in one ad: Name1, Priority1, Name2 ..."""
    shared: Ad = {"MyType": "Accounting"}
    users: dict[str, Ad] = {}
    expected = None
    for attribute, value in located.ad.items():
        if match := _NUMBERED.fullmatch(attribute):
            users.setdefault(match[2], {})[match[1]] = value
        elif attribute.lower() == "numsubmittors":
            expected = value
        elif attribute.lower() in ("lastupdate", "negotiatorname"):
            shared[attribute] = value
    # Priority sorts after NumSubmittors, so a file that is cut off late lacks it.
    whole = sum({"name", "priority"} <= {key.lower() for key in ad} for ad in users.values())
    if whole != len(users) or expected not in (None, whole):
        raise InputError(
            f"{name}:{located.line}: only {whole} of {expected or len(users)} users have a Name "
            "and a Priority; the output of condor_userprio is cut off"
        )
    return [shared | ad for ad in users.values()]
