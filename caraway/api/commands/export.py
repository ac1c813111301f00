"""`caraway export`, `/export.csv` and `samples()`."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated

from caraway.api.arguments import Duration, Names, listed, split_names, time_range, whole_seconds
from caraway.api.command import Command, Context, Rows
from caraway.api.options import End, Option, Start
from caraway.errors import InputError
from caraway.model.kinds import KINDS

if TYPE_CHECKING:
    from caraway.analysis.series.query import Query
    from caraway.analysis.steps.aggregates import Step

AGGREGATES = ("mean", "min", "max", "last", "increase")


@dataclass(frozen=True)
class Export(Command):
    """Print stored samples as CSV."""

    NAME, ACCESS = "export", "pools"

    pool: Annotated[Names, Option("A stored pool.", "NAME", repeats=True)]
    kind: Annotated[str, Option("The kind of sample.", choices=tuple(KINDS))] = "schedd"
    metrics: Annotated[Names | None, Option("The columns. Default: all.", "A,B", repeats=True)] = (
        None
    )
    _: KW_ONLY
    name: Annotated[
        Names | None,
        Option(
            "Only this daemon or submitter. * stands for any text and ? for one character.",
            "DAEMON",
            repeats=True,
        ),
    ] = None
    start: Start = None
    end: End = None
    step: Annotated[
        Duration | None,
        Option("One row for each step of this length, such as 1h or 1d (in UTC).", "D"),
    ] = None
    agg: Annotated[
        str | None,
        Option(
            "What a step's row holds. An increase is a counter's, across restarts. Default: mean.",
            choices=AGGREGATES,
        ),
    ] = None
    window: Annotated[
        Duration | None, Option("Redraw the Recent values under this statistics window.", "S")
    ] = None
    quantum: Annotated[
        Duration | None, Option("Redraw the Recent values under this quantum.", "S")
    ] = None
    total: Annotated[bool, Option("Add the daemons up.", type="flag")] = False

    def rows(self, context: Context) -> Rows:
        from caraway.analysis.series.export import export_csv, export_frame, export_notes

        query, step, store = self.query(context.now), self.steps(), context.store
        return Rows(
            partial(export_frame, store, query, step, context.most_cells),
            partial(export_csv, store, query, step),
            partial(export_notes, store, query),
        )

    def query(self, now: float) -> "Query":
        from caraway.analysis.series.query import Query

        return Query(
            listed(self.pool),
            str(self.kind).strip().lower(),
            listed(self.name),
            split_names(self.metrics),
            *time_range(self.start, self.end, now),
            window=whole_seconds("window", self.window),
            quantum=whole_seconds("quantum", self.quantum),
            total=self.total,
        )

    def steps(self) -> "Step | None":
        from caraway.analysis.steps.aggregates import Step

        seconds, how = whole_seconds("step", self.step), str(self.agg or "mean").strip().lower()
        if how not in AGGREGATES:
            raise InputError(
                f"{self.agg!r:.40} is not one of {', '.join(AGGREGATES)}", option="agg"
            )
        if seconds is None and self.agg:
            raise InputError(f"the {how} is taken over a step; give one, such as 1h", option="step")
        return None if seconds is None else Step(seconds, how)
