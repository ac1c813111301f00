"""Which samples were asked for: the options of `export`, `/export.csv` and `samples()`."""

from caraway.analysis.series.query import Query
from caraway.analysis.steps.aggregates import Step
from caraway.api.arguments import (
    AGGREGATES,
    Duration,
    Moment,
    Names,
    listed,
    split_metrics,
    time_range,
    whole_seconds,
)
from caraway.errors import InputError


def parse_query(
    pool: Names,
    now: float,
    *,
    kind: str = "schedd",
    name: Names | None = None,
    metrics: Names | None = None,
    start: Moment | None = None,
    end: Moment | None = None,
    window: Duration | None = None,
    quantum: Duration | None = None,
    total: bool = False,
) -> Query:
    """An option that is None or empty text is not given."""
    first, last = time_range(start, end, now)
    return Query(
        pools=listed(pool),
        kind=str(kind).strip().lower(),
        names=listed(name),
        metrics=split_metrics(metrics),
        start=first,
        end=last,
        window=_optional_seconds("window", window),
        quantum=_optional_seconds("quantum", quantum),
        total=total,
    )


def parse_step(step: Duration | None, agg: str | None) -> Step | None:
    seconds = _optional_seconds("step", step)
    how = str(agg or "mean").strip().lower()
    if how not in AGGREGATES:
        raise InputError(f"{agg!r:.40} is not one of {', '.join(AGGREGATES)}", option="agg")
    if seconds is None and agg:
        raise InputError(f"the {how} is taken over a step; give one, such as 1h", option="step")
    return None if seconds is None else Step(seconds, how)


def _optional_seconds(option: str, value: Duration | None) -> int | None:
    return None if value is None or value == "" else whole_seconds(option, value)
