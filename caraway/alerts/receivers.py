"""Where notices go. Only this file touches Apprise, and an address never leaves it."""

import copy
import hashlib
import logging
import re
import warnings
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

from pebble import concurrent

from caraway.alerts.coverage import is_finding
from caraway.analysis.series.lookup import matches
from caraway.errors import CarawayError, InputError
from caraway.findings.thresholds import SEVERITIES, Severity
from caraway.model.records import PoolInfo

if TYPE_CHECKING:
    from apprise import NotifyBase

# Apprise waits 4 s, after which a slow receiver would be sent again what it has taken.
MIN_READ_SECONDS = 20
MAX_SEND_SECONDS = 45
# A send that hangs cannot be stopped, only left behind.
MAX_HUNG_SENDS = 3

_SEVERAL = re.compile(r"[\s,;]\w+://")
_EXAMPLES = "json://HOST/PATH for a webhook, or mailto://HOST:25?from=ADDRESS&to=ADDRESS"
_NOTIFY_TYPES = {"critical": "failure", "warning": "warning", "resolved": "success"}
# Services that open and close incidents, with the setting by which each tells them apart.
_INCIDENT_SETTINGS = {
    "NotifyPagerDuty": "dedup",
    "NotifySplunk": "entity_id",
    "NotifyOpsgenie": "alias",
    "NotifyJira": "alias",
}
# Where Apprise's services list those whom they send to.
_RECIPIENT_LISTS = ("targets", "channels", "rooms")

_holds_address = ContextVar("holds_address", default=False)


class DeliveryError(CarawayError):
    """A receiver did not take a notice. The message holds no part of its address."""


class RefusalError(DeliveryError):
    """It failed in time, so it cannot still take the notice."""


class Attachment(NamedTuple):
    name: str
    media_type: str
    text: str


@dataclass(frozen=True)
class Receiver:
    """One recipient. Of its address, only `name`, such as "json 2", and `digest` are stored."""

    name: str
    address: str = field(repr=False)
    service: "NotifyBase" = field(repr=False)
    # Where the alerts file has it.
    place: str = ""
    severity: Severity = "warning"
    pools: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    _hung: list[Future[str]] = field(default_factory=list, init=False, repr=False)

    @property
    def digest(self) -> str:
        """Tells it from the others wherever it stands in the file. Too short to give it away."""
        recipients = [getattr(self.service, each, None) for each in _RECIPIENT_LISTS]
        identity = repr([self.service.url_identifier or self.address, recipients])
        return hashlib.sha256(identity.encode()).hexdigest()[:6]

    @property
    def has_incidents(self) -> bool:
        return type(self.service).__name__ in _INCIDENT_SETTINGS

    @property
    def takes_files(self) -> bool:
        return bool(self.service.attachment_support)

    @property
    def max_length(self) -> int:
        """Of a title and a body together, with room for Apprise to escape markup."""
        return int(0.9 * self.service.body_maxlen)

    def follows(self, pool: PoolInfo) -> bool:
        """A simulated pool pages nobody unless it is named, which a bare * does not do."""
        patterns = self.pools or ("*",)
        if pool.origin == "simulated":
            patterns = tuple(pattern for pattern in patterns if pattern.strip("*"))
        return any(matches(pool.name.lower(), pattern.lower()) for pattern in patterns)

    def wants(self, finding: str, severity: Severity) -> bool:
        is_named = not self.findings or any(is_finding(finding, each) for each in self.findings)
        return is_named and SEVERITIES.index(severity) >= SEVERITIES.index(self.severity)

    def send(self, state: str, title: str, body: str, file: Attachment | None = None) -> None:
        """Raises DeliveryError. Titles that differ only in "[state]" are of one incident."""
        self._hung[:] = [each for each in self._hung if not each.done()]
        if len(self._hung) >= MAX_HUNG_SENDS:
            raise DeliveryError("It has yet to finish answering earlier attempts")
        sending = concurrent.thread(self._notify)(state, title, body, file)
        try:
            refusal = sending.result(MAX_SEND_SECONDS)
        except TimeoutError:
            self._hung.append(sending)
            raise DeliveryError(f"It did not answer within {MAX_SEND_SECONDS} s") from None
        except Exception as error:
            # Its text may quote the address.
            raise DeliveryError(f"Sending failed with {type(error).__name__}") from None
        if refusal:
            raise RefusalError(_without_address(refusal, self.address).rstrip(". "))

    def _notify(self, state: str, title: str, body: str, file: Attachment | None) -> str:
        """Why it failed, or nothing."""
        import apprise
        from apprise.attachment.memory import AttachMemory

        service, attached = self.service, None
        if file and self.takes_files:
            attached = AttachMemory(file.text, file.name, file.media_type)
        if self.has_incidents:
            incident = hashlib.sha256(title.partition("] ")[2].encode()).hexdigest()[:32]
            setattr(service, _INCIDENT_SETTINGS[type(service).__name__], f"caraway-{incident}")
        # Declared as text, it is escaped for the services that read markup.
        with (
            _unlogged(),
            apprise.Apprise(service, asset=service.asset).notify(
                body,
                title,
                _NOTIFY_TYPES.get(state, "info"),
                apprise.NotifyFormat.TEXT,
                attach=attached,
            ) as result,
        ):
            # Read to its end: until then the iterator holds a lock that a finaliser waits for.
            said = [entry.message for entry in result.logs()]
            return "" if result else next(iter(said), "It did not take the notice")


def load_services(address: str) -> list["NotifyBase"]:
    """One for each recipient. Contacts nobody. An InputError does not quote the address."""
    import apprise

    if _SEVERAL.search(address):
        raise InputError("url holds several addresses; give each an entry of its own")
    # With a time limit, Apprise sends from threads for which the process would wait at its exit.
    asset = apprise.AppriseAsset(
        app_id="Caraway", app_desc="Caraway", async_mode=False, service_timeout=0
    )
    try:
        # The first call loads all its services, some of which use deprecated modules.
        with _unlogged(), warnings.catch_warnings(action="ignore"):
            service: Any = apprise.Apprise.instantiate(address, asset)
    except ValueError:
        service = None
    if service is None:
        raise InputError(f"url is not an address that Apprise can use; give such as {_EXAMPLES}")
    if not 0 < (service.port or 1) < 2**16:
        raise InputError("the port in url is out of range; give one from 1 to 65535")
    service.socket_read_timeout = max(service.socket_read_timeout, MIN_READ_SECONDS)
    if service.overflow_mode == apprise.OverflowMode.UPSTREAM:
        service.overflow_mode = apprise.OverflowMode.TRUNCATE
    if type(service).__name__ in _INCIDENT_SETTINGS:
        # By default PagerDuty's service opens an incident for every notice, "resolved" too.
        service.action = "map"
        return [service]
    if service.service_name == "E-Mail":
        if not service.targets:
            raise InputError("url has no valid recipient; add such as ?to=admin@example.org")
        copied = (service.cc | service.bcc) - {mailbox for _, mailbox in service.targets}
        service.targets += [(False, mailbox) for mailbox in sorted(copied)]
        service.cc, service.bcc = set(), set()
    return _for_each_recipient(service)


def _for_each_recipient(service: "NotifyBase") -> list["NotifyBase"]:
    """Apprise fails a whole notice if one recipient refuses it, and does not say who took it."""
    for setting in _RECIPIENT_LISTS:
        recipients = getattr(service, setting, None)
        if isinstance(recipients, list) and len(recipients) == len(service) > 1:
            copies = [copy.copy(service) for _ in recipients]
            for each, recipient in zip(copies, recipients, strict=True):
                setattr(each, setting, [recipient])
            return copies
    return [service]


@contextmanager
def _unlogged() -> Iterator[None]:
    """Apprise and the libraries under it quote addresses. Other threads log as ever."""
    for handler in filter(None, [*logging.root.handlers, logging.lastResort]):
        handler.addFilter(_may_be_logged)
    token = _holds_address.set(True)
    try:
        yield
    finally:
        _holds_address.reset(token)


def _may_be_logged(record: logging.LogRecord) -> bool:
    return not _holds_address.get()


def _without_address(message: str, address: str) -> str:
    """Every word of the address is left out, but for its scheme and its parameters' names."""
    values = re.sub(r"^\w+://|[?&]\w+=", " ", address).lower()
    words = set(re.findall(r"\w+", f"{values} {unquote(values)}"))
    hidden = re.sub(r"\w+", lambda word: "…" if word[0].lower() in words else word[0], message)
    return re.sub(r"…([^\w\s\"']*…)+", "…", " ".join(hidden.split()))[:200]
