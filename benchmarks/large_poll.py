"""Normalising and storing one poll of a large pool, in which every ad is new."""

import random
import tempfile
import time

from benchmarks.result import Result
from benchmarks.support.measuring import scaled
from benchmarks.support.pool_ads import START, schedd_ad, slot_identity, submitter_ad
from caraway.ingest.normaliser import Normaliser
from caraway.model.records import Batch, PoolInfo
from caraway.store import Store

POOL = PoolInfo("large", "live", "large")
POLLS = 5


def run(scale: float = 1) -> list[Result]:
    usual_sizes = {schedd_ad: 100, submitter_ad: 2000, slot_identity: 45_000}
    sizes = {make: scaled(usual, scale) for make, usual in usual_sizes.items()}
    schedds, submitters, slots = sizes.values()
    chance = random.Random(0)
    normaliser = Normaliser(POOL)
    seconds = []
    with tempfile.TemporaryDirectory() as folder, Store.open(folder) as store:
        for now in range(START, START + 15 * POLLS, 15):
            ads = [make(n, now, chance) for make, count in sizes.items() for n in range(count)]
            began = time.perf_counter()
            batch = Batch(POOL)
            normaliser.add(batch, ads, now, ("schedd", "submitter", "slots"))
            stored = store.append([batch])
            seconds.append(time.perf_counter() - began)
            assert stored.new == schedds + submitters + 2
        states = [
            store.read(POOL.name, "slots", s, ["Cpus"]).frame() for s in ("Claimed", "Unclaimed")
        ]
        assert sum(states)["Cpus"].tolist() == [slots] * POLLS
    work = f"{schedds:,} schedds, {submitters:,} submitters and {slots:,} slots"
    return [
        Result(f"Normalise and store a poll of {work}, slowest of {POLLS}", max(seconds), "s", 2)
    ]
