"""A what-if is named by its inputs. This puts them in a URL, and reads them back."""

import base64
import hashlib
import math
import zlib
from collections.abc import Mapping

from werkzeug.datastructures import MultiDict

from caraway.errors import InputError
from caraway.experiments.plan import PoolOptions
from caraway.experiments.run_queue import RunStatus
from caraway.experiments.runs import Run, RunRequest
from caraway.experiments.scenario import Scenario, builtin_scenario, read_scenario
from caraway.model.records import KINDS
from caraway.text.source import Source, decode
from caraway.text.times import parse_duration
from dashboard.shell.console import Console

Params = MultiDict[str, str]

RUN_PARAMS = (
    *("scenario", "config", "workload", "set", "setfactor", "event"),
    *("seed", "vary", "duration", "step", "via"),
)
MAX_TEXT_BYTES = 16 * 2**20
# Proxies refuse addresses of over 8 KiB or so. Longer texts are stored, and linked by digest.
MAX_INLINE = 2000
MAX_STORED_TEXTS = 100
# A run with no step of its own is polled about this often at the most.
MAX_DEFAULT_POLLS = 3600

INLINE, STORED, STORE_PREFIX = "z.", "s.", "what-if/"


class UnfinishedRunError(Exception):
    def __init__(self, status: RunStatus) -> None:
        self.status = status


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
    if len(inline := base64.urlsafe_b64encode(packed).decode()) <= MAX_INLINE:
        return INLINE + inline
    if console.read_only:
        raise InputError(
            f"the {name} is too long for a link, and this public console stores nothing;"
            " leave out comments and the lines that do not matter"
        )
    digest = hashlib.sha256(data).hexdigest()[:32]
    console.store.put(STORE_PREFIX + digest, packed, (STORE_PREFIX, MAX_STORED_TEXTS))
    return STORED + digest


def source_of(console: Console, params: Params, name: str) -> Source | None:
    token = params.get(name, "")
    if not token:
        return None
    if name == "scenario" and not token.startswith((INLINE, STORED)):
        return builtin_scenario(token)
    try:
        if token.startswith(STORED) and token[2:].isalnum():
            packed = console.store.get(STORE_PREFIX + token[2:]) or b""
        else:
            packed = base64.urlsafe_b64decode(token.removeprefix(INLINE))
        inflater = zlib.decompressobj()
        data = inflater.decompress(packed, MAX_TEXT_BYTES)
        if inflater.eof:
            return decode(name, data)
    except (ValueError, zlib.error):
        pass
    raise InputError(f"the {name} of this link is cut off or no longer stored; paste it again")


def scenario_of(console: Console, params: Params) -> Scenario | None:
    source = source_of(console, params, "scenario")
    return read_scenario(source) if source else None


def run_request(console: Console, params: Params) -> RunRequest:
    scenario = scenario_of(console, params)
    # With neither a scenario nor a config, a command would run the sawtooth; a page starts blank.
    config = source_of(console, params, "config") or (None if scenario else Source("config", ""))
    seed = params.get("seed", "0")
    if not (seed.isdecimal() and len(seed) < 19):
        raise InputError(f"the seed is {seed!r}; give a whole number such as 0")
    options = PoolOptions(
        scenario=source_of(console, params, "scenario"),
        configs=(config,) if config else (),
        sets=tuple(params.getlist("set")),
        workload=source_of(console, params, "workload"),
        setfactors=tuple(params.getlist("setfactor")),
        events=tuple(params.getlist("event")),
        seed=int(seed),
        vary=params.get("vary"),
    )
    duration = _seconds(params, "duration", scenario.duration if scenario else 600)
    fitting = max(scenario.step if scenario else 1, math.ceil(duration / MAX_DEFAULT_POLLS))
    via = params.get("via", scenario.via if scenario else "direct")
    if via not in ("direct", "collector"):
        raise InputError(f"via is {via!r}; give direct or collector")
    step = _seconds(params, "step", fitting)
    return RunRequest(options, duration, step, "direct" if via == "direct" else "collector", KINDS)


def _seconds(params: Mapping[str, str], name: str, default: float) -> float:
    return parse_duration(params[name]) if name in params else default


def finished_run(console: Console, params: Params) -> Run:
    status = console.runs.status(run_request(console, params))
    if status.run is None:
        raise UnfinishedRunError(status)
    return status.run


def run_params(params: Params) -> dict[str, list[str]]:
    """The part of a URL that names a run."""
    return {name: params.getlist(name) for name in RUN_PARAMS}
