"""`caraway workflows`: how far DAGs, factories and batches have come."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from caraway.api.arguments import moment
from caraway.api.command import Command, Context, Rows
from caraway.api.options import At, Option, Pool


@dataclass(frozen=True)
class Workflows(Command):
    """Print each DAG, factory and batch as CSV: its progress, and what holds it back.

    These are the workflows in the queue, and those that ended in the day before. One that is
    named by a cluster is found at any age.
    """

    NAME, ACCESS = "workflows", "jobs"

    pool: Pool
    subject: Annotated[
        str,
        Option(
            "A cluster, a batch's name or a submitter.", "[WORKFLOW | SUBMITTER]", positional=True
        ),
    ] = ""
    _: KW_ONLY
    at: At = None

    def rows(self, context: Context) -> Rows:
        from caraway.analysis.series.lookup import find_pool
        from caraway.state import PoolState
        from caraway.why import why_idle
        from caraway.workflows.listing import list_workflows

        at, pool = moment("at", self.at, context.now), find_pool(context.store, str(self.pool))
        listed = list_workflows(PoolState(context.store, pool.name, at), str(self.subject))
        is_waiting = any(members.queued and workflow.idle for workflow, members in listed.found)
        report = why_idle(context.store, pool.name, "", at) if is_waiting else None
        return Rows.of(listed.frame(report), listed.notes)
