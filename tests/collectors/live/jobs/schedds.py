"""Schedds that answer from lists of ads as real ones do, and a pool of them to sample."""

from concurrent.futures import Executor, Future

from caraway.condor.classad import evaluate
from caraway.ingest.machines import snapshot_of
from caraway.model.jobs.privacy import without_private
from caraway.model.records import Batch, LatestAd, PoolInfo, Sample
from collectors.live.jobs.poll import JobPoll
from collectors.live.jobs.questions import HistoryQuery
from collectors.live.query import KnobQuery, QueryError
from tests.caraway.store.scratch import scratch_store

T = 1_800_000_000
POOL = PoolInfo("cm", "live", "cm")
SLOT = {"Name": "slot1@node", "State": "Unclaimed", "Cpus": 1}


def queued(cluster, proc=0, owner="alice", status=1, **more):
    ids = {"ClusterId": cluster, "ProcId": proc, "GlobalJobId": f"ap#{cluster}.{proc}#{T - 900}"}
    dates = {"QDate": T - 900, "EnteredCurrentStatus": T - 900}
    whose = {"Owner": owner, "User": f"{owner}@example.org", "Cmd": "/home/run.sh"}
    return ids | dates | whose | {"JobStatus": status, "RequestCpus": 1} | more


def finished(cluster, time, proc=0, **more):
    """It ran on one core for 36 s, a hundredth of an hour."""
    dates = {"JobStartDate": time - 36, "CompletionDate": time, "EnteredCurrentStatus": time}
    return queued(cluster, proc, status=4) | dates | {"RemoteWallClockTime": 36} | more


def holds(constraint, ad):
    return evaluate(constraint, ad) is True


def projected(ad, names):
    assert names, "an empty projection asks for whole ads"
    wanted = set(map(str.lower, names))
    return {name: value for name, value in ad.items() if name.lower() in wanted}


class Schedd:
    def __init__(self):
        self.queue, self.factories = [], []
        # Oldest first, as in the file.
        self.history = []
        self.duty_cycle = 0.1
        self.shows_only = None
        self.sends_groups = 1
        self.knobs = {"HISTORY_HELPER_MAX_HISTORY": "2000000000"}
        self.submitted = 0
        # Called with each query. It may change the schedd, or return how the query fails.
        self.fault = lambda query: None

    def answer(self, query):
        if failure := self.fault(query):
            raise QueryError(failure)
        if isinstance(query, HistoryQuery):
            return self._history(query)
        if isinstance(query, KnobQuery):
            return [{name: value for name, value in self.knobs.items() if query.wanted(name)}]
        if query.option == "SummaryOnly":
            return [{"AllusersJobs": len(self.queue), "AllusersSchedulerJobs": 0}]
        ads = self.queue + (self.factories if query.option == "IncludeClusterAd" else [])
        ads = [ad for ad in ads if self.shows_only in (None, ad["Owner"])]
        ads = [ad for ad in ads if holds(query.constraint, ad)]
        if query.option == "GroupBy":
            return self._groups(ads, query)[: query.limit] * self.sends_groups
        return [projected(ad, query.projection) for ad in ads[: query.limit]]

    def _groups(self, ads, query):
        groups = {}
        for ad in ads:
            key = tuple(projected(ad, query.projection).items())
            groups.setdefault(key, []).append(f"{ad['ClusterId']}.{ad['ProcId']}")
        replies = [
            dict(key) | {"JobCount": len(ids), "JobIds": " ... ".join({ids[0]: 0, ids[-1]: 0})}
            for key, ids in groups.items()
        ]
        return [each | {"Id": n} for n, each in enumerate(replies) if holds(query.constraint, each)]

    def _history(self, query):
        found = []
        for ad in self.history[::-1][: int(self.knobs["HISTORY_HELPER_MAX_HISTORY"])]:
            if len(found) == query.limit or (query.since and holds(query.since, ad)):
                break
            if not query.constraint or holds(query.constraint, ad):
                found.append(without_private(projected(ad, query.projection)))
        return found


class Process:
    def __init__(self, site):
        self._site = site

    def ask(self, query, seconds):
        self._site.asked.append((self._site.now - T, query))
        address = query.address if isinstance(query, KnobQuery) else query.schedd.address
        return self._site.schedds[address].answer(query)

    def close(self):
        pass


class AtOnce(Executor):
    def submit(self, function):
        future = Future()
        future.set_result(function())
        return future


class Site:
    def __init__(self, *others, slot=SLOT, executor=None):
        self.ap = Schedd()
        self.schedds = {"ap": self.ap} | {name: Schedd() for name in others}
        self.slot = slot
        self.history = scratch_store()
        self.now = T
        self.asked = []
        self.given, self.causes = [], []
        self._executor = executor or AtOnce()
        self.restart()

    def restart(self):
        self.jobs = JobPoll("cm", self.history, ["Site"], lambda: Process(self), self._executor)

    def poll(self, count=1, stored=True):
        for _ in range(count):
            ads = [
                {"MyType": "Scheduler", "Name": name, "MyAddress": name}
                | {"RecentDaemonCoreDutyCycle": schedd.duty_cycle, "DaemonStartTime": T - 900}
                | {"JobsSubmitted": schedd.submitted, "TotalJobAds": len(schedd.queue)}
                for name, schedd in self.schedds.items()
            ]
            batch = Batch(POOL, ads=[LatestAd("schedd", ad["Name"], self.now, ad) for ad in ads])
            batch.samples += [Sample("schedd", name, self.now, {}) for name in self.schedds]
            if self.slot:
                batch.machines.append(snapshot_of(self.now, [self.slot]))
            self.jobs.collect(batch, ads, self.now)
            if stored:
                self.history.append([batch])
                self.given += [job.record.name for job in batch.jobs]
                self.causes += [gap.cause for gap in batch.gaps]
            self.now += 15

    def finish(self, clusters):
        self.ap.history += [finished(cluster, self.now) for cluster in clusters]

    def stored_clusters(self):
        return sorted(job.record.id.cluster for job in self.history.jobs("cm", with_ads=False))

    def gaps(self):
        return [(gap.start - T, gap.end - T) for gap in self.history.history_gaps("cm")]

    def times_asked(self, option, schedd="ap"):
        return [
            time
            for time, query in self.asked
            if not isinstance(query, KnobQuery)
            if getattr(query, "option", "history") == option and query.schedd.address == schedd
        ]
