"""A job ad's attributes, in any letter case and as they were before the schedd rounded them."""

from functools import lru_cache

from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.condor.classad import try_evaluate

# Most jobs of a file have the same attributes in the same order as many others.
MAX_REMEMBERED_LAYOUTS = 256

# The start of the year 2200.
_LATEST_DATE = 7_258_118_400
_RAW = "_raw"


class JobAttributes:
    """Names are asked for in lower case."""

    __slots__ = ("_ad", "_spellings", "_unrounded")

    def __init__(self, ad: Ad) -> None:
        self._ad = ad
        self._spellings, self._unrounded = _spellings(tuple(ad))

    def __contains__(self, name: str) -> bool:
        return name in self._spellings and self._ad[self._spellings[name]] is not None

    def is_expression(self, name: str) -> bool:
        return name in self._spellings and type(self._ad[self._spellings[name]]) is Expression

    def value(self, name: str) -> Value:
        """None for what is missing, undefined or cannot be evaluated."""
        if name not in self._unrounded:
            return None
        value = self._ad[self._unrounded[name]]
        if type(value) is not Expression:
            return value
        return try_evaluate(value.text, self._ad)

    def text(self, name: str) -> str:
        value = self.value(name)
        return value if type(value) is str else ""

    def number(self, name: str) -> float | None:
        value = self.value(name)
        if (type(value) is int or type(value) is float) and abs(value) < 2**63:
            return value
        return None

    def whole(self, name: str) -> int | None:
        value = self.number(name)
        return None if value is None else int(value)

    def positive(self, name: str) -> float | None:
        value = self.number(name)
        return value if value is not None and value > 0 else None

    def seconds(self, name: str) -> int | None:
        value = self.number(name)
        return round(value) if value is not None and 0 <= value < _LATEST_DATE else None

    def date(self, name: str) -> int | None:
        """A date of 0 means that it never happened, not that it happened in 1970."""
        return self.seconds(name) or None


@lru_cache(maxsize=MAX_REMEMBERED_LAYOUTS)
def _spellings(names: tuple[str, ...]) -> tuple[dict[str, str], dict[str, str]]:
    """By lower-case name, the attribute as it is written, and the one with its unrounded value."""
    written = {name.lower(): name for name in names}
    raw = {key.removesuffix(_RAW): name for key, name in written.items() if key.endswith(_RAW)}
    return written, written | raw
