"""Names as people write them: mistyped, or cut short."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches

MOST_SUGGESTED = 3


def near(typed: str, known: Collection[str]) -> list[str]:
    """The few names that hold the text, or else are spelled most like it, domain or no domain."""
    text = typed.casefold()
    if holding := sorted(name for name in known if text and text in name.casefold()):
        return sorted(holding, key=lambda name: name.casefold().index(text))[:MOST_SUGGESTED]
    spellings = {name.casefold(): name for name in known}
    if "@" not in text:
        spellings |= {short.partition("@")[0]: name for short, name in spellings.items()}
    close = get_close_matches(text, spellings, n=MOST_SUGGESTED)
    return list(dict.fromkeys(spellings[each] for each in close))


def short_names(names: Iterable[str]) -> dict[str, str]:
    """Without the domain, schedd or negotiator, as far as the names still differ."""
    names = list(names)
    for separator in "@/":
        short = {name: name.partition(separator)[0].partition("/")[0] for name in names}
        if len(set(short.values())) == len(short):
            return short
    return {name: name for name in names}
