"""Workloads in a line each, such as `poisson rate=2 runtime=30s submitter=alice`."""

import math
import re
import shlex
from collections.abc import Iterator

from caraway.condor.ads.ad import Value
from caraway.condor.ads.values import parse_number
from caraway.errors import InputError, located
from caraway.limits import MAX_JOBS_IN_ROW, MAX_PATTERNS, MAX_WORKLOAD_ATTRIBUTES
from caraway.text.times import parse_duration
from caraway.twin.workload import fields
from caraway.twin.workload.arrivals import Once, Pattern, Poisson, Spread, Steady
from caraway.twin.workload.model import Mixture, Submission, Workload

MAX_RATE = 10_000
MAX_LINE_LENGTH = 10_000
MAX_CHARACTERS = 500_000
MAX_NODES = 100_000

_JOB_SETTINGS = ("submitter", "runtime", "count", "cpus", "memory", "start")
_WORKFLOW_SETTINGS = ("held", "deferral", "dag", "layers", *fields.THROTTLES)
_TIMING_SETTINGS = {
    "steady": ("rate", "every", "until"),
    "poisson": ("rate", "every", "until"),
    "bursts": ("every", "until"),
    "daily": ("rate", "every", "until", "swing", "peak"),
    "once": (),
}
PATTERN_KINDS = tuple(_TIMING_SETTINGS)

_DEFAULTS = {"submitter": "alice", "runtime": "60", "cpus": "1", "start": "0", "peak": "14h"}
_KIND_DEFAULTS = {"bursts": {"every": "5m", "count": "100"}, "daily": {"swing": "0.8"}}
_PIECE = re.compile(r"""(?:[^;"']|"[^"]*"|'[^']*'|["'])+""")


def parse_pattern(text: str, name: str = "workload") -> Workload:
    """Patterns are separated by semicolons or line breaks, and all run at once."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{name}: patterns are over the limit of {MAX_CHARACTERS:,} characters")
    patterns: list[Pattern] = []
    for number, line in enumerate(text.splitlines(), start=1):
        origin = f"{name}:{number}"
        with located(origin):
            patterns.extend(_patterns(line, origin))
        if len(patterns) > MAX_PATTERNS:
            raise InputError(
                f"{origin}: over the limit of {MAX_PATTERNS:,} patterns and submitters"
            )
    if not patterns:
        raise InputError(f"{name}: no pattern; write, say, steady rate=1 runtime=30s")
    return Mixture(patterns)


def _patterns(line: str, origin: str) -> Iterator[Pattern]:
    if line.lstrip().startswith("#"):
        return
    if len(line) > MAX_LINE_LENGTH:
        raise InputError(f"longer than the limit of {MAX_LINE_LENGTH:,} characters")
    for place, piece in enumerate(filter(str.strip, _PIECE.findall(line))):
        kind, settings, extras = _words(piece)
        arrivals = _arrivals(kind, settings)
        job = _job(settings, origin)
        until = parse_duration(settings["until"]) if "until" in settings else math.inf
        if until <= job.time:
            raise InputError(f"until={settings['until']} must be later than the start")
        fixed, spreads = _attributes(extras)
        layers = _layers(settings)
        dag = settings.get("dag", "dag" if layers else "")
        throttles = {name: _number(settings[name]) for name in fields.THROTTLES if name in settings}
        for submitter in settings["submitter"].split(","):
            workflow = fields.workflow(dag, throttles, key=f"{origin} {place} {submitter}")
            own = job._replace(
                submitter=fields.submitter(submitter), attributes=fixed, workflow=workflow
            )
            runtimes = _runtimes(settings["runtime"])
            yield Pattern(arrivals, own, until, runtimes, spreads, layers=layers)


def _layers(settings: dict[str, str]) -> tuple[int, ...]:
    if "layers" not in settings:
        if "dag" in settings:
            raise InputError("a DAG needs the number of nodes in each layer, as in layers=1,20,1")
        return ()
    widths = map(_number, settings["layers"].split(","))
    layers = tuple(fields.whole("a layer", width, 1, MAX_NODES) for width in widths)
    if sum(layers) > MAX_NODES:
        raise InputError(f"the DAG is over the limit of {MAX_NODES:,} nodes")
    return layers


def _words(piece: str) -> tuple[str, dict[str, str], dict[str, str]]:
    """The kind of pattern, its settings with their defaults, and its +Attributes."""
    try:
        # Spaces around = and commas are let pass, but not touched inside quotes.
        tight = re.sub(r"""("[^"]*"|'[^']*')|(?<!\s)\s*+([=,])\s*""", r"\1\2", piece)
        kind, *words = shlex.split(" ".join(tight.split()))
    except ValueError:
        raise InputError(f"a quote is never closed in {piece.strip()[:60]!r}") from None
    kind = kind.lower()
    if kind not in PATTERN_KINDS:
        raise InputError(f"{kind[:60]!r} is not a pattern; use {', '.join(PATTERN_KINDS)}")
    accepted = (*_TIMING_SETTINGS[kind], *_JOB_SETTINGS, *_WORKFLOW_SETTINGS)
    settings, extras = _DEFAULTS | _KIND_DEFAULTS.get(kind, {}), {}
    for word in words:
        key, _, value = word.partition("=")
        if value and key.startswith("+") and fields.ATTRIBUTE_NAME.fullmatch(key[1:]):
            extras[key[1:]] = value
        elif value and key.lower() in accepted:
            settings[key.lower()] = value
        else:
            names = ", ".join(f"{name}=" for name in accepted)
            raise InputError(f"{kind} does not take {word[:60]!r}; use {names} or +Attribute=")
    return kind, settings, extras


def _arrivals(kind: str, settings: dict[str, str]) -> Once | Steady | Poisson:
    if kind == "once":
        return Once()
    every = _interval(settings)
    if kind in ("steady", "bursts"):
        return Steady(every)
    swing = _number(settings.get("swing", "0"))
    if isinstance(swing, str) or not 0 <= swing <= 1:
        raise InputError(f"swing is {swing!r:.60}; give a number from 0 to 1")
    return Poisson(every, swing, parse_duration(settings["peak"]))


def _interval(settings: dict[str, str]) -> float:
    """Seconds between submissions, from `every=5s`, `rate=0.2` or `rate=12/m`."""
    if "every" in settings and "rate" in settings:
        raise InputError("give rate= or every=, not both")
    key = "every" if "every" in settings else "rate"
    text = settings.get(key, "1")
    if key == "every":
        interval = parse_duration(text)
    else:
        amount, _, unit = text.partition("/")
        rate = _number(amount)
        period = parse_duration(unit if unit[:1].isdigit() else f"1{unit}")
        interval = 0 if isinstance(rate, str) or rate == 0 else period / rate
    if not 1 / MAX_RATE <= interval < math.inf:
        raise InputError(
            f"{key} is {text[:60]!r}; give more than 0 and at most {MAX_RATE:,} submissions "
            "a second, as rate=0.2, rate=12/m or every=5s"
        )
    return interval


def _job(settings: dict[str, str], origin: str) -> Submission:
    return Submission(
        time=parse_duration(settings["start"]),
        submitter="",
        runtime=parse_duration(settings["runtime"].partition("..")[0]),
        count=fields.whole("count", _number(settings.get("count", "1")), 1, MAX_JOBS_IN_ROW),
        cpus=fields.whole("cpus", _number(settings["cpus"]), 1, fields.MAX_CPUS),
        memory=fields.memory(settings["memory"]) if "memory" in settings else None,
        origin=origin,
        held=parse_duration(settings.get("held", "0")),
        deferral=parse_duration(settings.get("deferral", "0")),
    )


def _runtimes(text: str) -> Spread | None:
    low, is_range, high = text.partition("..")
    return Spread(*sorted([parse_duration(low), parse_duration(high)])) if is_range else None


def _attributes(extras: dict[str, str]) -> tuple[dict[str, Value], dict[str, Spread]]:
    if len(extras) > MAX_WORKLOAD_ATTRIBUTES:
        raise InputError(f"over the limit of {MAX_WORKLOAD_ATTRIBUTES} attributes")
    fixed, spreads = {}, {}
    for name, text in extras.items():
        low, _, high = map(parse_number, text.partition(".."))
        if low is not None and high is not None and max(abs(low), abs(high)) < 2**63:
            spreads[name] = Spread(*sorted([low, high]))
        else:
            fixed[name] = fields.attribute(name, _number(text))
    return fixed, spreads


def _number(text: str) -> int | float | str:
    value = parse_number(text)
    return text if value is None else value
