"""Jobs' runs as arrays, cut at the edges of periods and summed into usage."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from caraway.model.columns.columns import as_numpy, group_rows
from caraway.model.columns.jobs import JobTable
from caraway.model.jobs.record import MAX_SLOT_CORES
from caraway.model.usage.flocking import Flocking
from caraway.model.usage.table import (
    DAY,
    FIGURES,
    NEVER,
    NO_USAGE,
    NOT_KEPT,
    SCALE,
    SEPARATOR,
    UsageTable,
    join_usage,
)
from caraway.model.usage.tally import Integers, Tally

# A run past any of these is a faulty report. It counts as invalid, and as using nothing.
MAX_RUN_SECONDS = 3 * 366 * DAY
MAX_RUN_CORES = 10**7
MAX_RUN_MEMORY = 10**10

_PIECES_AT_A_TIME = 100_000
_JOBS, _FAILED, _INVALID = map(FIGURES.index, ("jobs", "failed", "invalid"))

# A column of the jobs' records, "machine", or a name for each job.
Key: TypeAlias = str | pa.Array


class RunTable:
    """The runs on a slot. One that is not over counts up to when it was last seen."""

    def __init__(self, jobs: JobTable, flocking: Flocking) -> None:
        self.jobs, self.flocking = jobs, flocking
        lists = jobs.records["runs"]
        counts = as_numpy(lists.value_lengths()).astype(np.int64)
        self._fields = _fields(lists.flatten())
        self._job = job = np.repeat(np.arange(jobs.size), counts)
        self._counted = jobs.equals("role", "slot")[job]
        runs = {n: as_numpy(a) for n, a in self._fields.items() if pa.types.is_primitive(a.type)}
        runs |= {name: as_numpy(a) for name, a in _fields(self._fields["resources"]).items()}
        runs |= {name: jobs.records.numpy(name)[job] for name in ("failed", "memory_used")}
        runs["is_last"] = np.arange(len(job)) == (counts.cumsum() - 1)[job]
        self._end, (self._start, self._figures) = runs["end"], _figures(runs)
        waits = np.maximum(runs["start"] - jobs.records.numpy("submitted")[job], 0)
        # Only a job's first run has a wait. It is negative for the others.
        self._wait = np.where(np.diff(job, prepend=-1), np.nan_to_num(waits, nan=-1), -1)

    @property
    def span(self) -> tuple[int, int] | None:
        """The first second of any run, and the one after the last."""
        starts, ends = self._start[self._counted], self._end[self._counted]
        return (int(starts.min()), int(np.maximum(ends, starts + 1).max())) if len(ends) else None

    def usage(
        self,
        keys: Sequence[Key],
        period: int,
        start: int | None = None,
        end: int | None = None,
        only: int | None = None,
    ) -> UsageTable:
        """From `start` to just before `end`; or of that, what lies in the period at `only`.

        A name has a part for each key, and a last one for the other pool that the run was in.
        """
        run, machines, shares = np.arange(len(self._job)), None, None
        if any(map(_is_machine, keys)):
            run, machines, shares = self._on_machines()
        names, codes = self._names(keys, run, machines)
        job, began, ended, wait = (a[run] for a in (self._job, self._start, self._end, self._wait))
        low = began if start is None else np.maximum(began, start)
        high = ended if end is None else np.minimum(ended, end)
        instant = (began == ended) & (low == began) & (end is None or low < end)
        inside = np.flatnonzero(((high > low) | instant) & self._counted[run])
        # A job's runs under one name lie together, oldest first.
        inside = inside[np.argsort((job * len(names) + codes)[inside], kind="stable")]
        first, last = low // period * period, np.maximum(high - 1, low) // period * period

        before = np.full(len(codes), NEVER)
        follows = (np.diff(job[inside]) == 0) & (np.diff(codes[inside]) == 0)
        before[inside[1:][follows]] = last[inside[:-1][follows]]
        waited = (wait >= 0) & (low == began)
        if only is not None:
            inside = inside[(first[inside] <= only) & (only <= last[inside])]
            before, waited = np.where(first < only, only - period, before), waited & (first == only)
            first = last = np.full(len(codes), only)

        new = inside[waited[inside]]
        waits = np.array([codes[new], first[new], wait[new]], np.int64)
        parts = [UsageTable(NO_USAGE.sums, Tally(names, waits, np.ones((1, len(new)), np.int64)))]
        for each, step in _pieces(inside, (last - first)[inside] // period + 1):
            time = first[each] + step * period
            entries = np.array([codes[each], time, np.where(step, time - period, before[each])])
            ends = np.maximum(low[each], time), np.minimum(high[each], time + period)
            values = self._part(run[each], *ends, None if shares is None else shares[each])
            parts.append(UsageTable(Tally(names, entries, values).summed(), NO_USAGE.waits))
        return join_usage(parts)

    def _on_machines(self) -> tuple[Integers, pa.Array, NDArray[np.float64] | None]:
        """A run for each machine that it was on, with that machine and its share of the run."""
        run, machines = np.arange(len(self._job)), self._fields["machine"]
        nodes = self._fields["nodes"]
        if not len(nodes.flatten()):
            return run, machines, None
        spread = [
            (place, name, count / (len(of_run) or 1))
            for place, (of_run, machine) in enumerate(
                zip(nodes.to_pylist(), machines.to_pylist(), strict=True)
            )
            for name, count in Counter(of_run or [machine]).items()
        ]
        places, names, shares = zip(*spread, strict=True)
        return np.array(places), pa.array(names), np.array(shares)

    def _names(
        self, keys: Sequence[Key], run: Integers, machines: pa.Array
    ) -> tuple[list[str], Integers]:
        """The distinct names, and the place among them of each run's."""
        job, records = pa.array(self._job[run]), self.jobs.records
        parts = [
            machines
            if _is_machine(key)
            else (records[key] if isinstance(key, str) else key).take(job)
            for key in keys
        ]
        parts.append(self._other_pools().take(run))
        groups, examples = group_rows(parts, len(run))
        marks = f"[{SEPARATOR}{NOT_KEPT}]"
        texts = [pc.replace_substring_regex(part.take(examples), marks, "?") for part in parts]
        names = pc.binary_join_element_wise(*texts, SEPARATOR).dictionary_encode()
        return names.dictionary.to_pylist(), as_numpy(names.indices).astype(np.int64)[groups]

    def _other_pools(self) -> pa.Array:
        """Where each run was, if not here."""
        pools = self._fields["remote_pool"]
        if not self.flocking.guests:
            return pools
        pair = self.jobs.records["schedd"].take(self._job), pools
        groups, examples = group_rows(pair, len(pools))
        found = map(self.flocking.other_pool, *(each.take(examples).to_pylist() for each in pair))
        return pa.array(found, pa.string()).take(groups)

    def _part(
        self, run: Integers, low: Integers, high: Integers, share: NDArray[np.float64] | None
    ) -> Integers:
        """The figures of a part of each run. Rounded so, a run's parts add up to all of it."""
        start, end, part = self._start[run], self._end[run], self._figures.take(run, axis=1)
        # These two count when the run ends.
        at_end = part[[_FAILED, _INVALID]] * (high == end)
        if share is not None:
            part *= share
        length = np.maximum(end - start, 1)
        before = np.rint(part * ((low - start) / length)) if (low > start).any() else None
        if (high < end).any():
            part *= (high - start) / length
        np.rint(part, out=part)
        if before is not None:
            part -= before
        part[_JOBS], part[[_FAILED, _INVALID]] = SCALE, at_end
        whole: Integers = np.minimum(part, 2**62, out=part).astype(np.int64)
        return whole


def _is_machine(key: Key) -> bool:
    return isinstance(key, str) and key == "machine"


def _fields(structs: pa.StructArray) -> dict[str, pa.Array]:
    return dict(zip(structs.type.names, structs.flatten(), strict=True))


def _figures(runs: Mapping[str, NDArray[Any]]) -> tuple[Integers, NDArray[np.float64]]:
    """When each run counts as starting, and FIGURES for the whole of it. NaN is not known."""
    seconds, cpus, gpus = runs["end"] - runs["start"], runs["cpus"], runs["gpus"]
    is_valid = (seconds >= 0) & (seconds <= MAX_RUN_SECONDS)
    is_valid &= np.maximum(cpus, gpus) <= MAX_RUN_CORES
    seconds = np.where(is_valid, seconds, 0)
    cores = seconds * cpus

    cpu, used, memory = runs["cpu_seconds"], runs["memory_used"], runs["memory"]
    is_possible = (cpu >= 0) & (cpu <= (seconds + 1) * np.maximum(MAX_SLOT_CORES, cpus))
    # A running job's CPU time is reported minutes late.
    has_cpu = is_valid & is_possible & runs["over"]
    has_memory = (memory > 0) & (np.maximum(memory, used) <= MAX_RUN_MEMORY)
    has_gpus = (gpus > 0) & (runs["gpus_busy"] <= MAX_RUN_CORES)
    cpu, measured = np.where(has_cpu, cpu, 0), cores * has_cpu
    used, memory = (seconds * np.where(has_memory, amount, 0) for amount in (used, memory))
    figures = {
        "core_seconds": cores,
        "goodput_core_seconds": runs["committed"] * cpus * is_valid,
        "gpu_seconds": seconds * gpus,
        "cpu_seconds": cpu,
        "measured_core_seconds": measured,
        "memory_used": used,
        "memory_provisioned": memory,
        "failed": runs["failed"] & runs["is_last"],
        "invalid": ~is_valid | (runs["over"] & ~is_possible & ~np.isnan(runs["cpu_seconds"])),
        "unused_memory": np.maximum(memory - used, 0),
        "idle_core_seconds": np.maximum(measured - cpu, 0),
        "running_core_seconds": (cores - runs["committed"] * cpus * is_valid) * ~runs["over"],
        "busy_gpu_seconds": seconds * np.where(has_gpus, runs["gpus_busy"], 0),
        "measured_gpu_seconds": seconds * gpus * has_gpus,
        "failed_core_seconds": cores * runs["failed"],
    }
    whole = np.zeros((len(FIGURES), len(seconds)))
    for name, values in figures.items():
        np.multiply(values, SCALE, out=whole[FIGURES.index(name)])
    return runs["end"] - seconds, whole


def _pieces(runs: Integers, counts: Integers) -> Iterator[tuple[Integers, Integers]]:
    """For each period of each run, the run and how many of its periods came before."""
    ends = counts.cumsum()
    for offset in range(0, int(counts.sum()), _PIECES_AT_A_TIME):
        pieces = np.arange(offset, min(offset + _PIECES_AT_A_TIME, ends[-1]))
        which = np.searchsorted(ends, pieces, side="right")
        yield runs[which], pieces - (ends - counts)[which]
