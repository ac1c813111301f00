"""`caraway serve`."""

import logging
import re
import signal
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click

from caraway.errors import InputError
from caraway.text.source import read_source
from dashboard.cli.options import (
    Duration,
    alerts_option,
    choice,
    data_option,
    load_alerts,
    load_thresholds,
    option,
    thresholds_option,
)
from dashboard.cli.output import say_notes
from dashboard.cli.pool_options import pool_options, vary_option

if TYPE_CHECKING:
    from caraway.experiments.plan.pools import PoolOptions
    from dashboard.http.access import Access

# Past this a chart would show every sample as a gap.
MAX_INTERVAL = 600
# So that `--retention 90`, meant as days, is not taken as seconds.
MIN_RETENTION = 600


@click.command()
@option(
    "--pool",
    "hosts",
    metavar="HOST[:PORT][,HOST...]",
    multiple=True,
    help="A live pool's collector, or its high-availability list. Repeat it for more pools.",
)
@option(
    "--via",
    type=choice("collector", "direct"),
    default="collector",
    help="Where a live pool's schedd ads come from. The schedds themselves give finer samples.",
)
@option("--jobs", is_flag=True, help="Also read the queues and histories of live pools' schedds.")
@option(
    "--job-attributes",
    metavar="A,B",
    multiple=True,
    help="With --jobs, a site's own attributes to keep of each job.",
)
@pool_options
@vary_option
@data_option
@option(
    "--interval",
    type=Duration(),
    metavar="S",
    help="Time between samples. Default: 15s for a live pool, 1s for a simulated one.",
)
@option(
    "--retention",
    type=Duration(),
    metavar="D",
    default="90d",
    help="How long samples are kept. A simulated pool's are kept for 7d at most.",
)
@thresholds_option
@alerts_option
@option("--boards", metavar="DIR", help="Keep boards as files in this folder, not in the store.")
@option("--host", metavar="ADDRESS", default="127.0.0.1", help="The address to listen on.")
@option("--port", type=click.IntRange(0, 65535), metavar="N", default=8050, help="0 picks one.")
@option("--password-file", metavar="FILE", help="Ask for the password on this file's first line.")
@option("--public", is_flag=True, help="Let anyone who can connect look, but change nothing.")
@option("--url-prefix", metavar="P", default="/", help="The path to serve under, behind a proxy.")
@option(
    "--external-url",
    metavar="URL",
    help="Where people reach the console, for the links in notices. Default: where it listens.",
)
def serve(
    options: "PoolOptions",
    hosts: tuple[str, ...],
    via: str,
    jobs: bool,
    job_attributes: tuple[str, ...],
    data: str,
    interval: float | None,
    retention: float,
    thresholds: tuple[str, ...],
    alerts: tuple[str, ...],
    boards: str | None,
    host: str,
    port: int,
    password_file: str | None,
    public: bool,
    url_prefix: str,
    external_url: str | None,
) -> None:
    """Sample pools and serve the console.

    With no --pool, simulated pools are sampled. With --pool, they are sampled as well only if
    an option describes one.
    """
    handlers = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)}
    from dashboard.http.listener import Listener

    access = _access(host, password_file, public)
    prefix = _url_prefix(url_prefix)
    external = _external_url(external_url, prefix) if external_url else None
    every = _interval(interval)
    _check_retention(retention)
    with ExitStack() as stack:
        listener = stack.enter_context(Listener(host, port, access, prefix))

        from caraway.alerts.watcher import Alerting
        from caraway.experiments.commands import notes_of
        from caraway.experiments.plan.pools import PoolOptions
        from caraway.store import Store
        from collectors.embedded import BACKFILL, SHORT_BACKFILL
        from collectors.sampler.sampled_pools import (
            live_pools,
            plan_embedded,
            simulated_pools,
            site_job_attributes,
        )
        from dashboard.http import server

        # Dash wraps them as it loads, in one that takes a lock. Two signals at once, as from
        # `make` and its process group, would leave the server waiting for itself.
        for number, handler in handlers.items():
            signal.signal(number, handler)

        kept = site_job_attributes(jobs, job_attributes)
        levels = load_thresholds(thresholds)
        is_described = options != PoolOptions()
        planned = plan_embedded(options) if is_described or not hosts else []
        backfill = BACKFILL if is_described or every else SHORT_BACKFILL
        store = stack.enter_context(Store.open(data))
        pools = [
            *live_pools(hosts, via, every, retention, store, kept),
            *simulated_pools(planned, every, retention, store, backfill),
        ]
        settings = load_alerts(alerts, store)
        say_notes([*notes_of(planned), *settings.notes([pool.info for pool in pools])])
        alerting = Alerting(settings, levels, external or listener.link_address)
        _start_logging()
        folder = Path(boards).expanduser() if boards else None
        server.serve(listener, store, pools, alerting, folder)


def _access(host: str, password_file: str | None, public: bool) -> "Access":
    from dashboard.http.access import Access, is_loopback

    if password_file is not None and public:
        raise InputError("--password-file and --public exclude each other; give one of them")
    if password_file is not None:
        return Access(password=_read_password(password_file))
    if not public and not is_loopback(host):
        raise InputError(
            f"--host {host!r} can be reached from other machines;"
            " add --password-file FILE, or --public for a read-only console"
        )
    return Access(public=public)


def _read_password(path: str) -> str:
    password = read_source(Path(path)).text.strip().partition("\n")[0].strip()
    if not password:
        raise InputError(f"{path}: no password in it; put the password on its first line")
    return password


def _url_prefix(text: str) -> str:
    parts = [part for part in text.strip().split("/") if part]
    if not all(re.fullmatch(r"[\w~-][\w.~-]*", part, re.ASCII) for part in parts):
        raise InputError(
            f"--url-prefix {text!r} is not a plain path;"
            " use letters, digits, - and _, as in /caraway/"
        )
    return "/" + "".join(f"{part}/" for part in parts)


def _external_url(text: str, prefix: str) -> str:
    """It ends in a slash. Without a path of its own, it takes the prefix."""
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w./~%-]*)?", text, re.I):
        # It is not quoted, since it may hold a password.
        raise InputError(
            "--external-url is not a plain web address; give such as https://example.org/caraway/"
        )
    has_path = bool(urlsplit(text).path.strip("/"))
    return text.rstrip("/") + ("/" if has_path else prefix)


def _interval(seconds: float | None) -> int | None:
    if seconds is not None and (not 1 <= seconds <= MAX_INTERVAL or seconds % 1):
        raise InputError(
            f"--interval {seconds:.15g} is out of range;"
            f" give whole seconds from 1 to {MAX_INTERVAL}"
        )
    return None if seconds is None else int(seconds)


def _check_retention(seconds: float) -> None:
    if seconds < MIN_RETENTION:
        raise InputError(
            f"--retention of {seconds:.15g} s is too short; give {MIN_RETENTION} s or more,"
            " with its unit, as in 90d"
        )


def _start_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z")
    for package in ("collectors", "dashboard.http.server"):
        logging.getLogger(package).setLevel(logging.INFO)
