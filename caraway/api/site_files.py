"""The thresholds, alerts and accounts files and the prices, which several commands take."""

from typing import TYPE_CHECKING

from caraway.analysis.usage.billing import NO_BILLING, Billing, read_prices
from caraway.api.arguments import File, Files, Pairs, assignments, sources
from caraway.api.options import Option

if TYPE_CHECKING:
    from caraway.alerts.alerts_file import AlertSettings
    from caraway.findings.thresholds import Thresholds
    from caraway.model.history import History

THRESHOLDS = Option(
    "Warning and critical levels for the findings. A later file's rows win.",
    "FILE",
    name="thresholds",
    repeats=True,
    refers_to="file",
)
ALERTS = Option(
    "An alerts file: rules of your own, and who is notified.",
    "FILE",
    name="alerts",
    repeats=True,
    refers_to="file",
)
ACCOUNTS = Option(
    "A table with a user column. Usage can be by any of its other columns.",
    "FILE",
    name="accounts",
    refers_to="file",
)
PRICE = Option(
    "What an hour of a core and of a GPU costs. It may also name a currency=EUR.",
    "core=X,gpu=Y",
    name="price",
    repeats=True,
)


def load_billing(accounts: File | None, price: Pairs, default: Billing = NO_BILLING) -> Billing:
    from caraway.analysis.usage.accounts import read_accounts

    prices = read_prices(assignments(price)) or default.prices
    return Billing(read_accounts(sources(accounts)[0]) if accounts else default.accounts, prices)


def load_thresholds(files: Files | None) -> "Thresholds | None":
    """Each file's rows laid over those of the files before it; None without a file."""
    from caraway.findings.thresholds_file import DEFAULT_THRESHOLDS, read_thresholds

    thresholds = None
    for source in sources(files):
        thresholds = read_thresholds(source, thresholds or DEFAULT_THRESHOLDS)
    return thresholds


def load_alerts(files: Files, history: "History | None") -> "AlertSettings":
    """If there is a history, rules may name any attribute in it."""
    from caraway.alerts.alerts_file import read_alerts

    return read_alerts(sources(files), history)
