"""One pool's share of an import: its ads and samples, gathered into batches."""

from caraway.condor.ads.ad import Ad, Value
from caraway.errors import InputError
from caraway.ingest.ad_fields import name_of, slot_fields, time_of
from caraway.ingest.normaliser import Normaliser
from caraway.model.history import History
from caraway.model.kinds import AD_KINDS, KINDS
from caraway.model.records import Batch, LatestAd, PoolInfo, Sample

MAX_SLOTS = 500_000
MAX_BATCH_VALUES = 500_000
# A batch is stored as a table, with a cell for every attribute in every row.
MAX_BATCH_CELLS = 4_000_000


class PoolImport:
    def __init__(self, info: PoolInfo, history: History) -> None:
        self.info = info
        self._normaliser = Normaliser.resume(info, history)
        # The store counts what it has already, so it must be offered all of it.
        self._normaliser.forget_ads()
        self._stored_ad_times = {
            (kind, latest.name): latest.time
            for kind in AD_KINDS
            for latest in history.latest_ads(info.name, kind)
        }
        self._batch = Batch(info)
        self._values = 0
        self._attributes: set[str] = set()
        self._slots: dict[tuple[str, Value], Ad] = {}
        self._slots_time = 0
        self._newest_samples: dict[tuple[str, str], Sample] = {}

    @property
    def is_full(self) -> bool:
        cells = len(self._batch.samples) * len(self._attributes)
        return self._values >= MAX_BATCH_VALUES or cells >= MAX_BATCH_CELLS

    def add_ad(self, kind: str, ad: Ad, time: int | None) -> None:
        if kind == "slots":
            self._add_slot(ad, time)
        else:
            self._normaliser.add(self._batch, [ad], time)
            self._values += len(ad) + 20
            self._attributes.update(ad)

    def add_sample(self, sample: Sample) -> None:
        self._normaliser.add_sample(self._batch, sample)
        self._values += len(sample.values) + 20
        self._attributes.update(sample.values)
        newest = self._newest_samples.setdefault((sample.kind, sample.name), sample)
        if sample.time >= newest.time:
            self._newest_samples[sample.kind, sample.name] = sample

    def end_file(self) -> None:
        self._end_snapshot()
        for key, sample in self._newest_samples.items():
            if not KINDS[sample.kind].computed and sample.time > self._stored_ad_time(key):
                self._batch.ads.append(LatestAd(*key, sample.time, _as_ad(sample)))
        self._newest_samples.clear()

    def take_batch(self) -> Batch:
        batch, self._batch, self._values = self._batch, Batch(self.info), 0
        self._attributes.clear()
        for latest in batch.ads:
            key = latest.kind, latest.name
            self._stored_ad_times[key] = max(latest.time, self._stored_ad_time(key))
        return batch

    def _stored_ad_time(self, key: tuple[str, str]) -> int:
        return self._stored_ad_times.get(key, -1)

    def _add_slot(self, ad: Ad, time: int | None) -> None:
        """A file may hold many snapshots. The next begins where a slot comes round again."""
        key = name_of(ad, "slots"), ad.get("MyAddress")
        if key in self._slots:
            self._end_snapshot()
        if len(self._slots) >= MAX_SLOTS:
            raise InputError(f"more than the limit of {MAX_SLOTS:,} slots")
        self._slots_time = max(self._slots_time, time_of(ad, time))
        self._slots[key] = slot_fields(ad)

    def _end_snapshot(self) -> None:
        if self._slots:
            self._normaliser.add(self._batch, self._slots.values(), self._slots_time)
            self._values += 100
        self._slots, self._slots_time = {}, 0


def _as_ad(sample: Sample) -> Ad:
    """Pages list daemons by their latest ads, and a CSV of samples brings none."""
    kind = KINDS[sample.kind]
    ad: Ad = {"MyType": kind.my_types[0], "Name": sample.name, "LastHeardFrom": sample.time}
    if kind.qualifier and "/" in sample.name:
        ad["Name"], _, ad[kind.qualifier] = sample.name.rpartition("/")
    for attribute, value in sample.values.items():
        ad[attribute] = int(value) if value % 1 == 0 and abs(value) < 2**53 else value
    return ad
