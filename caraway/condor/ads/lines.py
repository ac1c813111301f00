"""What the readers of the three ad formats share: numbered lines, limits and their result."""

import re
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO, NamedTuple

from caraway.condor.ads.ad import Ad
from caraway.errors import InputError
from caraway.limits import MAX_AD_NESTING, MAX_LINE_BYTES

# A schedd puts names of users and handlers, as they are, after a prefix: DIAG_CRSForkWork Reaper.
ATTRIBUTE_NAME = re.compile(
    r"[A-Za-z_][A-Za-z0-9_.@-]{0,254}"
    r"|[A-Za-z][A-Za-z0-9]{0,40}_[^=\"\x00-\x1f]{0,254}[^=\"'\x00-\x20]"
)

Lines = Iterator[tuple[int, bytes]]


class LocatedAd(NamedTuple):
    ad: Ad
    line: int


def numbered_lines(file: BinaryIO) -> Lines:
    """A line longer than MAX_LINE_BYTES comes in pieces that share its number."""
    number = 1
    for piece in iter(partial(file.readline, MAX_LINE_BYTES), b""):
        yield number, piece
        if piece[-1] == 10:
            number += 1


def too_large(name: str, line: int, limit: int) -> InputError:
    return InputError(f"{name}:{line}: one ad is over the limit of {limit // 2**20} MiB")


def too_deep(name: str, line: int) -> InputError:
    return InputError(f"{name}:{line}: nested deeper than the limit of {MAX_AD_NESTING} levels")
