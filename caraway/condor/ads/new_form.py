"""Ads as `condor_q -long:new` writes them: `{ [ A = 1; B = "b" ], [ ... ] }`."""

import re
from collections.abc import Iterator

from caraway.condor.ads.ad import Ad, Value
from caraway.condor.ads.lines import ATTRIBUTE_NAME, Lines, LocatedAd, too_large
from caraway.condor.ads.values import parse_value
from caraway.condor.classad import evaluate
from caraway.errors import InputError
from caraway.limits import MAX_AD_BYTES
from caraway.text.source import NOT_TEXT

_STRING = r'"(?:\\.|[^"\\])*+"'
_TOKEN = re.compile(rf"""{_STRING}|'[^']*'|[^][;"']+|.""", re.DOTALL)
_ASSIGNMENT = re.compile(rf"'?({ATTRIBUTE_NAME.pattern})'?\s*=\s*(.*)", re.DOTALL)


def read_new(name: str, lines: Lines) -> Iterator[LocatedAd]:
    ad: Ad = {}
    pending: list[str] = []
    depth = first = size = number = 0
    for number, line in lines:
        if (size := size + len(line)) > MAX_AD_BYTES:
            raise too_large(name, first, MAX_AD_BYTES)
        try:
            for token in _TOKEN.findall(line.decode()):
                if depth == 0:
                    depth, first = _opens_ad(token), number
                elif depth == 1 and token in ";]":
                    ad.update(_assignment("".join(pending).strip()))
                    pending.clear()
                    if token == "]":
                        yield LocatedAd(ad, first)
                        ad, depth, size = {}, 0, 0
                else:
                    depth += (token == "[") - (token == "]")
                    pending.append(token)
        except UnicodeDecodeError:
            raise InputError(f"{name}:{number}: {NOT_TEXT}") from None
        except (ValueError, InputError):
            raise _malformed(name, number) from None
    if depth:
        raise _malformed(name, number)


def _opens_ad(token: str) -> bool:
    if token != "[" and token.strip("{}, \t\r\n"):
        raise ValueError(token)
    return token == "["


def _assignment(text: str) -> Ad:
    if match := _ASSIGNMENT.fullmatch(text):
        return {match[1]: _value(match[2])}
    if text:
        raise ValueError(text)
    return {}


def _value(text: str) -> Value:
    """Unlike the long form, this one escapes with backslashes as the ClassAd language does."""
    if "\\" in text and re.fullmatch(_STRING, text):
        return str(evaluate(text))
    return parse_value(re.sub(r"\s*\n\s*", " ", text))


def _malformed(name: str, line: int) -> InputError:
    return InputError(
        f"{name}:{line}: the ad is cut off or malformed here; expected the output of -long:new"
    )
