"""The rows of a workload that are nodes, put together as DAGs."""

from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from caraway.errors import InputError
from caraway.text.spelling import near
from caraway.twin.workload.model import Submission


class DagRows:
    """A DAG is a submitter's rows of one name. It comes at their earliest time."""

    def __init__(self) -> None:
        self._dags: defaultdict[tuple[str, str], list[Submission]] = defaultdict(list)

    def add(self, row: Submission) -> None:
        assert row.workflow
        self._dags[row.submitter, row.workflow.name].append(row)

    def members(self) -> Iterator[Submission]:
        for (submitter, name), rows in self._dags.items():
            parents = _parents(name, rows)
            own = [row.workflow for row in rows if row.workflow]
            workflow = own[0]._replace(
                key=f"{own[0].key} {submitter}",
                max_idle=max(each.max_idle for each in own),
                max_jobs=max(each.max_jobs for each in own),
            )
            time = min(row.time for row in rows)
            for row in rows:
                # A child's time is as a rule when it once came, and its parents decide that anew.
                delay = 0 if parents[row.node] else row.time - time
                yield row._replace(
                    time=time, workflow=workflow, parents=parents[row.node], delay=delay
                )


def _parents(dag: str, rows: list[Submission]) -> dict[str, tuple[str, ...]]:
    """By node, which may have several rows."""
    parents: dict[str, tuple[str, ...]] = dict.fromkeys((row.node for row in rows), ())
    for row in rows:
        if unknown := next((name for name in row.parents if name not in parents), None):
            advice = f"; did you mean {close[0]}?" if (close := near(unknown, parents)) else ""
            raise InputError(f"{row.origin}: {dag} has no node {unknown[:60]!r}{advice}")
        parents[row.node] = tuple(dict.fromkeys(parents[row.node] + row.parents))
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        cycle = error.args[1]
        origin = next(row.origin for row in rows if row.node == cycle[0])
        raise InputError(f"{origin}: {dag} has a cycle: {' to '.join(cycle)[:200]}") from None
    return parents
