"""The settings of `caraway serve`, under its options' names, and what each must be."""

import ipaddress
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from caraway.errors import InputError
from caraway.text.source import read_source

# Past this a chart would show every sample as a gap.
MAX_INTERVAL = 600
# So that `--retention 90`, meant as days, is not taken as seconds.
MIN_RETENTION = 600

_WEB_ADDRESS = re.compile(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w./~%-]*)?", re.I)


@dataclass(frozen=True, kw_only=True)
class ServeSettings:
    """Raises InputError for a value that cannot be used. The options' help describes each."""

    pool: tuple[str, ...]
    via: str
    jobs: bool
    job_attributes: tuple[str, ...]
    # A database's URL may hold a password.
    data: str = field(repr=False)
    interval: float | None
    retention: float
    thresholds: tuple[str, ...]
    alerts: tuple[str, ...]
    boards: str | None
    host: str
    port: int
    tls_certificate: str | None
    tls_key: str | None
    password_file: str | None
    public: bool
    url_prefix: str
    external_url: str | None

    def __post_init__(self) -> None:
        if self.password_file is not None and self.public:
            raise InputError("--password-file and --public exclude each other; give one of them")
        if not (self.password_file or self.public or is_loopback(self.host)):
            raise InputError(
                f"--host {self.host!r} can be reached from other machines;"
                " add --password-file FILE, or --public for a read-only console"
            )
        if self.tls_key and not self.tls_certificate:
            raise InputError("--tls-key needs --tls-certificate")
        if not re.fullmatch(r"/([\w~-][\w.~-]*/)*", self.prefix, re.ASCII):
            raise InputError(
                f"--url-prefix {self.url_prefix!r} is not a plain path;"
                " use letters, digits, - and _, as in /caraway/"
            )
        if self.external_url and not _WEB_ADDRESS.fullmatch(self.external_url):
            # It is not quoted, since it may hold a password.
            raise InputError(
                "--external-url is not a plain web address;"
                " give such as https://example.org/caraway/"
            )
        if self.interval is not None and self.interval not in range(1, MAX_INTERVAL + 1):
            raise InputError(
                f"--interval {self.interval:.15g} is out of range;"
                f" give whole seconds from 1 to {MAX_INTERVAL}"
            )
        if self.retention < MIN_RETENTION:
            raise InputError(
                f"--retention of {self.retention:.15g} s is too short;"
                f" give {MIN_RETENTION} s or more, with its unit, as in 90d"
            )

    @property
    def prefix(self) -> str:
        """Either / or /some/path/."""
        return "/" + "".join(f"{part}/" for part in self.url_prefix.strip().split("/") if part)

    def address(self, origin: str) -> str:
        """Where people reach the console, ending in a slash. `origin` is where it listens."""
        url = self.external_url or origin
        return url.rstrip("/") + ("/" if urlsplit(url).path.strip("/") else self.prefix)

    def read_password(self) -> str | None:
        if (path := self.password_file) is None:
            return None
        password = read_source(Path(path)).text.strip().partition("\n")[0].strip()
        if not password:
            raise InputError(f"{path}: no password in it; put the password on its first line")
        return password


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower().rstrip(".") == "localhost"
