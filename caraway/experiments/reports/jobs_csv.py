"""A run's jobs as CSV: a row each, at its submission, with its attributes when the run ended."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice

from caraway.analysis.series.csv_writer import csv_header, escape_cell
from caraway.condor.ads.ad import Ad, Expression, Value
from caraway.errors import InputError
from caraway.experiments.plan.run_plan import RunPlan
from caraway.limits import MAX_LISTED_JOBS
from caraway.text.times import format_time
from caraway.twin.pool import Pool

_ROWS_PER_WRITE = 1000


def job_csv(plan: RunPlan, notes: list[str]) -> Iterator[bytes]:
    """What the engine has to say is added to `notes`."""
    count = sum(variant.spec.workload.jobs_within(plan.duration) for variant in plan.pools)
    if count > MAX_LISTED_JOBS:
        raise InputError(
            f"the workload makes about {count:,} jobs in all, and the limit for listing jobs is"
            f" {MAX_LISTED_JOBS:,}; shorten the duration"
        )
    pools = {v.info.name: Pool(v.spec, plan.start, keep_jobs=True) for v in plan.pools}
    attributes: set[str] = set()
    for pool in pools.values():
        pool.advance(plan.duration)
        notes += pool.notes
        for job in pool.jobs():
            attributes.update(job)
    columns = _columns(plan.request.metrics, attributes)
    yield csv_header(columns)
    several = {v.info.name: v.spec.config.integer("SIM_SCHEDDS") > 1 for v in plan.pools}
    rows = (
        _row(name, job, columns, several[name])
        for name, pool in pools.items()
        for job in pool.jobs()
    )
    while some := list(islice(rows, _ROWS_PER_WRITE)):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(some)
        yield text.getvalue().encode()


def _columns(asked: Sequence[str], attributes: set[str]) -> list[str]:
    spelling = {name.lower(): name for name in attributes}
    for name in asked:
        # Variants differ in which attributes they round, and so in which have a _RAW twin.
        base = name.lower().removesuffix("_raw").removesuffix("_rounded")
        if attributes and name.lower() not in spelling and base not in spelling:
            known = ", ".join(sorted(attributes))
            raise InputError(f"no job has the attribute {name!r}; use any of {known}")
    return [spelling.get(name.lower(), name) for name in asked] or sorted(attributes)


def _row(pool: str, job: Ad, columns: Sequence[str], several_schedds: bool) -> list[object]:
    submitted = job["QDate"]
    assert isinstance(submitted, int | float)
    name = f"{job['ClusterId']}.{job['ProcId']}"
    if several_schedds:
        schedd = str(job["GlobalJobId"]).partition("#")[0]
        name = f"{name}/{schedd}"
    return [format_time(submitted), pool, "job", name, *(_cell(job.get(c)) for c in columns)]


def _cell(value: Value) -> object:
    if isinstance(value, Expression):
        return escape_cell(value.text)
    if isinstance(value, str):
        return escape_cell(value)
    if value is not None and float(value).is_integer():
        return int(value)
    return value
