"""Late materialization: a cluster whose jobs the schedd makes as max_idle and the limit allow."""

import math
from collections import deque
from collections.abc import Iterator

from caraway.condor.ads.ad import Ad
from caraway.twin.clock import SCHEDD_PUSH, Timer
from caraway.twin.environment import Environment
from caraway.twin.schedd.jobs import Job
from caraway.twin.schedd.requests import Request
from caraway.twin.schedd.schedd import Schedd
from caraway.twin.workflows.manager import Manager, Member
from caraway.twin.workload import Submission, Workflow


class Factory(Manager):
    def __init__(self, env: Environment, schedd: Schedd, workflow: Workflow) -> None:
        super().__init__(env, schedd, workflow)
        system = env.config.integer("MAX_MATERIALIZED_JOBS_PER_CLUSTER", "SCHEDD")
        self._limit = min(workflow.max_jobs or math.inf, system)
        self._members: deque[Member] = deque()
        self._made = self._left = 0
        # A timer, so a claim whose job has just ended looks for another before one is made.
        self._timer = Timer(env.clock, self._materialize, SCHEDD_PUSH)
        self._timer.set(env.clock.now)
        self._announce()

    def add(self, submission: Submission, request: Request) -> None:
        if submission.count:
            self._members.append((submission, request))
            self._left += submission.count

    def to_come(self) -> Iterator[Submission]:
        return (submission for submission, _ in self._members)

    def stop(self) -> None:
        self._members.clear()
        self._left = 0
        self._timer.set(self._clock.now)

    def unmaterialized(self) -> int:
        return self._left

    def attributes(self, job: Job) -> Ad:
        total = self._made + self._left
        ad: Ad = {"TotalSubmitProcs": total, "JobMaterializeNextProcId": self._made}
        ad["JobMaterializeLimit"] = self.workflow.max_jobs or total
        if self.workflow.max_idle:
            ad["JobMaterializeMaxIdle"] = self.workflow.max_idle
        return ad

    def admit(self, job: Job) -> None:
        super().admit(job)
        job.renumber(self.cluster, self._made)
        job.remark(JobMaterializeDate=self._clock.epoch())
        self._made += job.count

    def notice(self, job: Job) -> None:
        super().notice(job)
        self._timer.set(self._clock.now)

    def _materialize(self) -> None:
        if not self._schedd.up:
            self._timer.set_in(self._schedd.downtime)
            return
        idle_room = (self.workflow.max_idle or math.inf) - self._not_running
        room = wanted = int(max(min(self._limit - self._in_queue, idle_room, self._left), 0))
        while room:
            submission, request = self._members.popleft()
            if submission.count > room:
                rest = submission._replace(count=submission.count - room)
                self._members.appendleft((rest, request))
                submission = submission._replace(count=room)
            room -= submission.count
            self._left -= submission.count
            self._queue.add(submission, request, self.submitted, self)
        if wanted:
            self._schedd.ask_for_cycle()
        elif not self._in_queue:
            self._queue.workflows.pop(self, None)
