"""The settings of `caraway serve`, under its options' names, and what each must be."""

import ipaddress
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, cast
from urllib.parse import urlsplit

from caraway.api.options import DATA, Option
from caraway.api.site_files import ACCOUNTS, ALERTS, PRICE, THRESHOLDS
from caraway.api.what_if import VariedArguments
from caraway.errors import InputError
from caraway.text.source import read_source

# Past this a chart would show every sample as a gap.
MAX_INTERVAL = 600
# So that `--retention 90`, meant as days, is not taken as seconds.
MIN_RETENTION = 600

_WEB_ADDRESS = re.compile(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w./~%-]*)?", re.I)


def _file(help: str) -> Option:
    return Option(help, "FILE", refers_to="file")


_POOL = "A live pool's collector, or its high-availability list. Repeat it for more pools."
_VIA = "Where a live pool's schedd ads come from. The schedds themselves give finer samples."
_JOBS = "Also read the queues and histories of live pools' schedds."
_ATTRIBUTES = "With --jobs, a site's own attributes to keep of each job."
_INTERVAL = "Time between samples. Default: 15s for a live pool, 1s for a simulated one."
_RETENTION = "How long samples are kept. A simulated pool's are kept for 7d at most."
_BOARDS = "Keep boards as files in this folder, not in the store."
_PUBLIC = "Let anyone who can connect look, but change nothing."
_USER_HEADER = "The header in which a proxy names its user. It counts only beside the password."
_ADMINS = "The users who are administrators, as that header names them."
_EXTERNAL = "Where people reach the console, for the links in notices. Default: where it listens."


@dataclass(frozen=True, kw_only=True)
class _LivePools:
    pool: Annotated[tuple[str, ...], Option(_POOL, "HOST[:PORT][,HOST...]", repeats=True)] = ()
    via: Annotated[str, Option(_VIA, choices=("collector", "direct"))] = "collector"
    jobs: Annotated[bool, Option(_JOBS, type="flag")] = False
    job_attributes: Annotated[tuple[str, ...], Option(_ATTRIBUTES, "A,B", repeats=True)] = ()


@dataclass(frozen=True, kw_only=True)
class ServeSettings(VariedArguments, _LivePools):
    """Raises InputError for a value that cannot be used."""

    # A database's URL may hold a password.
    data: Annotated[str | None, DATA] = field(default=None, repr=False)
    interval: Annotated[float | None, Option(_INTERVAL, "S", "duration")] = None
    retention: Annotated[float, Option(_RETENTION, "D", "duration")] = cast(float, "90d")
    thresholds: Annotated[tuple[str, ...], THRESHOLDS] = ()
    alerts: Annotated[tuple[str, ...], ALERTS] = ()
    accounts: Annotated[str | None, ACCOUNTS] = None
    price: Annotated[tuple[str, ...], PRICE] = ()
    boards: Annotated[str | None, Option(_BOARDS, "DIR", refers_to="local")] = None
    host: Annotated[str, Option("The address to listen on.", "ADDRESS")] = "127.0.0.1"
    port: Annotated[int, Option("0 picks one.", "N", "port")] = 8050
    tls_certificate: Annotated[str | None, _file("Speak HTTPS, with this PEM chain.")] = None
    tls_key: Annotated[str | None, _file("Its private key, unless it is in that file.")] = None
    password_file: Annotated[str | None, _file("Ask for the password on its first line.")] = None
    public: Annotated[bool, Option(_PUBLIC, type="flag")] = False
    user_header: Annotated[str | None, Option(_USER_HEADER, "NAME")] = None
    admins: Annotated[tuple[str, ...], Option(_ADMINS, "A,B", repeats=True)] = ()
    url_prefix: Annotated[str, Option("The path to serve under, behind a proxy.", "P")] = "/"
    external_url: Annotated[str | None, Option(_EXTERNAL, "URL")] = None

    def __post_init__(self) -> None:
        if self.password_file is not None and self.public:
            raise InputError("--password-file and --public exclude each other; give one of them")
        if not (self.password_file or self.public or is_loopback(self.host)):
            raise InputError(
                f"--host {self.host!r} can be reached from other machines;"
                " add --password-file FILE, or --public for a read-only console"
            )
        if self.user_header is not None and not re.fullmatch("[A-Za-z0-9-]+", self.user_header):
            raise InputError(
                f"--user-header {self.user_header!r} is not a header's name;"
                " use letters, digits and -, as in X-Remote-User"
            )
        if self.user_header and not self.password_file:
            raise InputError("--user-header needs --password-file, or anybody could send it")
        if self.admins and not self.user_header:
            raise InputError("--admins needs --user-header")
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
