"""A what-if is named by its inputs. This puts them in a URL, and reads them back."""

import base64
import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from werkzeug.datastructures import MultiDict

from caraway.analysis.series.lookup import find_pool
from caraway.api.options import from_url, parameters
from caraway.api.what_if import CompareArguments, SimulateArguments
from caraway.clone.cloning import missing_for_clone
from caraway.errors import InputError
from caraway.experiments.commands import ranked_if_grid
from caraway.experiments.plan.knob_metrics import TEETH_METRICS, knob_metrics
from caraway.experiments.plan.run_plan import RunRequest
from caraway.experiments.request.options import PoolOptions, StoredPool, parsed_scenario
from caraway.experiments.request.scenario import Scenario, builtin_scenario
from caraway.limits import MAX_INLINE_TEXT_BYTES, MAX_LINKED_TEXTS, MAX_TEXT_BYTES
from caraway.model.kinds import KINDS
from caraway.state import PoolState
from caraway.text.source import Source, decode
from dashboard.context.console import Console

Params = MultiDict[str, str]


@dataclass(frozen=True, kw_only=True)
class _LinkArguments(CompareArguments, SimulateArguments):
    """A page has the options of both commands."""


# A link's `pool`, `from` and `to` are those of the page, so the clone's have other names.
_RENAMED = {"from-pool": "clone", "from": "since", "to": "until"}
_PARAMETERS = {
    _RENAMED.get(name, name): each
    for name, each in parameters(_LinkArguments).items()
    # A page keeps every kind and metric.
    if each.option.refers_to != "local" and name not in ("kind", "metrics")
}

RUN_PARAMS = (*_PARAMETERS, "demo")
CLONE_PARAMS = tuple(_RENAMED.values())
CHANGE_PARAMS = ("add-machines", "remove-machines", "scale-load", "right-size", "deal-users")
CHOICE_PARAMS = ("option", "least", "for")
BACKTEST = "back-test"
# A sampled pool's clone that has no end is made anew this often.
CLONE_KEEP_SECONDS = 300

# Proxies refuse addresses of over 8 KiB or so. Longer texts are stored, and linked by digest.
MAX_INLINE = 2000
MAX_STORED_TEXTS = 100

INLINE, STORED, STORE_PREFIX = "z.", "s.", "what-if/"


def pack(console: Console, name: str, text: str) -> str | None:
    """A text as a URL parameter."""
    data = text.encode(errors="replace")
    if not data.strip():
        return None
    if len(data) > MAX_TEXT_BYTES:
        raise InputError(
            f"the {name} is larger than a page's limit of {MAX_TEXT_BYTES // 2**20} MiB;"
            " give it to `caraway compare` instead"
        )
    packed = zlib.compress(data)
    inline = base64.urlsafe_b64encode(packed).decode()
    if len(inline) <= MAX_INLINE and len(data) <= MAX_INLINE_TEXT_BYTES:
        return INLINE + inline
    if console.read_only:
        raise InputError(
            f"the {name} is too long for a link, and only an administrator can store it;"
            " leave out comments and the lines that do not matter, or sign in"
        )
    digest = hashlib.sha256(data).hexdigest()[:32]
    console.store.put(STORE_PREFIX + digest, packed, (STORE_PREFIX, MAX_STORED_TEXTS))
    return STORED + digest


def _unpack(console: Console, name: str, token: str) -> Source:
    if name == "scenario" and not token.startswith((INLINE, STORED)):
        return builtin_scenario(token)
    stored = token.startswith(STORED) and token[2:].isalnum()
    limit = MAX_TEXT_BYTES if stored else MAX_INLINE_TEXT_BYTES
    inflater = zlib.decompressobj()
    try:
        if stored:
            packed = console.store.get(STORE_PREFIX + token[2:]) or b""
        else:
            packed = base64.urlsafe_b64decode(token.removeprefix(INLINE))
        data = inflater.decompress(packed, limit + 1)
    except (ValueError, zlib.error):
        data = b""
    if len(data) > limit:
        raise InputError(
            f"the {name} in this link is longer than a link's limit of {limit // 2**10:,} KiB;"
            " paste it into the form"
        )
    if not inflater.eof:
        raise InputError(f"the {name} of this link is cut off or no longer stored; paste it again")
    return decode(name, data)


def sources_of(console: Console, params: Params, name: str) -> tuple[Source, ...]:
    """The texts of a parameter that may be repeated, called "config", "config 2" and so on."""
    tokens = params.getlist(name)
    if len(tokens) > MAX_LINKED_TEXTS:
        raise InputError(f"this link has {len(tokens)} {name}s; the limit is {MAX_LINKED_TEXTS}")
    return tuple(
        _unpack(console, f"{name} {place + 1}" if place else name, token)
        for place, token in enumerate(tokens)
        if token
    )


def scenario_source(console: Console, params: Params) -> Source | None:
    token = params.get("scenario")
    return _unpack(console, "scenario", token) if token else None


def scenario_of(console: Console, params: Params) -> Scenario | None:
    source = scenario_source(console, params)
    return parsed_scenario(source) if source else None


def stored_pool(console: Console, name: str, start: int | None, end: int | None) -> StoredPool:
    """Raises InputError if what a clone needs is not stored."""
    store, now, location = console.store, int(console.clock()), console.store.location
    name = find_pool(store, name).name
    if missing := missing_for_clone(store, name):
        raise InputError(missing)
    edition: object = None
    if name not in console.health().pools:
        # An import changes one of these.
        edition = store.count_jobs(name), store.job_span(name), store.span(name)
    elif end is None or end > (PoolState(store, name).queue_time or now):
        edition = now // CLONE_KEEP_SECONDS
    return StoredPool(location, name, start, end, edition)


def run_request(console: Console, params: Params) -> RunRequest:
    files: dict[str, Any] = {}
    texts: dict[str, list[str]] = {}
    for name, (field, option, _, _) in _PARAMETERS.items():
        if option.refers_to == "file":
            files[field] = sources_of(console, params, name)
        else:
            texts[option.name] = params.getlist(name)
    files["scenario"] = scenario_source(console, params)
    files["variant"] = {
        source.name.replace("variant", "new").replace(" ", "-"): source
        for source in files["variant"]
    }
    if not (files["scenario"] or files["config"] or "clone" in params):
        # A command would run the sawtooth, but a page starts blank.
        files["config"] = (Source("config", ""),)
    # A period that followed the clock would be another at each look at its progress.
    now = console.clock() // CLONE_KEEP_SECONDS * CLONE_KEEP_SECONDS
    request = replace(from_url(_LinkArguments, texts), **files).request(now)
    if pool := request.options.from_pool:
        pool = stored_pool(console, pool.name, pool.start, pool.end)
    options = replace(request.options, from_pool=pool, compares=True, is_demo="demo" in params)
    return ranked_if_grid(replace(request, options=options, kinds=tuple(KINDS), purpose="page"))


def default_metrics(options: PoolOptions, params: Params) -> Sequence[str]:
    """None where a scenario's own charts are shown."""
    has_charts = options.scenario and parsed_scenario(options.scenario).charts
    return () if has_charts and "vary" not in params else knob_metrics(options).metrics


def page_request(console: Console, params: Params) -> RunRequest:
    """Teeth take a poll every second, and keeping all of each would be most of the work.

    So until another metric or page is asked for, such a run keeps only what is drawn.
    """
    request = run_request(console, params)
    others = set(params.getlist("metric")) - set(TEETH_METRICS)
    if others or "run" in params or default_metrics(request.options, params) != TEETH_METRICS:
        return request
    return replace(request, kinds=("schedd", "accounting"), metrics=TEETH_METRICS)


def run_params(params: Params) -> dict[str, list[str]]:
    """The part of a URL that names a run."""
    return {name: params.getlist(name) for name in RUN_PARAMS}


def clone_params(params: Params) -> dict[str, list[str]]:
    """The part that names a clone as it was."""
    return {name: params.getlist(name) for name in (*CLONE_PARAMS, "config")}


def has_question(params: Params) -> bool:
    return any(name in params for name in set(RUN_PARAMS) - clone_params(params).keys())


def shows_backtest(params: Params) -> bool:
    """A clone's page does until something is asked, and then on a tab."""
    return "clone" in params and (params.get("tab") == BACKTEST or not has_question(params))
