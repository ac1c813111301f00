"""Puts the sampler, the pages and the routes together, and serves them until told to stop."""

import logging
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from flask import Flask

from caraway.alerts.watcher import Alerting
from caraway.experiments.workers.run_queue import RunQueue
from caraway.store import Store
from collectors.sampler.feed import SampledPool
from collectors.sampler.sampler import Sampler
from collectors.sampler.schedule import sampling
from dashboard.context.console import Console
from dashboard.http.access import Access, guard
from dashboard.http.listener import Listener
from dashboard.http.page_routes import add_page_routes
from dashboard.http.routes import add_routes
from dashboard.http.settings import ServeSettings
from dashboard.shell.app import create_app
from dashboard.shell.borrowed_charts import board_library
from dashboard.shell.screen import Screens

log = logging.getLogger(__name__)


def build_server(console: Console, access: Access) -> Flask:
    screens = Screens(console)
    app = create_app(console, screens)
    server: Flask = app.server
    add_routes(server, console)
    add_page_routes(server, console, after_import=screens.forget)
    guard(server, access, console.url_prefix, app.csp_hashes())
    return server


def serve(
    listener: Listener,
    store: Store,
    pools: Sequence[SampledPool],
    alerting: Alerting,
    access: Access,
    settings: ServeSettings,
) -> None:
    sampler, runs = Sampler(store, pools, alerting=alerting), RunQueue()
    console = Console(
        store,
        runs,
        thresholds=alerting.thresholds,
        url_prefix=settings.prefix,
        read_only=access.public,
        opens_on_overview=len(pools) == 1 or not all(pool.simulated for pool in pools),
        health=sampler.health,
        queue_readers={pool.info.name: pool.queue_reader for pool in pools if pool.queue_reader},
        boards_folder=Path(settings.boards).expanduser() if settings.boards else None,
    )
    if settings.boards:
        board_library(console).check()
    # Built first: beside a back-fill it takes half a second longer, and a browser is waiting.
    application = build_server(console, access)
    with closing(runs), closing(console.lookup), sampling(sampler):
        if not sampler.active:
            log.info("another process is sampling into %s; standing by", store.description)
        log.info("serving on %s%s", listener.origin, settings.prefix)
        with suppress(KeyboardInterrupt):
            listener.serve(application)
        # First, or closing would wait for requests that are waiting for a what-if.
        runs.close()
        listener.close()
