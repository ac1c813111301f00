"""DAGMan: at each scan it submits the nodes that are ready, and only then reads its jobs' log."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from caraway.condor.ads.ad import Ad, Expression
from caraway.twin.clock import JOB, Timer
from caraway.twin.environment import Environment
from caraway.twin.schedd.jobs import COMPLETED, REMOVED, RUNNING, Job
from caraway.twin.schedd.requests import Request
from caraway.twin.schedd.schedd import Schedd
from caraway.twin.workflows.manager import Manager, Member
from caraway.twin.workload import Submission, Workflow
from caraway.twin.workload.model import JOIN_NODE, submits_per_scan

# DAGMan names no parents at all if their names are longer than this.
_MAX_PARENT_NAMES = 2000
_SCHEDULER_UNIVERSE = 7
_NODES_FAILED, _REMOVED = 2, 4  # DAG_Status


@dataclass(eq=False, slots=True)
class _Node:
    members: list[Member] = field(default_factory=list)
    cluster: int = 0  # once it is submitted
    procs: int = 0
    left: int = 0  # its jobs in the queue
    failed: bool = False
    gates: list["_Gate"] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class _Gate:
    """The nodes that have the same parents, and how many of those are not done."""

    children: list[_Node]
    parents: int = 0


class Dagman(Manager):
    def __init__(self, env: Environment, schedd: Schedd, workflow: Workflow) -> None:
        super().__init__(env, schedd, workflow)
        config = env.config
        self._interval = config.integer("DAGMAN_USER_LOG_SCAN_INTERVAL")
        self._max_idle = workflow.max_idle or config.integer("DAGMAN_MAX_JOBS_IDLE")
        self._max_jobs = workflow.max_jobs or config.integer("DAGMAN_MAX_JOBS_SUBMITTED")
        submits = config.integer("DAGMAN_MAX_SUBMITS_PER_INTERVAL")
        self._per_scan = submits_per_scan(submits, self._max_idle)
        self._submit_delay = config.integer("DAGMAN_SUBMIT_DELAY")
        self._hold_claim = config.integer("DAGMAN_HOLD_CLAIM_TIME")
        self._nodes: defaultdict[str, _Node] = defaultdict(_Node)
        self._owner = ""
        self._ready: deque[_Node] = deque()
        # The log: whether it has grown since the last scan, and the nodes whose end is unread.
        self._grown = False
        self._ended: list[_Node] = []
        # As far as DAGMan has read.
        self._idle = self._queued = self._in_scripts = self._done = self._failed = 0
        self._status, self._changed = RUNNING, self.submitted
        self._first_scan, self._within_second = math.inf, env.jitter.within_second()
        self._timer = Timer(env.clock, self._scan, JOB)
        if env.clock.now:
            env.clock.at(env.clock.now + self._within_second, schedd.submit_local, self._start)
        else:  # it was there before the pool
            self._start()
            self._announce()

    def add(self, submission: Submission, request: Request) -> None:
        self._owner = submission.submitter
        self._nodes[submission.node].members.append((submission, request))

    def to_come(self) -> Iterator[Submission]:
        nodes = self._nodes.values() if self._status == RUNNING else ()
        return (submission for node in nodes for submission, _ in node.members)

    def stop(self) -> None:
        self._exit(REMOVED)

    def claim_time(self, job: Job) -> int:
        return self._hold_claim if self._nodes[job.submission.node].gates else 0

    def attributes(self, job: Job) -> Ad:
        parents = ",".join(job.submission.parents)
        ad: Ad = {
            **self._batch(),
            "DAGManJobId": self.cluster,
            "DAGNodeName": job.submission.node,
            "DAGParentNodeNames": parents if len(parents) <= _MAX_PARENT_NAMES else "",
            "TotalSubmitProcs": self._nodes[job.submission.node].procs,
        }
        return ad | {"KeepClaimIdle": kept} if (kept := self.claim_time(job)) else ad

    def own_ad(self) -> Ad:
        """The DAGMan job's. Its figures are fresh, where a real one's are minutes old."""
        total, failed = len(self._nodes), int(self._failed > 0)
        counts = {
            "Done": self._done,
            "Failed": self._failed,
            "Futile": self._count_futile(),
            "Queued": self._queued,
            "Ready": len(self._ready),
            "Prerun": self._in_scripts,
            "Postrun": 0,
        }
        counts |= {"Unready": total - sum(counts.values()), "Total": total}
        over = self._status != RUNNING
        ad = self._queue.submitter(self._owner).ad | self._batch()
        ad |= {f"DAG_Nodes{name}": count for name, count in counts.items()}
        ad |= {
            "MyType": "Job",
            "ClusterId": self.cluster,
            "ProcId": 0,
            "GlobalJobId": f"{self._schedd.name}#{self.cluster}.0#{self.submitted}",
            "JobUniverse": _SCHEDULER_UNIVERSE,
            "JobStatus": self._status,
            **dict.fromkeys(("QDate", "JobStartDate", "JobCurrentStartDate"), self.submitted),
            "EnteredCurrentStatus": self._changed,
            "NumJobStarts": 1,
            "RequestCpus": 1,
            "RemoteWallClockTime": float(self._changed - self.submitted),
            "Requirements": Expression("true"),
            "OtherJobRemoveRequirements": f"DAGManJobId =?= {self.cluster}",
            "DAG_Status": _REMOVED if self._status == REMOVED else _NODES_FAILED * failed,
            "DAG_JobsIdle": self._idle,
            "DAG_JobsRunning": len(self._running),
            "DAG_AdUpdateTime": self._changed if over else self._clock.epoch(),
            "DAGMan_MaxIdle": self._max_idle,
            "DAGMan_MaxJobs": self._max_jobs,
        }
        if self._status == COMPLETED:
            ad |= {"CompletionDate": self._changed, "ExitCode": failed}
        return ad

    def admit(self, job: Job) -> None:
        super().admit(job)
        self._owner = job.submission.submitter
        node = self._nodes[job.submission.node]
        if not node.cluster:
            node.cluster = self._queue.new_cluster()
            self._queued += 1
        job.renumber(node.cluster, node.procs)
        node.procs += job.count
        node.left += job.count
        self._grown = True

    def notice(self, job: Job) -> None:
        super().notice(job)
        if job.status in (COMPLETED, REMOVED):
            node = self._nodes[job.submission.node]
            node.left -= job.count
            node.failed |= job.has_failed()
            if not node.left:
                self._ended.append(node)
        self._grown = True
        self._wake()

    def _batch(self) -> Ad:
        return {"JobBatchName": f"{self.workflow.name}+{self.cluster}"}

    def _start(self) -> None:
        # Its first timer is for 1 s, from wherever in a second it started.
        self._first_scan = int(self._clock.now) + 1 + self._within_second
        self._clock.at(self._first_scan, Dagman._begin, self)

    def _begin(self) -> None:
        """A parent that the workload lacks is taken to be done."""
        children: defaultdict[tuple[tuple[str, ...], bool], list[_Node]] = defaultdict(list)
        for node in self._nodes.values():
            if not node.cluster:
                first = node.members[0][0]
                children[first.parents, first.joined].append(node)
        for number, ((names, is_joined), nodes) in enumerate(children.items()):
            parents = [self._nodes[name] for name in self._nodes.keys() & names]
            gate = _Gate(nodes, len(parents))
            if parents and is_joined:
                join = self._nodes[f"{JOIN_NODE}{number}"]
                join.gates.append(_Gate(nodes, 1))
                gate.children = [join]
            for parent in parents:
                parent.gates.append(gate)
            if not parents:
                self._open(gate)
        self._idle = self._not_running
        self._scan()

    def _open(self, gate: _Gate) -> None:
        for node in gate.children:
            if node.members and (delay := node.members[0][0].delay):
                self._in_scripts += 1
                self._clock.at(self._clock.now + delay, self._end_script, node)
            else:
                self._ready.append(node)

    def _end_script(self, node: _Node) -> None:
        self._in_scripts -= 1
        self._ready.append(node)
        self._wake()

    def _wake(self) -> None:
        """Scans that would find nothing to do are left out."""
        now = self._clock.now
        if self._timer.due == math.inf and now >= self._first_scan:
            scans = (now - self._first_scan) // self._interval + 1
            self._timer.set(self._first_scan + scans * self._interval)

    def _scan(self) -> None:
        if self._status != RUNNING:
            return
        grown, self._grown = self._grown, False
        submitted = 0
        # It gives up submitting once a scan has taken longer than its interval.
        most = self._interval // self._submit_delay + 1 if self._submit_delay else math.inf
        while submitted < min(self._per_scan, most) and self._may_submit() and self._schedd.up:
            self._submit(self._ready.popleft())
            submitted += 1
        if grown:
            self._read_log()
        if not (self._ready or self._queued or self._in_scripts):
            self._exit(COMPLETED)
        elif self._grown or self._may_submit():
            self._first_scan = self._clock.now + submitted * self._submit_delay
            self._timer.set(self._first_scan + self._interval)

    def _may_submit(self) -> bool:
        is_free = not 0 < self._max_jobs <= self._queued and not 0 < self._max_idle <= self._idle
        return is_free and bool(self._ready)

    def _submit(self, node: _Node) -> None:
        members, node.members = node.members, []
        for submission, request in members:
            if submission.count:
                self._schedd.submit(submission, request, self)
        if not node.cluster:  # it has no job, or the queue is full
            self._queued += 1
            self._ended.append(node)
            self._grown = True
            self._schedd.reschedule()

    def _read_log(self) -> None:
        self._idle = self._not_running
        ended, self._ended = self._ended, []
        for node in ended:
            self._queued -= 1
            self._failed += node.failed
            self._done += not node.failed
            for gate in () if node.failed else node.gates:
                gate.parents -= 1
                if not gate.parents:
                    self._open(gate)

    def _count_futile(self) -> int:
        """The descendants of failed nodes."""
        futile: set[_Node] = set()
        pending = [node for node in self._nodes.values() if node.failed] if self._failed else []
        seen: set[_Gate] = set()
        while pending:
            for gate in set(pending.pop().gates) - seen:
                seen.add(gate)
                futile.update(gate.children)
                pending += gate.children
        return len(futile)

    def _exit(self, status: int) -> None:
        self._status, self._changed = status, self._clock.epoch()
        self._queue.end_workflow(self)
