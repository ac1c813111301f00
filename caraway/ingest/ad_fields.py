"""What one ad says: its kind, name, time and numbers, and which parts must not be kept."""

import math
import re
from functools import lru_cache

from caraway.condor.ads.ad import Ad, Value
from caraway.errors import InputError
from caraway.model.kinds import KINDS

MAX_NAME_LENGTH = 500
# The start of the year 2200. A larger time is in milliseconds, or is no time at all.
MAX_TIME = 7_258_118_400

_KIND_OF_TYPE = {each.lower(): kind.name for kind in KINDS.values() for each in kind.my_types}
QUALIFIERS = tuple(kind.qualifier for kind in KINDS.values() if kind.qualifier)
# The accountant's ads from condor_userprio carry only LastUpdate.
CLOCKS = ("LastHeardFrom", "MyCurrentTime", "LastUpdate")

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_HISTOGRAM_ENDINGS = ("sizes", "runtimes", "badput")
_HISTOGRAM = re.compile(r"-?[0-9]{1,18}(, *-?[0-9]{1,18}){1,63}")
# HTCondor's own private attributes, and what sites call theirs.
_SECRET = re.compile(
    r"claim_?id|^_condor_priv|secret|passw(or)?d|(capability|token|cookie)$"
    r"|(transfer|session|private|access|api)_?key",
    re.IGNORECASE,
)


def kind_of(ad: Ad) -> str | None:
    """None for the ads that are not charted, such as a master's or a job's."""
    my_type = ad.get("MyType")
    return _KIND_OF_TYPE.get(my_type.strip().lower()) if isinstance(my_type, str) else None


def name_of(ad: Ad, kind: str) -> str:
    name = ad.get("Name")
    if not isinstance(name, str) or not name:
        raise InputError(f"this {kind} ad has no Name; it may be cut off, or saved without it")
    if kind in KINDS and (qualifier := ad.get(KINDS[kind].qualifier)):
        name = f"{name}/{qualifier}"
    return checked_name(name)


def checked_name(name: str) -> str:
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH or _UNPRINTABLE.search(name):
        raise InputError(
            f"{name[:40]!r} is not a name; use 1 to {MAX_NAME_LENGTH} printable characters"
        )
    return name


def as_time(value: Value) -> int | None:
    """HTCondor writes 0 or -1 for "never"."""
    if isinstance(value, int | float) and 1 < value < MAX_TIME:
        return int(value)
    return None


def time_of(ad: Ad, given: int | None) -> int:
    for clock in CLOCKS:
        if (time := as_time(ad.get(clock))) is not None:
            return time
    if given is None:
        raise InputError(
            "this ad has no LastHeardFrom or MyCurrentTime; say when it was saved", option="time"
        )
    return given


def numbers_of(ad: Ad) -> dict[str, float]:
    """Numbers, booleans as 1 and 0, and histogram buckets. Anything else is a gap."""
    numbers: dict[str, float] = {}
    for attribute, value in ad.items():
        if type(value) is int or type(value) is float:
            numbers[attribute] = value
        elif type(value) is bool:
            numbers[attribute] = int(value)
        elif type(value) is str and "," in value and len(value) < 1000:
            numbers.update(_buckets(attribute, value))
    if not math.isfinite(sum(numbers.values())):
        return {attribute: value for attribute, value in numbers.items() if math.isfinite(value)}
    return numbers


@lru_cache(maxsize=4096)
def _buckets(attribute: str, text: str) -> dict[str, int]:
    if not attribute.lower().endswith(_HISTOGRAM_ENDINGS) or not _HISTOGRAM.fullmatch(text):
        return {}
    return dict(zip(_bucket_names(attribute), map(int, text.split(",")), strict=False))


@lru_cache(maxsize=256)
def _bucket_names(attribute: str) -> list[str]:
    return [f"{attribute}_{index}" for index in range(64)]


def without_secrets(ad: Ad) -> Ad:
    """The ad itself if it has none. A number is no secret: GPUs_Capability is a version."""
    secrets = {name for name in _secret_names(tuple(ad)) if not isinstance(ad[name], int | float)}
    if not secrets:
        return ad
    return {name: value for name, value in ad.items() if name not in secrets}


@lru_cache(maxsize=256)
def _secret_names(attributes: tuple[str, ...]) -> frozenset[str]:
    return frozenset(filter(_is_secret, attributes))


@lru_cache(maxsize=16384)
def _is_secret(attribute: str) -> bool:
    return _SECRET.search(attribute) is not None
