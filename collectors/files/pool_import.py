"""One pool's share of an import: its ads, jobs and samples, gathered into batches."""

from collections import defaultdict
from time import time as now

from caraway.condor.ads.ad import Ad
from caraway.ingest.ad_fields import name_of, time_of
from caraway.ingest.cycle_rows import new_cycles
from caraway.ingest.normaliser import Normaliser
from caraway.ingest.restarts import Life, life_events, life_of, stored_lives
from caraway.ingest.timeline import ChangeFinder
from caraway.model.history import History
from caraway.model.jobs.job import Job
from caraway.model.kinds import AD_KINDS, DAEMON_KINDS, KINDS
from caraway.model.records import Batch, Event, LatestAd, PoolInfo, Sample
from caraway.model.snapshots import MachineSnapshot
from collectors.files.queue_snapshots import QueueSnapshots
from collectors.files.slot_snapshots import SlotSnapshots

MAX_BATCH_VALUES = 500_000
# A batch is stored as a table, with a cell for every attribute in every row.
MAX_BATCH_CELLS = 4_000_000


class PoolImport:
    def __init__(self, info: PoolInfo, history: History) -> None:
        self.info = info
        self._history = history
        # It does not resume: the store counts what it has already, so must be offered all of it.
        self._normaliser = Normaliser(info)
        self._stored_ad_times = {
            (kind, latest.name): latest.time
            for kind in AD_KINDS
            for latest in history.latest_ads(info.name, kind)
        }
        self._changes = ChangeFinder(history, info.name)
        self._batch = Batch(info)
        self._values = 0
        self._attributes: set[str] = set()
        self._slots = SlotSnapshots(self._add_machines)
        self._queues = QueueSnapshots()
        # For autoclusters, whose ads have no time.
        self._slots_time: int | None = None
        self._lives: defaultdict[tuple[str, str], set[Life]] = defaultdict(set)
        # The time of each name's ad in this file, or None once the file is seen to be no snapshot.
        self._listed: dict[tuple[str, str], int] | None = {}
        self._newest_samples: dict[tuple[str, str], Sample] = {}

    @property
    def is_full(self) -> bool:
        cells = len(self._batch.samples) * len(self._attributes)
        return self._values >= MAX_BATCH_VALUES or cells >= MAX_BATCH_CELLS

    def add_ad(self, kind: str, ad: Ad, time: int | None) -> None:
        if kind == "slots":
            self._slots.add(ad, time)
        else:
            self._normaliser.add(self._batch, [ad], time)
            self._values += len(ad) + 20
            self._attributes.update(ad)
            self._list(kind, ad, time)
            if kind in DAEMON_KINDS:
                latest = LatestAd(kind, name_of(ad, kind), time_of(ad, time), ad)
                self._batch.timeline += self._changes.upgrades([latest])

    def add_job(self, job: Job) -> None:
        self._queues.add_job(job.record, job.ad)
        if job.record.role != "factory":
            self._batch.jobs.append(job)
            self._values += len(job.ad) + 50

    def add_job_group(self, ad: Ad, time: int | None) -> None:
        self._queues.add_group(ad, time)

    def add_sample(self, sample: Sample) -> None:
        self._batch.samples.append(sample)
        self._values += len(sample.values) + 20
        self._attributes.update(sample.values)
        if sample.kind == "negotiator":
            self._add_cycles(sample)
        newest = self._newest_samples.setdefault((sample.kind, sample.name), sample)
        if sample.time >= newest.time:
            self._newest_samples[sample.kind, sample.name] = sample

    def end_file(self, may_be_snapshot: bool) -> None:
        self._slots.end_file()
        if may_be_snapshot and self._listed:
            time = max(self._listed.values())
            self._batch.events.extend(
                Event(kind, name, time, "listed")
                for kind, name in self._listed
                # The accountant's ads state their round, so its absentees need no list.
                if kind != "accounting"
            )
        self._listed = {}
        for key, sample in self._newest_samples.items():
            if not KINDS[sample.kind].computed and sample.time > self._stored_ad_time(key):
                self._batch.ads.append(LatestAd(*key, sample.time, _as_ad(sample)))
        self._newest_samples.clear()

    def take_last_batch(self) -> Batch:
        """Restarts are found among all of a daemon's samples, so imports may come in any order."""
        self._slots.flush()
        batch = self.take_batch()
        _, newest = self._history.span(self.info.name) or (0, int(now()))
        batch.queues += self._queues.take(self._slots_time or newest)
        for (kind, name), lives in self._lives.items():
            stored = stored_lives(self._history, self.info.name, kind, name)
            batch.events.extend(life_events(kind, name, [*lives, *stored]))
        return batch

    def take_batch(self) -> Batch:
        batch, self._batch, self._values = self._batch, Batch(self.info), 0
        self._attributes.clear()
        self._changes.add(batch)
        for kind, name, _, values in batch.samples:
            if kind in DAEMON_KINDS:
                self._lives[kind, name].add(life_of(values))
        for latest in batch.ads:
            key = latest.kind, latest.name
            self._stored_ad_times[key] = max(latest.time, self._stored_ad_time(key))
        return batch

    def _add_cycles(self, sample: Sample) -> None:
        earlier = self._newest_samples.get((sample.kind, sample.name))
        before = ({**earlier.values}, earlier.time) if earlier else (None, 0)
        cycles = new_cycles({**sample.values}, sample.time, *before)
        self._batch.samples.extend(Sample("cycle", sample.name, *each) for each in cycles.items())

    def _stored_ad_time(self, key: tuple[str, str]) -> int:
        return self._stored_ad_times.get(key, -1)

    def _list(self, kind: str, ad: Ad, time: int | None) -> None:
        if self._listed is None:
            return
        key = kind, name_of(ad, kind)
        if key in self._listed:
            self._listed = None
        else:
            self._listed[key] = time_of(ad, time)

    def _add_machines(self, machines: MachineSnapshot) -> None:
        self._normaliser.add_machines(self._batch, machines)
        self._slots_time = machines.time
        self._values += 100 + 20 * sum(len(each.slots) for each in machines.classes)


def _as_ad(sample: Sample) -> Ad:
    """Pages list daemons by their latest ads, and a CSV of samples brings none."""
    kind = KINDS[sample.kind]
    ad: Ad = {"MyType": kind.my_types[0], "Name": sample.name, "LastHeardFrom": sample.time}
    if kind.qualifier and "/" in sample.name:
        ad["Name"], _, ad[kind.qualifier] = sample.name.rpartition("/")
    for attribute, value in sample.values.items():
        ad[attribute] = int(value) if value % 1 == 0 and abs(value) < 2**53 else value
    return ad
