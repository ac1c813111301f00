"""Why jobs wait among 45,000 slots in 500 classes, with 250,000 idle jobs in 2,000 groups."""

import random
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TypeVar

from benchmarks.result import Result
from benchmarks.support.measuring import scaled
from benchmarks.support.pool_ads import START
from caraway.condor.ads.ad import Ad, Expression
from caraway.ingest.machines import snapshot_of
from caraway.ingest.normaliser import Normaliser
from caraway.model.records import Batch, PoolInfo
from caraway.model.snapshots import QueueGroup, QueueSnapshot
from caraway.store import Store
from caraway.why import why_idle

Value = TypeVar("Value")

POOL = PoolInfo("large", "imported", "large")
CLASSES, SLOTS_PER_MACHINE, MACHINES_PER_CLASS = 500, 9, 10
GROUPS, JOBS_PER_GROUP, SUBMITTERS = 2000, 125, 200
FEATURES = [f"HasFeature{number}" for number in range(80)]
POLICY = (
    "time() < ToRetire && Validated && !isUndefined(TARGET.ProjectName)"
    ' && ifThenElse(TARGET.Duration =?= "Long", ToRetire - time() > 50000, true)'
    " && (DESIRED_Sites =?= undefined || stringListMember(GLIDEIN_Site, DESIRED_Sites))"
    " && ((MY.TotalSlotGPUs ?: 0) == 0 || (TARGET.RequestGPUs ?: 0) > 0)"
)
STOCK_REQUIREMENTS = (
    'TARGET.Arch == "X86_64" && TARGET.OpSys == "LINUX" && TARGET.Disk >= RequestDisk'
    " && TARGET.Memory >= RequestMemory && TARGET.Cpus >= RequestCpus"
    " && (TARGET.FileSystemDomain == MY.FileSystemDomain || TARGET.HasFileTransfer)"
)


def run(scale: float = 1) -> list[Result]:
    return [each for kind in ("Partitionable", "Static") for each in _measure(kind, scale)]


def _measure(kind: str, scale: float) -> list[Result]:
    chance, classes = random.Random(0), scaled(CLASSES, scale, least=25)
    ads = [ad for number in range(classes) for ad in _class_of(kind, number, chance)]
    groups = tuple(
        _group(number, chance) for number in range(SUBMITTERS * scaled(GROUPS // SUBMITTERS, scale))
    )
    keeping, machines = _cpu_seconds(lambda: snapshot_of(START, ads))
    assert len(machines.classes) == classes
    batch = Batch(POOL, machines=[machines], queues=[QueueSnapshot("ap", START, groups)])
    Normaliser(POOL).add(batch, map(_account, range(SUBMITTERS)), START)
    slots = f"{len(ads):,} slots of {kind.lower()} machines"
    ads.clear()
    with tempfile.TemporaryDirectory() as folder, Store.open(folder) as store:
        store.append([batch])
        one, of_one = _cpu_seconds(lambda: why_idle(store, POOL.name, "user7"))
        whole, of_all = _cpu_seconds(lambda: why_idle(store, POOL.name))
    explained = [sum(each.group.size for each in some.explanations) for some in (of_one, of_all)]
    assert explained[0] * SUBMITTERS == explained[1] == len(groups) * JOBS_PER_GROUP
    causes = Counter(each.cause for each in of_all.explanations)
    assert causes.keys() >= {"too-large", "requirements", "start", "busy", "next-cycle"}, causes
    return [
        Result(f"Sort the whole ads of {slots} into classes", keeping, "CPU s"),
        Result(f"`why` for one submitter, {slots}", one, "CPU s", 3),
        Result(f"`why` for {len(groups):,} groups of jobs, {slots}", whole, "CPU s", 3),
    ]


def _cpu_seconds(work: Callable[[], Value]) -> tuple[float, Value]:
    began = time.process_time()
    value = work()
    return time.process_time() - began, value


def _class_of(kind: str, number: int, chance: random.Random) -> Iterator[Ad]:
    """One class in five has a clause of its own, and every machine has its own numbers."""
    own_clause = f' && TARGET.ProjectName != "project{number}"' if number % 5 == 0 else ""
    shared: Ad = {name: chance.random() < 0.7 for name in FEATURES}
    shared |= {"Arch": "X86_64", "OpSys": "LINUX", "HasFileTransfer": True, "Validated": True}
    shared |= {"GLIDEIN_Site": f"site{number % 60}", "Start": Expression(POLICY + own_clause)}
    cores, gpus = chance.choice([8, 16, 64]), int(number % 25 == 0)
    shared |= {"TotalSlotCpus": cores, "TotalSlotMemory": 2048 * cores, "TotalSlotGPUs": gpus}
    for machine in range(MACHINES_PER_CLASS):
        host, disk = f"n{number}-{machine}.example.org", chance.randrange(10**7, 10**9)
        ad = shared | {"Machine": host, "FileSystemDomain": host, "TotalSlotDisk": disk}
        ad |= {"KFlops": chance.randrange(10**6), "ToRetire": START + chance.randrange(10**5)}
        ad |= {"GPUs": gpus, "Disk": disk, "SlotType": kind, "State": "Unclaimed"}
        for slot in range(SLOTS_PER_MACHINE):
            claim: Ad = {"State": "Claimed", "RemoteUser": f"user{chance.randrange(SUBMITTERS)}@x"}
            if kind == "Static":
                size: Ad = {"Name": f"slot{slot}@{host}", "Cpus": cores, "Memory": 2048 * cores}
                yield ad | size | (claim if chance.random() < 0.99 else {})
            elif slot:
                size = {"Name": f"slot1_{slot}@{host}", "Cpus": 1, "Memory": 2048}
                yield ad | size | claim | {"SlotType": "Dynamic"}
            else:
                left: Ad = {"Cpus": chance.choice([0, 0, 1, 2]), "Memory": chance.randrange(4096)}
                yield ad | left | {"Name": f"slot1@{host}"}


def _group(number: int, chance: random.Random) -> QueueGroup:
    user = number % SUBMITTERS
    clauses = [*chance.sample(FEATURES, 2), f"KFlops > {chance.randrange(10**6)}"]
    clauses += ["HasFeatureX"] * (number % 41 == 0) + [STOCK_REQUIREMENTS]
    ad: Ad = {"Requirements": Expression(" && ".join(clauses)), "FileSystemDomain": "ap"}
    ad |= {"RequestCpus": chance.choice([1, 1, 4, 64, 128]), "RequestDisk": 1000 * number + 1}
    ad["RequestMemory"] = chance.randrange(500, 20_000)
    optional: Ad = {"ProjectName": f"project{user}"} if number % 37 else {}
    if user % 4 == 0:
        sites = ",".join(f"site{each}" for each in random.Random(user).sample(range(60), 9))
        optional |= {"Duration": "Long", "DESIRED_Sites": sites}
    jobs = tuple(f"{number}.{proc}" for proc in range(JOBS_PER_GROUP))
    return QueueGroup(f"user{user}@x", "idle", len(jobs), jobs, ad | optional)


def _account(number: int) -> Ad:
    return {"MyType": "Accounting", "Name": f"user{number}@x", "Priority": 500 + number}
