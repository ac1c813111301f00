"""Ads in the long form of `condor_status -l`."""

from collections.abc import Iterable, Iterator

from caraway.condor.ads.ad import Ad
from caraway.condor.ads.values import format_value


def write_long(ads: Iterable[Ad]) -> Iterator[str]:
    """The text of each ad: its attributes in alphabetical order, then an empty line."""
    for ad in ads:
        lines = (f"{name} = {format_value(ad[name])}\n" for name in sorted(ad, key=str.lower))
        yield "".join(lines) + "\n"
