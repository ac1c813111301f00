"""Scenario files: a pool, its workload, and the variants to set side by side."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct, field, structs

from caraway.clone.saved import SavedClone
from caraway.errors import InputError
from caraway.experiments.request.outcome_figures import OUTCOME_FIGURES
from caraway.limits import MAX_SCENARIO_CHARTS, MAX_VARIANTS
from caraway.model.kinds import KINDS
from caraway.text.source import Source, read_source
from caraway.text.toml import Seconds, locate, read_toml, write_toml

_FOLDER = Path(__file__).parent / "scenarios"
_NAME = re.compile(r"^[A-Za-z0-9_.=-]{1,100}$")

Via = Literal["direct", "collector"]
_Name = Annotated[
    str, Meta(pattern=_NAME.pattern, description="up to 100 letters, digits, dots and dashes")
]
_Metrics = Annotated[
    tuple[str, ...], Meta(min_length=1, description="a list of one or more metrics")
]
if TYPE_CHECKING:
    _Kind = str
    _FigureKey = str
else:
    _Kind, _FigureKey = Literal[tuple(KINDS)], Literal[tuple(OUTCOME_FIGURES)]
_Figures = Annotated[
    tuple[_FigureKey, ...], Meta(description=f"some of {', '.join(OUTCOME_FIGURES)}")
]


class Variant(Struct, forbid_unknown_fields=True):
    name: _Name
    label: str = ""
    role: Literal["fault", "remedy", ""] = ""
    config: str = ""
    # Its values would flatten the others' charts.
    own_scale: bool = False

    def __post_init__(self) -> None:
        self.label = _one_line(self.label) or self.name


class ScenarioChart(Struct, forbid_unknown_fields=True):
    metrics: _Metrics
    kind: _Kind = "schedd"
    title: str = ""
    help: str = ""

    def __post_init__(self) -> None:
        self.title = _one_line(self.title) or ", ".join(self.metrics)


class _ScenarioFile(Struct, forbid_unknown_fields=True):
    name: _Name = ""
    title: str = ""
    summary: str = ""
    order: float = 0
    duration: Seconds = Seconds(600)
    step: Seconds = Seconds(1)
    via: Via = "direct"
    # Both are config lines: the stage, and the lines that matter.
    pool: str = ""
    config: str = ""
    workload: str = ""
    # KNOB=VALUE lines that win over every variant's own.
    sets: tuple[str, ...] = ()
    setfactors: tuple[str, ...] = ()
    events: tuple[str, ...] = ()
    figures: _Figures = ()
    variants: Annotated[tuple[Variant, ...], Meta(max_length=MAX_VARIANTS)] = field(
        name="variant", default=()
    )
    charts: Annotated[tuple[ScenarioChart, ...], Meta(max_length=MAX_SCENARIO_CHARTS)] = field(
        name="chart", default=()
    )
    # A stored pool's machines and jobs, in place of those of `pool` and `workload`.
    clone: SavedClone | None = None


class Scenario(_ScenarioFile, kw_only=True):
    source: Source

    def excerpt(self, text: str) -> Source:
        """One of its texts as a source, padded so that errors name the line of the file."""
        whole = self.source.text.replace("\r\n", "\n")
        # With its closing quote, so that "X = 1" is not found inside "X = 10".
        places = (whole.find(text + end) for end in ('"', '\n"', "'", "\n'", ""))
        lines_before = whole.count("\n", 0, next((place for place in places if place >= 0), 0))
        return Source(self.source.name, "\n" * lines_before + text, self.source.path)


def scenario_names() -> list[str]:
    return sorted(_built_in(), key=lambda name: (read_scenario(_built_in()[name]).order, name))


def builtin_scenario(name: str) -> Source:
    """Safe for a name from a browser: it reads nothing but the built-in files."""
    if source := _built_in().get(name.strip().lower()):
        return source
    raise InputError(f"no scenario {name[:60]!r}; choose from {', '.join(scenario_names())}")


def find_scenario(name_or_path: str) -> Source:
    if source := _built_in().get(name_or_path.strip().lower()):
        return source
    path = Path(name_or_path)
    if _NAME.fullmatch(name_or_path) and not path.suffix and not path.exists():
        raise InputError(
            f"no scenario {name_or_path!r}; give a file, or one of {', '.join(scenario_names())}"
        )
    return read_source(path)


def read_scenario(source: Source) -> Scenario:
    file = read_toml(source, _ScenarioFile, "a scenario")
    scenario = Scenario(**structs.asdict(file), source=source)
    scenario.name = file.name or re.sub(r"[^A-Za-z0-9_.-]", "-", Path(source.name).stem)[:100]
    scenario.title = _one_line(file.title) or scenario.name
    names = [variant.name for variant in file.variants]
    for place, name in enumerate(names):
        if name in names[:place]:
            where = locate(source, "variant", place, "name")
            raise InputError(f"{where}: two variants are named {name!r}")
    return scenario


def with_sets(source: Source, sets: Sequence[str]) -> str:
    """The text of a scenario that makes these changes itself."""
    if not sets:
        return source.text
    every = [*read_scenario(source).sets, *sets]
    return write_toml(tomllib.loads(source.text) | {"sets": every})


def _one_line(text: str) -> str:
    return " ".join(text.split())


@cache
def _built_in() -> dict[str, Source]:
    paths = _FOLDER.glob("*.toml")
    return {path.stem: Source(path.name, path.read_text(encoding="utf-8")) for path in paths}
