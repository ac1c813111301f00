"""What a site charges for an hour, and its table of whom."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from caraway.errors import InputError

if TYPE_CHECKING:
    from caraway.analysis.usage.accounts import AccountTable

_EXAMPLE = "give such as core=0.02,gpu=0.5"
_AMOUNT = re.compile(r"([0-9]{1,9}(\.[0-9]*)?|\.[0-9]+)(e-[0-9]{1,2})?")
_MAX_CURRENCY = 12


class Prices(NamedTuple):
    """Of a core and of a GPU, for each hour that a job holds it."""

    core: float = 0
    gpu: float = 0
    currency: str = ""

    def cost(self, core_hours: float, gpu_hours: float | None) -> float | None:
        """None if GPUs have a price and their hours are not known."""
        if gpu_hours is None and self.gpu:
            return None
        return round(core_hours * self.core + (gpu_hours or 0) * self.gpu, 10)


class Billing(NamedTuple):
    accounts: "AccountTable | None" = None
    prices: Prices | None = None


NO_BILLING = Billing()


def read_prices(texts: Iterable[str]) -> Prices | None:
    """From texts such as "core=0.02,gpu=0.5". None if they are all empty."""
    given: dict[str, str] = {}
    for pair in filter(str.strip, re.split(r"[,;](?![0-9])", ";".join(texts))):
        key, _, value = map(str.strip, pair.partition("="))
        key = key.lower().removesuffix("s").replace("cpu", "core")
        if key not in Prices._fields:
            raise _error(f"{pair.strip()!r:.40} is not a price of core or gpu; {_EXAMPLE}")
        if given.setdefault(key, value) != value:
            raise _error(f"{key} is given twice; keep one")
        if key != "currency" and not _AMOUNT.fullmatch(value):
            raise _error(f"{key} is {value!r:.40}; give a number with a decimal point, as in 0.02")
    currency = given.pop("currency", "")
    if len(currency) > _MAX_CURRENCY or not currency.isprintable():
        raise _error(f"currency is {currency!r:.40}; give a short name such as EUR")
    if currency and not given:
        raise _error(f"a currency needs a price; {_EXAMPLE}")
    core, gpu = (float(given.get(key, 0)) for key in ("core", "gpu"))
    return Prices(core, gpu, currency) if given else None


def _error(message: str) -> InputError:
    return InputError(message, option="price")
