"""A schedd: it takes submissions, and pushes its ads to the pool collector."""

from collections.abc import Callable, Hashable, Iterator

from caraway.condor.ads.ad import Ad
from caraway.condor.config import Config
from caraway.twin.clock import SCHEDD_PUSH, Timer
from caraway.twin.collector import PoolCollector, SubmitterAd, daemon_ad
from caraway.twin.environment import Environment
from caraway.twin.schedd.job_queue import JobQueue
from caraway.twin.schedd.jobs import Job, Submitter, WorkflowManager
from caraway.twin.schedd.matches import Matches
from caraway.twin.schedd.request_list import SubmitterRequests
from caraway.twin.schedd.requests import Request
from caraway.twin.schedd.shadows import Shadows
from caraway.twin.startd.slot import Slot
from caraway.twin.startd.slot_ads import DOMAIN
from caraway.twin.stats.daemon_stats import AD_QUERY, NEGOTIATION, SUBMISSION, DaemonStats
from caraway.twin.stats.job_stats import REQUESTS_SENT, JobStats
from caraway.twin.workload import Submission

_ZEROED_AD_INTERVAL = 300
_ZEROED_AD_LIFETIME = 7 * 86400


def schedd_name(config: Config, number: int) -> str:
    """Numbers start at 1."""
    given = list(dict.fromkeys(config.items("SIM_SCHEDD_NAMES")))
    return given[number - 1] if number <= len(given) else f"schedd@submit{number}.{DOMAIN}"


class Schedd:
    _identity: Ad
    _pushed: Ad

    def __init__(
        self,
        env: Environment,
        collector: PoolCollector,
        queue: JobQueue,
        shadows: Shadows,
        matches: Matches,
        send_reschedule: Callable[[], None],
    ) -> None:
        config = env.config
        self._env = env
        self._clock = env.clock
        self._send_reschedule = send_reschedule
        self.name = queue.ads.schedd
        self._machine = self.name.rpartition("@")[2]
        self._interval = config.integer("SCHEDD_INTERVAL", "SCHEDD")
        self._min_interval = max(config.integer("SCHEDD_MIN_INTERVAL", "SCHEDD"), 1)
        self._timeslice = config.real("SCHEDD_INTERVAL_TIMESLICE", "SCHEDD")
        self._submit_cost = config.real("SIM_SCHEDD_COST_SUBMIT")
        self._query_cost = config.real("SIM_SCHEDD_COST_QUERY")
        self._job_cost = config.real("SIM_SCHEDD_COST_JOB")
        self.downtime = config.integer("SIM_RESTART_SECONDS")
        self._collector = collector
        self.queue = queue
        self.shadows = shadows
        self._matches = matches
        queue.on_release = self.reschedule
        self._request_lists: dict[Submitter, SubmitterRequests] = {}
        self._local_starts: list[Callable[[], None]] = []
        self._pusher = Timer(env.clock, self._push, SCHEDD_PUSH)
        self._start_up()

    def submit(
        self, submission: Submission, request: Request, manager: WorkflowManager | None = None
    ) -> None:
        self.queue.add(submission, request, self._clock.epoch(), manager)
        submitter = self.queue.submitters.get(submission.submitter)
        command = SUBMISSION._replace(user=str(submitter.ad["User"]) if submitter else "")
        self._daemon.handle_message(command, self._submit_cost + submission.count * self._job_cost)
        self.reschedule()

    def submit_local(self, start: Callable[[], None]) -> None:
        """A job of the scheduler universe, such as DAGMan, starts with the next push."""
        self._local_starts.append(start)
        if self.up:
            self.reschedule()

    def reschedule(self) -> None:
        self.shadows.look_at_kept_claims()
        self.ask_for_cycle()

    def ask_for_cycle(self) -> None:
        self._wants_cycle = True
        self._push_soon()

    def reconfig(self) -> None:
        self._identity = self._identity | {"DaemonLastReconfigTime": self._clock.epoch()}
        self._push_soon()

    def remove_all(self) -> None:
        now = self._clock.epoch()
        for job in self._matches.give_up():
            self.queue.remove_waiting(job, now)
        self.shadows.remove_all()
        self.queue.remove_all_waiting(now)

    def restart(self) -> None:
        self.up = self.queue.served = False
        self._pusher.cancel()
        self._daemon.timer.cancel()
        self.shadows.disconnect()
        for job in self._matches.give_up():
            self.queue.offer(job)
        now = self._clock.now
        self._clock.at(max(int(now) + self.downtime, now), Schedd._come_back, self)

    def send_requests(self, count: int) -> None:
        self._wants_cycle = False
        if self.queue.dirty:
            self.queue.rebuild(self._clock.epoch())
        self._stats.totals[REQUESTS_SENT] += count
        self._daemon.handle_message(NEGOTIATION, count * self._job_cost)

    def queue_state(self) -> Hashable:
        return self.up, self.queue.jobs, self.queue.moves, self.shadows.count()

    def receive_last_matches(self, slots: list[Slot]) -> None:
        """A submitter has no job left to match, so the schedd asks for a push to say so.

        If the push may go at once, it still counts these jobs as idle: none has started yet.
        """
        if self.up and self._clock.now >= self._earliest_push:
            self._push()
        elif self.up:
            self._push_soon()
        self._matches.claim(slots)

    def query(self) -> Ad:
        """The last pushed ad with fresh statistics laid over it. Queue totals stay as pushed."""
        now = self._clock.epoch()
        self._stats.catch_up(now, self.queue.submitted, self.queue.autoclusters)
        self._stats.count_shadows(self.shadows.count())
        ad = self._pushed.copy()
        self._publish(ad, now)
        self._daemon.publish_handlers(ad)
        self._daemon.handle_message(AD_QUERY, self._query_cost)
        return ad

    def queued_jobs(self) -> Iterator[Job]:
        yield from self.shadows.jobs()
        yield from self._matches.jobs()
        yield from self.queue.waiting()

    def core_seconds(self) -> Iterator[tuple[str, float]]:
        """By submitter, who may come more than once."""
        for submitter in dict.fromkeys(self.queue.submitters.values()):
            yield submitter.name, submitter.core_seconds
        yield from self.shadows.core_seconds_so_far()

    def _start_up(self) -> None:
        now, settings = self._clock.epoch(), self._env.stats_settings
        self.up = True
        self._stats = self.shadows.stats = JobStats(settings.job_window, settings.job_detail, now)
        self._daemon = self.shadows.daemon = DaemonStats(
            self._clock, settings.daemon_window, settings.daemon_detail
        )
        self._identity = daemon_ad("Scheduler", self.name, self._machine, now)
        self._identity["JobQueueBirthdate"] = self._clock.start
        self._constant = self._stats.constant | self._daemon.constant | self._limits()
        self._pushes = 0
        self._push_seconds: float | None = None
        self._wants_cycle = False
        self._push()

    def _come_back(self) -> None:
        self.queue.reload()
        for submitter in self.queue.listed:
            submitter.updates = 0
        self._start_up()
        self.shadows.reconnect()

    def _limits(self) -> Ad:
        never = ("TotalRemovedJobs", "TotalFlockedJobs")
        return {"MaxJobsRunning": self._matches.max_jobs_running, **dict.fromkeys(never, 0)}

    def _push_soon(self) -> None:
        if self._pusher.due > self._earliest_push:
            self._pusher.set(max(self._clock.now, self._earliest_push))

    def _push(self) -> None:
        now, queue, shadows = self._clock.epoch(), self.queue, self.shadows
        self._pushes += 1
        queue.rebuild_if_old(now)
        self._stats.catch_up(now, queue.submitted, queue.autoclusters)
        ad = self._identity | self._constant
        ad["UpdateSequenceNumber"] = self._pushes
        dags = sum(manager.workflow.type == "dag" for manager in queue.workflows)
        ad["TotalJobAds"] = queue.jobs + dags
        ad["TotalSchedulerJobsRunning"] = dags
        ad["JobsUnmaterialized"] = sum(manager.unmaterialized() for manager in queue.workflows)
        ad["TotalIdleJobs"] = queue.jobs - shadows.count() - queue.held
        ad["TotalHeldJobs"] = queue.held
        ad["TotalRunningJobs"] = shadows.count()
        ad["NumUsers"] = ad["NumOwners"] = self._push_submitters(now)
        self._stats.publish_running(ad, shadows.records.sizes, shadows.records.start_dates)
        self._publish(ad, now)
        self._pushed = ad
        self._collector.update(ad)
        self._stats.count_shadows(shadows.count())
        self._plan_next_push(self._query_cost + queue.jobs * self._job_cost)
        while self._local_starts:
            self._local_starts.pop(0)()
        if self._wants_cycle:
            self._send_reschedule()

    def _publish(self, ad: Ad, now: int) -> None:
        ad["MyCurrentTime"] = ad["LastHeardFrom"] = now
        self._stats.publish(ad)
        self._daemon.publish(ad)

    def _plan_next_push(self, seconds: float) -> None:
        self._daemon.handle_timer(seconds)
        if self._push_seconds is not None:
            seconds = 0.4 * seconds + 0.6 * self._push_seconds
        self._push_seconds = seconds
        pause = min(self._interval, seconds / self._timeslice) if self._timeslice else 0
        rounding_up = self._clock.now + 0.5 + self._env.jitter.lateness()
        earliest = int(rounding_up + max(self._min_interval, pause))
        self._earliest_push = earliest + self._env.jitter.within_second()
        self._pusher.set(int(rounding_up + max(self._min_interval, self._interval)))

    def _push_submitters(self, now: int) -> int:
        """Returns how many have jobs. The others get a zeroed ad now and then, for a week."""
        active = 0
        for submitter in list(self.queue.listed):
            if submitter.idle or submitter.running or submitter.held:
                active += 1
                submitter.last_active = now
            elif submitter.advertised > submitter.last_active:
                if now - submitter.advertised < _ZEROED_AD_INTERVAL:
                    continue
                if now - submitter.last_active > _ZEROED_AD_LIFETIME:
                    del self.queue.listed[submitter]
                    continue
            self._push_submitter(submitter, now)
        return active

    def _push_submitter(self, submitter: Submitter, now: int) -> None:
        submitter.advertised = now
        submitter.updates += 1
        requests = self._request_lists.get(submitter)
        if requests is None:
            requests = SubmitterRequests(self, submitter.queue, self._matches, self._clock)
            self._request_lists[submitter] = requests
        ad = SubmitterAd(
            submitter.name,
            requests,
            self._identity,
            now,
            submitter.updates,
            submitter.idle,
            submitter.running,
            submitter.held,
            submitter.idle_cpus,
            submitter.running_weight if submitter.running else 0.0,
        )
        self._collector.update_submitter(ad)
