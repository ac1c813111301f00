"""Puts the sampler, the pages and the routes together, and serves them until told to stop."""

import errno
import ipaddress
import logging
import os
import socket
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from flask import Flask

from caraway.alerts.watcher import Alerting
from caraway.errors import InputError
from caraway.experiments.run_queue import RunQueue
from caraway.store import Store
from collectors.sampler.feed import SampledPool
from collectors.sampler.sampler import Sampler
from collectors.sampler.schedule import sampling
from dashboard.http.access import Access, guard
from dashboard.http.connections import Connections
from dashboard.http.routes import add_routes
from dashboard.shell.app import create_app
from dashboard.shell.borrowed_charts import board_library
from dashboard.shell.console import Console

log = logging.getLogger(__name__)


def build_server(console: Console, access: Access) -> Flask:
    app = create_app(console)
    server: Flask = app.server
    add_routes(server, console)
    guard(server, access, console.url_prefix, app.csp_hashes())
    return server


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        code = getattr(error, "errno", None)
        if code in (errno.EADDRINUSE, errno.EACCES):
            cause = os.strerror(code).lower()
            raise InputError(f"--port {port}: {cause} on {host}; choose another port") from None
        raise InputError(f"--host {host!r}: not an address of this machine; give one") from None


def serve(
    listener: socket.socket,
    store: Store,
    pools: Sequence[SampledPool],
    access: Access,
    alerting: Alerting,
    url_prefix: str,
    boards_folder: Path | None = None,
) -> None:
    sampler, runs = Sampler(store, pools, alerting=alerting), RunQueue()
    console = Console(
        store,
        runs,
        thresholds=alerting.thresholds,
        url_prefix=url_prefix,
        read_only=access.public,
        opens_on_overview=len(pools) == 1 or not all(pool.simulated for pool in pools),
        health=sampler.health,
        queue_readers={pool.info.name: pool.queue_reader for pool in pools if pool.queue_reader},
        boards_folder=boards_folder,
    )
    if boards_folder is not None:
        board_library(console).check()
    # Built first: beside a back-fill it takes half a second longer, and a browser is waiting.
    application = build_server(console, access)
    with closing(runs), closing(console.lookup), sampling(sampler):
        if not sampler.active:
            log.info("another process is sampling into %s; standing by", store.description)
        connections = Connections(listener, application, access, url_prefix)
        log.info("serving on %s", _address(listener, url_prefix))
        with suppress(KeyboardInterrupt):
            while True:
                connections.poll()
        # First, or closing would wait 5 s for requests that are waiting for a what-if.
        runs.close()
        connections.close()


def link_address(listener: socket.socket, url_prefix: str) -> str:
    """The console's address for a link. Where it listens on every interface, by host name."""
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        return f"http://{socket.gethostname()}:{port}{url_prefix}"
    return _address(listener, url_prefix)


def _address(listener: socket.socket, url_prefix: str) -> str:
    host, port = listener.getsockname()[:2]
    if ":" in host:
        host = f"[{host}]"
    return f"http://{host}:{port}{url_prefix}"
