"""What DAGMan and a factory have in common: they submit jobs, and count those in the queue."""

from abc import abstractmethod

from caraway.twin.environment import Environment
from caraway.twin.schedd.jobs import COMPLETED, REMOVED, RUNNING, Job, WorkflowManager
from caraway.twin.schedd.requests import Request
from caraway.twin.schedd.schedd import Schedd
from caraway.twin.workload import Submission, Workflow

Member = tuple[Submission, Request]


class Manager(WorkflowManager):
    """All of a workflow's members are given to it in the instant of its submission."""

    def __init__(self, env: Environment, schedd: Schedd, workflow: Workflow) -> None:
        self._clock, self._schedd, self._queue = env.clock, schedd, schedd.queue
        self.workflow = workflow
        self.submitted = env.clock.epoch() - workflow.age
        self.cluster = schedd.queue.new_cluster()
        self._in_queue = 0
        self._running: set[Job] = set()
        schedd.queue.workflows[self] = None

    @abstractmethod
    def add(self, submission: Submission, request: Request) -> None:
        """A member that it has yet to submit."""

    def admit(self, job: Job) -> None:
        self._in_queue += job.count

    def notice(self, job: Job) -> None:
        if job.status == RUNNING:
            self._running.add(job)
        else:
            self._running.discard(job)
        if job.status in (COMPLETED, REMOVED):
            self._in_queue -= job.count

    def _announce(self) -> None:
        """A workflow's submission asks for a cycle, unless that was before the pool's start."""
        if not self.workflow.age:
            self._schedd.reschedule()

    @property
    def _not_running(self) -> int:
        """Both throttles count a held job as idle."""
        return self._in_queue - len(self._running)
