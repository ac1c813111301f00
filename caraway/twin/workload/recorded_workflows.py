"""The order and throttles of past DAGs and factories, as recorded or else inferred."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from statistics import median
from typing import Literal, NamedTuple

from caraway.text.counts import count_of
from caraway.twin.workload.membership import DagmanJob, Member, Place
from caraway.twin.workload.model import STOCK_SUBMITS, Workflow, submits_per_scan

# Whole seconds at both ends, and a submission takes a moment.
_SLACK = 3
# A throttle that no ad shows is inferred if it explains this share of at least so many late nodes.
_EXPLAINED, _LEAST_LATE = 0.8, 3
_JOIN_NODE = re.compile(r"[^,]*_condor_join_node\d+")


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
        self.ended = max(job.ended for job in jobs)
        self.parents: tuple[_Node, ...] = ()
        # When nothing that is known kept it back any longer.
        self.ready = 0.0
        self.delay = 0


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
        counts["order"] += self._infer_order([node for node in late if not _named_parents(node)])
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
            parents = names[id(node.parents)]
            place = Place(
                workflow, self._submitted, node.name, parents, node.delay, self._is_partial
            )
            places |= dict.fromkeys(map(id, node.jobs), place)
        return places

    def _read_order(self, since: float) -> None:
        """A retry follows the attempt before it. A parent that took no slot becomes a delay."""
        latest: dict[str, _Node] = {}
        shared: dict[str, tuple[tuple[_Node, ...], float]] = {}
        for node in self._nodes:
            name = node.jobs[0].member.node if node.jobs[0].member else ""
            listed = _named_parents(node)
            if name and name in latest and latest[name].ended <= node.submitted:
                node.parents, ended = (latest[name],), latest[name].ended
            else:
                if listed not in shared:
                    found = (latest[each] for each in listed.split(",") if each and each in latest)
                    parents = tuple(each for each in found if each.ended <= node.submitted + _SLACK)
                    shared[listed] = parents, max((each.ended for each in parents), default=0)
                node.parents, ended = shared[listed]
            node.ready = max(since, ended)
            latest[name] = node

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


def _named_parents(node: _Node) -> str:
    """DAGMan puts a join node between two layers. It has no job, so the order is not recorded."""
    listed = node.jobs[0].member.parents if node.jobs[0].member else ""
    return "" if _JOIN_NODE.fullmatch(listed) else listed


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
