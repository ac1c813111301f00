"""Scenario files: a pool, its workload, and the variants to set side by side."""

import re
import tomllib
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, NamedTuple, cast

from caraway.errors import InputError
from caraway.model.records import KINDS
from caraway.text.source import Source, read_source
from caraway.text.times import parse_duration

MAX_VARIANTS = 6
MAX_CHARTS = 12
MAX_SCENARIO_CHARACTERS = 20_000_000

_FOLDER = Path(__file__).parent / "scenarios"
_NAME = re.compile(r"[\w.=-]{1,100}", re.ASCII)

Role = Literal["fault", "remedy", ""]
Via = Literal["direct", "collector"]


class Variant(NamedTuple):
    name: str
    label: str
    role: Role = ""
    config: str = ""


class ScenarioChart(NamedTuple):
    title: str
    kind: str
    metrics: tuple[str, ...]
    help: str = ""


@dataclass(frozen=True, slots=True)
class Scenario:
    """`pool` and `config` are both config lines: the stage, and the lines that matter."""

    source: Source
    name: str
    title: str
    summary: str
    order: float
    duration: float
    step: float
    via: Via
    pool: str
    config: str
    workload: str
    setfactors: tuple[str, ...]
    events: tuple[str, ...]
    variants: tuple[Variant, ...]
    charts: tuple[ScenarioChart, ...]

    def excerpt(self, text: str) -> Source:
        """One of its texts as a source, padded so that errors name the line of the file."""
        whole = self.source.text.replace("\r\n", "\n")
        # With its closing quote, so that "X = 1" is not found inside "X = 10".
        places = (whole.find(text + end) for end in ('"', '\n"', "'", "\n'", ""))
        lines_before = whole.count("\n", 0, next((place for place in places if place >= 0), 0))
        return Source(self.source.name, "\n" * lines_before + text, self.source.path)


def scenario_names() -> list[str]:
    orders = {path.stem: read_scenario(_builtin(path)).order for path in _FOLDER.glob("*.toml")}
    return sorted(orders, key=lambda name: (orders[name], name))


def builtin_scenario(name: str) -> Source:
    """Safe for a name from a browser: it reads nothing but the built-in files."""
    path = _builtin_path(name)
    if path is None:
        raise InputError(f"no scenario {name[:60]!r}; choose from {', '.join(scenario_names())}")
    return _builtin(path)


def find_scenario(name_or_path: str) -> Source:
    if _builtin_path(name_or_path):
        return builtin_scenario(name_or_path)
    path = Path(name_or_path)
    if _NAME.fullmatch(name_or_path) and not path.suffix and not path.exists():
        raise InputError(
            f"no scenario {name_or_path!r}; give a file, or one of {', '.join(scenario_names())}"
        )
    return read_source(path)


def read_scenario(source: Source) -> Scenario:
    top = _Section(source.name, _load(source))
    name = top.name(default=re.sub(r"[^A-Za-z0-9_.-]", "-", Path(source.name).stem)[:100])
    scenario = Scenario(
        source=source,
        name=name,
        title=top.prose("title") or name,
        summary=top.prose("summary"),
        order=top.duration("order", 0),
        duration=top.duration("duration", 600),
        step=top.duration("step", 1),
        via=cast(Via, top.choice("via", ("direct", "collector"))),
        pool=top.text("pool"),
        config=top.text("config"),
        workload=top.text("workload"),
        setfactors=top.texts("setfactors"),
        events=top.texts("events"),
        variants=tuple(map(_variant, top.sections("variant", MAX_VARIANTS))),
        charts=tuple(map(_chart, top.sections("chart", MAX_CHARTS))),
    )
    top.refuse_the_rest()
    names = [variant.name for variant in scenario.variants]
    if len(set(names)) < len(names):
        raise InputError(f"{source.name}: two variants are named {max(names, key=names.count)!r}")
    return scenario


def _builtin_path(name: str) -> Path | None:
    return next(
        (path for path in _FOLDER.glob("*.toml") if path.stem == name.strip().lower()), None
    )


def _builtin(path: Path) -> Source:
    return Source(path.name, path.read_text(encoding="utf-8"))


def _load(source: Source) -> dict[str, Any]:
    if len(source.text) > MAX_SCENARIO_CHARACTERS:
        raise InputError(f"{source.name}: over the limit of {MAX_SCENARIO_CHARACTERS:,} characters")
    try:
        document = tomllib.loads(source.text)
    except ValueError as error:
        problem, _, line = str(error).partition(" (at line ")
        where = f"{source.name}:{line.partition(',')[0]}" if line else source.name
        raise InputError(
            f'{where}: {problem}; a scenario is TOML, with key = "text" and # before a comment'
        ) from None
    except RecursionError:
        raise InputError(f"{source.name}: nested too deeply to be a scenario") from None
    if not document:
        raise InputError(f"{source.name}: the scenario is empty; start from a built-in one")
    return document


def _variant(section: "_Section") -> Variant:
    name = section.name(default="")
    role = cast(Role, section.choice("role", ("", "fault", "remedy")))
    variant = Variant(name, section.prose("label") or name, role, section.text("config"))
    section.refuse_the_rest()
    return variant


def _chart(section: "_Section") -> ScenarioChart:
    metrics = section.texts("metrics")
    if not metrics:
        raise section.refusal("metrics", "a list of one or more metrics")
    title = section.prose("title") or ", ".join(metrics)
    chart = ScenarioChart(title, section.choice("kind", KINDS), metrics, section.prose("help"))
    section.refuse_the_rest()
    return chart


class _Section:
    """A TOML table whose keys may be in any letter case."""

    def __init__(self, where: str, values: dict[str, Any]) -> None:
        self._where = where
        self._values = {key.strip().lower(): value for key, value in values.items()}
        self._known: list[str] = []

    def refusal(self, key: str, accepted: str) -> InputError:
        found = f"{self._values[key]!r:.60}" if key in self._values else "missing"
        return InputError(f"{self._where}: {key} is {found}; give {accepted}")

    def text(self, key: str, default: str = "") -> str:
        value = self._get(key, default)
        if not isinstance(value, str):
            raise self.refusal(key, "text in quotes")
        return value.strip()

    def prose(self, key: str) -> str:
        return " ".join(self.text(key).split())

    def name(self, default: str) -> str:
        name = self.text("name", default)
        if not _NAME.fullmatch(name):
            raise self.refusal("name", "up to 100 letters, digits, dots and dashes")
        return name

    def choice(self, key: str, choices: tuple[str, ...]) -> str:
        value = self.text(key, choices[0]).lower()
        if value not in choices:
            raise self.refusal(key, f"one of {', '.join(filter(None, choices))}")
        return value

    def duration(self, key: str, default: float) -> float:
        try:
            return parse_duration(str(self._get(key, default)))
        except InputError:
            raise self.refusal(key, 'seconds, or a duration such as "10m"') from None

    def texts(self, key: str) -> tuple[str, ...]:
        value = self._get(key, [])
        items = value.split(",") if isinstance(value, str) else value
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            raise self.refusal(key, 'a list of texts, such as ["a", "b"]')
        return tuple(filter(None, map(str.strip, items)))

    def sections(self, key: str, most: int) -> list["_Section"]:
        tables = self._get(key, [])
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise self.refusal(key, f"sections headed [[{key}]]")
        if len(tables) > most:
            raise InputError(f"{self._where}: {len(tables)} {key}s, and the limit is {most}")
        return [
            _Section(f"{self._where}: {key} {number}", table)
            for number, table in enumerate(tables, start=1)
        ]

    def refuse_the_rest(self) -> None:
        """A misspelt key would otherwise change the run in silence."""
        for key in self._values:
            if key not in self._known:
                close = get_close_matches(key[:60], self._known, n=1)
                advice = f"did you mean {close[0]}?" if close else f"use {', '.join(self._known)}"
                raise InputError(f"{self._where}: unknown key {key[:60]!r}; {advice}")

    def _get(self, key: str, default: object) -> object:
        self._known.append(key)
        return self._values.get(key, default)
