"""Puts the sampler, the pages and the routes together, and serves them until told to stop."""

import logging
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from flask import Flask, Response, g, redirect, request
from werkzeug.exceptions import HTTPException

from caraway.alerts.watcher import Alerting
from caraway.analysis.usage.billing import Billing
from caraway.errors import CarawayError, ForbiddenError
from caraway.experiments.workers.run_queue import RunQueue
from caraway.model.jobs.job import JobFilter
from caraway.reports.mailing import CHECK_SECONDS, MonthlyReports
from caraway.store import Store
from caraway.store.users import UsersStore
from collectors.sampler.feed import SampledPool
from collectors.sampler.repeating import repeating
from collectors.sampler.sampler import Sampler
from collectors.sampler.schedule import sampling
from dashboard.context.console import Console, Role
from dashboard.context.watched import WATCH_SECONDS, Watched
from dashboard.http.access import Guard, ask_for_token
from dashboard.http.command_routes import command_routes
from dashboard.http.download_routes import DOWNLOAD_ROUTES
from dashboard.http.listener import Listener
from dashboard.http.page_routes import page_routes
from dashboard.http.roles import Access
from dashboard.http.route import Route, refusal
from dashboard.http.routes import NEAR_MISSES, ROUTES, explain, explain_status
from dashboard.http.run_routes import run_routes
from dashboard.http.settings import ServeSettings
from dashboard.http.token import make_log_private
from dashboard.shell.app import create_app
from dashboard.shell.page_charts import board_library
from dashboard.shell.screen import ScreensByRole

log = logging.getLogger(__name__)


def build_server(console: Console, access: Access) -> Flask:
    consoles = {role: console.seen_by(role) for role in Role}
    prefix, screens = console.url_prefix, ScreensByRole(consoles, lambda: g.console)
    app = create_app(prefix, screens)
    server: Flask = app.server
    server.config["API_PREFIX"] = f"{prefix}api/"
    if prefix != "/":
        server.add_url_rule("/", "home", partial(redirect, prefix))
    # So far there are only the frame, its scripts and the callbacks, which go through `screens`.
    needs = dict.fromkeys(server.view_functions, Role.GUEST)
    of_pages = *DOWNLOAD_ROUTES, *run_routes(), *page_routes(screens)
    for route in (*ROUTES, *command_routes(), *NEAR_MISSES, *of_pages):
        view = partial(_answer, route)
        server.add_url_rule(prefix + route.path, route.path, view, methods=[route.method])
        needs[route.path] = route.role
    if prefix != "/":
        # A container's health check does not know the prefix.
        server.add_url_rule("/healthz", "healthz")
    server.register_error_handler(CarawayError, explain)
    server.register_error_handler(HTTPException, explain_status)
    Guard(consoles, access, needs).protect(server, app.csp_hashes())
    return server


def _answer(route: Route, **parts: str) -> Response:
    """A guest's script is told to sign in, whether the pool that it names is hidden or absent."""
    console: Console = g.console
    # The pools of a what-if are its own, and not the store's.
    pools = request.args.getlist("pool") if route.path != "whatif.csv" else []
    for name in filter(None, [*pools, request.args.get("clone"), parts.get("pool")]):
        if console.role == Role.GUEST and not console.store.pool(name) and console.hidden().pools:
            return ask_for_token(f"a guest sees only simulated pools, and none is {name!r:.80}")
    if not console.role.may_open(route.users_see):
        return refusal(403, "this needs more than your sign-in allows")
    if route.users_see != "own" and not route.path.startswith("api/"):
        return route.view(console, **parts)
    with console.turn():
        if isinstance(console.store, UsersStore):
            _check_whose(console.store)
        return route.view(console, **parts)


def _check_whose(store: UsersStore) -> None:
    """Asking for another's jobs is refused, and alike whether or not that person has any."""
    pool, name = request.args.get("pool", ""), request.args.get("submitter")
    if name and not store.is_own_account(pool, name):
        queued = (group.submitter for queue in store.queues(pool) for group in queue.groups)
        if name not in queued and not store.count_jobs(pool, JobFilter(submitter=name)):
            raise ForbiddenError(f"you see only your own jobs, and none is charged to {name!r:.80}")


def serve(
    listener: Listener,
    store: Store,
    pools: Sequence[SampledPool],
    alerting: Watched[Alerting],
    billing: Watched[Billing],
    access: Access,
    settings: ServeSettings,
) -> None:
    sampler, runs = Sampler(store, pools, alerting=alerting.value), RunQueue()
    alerting.listeners.append(sampler.change_alerting)
    console = Console(
        store,
        runs,
        thresholds=alerting.value.thresholds,
        billing=lambda: billing.value,
        watched=[alerting, billing],
        url_prefix=settings.prefix,
        opens_on_overview=len(pools) == 1 or not all(pool.simulated for pool in pools),
        health=sampler.health,
        queue_readers={pool.info.name: pool.queue_reader for pool in pools if pool.queue_reader},
        boards_folder=Path(settings.boards).expanduser() if settings.boards else None,
    )
    if settings.boards:
        board_library(console).check()
    watching = [(each.check, WATCH_SECONDS) for each in console.watched]
    # Built first: beside a back-fill it takes half a second longer, and a browser is waiting.
    application = build_server(console, access)
    monthly = MonthlyReports(store)

    def send_reports() -> None:
        if sampler.active:
            monthly.send_due(alerting.value.settings.reports, billing.value)

    with (
        closing(runs),
        closing(console.lookup),
        sampling(sampler),
        repeating(*watching, (send_reports, CHECK_SECONDS)),
    ):
        if not sampler.active:
            log.info("another process is sampling into %s; standing by", store.description)
        log.info("serving on %s%s", listener.origin, settings.prefix)
        token = access.token if make_log_private(2) else "TOKEN, from the file named token"
        log.info("to sign in, open %s?token=%s", settings.address(listener.origin), token)
        with suppress(KeyboardInterrupt):
            listener.serve(application)
        # First, or closing would wait for requests that are waiting for a what-if.
        runs.close()
        listener.close()
