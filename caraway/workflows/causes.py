"""What holds a workflow back, with why its idle jobs wait."""

from collections import defaultdict

from caraway.model.snapshots import job_numbers
from caraway.state.workflows import Workflow
from caraway.why import CAUSES, Explanation, WhyReport


class IdleCauses:
    """Why each workflow's idle jobs wait, as far as a report tells."""

    def __init__(self, report: WhyReport | None = None) -> None:
        self._found: defaultdict[tuple[str, int], list[Explanation]] = defaultdict(list)
        for each in report.explanations if report else ():
            if each.cause not in ("held", "throttle"):
                for cluster in {job_numbers(name)[0] for name in each.group.jobs}:
                    self._found[each.schedd, cluster].append(each)

    def of(self, workflow: Workflow) -> list[Explanation]:
        idle = (job_numbers(job.name)[0] for job in workflow.named("idle"))
        clusters = {*workflow.clusters, *idle} if workflow.idle else ()
        return [e for each in clusters for e in self._found.get((workflow.schedd, each), ())]

    def is_stuck(self, workflow: Workflow) -> bool:
        """It will not finish unless somebody acts."""
        is_doomed = workflow.type == "dag" and workflow.failed and not workflow.outcome
        never = any(each.outlook == "never" for each in self.of(workflow))
        return bool(workflow.state in ("stalled", "held", "paused") or is_doomed or never)

    def held_back_by(self, workflow: Workflow) -> str:
        why = sorted({CAUSES[each.cause] for each in self.of(workflow) if each.cause != "unknown"})
        obstacles = "; ".join(each.text for each in workflow.obstacles)
        return obstacles + (f" ({'; '.join(why)})" if why else "")
