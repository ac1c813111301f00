"""`caraway serve`."""

import gc
import logging

import click
import platformdirs

from caraway.api.arguments import data_location, split_names
from caraway.api.site_files import load_alerts, load_billing, load_thresholds
from dashboard.cli import heaps
from dashboard.cli.options import options_of
from dashboard.cli.output import say_notes
from dashboard.cli.settings_file import settings_option
from dashboard.http.settings import ServeSettings


@click.command()
@settings_option(ServeSettings)
@options_of(ServeSettings)
def serve(settings: ServeSettings) -> None:
    """Sample pools and serve the console.

    With no --pool, simulated pools are sampled. With --pool, they are sampled as well only if
    an option describes one.
    """
    from caraway.alerts.watcher import Alerting
    from caraway.experiments.commands import notes_of
    from caraway.experiments.request.options import PoolOptions
    from caraway.store import Store
    from caraway.store.restricted import FROM_REAL_JOBS
    from collectors.embedded import BACKFILL, SHORT_BACKFILL
    from collectors.sampler.repeating import repeating
    from collectors.sampler.sampled_pools import (
        live_pools,
        plan_embedded,
        replays_real_jobs,
        simulated_pools,
        site_job_attributes,
    )
    from dashboard.context.watched import Watched
    from dashboard.http import server
    from dashboard.http.listener import Listener
    from dashboard.http.roles import Access
    from dashboard.http.token import load_token

    heaps.share()
    password = settings.read_password()
    every, retention = int(settings.interval or 0) or None, settings.retention
    kept = site_job_attributes(settings.jobs, settings.job_attributes)
    levels = load_thresholds(settings.thresholds)
    accounts = [settings.accounts] if settings.accounts else []
    billing = Watched(accounts, lambda: load_billing(settings.accounts, settings.price))
    options = settings.options()
    is_described = options != PoolOptions()
    planned = plan_embedded(options) if is_described or not settings.pool else []
    backfill = BACKFILL if is_described or every else SHORT_BACKFILL
    with (
        Listener(settings.host, settings.port, settings.tls_certificate, settings.tls_key) as port,
        Store.open(data_location(settings.data)) as store,
    ):
        # A database has no folder.
        token = load_token(store.folder or platformdirs.user_data_path("caraway"))
        if planned and replays_real_jobs(options):
            for each in planned:
                store.put(FROM_REAL_JOBS + each.info.name, b"")
        pools = [
            *live_pools(settings.pool, settings.via, every, retention, store, kept),
            *simulated_pools(planned, every, retention, store, backfill),
        ]

        def read_alerting() -> Alerting:
            alerts = load_alerts(settings.alerts, store)
            say_notes(alerts.notes([pool.info for pool in pools]))
            return Alerting(alerts, levels, settings.address(port.origin))

        say_notes(notes_of(planned))
        alerting = Watched(settings.alerts, read_alerting)
        _start_logging()
        admins = split_names(settings.admins)
        access = Access(token, password, settings.public, settings.user_header, admins)
        # A full collection stops every thread, so it is spared all that was loaded.
        gc.freeze()
        with repeating((heaps.trim, heaps.TRIM_SECONDS)):
            server.serve(port, store, pools, alerting, billing, access, settings)


def _start_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z")
    for package in (
        "collectors",
        "dashboard.http.server",
        "dashboard.context.watched",
        "caraway.alerts",
        "caraway.store.timeline",
    ):
        logging.getLogger(package).setLevel(logging.INFO)
