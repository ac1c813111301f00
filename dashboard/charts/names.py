"""Which daemons and submitters to draw when there are too many, and what to call them."""

from collections.abc import Iterable

from caraway.condor.ads.ad import Ad, figure
from caraway.model.history import History


def summed(ads: Iterable[Ad], attribute: str) -> float | None:
    known = [value for ad in ads if (value := figure(ad, attribute)) is not None]
    return sum(known) if known else None


def current_ads(history: History, pool: str, kind: str) -> dict[str, Ad]:
    return {latest.name: latest.ad for latest in history.latest_ads(pool, kind)}


def leading(names: Iterable[str], ads: dict[str, Ad], attribute: str, limit: int) -> list[str]:
    """Those with the most of `attribute` now, in name order so that colours stay put."""
    ranked = sorted(names, key=lambda name: -(figure(ads.get(name, {}), attribute) or 0))
    return sorted(ranked[:limit])


def short_names(names: Iterable[str]) -> dict[str, str]:
    """Without the domain, schedd or negotiator, as far as the names still differ."""
    names = list(names)
    for separator in "@/":
        short = {name: name.partition(separator)[0].partition("/")[0] for name in names}
        if len(set(short.values())) == len(short):
            return short
    return {name: name for name in names}
