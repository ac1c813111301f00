"""Where notices go. Only this file touches Apprise, and an address never leaves it."""

import logging
import re
import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from caraway.analysis.series.lookup import matches
from caraway.errors import CarawayError, InputError
from caraway.findings.thresholds import Severity
from caraway.model.records import PoolInfo

if TYPE_CHECKING:
    from apprise import NotifyBase

# Apprise waits 4 s, after which a slow receiver would be sent again what it has taken.
MIN_READ_SECONDS = 20

# Their messages quote addresses, whole or in part.
_LOGGERS = ("apprise", "urllib3", "requests", "requests_oauthlib", "oauthlib")
_SEVERAL = re.compile(r"[\s,;]\w+://")
_HTTP_STATUS = re.compile(r"\berror=([1-5][0-9]{2})\b")
_EXAMPLES = "json://HOST/PATH for a webhook, or mailto://HOST:25?from=ADDRESS&to=ADDRESS"
_NOTIFY_TYPES = {"critical": "failure", "warning": "warning", "resolved": "success"}


class DeliveryError(CarawayError):
    """A receiver did not take a notice. The message holds no part of its address."""


@dataclass(frozen=True)
class Receiver:
    """`name`, such as "json 2" for the second json:// address, is all that is stored or shown."""

    name: str
    service: "NotifyBase" = field(repr=False)
    severity: Severity = "warning"
    pools: tuple[str, ...] = ()

    def follows(self, pool: PoolInfo) -> bool:
        """A simulated pool pages nobody unless it is named, which a bare * does not do."""
        patterns = self.pools or ("*",)
        if pool.origin == "simulated":
            patterns = tuple(pattern for pattern in patterns if pattern.strip("*"))
        return any(matches(pool.name.lower(), pattern.lower()) for pattern in patterns)

    def send(self, state: str, title: str, body: str) -> None:
        """`state` is a severity or "resolved". It may take any time. Raises DeliveryError."""
        import apprise

        # Declared as text, it is escaped for the services that read markup.
        with apprise.Apprise(self.service, asset=self.service.asset).notify(
            body, title, _NOTIFY_TYPES.get(state, "info"), apprise.NotifyFormat.TEXT
        ) as result:
            if not result:
                raise DeliveryError(_cause(" ".join(entry.message for entry in result.logs())))


def load_service(address: str) -> "NotifyBase":
    """Contacts nobody. Raises InputError, which does not quote the address."""
    _keep_addresses_out_of_logs()
    import apprise

    if _SEVERAL.search(address):
        raise InputError("url holds several addresses; give each a [[notify]] of its own")
    # With a time limit, Apprise sends from threads for which the process would wait at its exit.
    asset = apprise.AppriseAsset(
        app_id="Caraway", app_desc="Caraway", async_mode=False, service_timeout=0
    )
    try:
        # The first call loads all its services, some of which use deprecated modules.
        with warnings.catch_warnings(action="ignore"):
            service = apprise.Apprise.instantiate(address, asset)
    except ValueError:
        service = None
    if service is None:
        raise InputError(f"url is not an address that Apprise can use; give such as {_EXAMPLES}")
    if not 0 < (service.port or 1) < 2**16:
        raise InputError("the port in url is out of range; give one from 1 to 65535")
    if service.service_name == "E-Mail" and not getattr(service, "targets", None):
        raise InputError("url has no valid recipient; add such as ?to=admin@example.org")
    service.socket_read_timeout = max(service.socket_read_timeout, MIN_READ_SECONDS)
    return service


def _keep_addresses_out_of_logs() -> None:
    for name in _LOGGERS:
        logger = logging.getLogger(name)
        logger.propagate = False
        if not logger.handlers:
            logger.addHandler(logging.NullHandler())
    warnings.filterwarnings("ignore", "Unverified HTTPS request")


def _cause(logged: str) -> str:
    if status := _HTTP_STATUS.search(logged):
        return f"it answered with HTTP status {status[1]}"
    if "connection error" in logged.lower():
        return "the connection failed, timed out or was turned away"
    return "it did not take the notice"
