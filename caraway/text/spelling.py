"""What a mistyped name may have meant."""

from collections.abc import Collection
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
