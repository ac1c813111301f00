"""What to call daemons and submitters in a legend or list."""

from collections.abc import Iterable


def short_names(names: Iterable[str]) -> dict[str, str]:
    """Without the domain, schedd or negotiator, as far as the names still differ."""
    names = list(names)
    for separator in "@/":
        short = {name: name.partition(separator)[0].partition("/")[0] for name in names}
        if len(set(short.values())) == len(short):
            return short
    return {name: name for name in names}
