"""The HTTP routes that scripts and other monitors use."""

import gzip
from collections.abc import Iterable, Sequence
from typing import Any

from flask import Response, jsonify, request
from werkzeug.exceptions import HTTPException
from werkzeug.utils import secure_filename

from caraway.analysis.series.lookup import find_pool
from caraway.analysis.series.query import Query
from caraway.analysis.steps.aggregates import Step
from caraway.api.commands.export import Export
from caraway.api.options import parameters
from caraway.condor.ads.long_form import write_long
from caraway.errors import CarawayError, ForbiddenError, InputError
from caraway.model.kinds import AD_KINDS
from caraway.model.machines.slots import state_ads
from caraway.state import PoolState
from caraway.store import StoreError
from caraway.text.times import format_duration
from dashboard.context.console import Console, Role
from dashboard.http.access import ask_for_token
from dashboard.http.route import Route, refusal

_FILENAME_LENGTH = 220
_FILENAME_PART_LENGTH = 40


def csv_response(chunks: Iterable[bytes], filename: str) -> Response:
    return attachment(chunks, "text/csv", filename, ".csv")


def attachment(body: Iterable[bytes] | str, mimetype: str, name: str, suffix: str) -> Response:
    response = Response(body, mimetype=mimetype)
    stem = secure_filename(name.removesuffix(suffix).replace(":", "-"))[:_FILENAME_LENGTH]
    response.headers.set("Content-Disposition", "attachment", filename=(stem or "export") + suffix)
    return response


def csv_filename(query: Query, step: Step | None = None) -> str:
    """A name that tells one chart's download from another's."""
    # Variants of a scenario differ at the end of their names.
    pools = [_last_words(pool) for pool in query.pools]
    parts = [*_first_of(pools), query.kind, *_first_of(query.names), *_first_of(query.metrics)]
    if query.total:
        parts.append("total")
    if query.window:
        parts.append(f"window-{query.window}-quantum-{query.quantum}")
    if step:
        parts.append(f"{step.agg}-{format_duration(step.seconds)}")
    return "-".join(parts) + ".csv"


def _last_words(name: str) -> str:
    end = name[-_FILENAME_PART_LENGTH:]
    return name if end == name else end.partition(":")[2] or end


def _first_of(names: Sequence[str]) -> list[str]:
    rest = [f"and-{len(names) - 1}-more"] if len(names) > 1 else []
    return [name[:_FILENAME_PART_LENGTH] for name in names[:1]] + rest


def _ads(console: Console, pool: str, kind: str) -> Response:
    store = console.store
    try:
        find_pool(store, pool)
    except InputError as error:
        return refusal(404, str(error))
    kind = kind.lower()
    if kind not in AD_KINDS:
        return refusal(404, f"no ads of kind {kind!r}; choose from {', '.join(AD_KINDS)}")
    state = PoolState(store, pool).as_of(kind).trusted
    if kind == "slots":
        ads = state_ads(state.machines) if state.machines else []
    else:
        ads = [latest.ad for latest in state.ads(kind)]
    return Response(write_long(ads), mimetype="text/plain")


def _ads_unnamed(console: Console, pool: str = "") -> Response:
    """A script that leaves a part out must not be given a page with status 200."""
    return refusal(404, f"ask for {console.url_prefix}ads/{pool or 'POOL'}/KIND, such as schedd")


def _metrics(console: Console) -> Response:
    if console.role == Role.USER:
        # It is costly to write, and kept for each store.
        return refusal(403, "this is for scrapers, which send the password and name no user")
    if console.hidden().sampled:
        # Or a scraper would go on without the pools that matter, and nobody would know.
        return ask_for_token("a guest sees only simulated pools")
    # Loaded on the first scrape, since most consoles are never scraped.
    from dashboard.http.prometheus import CONTENT_TYPE, exposition

    response = Response(exposition(console), content_type=CONTENT_TYPE)
    if request.accept_encodings["gzip"]:
        # The usual level takes over twice as long, to save a sixth.
        response.set_data(gzip.compress(response.get_data(), compresslevel=1))
        response.content_encoding = "gzip"
    return response


def _healthz(console: Console) -> Response:
    health = console.health()
    report: dict[str, Any] = {
        "sampling": health.sampling,
        "sampler": health.process,
        "catching_up": health.catching_up,
        "rounds": health.rounds,
        "missed": health.missed,
        "errors": health.errors,
        "problem": health.problem,
    }
    try:
        report["pools"] = [_pool_health(console, pool) for pool in health.pools]
    except StoreError as error:
        report["problem"] = str(error)
    well = health.sampling and not report["problem"]
    has_details = console.role >= Role.GUEST and not console.hidden().sampled
    response = jsonify(status="ok" if well else "failing", **(report if has_details else {}))
    response.status_code = 200 if well else 503
    response.cache_control.no_store = True
    return response


def _pool_health(console: Console, pool: str) -> dict[str, Any]:
    age, poll = PoolState(console.store, pool).age(console.clock()), console.store.last_poll(pool)
    return {
        "pool": pool,
        "sample_age": age and round(age, 1),
        "ok": poll.ok if poll else None,
        "message": poll.message if poll else "",
    }


ROUTES = (
    Route(
        "ads/<path:pool>/<kind>",
        _ads,
        Role.GUEST,
        "The current ads of one kind, in the long form of `condor_status -l`.",
    ),
    Route("metrics", _metrics, Role.GUEST, "The newest values, for Prometheus to scrape."),
    Route(
        "healthz",
        _healthz,
        Role.NOBODY,
        "The health of sampling and the age of each pool's newest sample, as JSON."
        " The status is 503 if sampling or judging has stopped, or the store cannot be written.",
    ),
)
# The pages would otherwise take these addresses.
NEAR_MISSES = (
    Route("ads/<path:pool>/<kind>/", _ads, Role.GUEST),
    *(Route(f"ads{end}", _ads_unnamed, Role.GUEST) for end in ("", "/", "/<pool>", "/<pool>/")),
)


def explain(error: CarawayError) -> Response:
    reason = f"{error.option}: {error}" if error.option in parameters(Export) else str(error)
    status = 403 if isinstance(error, ForbiddenError) else 400
    return refusal(503 if isinstance(error, StoreError) else status, reason, error.option)


def explain_status(error: HTTPException) -> Response:
    """In place of Werkzeug's page, since most callers that meet one are scripts."""
    reply = refusal(error.code or 500, error.description or error.name)
    reply.headers.extend(each for each in error.get_headers() if each[0] != "Content-Type")
    return reply
