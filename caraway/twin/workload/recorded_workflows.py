"""The order and throttles of past DAGs and factories, as recorded or else inferred."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from statistics import median
from typing import Literal, NamedTuple

from caraway.text.counts import count_of
from caraway.twin.workload.membership import DagmanJob, Member, Place
from caraway.twin.workload.model import JOIN_NODE, STOCK_SUBMITS, Workflow, submits_per_scan

# Whole seconds at both ends, and a submission takes a moment.
_SLACK = 3
# A throttle that no ad shows is inferred if it explains this share of at least so many late nodes.
_EXPLAINED, _LEAST_LATE = 0.8, 3
# One scan submits a join node, and the next reads of its end.
_JOIN_SCANS = 2


class RecordedJob(NamedTuple):
    """Epoch seconds, which are infinite for what has not happened."""

    submitted: int
    schedd: str
    cluster: int
    started: float
    ended: float
    member: Member | None


class Watch(NamedTuple):
    """From when to when the jobs are known, and how DAGMan was set up."""

    since: float = 0
    until: float = math.inf
    scan: float = 5
    submits: int = STOCK_SUBMITS


class Workflows(NamedTuple):
    # For each job, if it is in a DAG or a factory.
    places: list[Place | None]
    notes: list[tuple[Literal["known", "inferred", "assumed"], str]]


class _Node:
    """One attempt at a node: the jobs of one cluster."""

    def __init__(self, jobs: list[RecordedJob]) -> None:
        self.jobs, self.submitted = jobs, jobs[0].submitted
        self.name = str(jobs[0].cluster)
        # Its name and its parents' in the DAG file.
        member = jobs[0].member or Member(0)
        self.label, self.listed = member.node, member.parents
        self.is_joined = False
        self.ended = max(job.ended for job in jobs)
        self.parents: tuple[_Node, ...] = ()
        # When nothing that is known kept it back any longer.
        self.ready = 0.0
        self.delay = 0


class _Lineage:
    """The nodes that have come so far, among which the next one has its parents."""

    def __init__(self) -> None:
        self.latest: dict[str, _Node] = {}
        self._childless: dict[_Node, None] = {}
        self._joins: dict[str, list[_Node]] = {}

    def add(self, node: _Node) -> None:
        self._childless[node] = None
        if node.label:
            self.latest[node.label] = node

    def parents_of(self, node: _Node) -> tuple[_Node, ...]:
        found: list[_Node] = []
        for name in node.listed.split(","):
            if JOIN_NODE in name:
                found += self._parents_of_join(name, node.submitted)
            elif name in self.latest and self.latest[name].ended <= node.submitted + _SLACK:
                found.append(self.latest[name])
                self._childless.pop(found[-1], None)
        return tuple(dict.fromkeys(found))

    def _parents_of_join(self, name: str, first_child: int) -> list[_Node]:
        """It has no ad to name them. They had ended when its first child came, and had no other."""
        if name not in self._joins:
            ended = [node for node in self._childless if node.ended < first_child]
            for node in ended:
                del self._childless[node]
            # With none left, it shares those of the join before it.
            self._joins[name] = ended or next(reversed(self._joins.values()), [])
        return self._joins[name]


class _Level:
    """How many of some spans of time were open, at each time."""

    def __init__(self, spans: Iterable[tuple[float, float]]) -> None:
        self._starts, self._ends = map(sorted, zip(*spans, strict=True))

    def within(self, since: float, until: float) -> int:
        """Those that were open at any time from `since` to just before `until`."""
        return bisect_left(self._starts, until) - bisect_left(self._ends, since)

    def at(self, time: float) -> int:
        return bisect_right(self._starts, time) - bisect_right(self._ends, time)

    def peak(self) -> int:
        return max(map(self.at, self._starts))


def scan_interval(dagmen: Iterable[DagmanJob]) -> int | None:
    """By DAGMan's own statistics."""
    sleeps = [each.sleep for each in dagmen if each.sleep]
    return max(round(median(sleeps)), 1) if sleeps else None


def find_workflows(
    jobs: Sequence[RecordedJob], dagmen: Mapping[tuple[str, int], DagmanJob], watch: Watch
) -> Workflows:
    members: defaultdict[tuple[str, int, bool], list[RecordedJob]] = defaultdict(list)
    factories = {(j.schedd, j.cluster): j.member for j in jobs if j.member and not j.member.dag}
    for job in jobs:
        if job.member and job.member.dag:
            members[job.schedd, job.member.dag, True].append(job)
        elif (job.schedd, job.cluster) in factories:
            members[job.schedd, job.cluster, False].append(job)
    places: dict[int, Place] = {}
    counts: Counter[str] = Counter()
    for number, ((schedd, cluster, is_dag), own) in enumerate(members.items()):
        counts["DAG" if is_dag else "factory"] += 1
        if is_dag:
            dag = _Dag(own, dagmen.get((schedd, cluster)), watch, counts)
            places |= dag.places(str(number))
        elif member := factories[schedd, cluster]:
            workflow = Workflow("factory", "factory", str(number), member.max_idle, member.limit)
            place = Place(workflow, min(job.submitted for job in own))
            places |= dict.fromkeys(map(id, own), place)
    return Workflows([places.get(id(job)) for job in jobs], list(_notes(counts)))


class _Dag:
    def __init__(
        self, jobs: list[RecordedJob], dagman: DagmanJob | None, watch: Watch, counts: Counter[str]
    ) -> None:
        clusters: defaultdict[int, list[RecordedJob]] = defaultdict(list)
        for job in sorted(jobs, key=lambda each: each[:3]):
            clusters[job.cluster].append(job)
        self._nodes = [_Node(own) for own in clusters.values()]
        first = self._nodes[0].submitted
        self._submitted = min(dagman.submitted, first) if dagman else first - 1
        self._is_partial = (dagman.ended if dagman else max(j.ended for j in jobs)) > watch.until
        self._max_idle, self._max_jobs = (dagman.max_idle, dagman.max_jobs) if dagman else (0, 0)
        self._scan, self._submits = watch.scan, watch.submits
        # One scan reads of an end, and the next submits.
        self._latency = 2 * self._scan + _SLACK
        self._queued = _Level((node.submitted, node.ended) for node in self._nodes)
        self._idle = _Level((job.submitted, job.started) for job in jobs)
        self._came = _Level((node.submitted, node.submitted) for node in self._nodes)

        self._read_order(max(self._submitted, watch.since))
        late = self._late(self._nodes)
        if self._infer_throttle(late):
            counts["throttle"] += 1
            late = self._late(late)
        is_inferred = self._infer_order([node for node in late if not node.listed])
        counts["order"] += is_inferred or any(node.is_joined for node in self._nodes)
        for node in self._late(late):
            node.delay = round(node.submitted - node.ready - 1.5 * self._scan)
            counts["delay"] += 1
        counts["partial"] += self._is_partial

    def places(self, key: str) -> dict[int, Place]:
        workflow = Workflow("dag", "dag", key, self._max_idle, self._max_jobs)
        names: dict[int, tuple[str, ...]] = {}
        places: dict[int, Place] = {}
        for node in self._nodes:
            if id(node.parents) not in names:
                names[id(node.parents)] = tuple(parent.name for parent in node.parents)
            own = node.name, names[id(node.parents)], node.delay, node.is_joined
            place = Place(workflow, self._submitted, *own, self._is_partial)
            places |= dict.fromkeys(map(id, node.jobs), place)
        return places

    def _read_order(self, since: float) -> None:
        """A retry follows the attempt before it. A parent that took no slot becomes a delay."""
        lineage = _Lineage()
        shared: dict[str, tuple[tuple[_Node, ...], float]] = {}
        for node in self._nodes:
            if (before := lineage.latest.get(node.label)) and before.ended <= node.submitted:
                node.parents, ended = (before,), before.ended
            else:
                if node.listed not in shared:
                    parents = lineage.parents_of(node)
                    shared[node.listed] = parents, max((each.ended for each in parents), default=0)
                node.parents, ended = shared[node.listed]
                node.is_joined = bool(node.parents) and JOIN_NODE in node.listed
            node.ready = max(since, ended + node.is_joined * _JOIN_SCANS * self._scan)
            lineage.add(node)

    def _late(self, nodes: Iterable[_Node]) -> list[_Node]:
        """Those that came later than their parents and the throttles explain."""
        per_scan = submits_per_scan(self._submits, self._max_idle)

        def is_throttled(time: int) -> bool:
            limits = (self._queued, self._max_jobs), (self._idle, self._max_idle)
            return any(
                0 < limit <= level.within(time - self._latency, time)
                for level, limit in (*limits, (self._came, per_scan))
            )

        late = (node for node in nodes if node.submitted - node.ready > self._latency)
        return [node for node in late if not is_throttled(node.submitted)]

    def _infer_throttle(self, late: list[_Node]) -> bool:
        """Nodes that come one by one, each as the DAG falls below its peak, were throttled."""

        def explains(level: _Level, limit: int, fits: Callable[[int], bool]) -> bool:
            freed = (level.within(n.submitted - self._latency, n.submitted) >= limit for n in late)
            filled = (fits(level.at(node.submitted)) for node in late)
            explained = sum(map(min, freed, filled))
            return explained >= max(_EXPLAINED * len(late), _LEAST_LATE)

        most = self._queued.peak()
        if not self._max_jobs and explains(self._queued, most, lambda now: now >= most - 1):
            self._max_jobs = most
            return True
        # DAGMan overshoots MaxIdle by a scan's nodes, but not before any job has started.
        starts = (job.started for node in self._nodes for job in node.jobs)
        idle = self._idle.at(min(starts) - 1)
        if not self._max_idle and idle and explains(self._idle, idle, lambda now: now <= 2 * idle):
            self._max_idle = idle
            return True
        return False

    def _infer_order(self, orphans: list[_Node]) -> bool:
        """A node that came when all before it had ended waited for all, and else for the last."""
        ended = sorted(self._nodes, key=lambda node: node.ended)
        ends = [node.ended for node in ended]
        gathered, is_inferred = 0, False
        last: tuple[_Node, ...] = ()
        for node in orphans:
            count = bisect_right(ends, node.submitted - 1)
            if node.parents or not count or ends[count - 1] < node.ready:
                continue
            if count > gathered and not self._queued.at(node.submitted - 1):
                gathered, last = count, tuple(ended[gathered:count])
            node.parents = last if count == gathered else (ended[count - 1],)
            node.ready, is_inferred = ends[count - 1], True
        return is_inferred


def _notes(counts: Counter[str]) -> Iterator[tuple[Literal["known", "inferred", "assumed"], str]]:
    if dags := counts["DAG"]:
        text = "whose nodes come when their parents have ended and their throttles allow"
        yield "known", f"{count_of(dags, 'DAG')}, {text}"
    if factories := counts["factory"]:
        text = "whose jobs come as max_idle and max_materialize allow"
        yield "known", f"{factories:,} {'factory' if factories == 1 else 'factories'}, {text}"
    for key, what in (("order", "the order"), ("throttle", "a throttle")):
        if counts[key]:
            text = f"{what} of {count_of(counts[key], 'DAG')}, from when nodes came and ended"
            yield "inferred", text
    if counts["delay"]:
        text = "a delay before each, as of a script, where parents and throttles explain none"
        yield "inferred", f"for {count_of(counts['delay'], 'node')}, {text}"
    if counts["partial"]:
        text = "went on after the period; later nodes are not known, so there is no turnaround"
        yield "assumed", f"{count_of(counts['partial'], 'DAG')} {text}"
