"""Writes reference.md from the declarations in the code. Run it with `make docs`."""

import inspect
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

import click

import caraway
from caraway.analysis.series.csv_writer import csv_header
from caraway.api.reader import COMMANDS
from caraway.condor.knobs import KNOBS, Knob
from caraway.findings import CHECKS
from caraway.findings.thresholds_file import DEFAULT_THRESHOLDS, write_thresholds
from caraway.limits import LIMITS, Limit
from caraway.model.kinds import KINDS
from caraway.model.metrics import HISTOGRAMS, METRICS
from caraway.text.times import format_duration
from dashboard.cli.main import cli
from dashboard.http.routes import ROUTES

PAGE = Path(__file__).with_suffix(".md")

INTRODUCTION = """# Reference

Generated from the declarations in the code by `make docs`. The commands, options, routes, formats,
Python names, metric names and finding ids on this page are public, as are the
[input files](files.md), the [alerts](alerts.md) and [board](boards.md) files and the
[store](formats.md): what works with one release keeps working with every later one.
The modules below `caraway`, the pages' own routes and the wording of messages and tables are
internal.

[Commands](#commands) · [Routes](#routes) · [Python](#python) · [Formats](#formats) ·
[Limits](#limits) · [Findings](#findings) · [Metrics](#metrics) · [Knobs](#knobs)"""

FORMATS = f"""## Formats

**Sample CSV.** The columns are `{csv_header([]).decode().strip()}` and then one per metric,
with a row per sample. Times read `2026-12-25T17:16:21Z`, numbers are exact, and a gap is an empty
cell. Text that a spreadsheet would run as a formula gets a leading `'`, which `import` takes off
again. The kinds are {", ".join(f"`{kind}`" for kind in KINDS)}.

**`check --json`** prints a list of objects with `id`, `severity`, `name`, `summary`, `evidence` and
`remedy`. The exit status is 0, 1 or 2 for `info`, `warning` or `critical`, whichever is worst, and
3 if the check could not be made.

**Other outputs** are described elsewhere: [`jobs`, `usage` and `why --json`](jobs.md),
[`compare --json`](what-if.md#in-a-sites-ci) and [`backtest --json`](clone.md#the-back-test).

**Thresholds** are CSV. A file lists only the rows that it changes. These are the defaults:

```csv
{write_thresholds(DEFAULT_THRESHOLDS).strip()}
```"""

METRIC_PATTERNS = """Any numeric attribute of an ad is stored and can be charted, whether or not it
is listed here. Some names follow a pattern:

| Name | Is |
|---|---|
| `RecentX` | the daemon's own count of `X` over its window |
| `TrueRecentX` | the same over a window that slides smoothly, from the lifetime counter |
| `PublishedRecentX` | the daemon's own value, beside one redrawn by `--window` and `--quantum` |
| `LastNegotiationCycleX0` | of kind `negotiator`: the cycle metric `X`, by its index in the ad |
| `JobsCompletedRuntimes_0` | a bucket of a histogram, counted from 0 |"""


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Iterable[object]) -> str:
        return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])


def _command(command: click.Command) -> str:
    context = click.Context(command, info_name=f"caraway {command.name}")
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    records = (p.get_help_record(context) for p in command.params if isinstance(p, click.Option))
    options = _table(["Option", "Meaning"], ((f"`{r[0]}`", r[1]) for r in records if r))
    return f"### `{usage}`\n\n{' '.join((command.help or '').split())}\n\n{options}"


def _python_names(owner: object, prefix: str, names: Iterable[str]) -> Iterable[tuple[str, str]]:
    for name in names:
        value = getattr(owner, name)
        summary = " ".join((inspect.getdoc(value) or "").split("\n\n")[0].split())
        if inspect.isclass(value):
            yield f"`{prefix}.{name}`", summary
            yield from _python_names(value, name, [n for n in vars(value) if n[0] != "_"])
        else:
            parameters = inspect.signature(value).parameters.values()
            plain = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
            yield f"`{prefix}.{name}{inspect.Signature(plain)}`", summary


def _metrics() -> Iterable[str]:
    for kinds, metrics in groupby(METRICS, lambda metric: metric.kinds):
        rows = (
            (f"`{m.name}`", f"{m.value}, derived" if m.formula else m.value, m.unit, m.help)
            for m in metrics
        )
        yield f"### Of kind {', '.join(kinds)}"
        yield _table(["Metric", "Value", "Unit", "Meaning"], rows)
    yield "### Histograms"
    yield _table(["Histogram", "Meaning"], ((f"`{h.name}`", h.help) for h in HISTOGRAMS))


def _knob(knob: Knob) -> list[str]:
    accepts = knob.type if knob.low is None else f"{knob.type} from {knob.low:.10g}"
    accepts += "" if knob.high is None else f" to {knob.high:.10g}"
    name = f"`{knob.name}…`" if knob.family else f"`{knob.name}`"
    return [name, f"`{knob.default}`" if knob.default else "", accepts, knob.help]


def _amount(limit: Limit) -> str:
    if limit.unit == "seconds":
        return format_duration(limit.most)
    if limit.unit == "bytes":
        for size, unit in (2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"):
            if limit.most % size == 0:
                return f"{limit.most // size} {unit}"
    return f"{limit.most:,} {limit.unit}".strip()


def _limits() -> Iterable[tuple[str, str, str]]:
    for topic, limits in LIMITS.items():
        for limit in limits:
            yield topic if limit is limits[0] else "", limit.subject, _amount(limit)


def reference() -> str:
    sections = [
        INTRODUCTION,
        "## Commands",
        " ".join((cli.help or "").split("\n\n", 1)[1].split()),
        *map(_command, cli.commands.values()),
        "## Routes",
        _table(["Route", "Gives"], ((f"`/{r.path.replace('path:', '')}`", r.help) for r in ROUTES)),
        "[`/api/COMMAND`](api.md#json) gives as JSON, and `/COMMAND.csv` streams, the rows of "
        + ", ".join(f"`{name}`" for name in COMMANDS)
        + ". The query parameters are the command's options, but for those that name a file;"
        " a flag is given as in `total=1`.",
        "A real pool needs [the token, the password or `--public`](running.md#access).",
        "## Python",
        "These names, their arguments and the columns of their frames are public."
        " [The Python API](api.md) has examples.",
        _table(["Name", "Is"], _python_names(caraway, "caraway", caraway.__all__)),
        FORMATS,
        "## Limits",
        "Input past one of these is refused, with a message that names it.",
        _table(["Of", "What", "At most"], _limits()),
        "## Findings",
        _table(["Id", "Says"], ((f"`{check.id}`", check.help) for check in CHECKS)),
        "## Metrics",
        METRIC_PATTERNS,
        *_metrics(),
        "## Knobs",
        "The knobs that the simulated pool models. Those named `SIM_*` are not HTCondor's.",
        _table(["Knob", "Default", "Accepts", "Meaning"], map(_knob, KNOBS)),
    ]
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
