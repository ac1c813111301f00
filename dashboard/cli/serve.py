"""`caraway serve`."""

import logging
from typing import Any

import click
import platformdirs

from caraway.api.site_files import load_alerts, load_thresholds
from caraway.api.what_if import VariedArguments
from dashboard.cli.options import (
    Duration,
    alerts_option,
    choice,
    data_option,
    option,
    options_of,
    thresholds_option,
)
from dashboard.cli.output import say_notes
from dashboard.http.settings import ServeSettings


@click.command()
@option(
    "--pool",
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
@options_of(VariedArguments)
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
@option("--tls-certificate", metavar="FILE", help="Speak HTTPS, with this PEM certificate chain.")
@option("--tls-key", metavar="FILE", help="Its private key, unless that is in the same file.")
@option("--password-file", metavar="FILE", help="Ask for the password on this file's first line.")
@option("--public", is_flag=True, help="Let anyone who can connect look, but change nothing.")
@option("--url-prefix", metavar="P", default="/", help="The path to serve under, behind a proxy.")
@option(
    "--external-url",
    metavar="URL",
    help="Where people reach the console, for the links in notices. Default: where it listens.",
)
def serve(simulated: VariedArguments, **values: Any) -> None:
    """Sample pools and serve the console.

    With no --pool, simulated pools are sampled. With --pool, they are sampled as well only if
    an option describes one.
    """
    settings = ServeSettings(**values)
    from caraway.alerts.watcher import Alerting
    from caraway.experiments.commands import notes_of
    from caraway.experiments.request.options import PoolOptions
    from caraway.store import Store
    from caraway.store.restricted import FROM_REAL_JOBS
    from collectors.embedded import BACKFILL, SHORT_BACKFILL
    from collectors.sampler.sampled_pools import (
        live_pools,
        plan_embedded,
        replays_real_jobs,
        simulated_pools,
        site_job_attributes,
    )
    from dashboard.http import server
    from dashboard.http.listener import Listener
    from dashboard.http.roles import Access
    from dashboard.http.token import load_token

    password = settings.read_password()
    every, retention = int(settings.interval or 0) or None, settings.retention
    kept = site_job_attributes(settings.jobs, settings.job_attributes)
    levels = load_thresholds(settings.thresholds)
    options = simulated.options()
    is_described = options != PoolOptions()
    planned = plan_embedded(options) if is_described or not settings.pool else []
    backfill = BACKFILL if is_described or every else SHORT_BACKFILL
    with (
        Listener(settings.host, settings.port, settings.tls_certificate, settings.tls_key) as port,
        Store.open(settings.data) as store,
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
        alerts = load_alerts(settings.alerts, store)
        say_notes([*notes_of(planned), *alerts.notes([pool.info for pool in pools])])
        alerting = Alerting(alerts, levels, settings.address(port.origin))
        _start_logging()
        access = Access(token, password, settings.public)
        server.serve(port, store, pools, alerting, access, settings)


def _start_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z")
    for package in (
        "collectors",
        "dashboard.http.server",
        "caraway.alerts",
        "caraway.store.timeline",
    ):
        logging.getLogger(package).setLevel(logging.INFO)
