"""Small pools for tests, from the text of a config and a workload."""

from caraway.condor.config import read_config
from caraway.text.source import Source
from caraway.twin.pool import Pool
from caraway.twin.spec import PoolEvent, PoolSpec
from caraway.twin.workload import Replay, read_workload

START = 1_767_225_600
STATIC = "use FEATURE : StaticSlots\n"
HEADER = "time,submitter,count,runtime"


def make_pool(config="", workload="", events=(), setfactors=(), seed=0):
    jobs = read_workload(Source("workload.csv", workload)) if workload else Replay(())
    events = tuple(PoolEvent(*event) for event in events)
    spec = PoolSpec(read_config([Source("pool.conf", config)]), jobs, setfactors, events, seed)
    return Pool(spec, START, keep_jobs=True)


def rows(*lines, columns=""):
    """A workload CSV: time, submitter, count, runtime, then `columns`."""
    return "\n".join([f"{HEADER},{columns}" if columns else HEADER, *lines])


def ad_at(pool, time, kind="schedd", via="direct"):
    pool.advance(time)
    (ad,) = pool.poll(kind, via)
    return ad


def by_name(pool, kind, attribute):
    return {ad["Name"].partition("@")[0]: ad.get(attribute) for ad in pool.poll(kind)}


def held(pool):
    """Cores claimed by each submitter, from the slot ads."""
    cores = {}
    for ad in pool.poll("slots"):
        if ad["State"] == "Claimed":
            name = ad["RemoteUser"].partition("@")[0]
            cores[name] = cores.get(name, 0) + ad["Cpus"]
    return cores


def cycle(ad, index=0):
    prefix, suffix = "LastNegotiationCycle", str(index)
    return {
        name[len(prefix) : -len(suffix)]: value
        for name, value in ad.items()
        if name.startswith(prefix)
        and name.endswith(suffix)
        and not name[-len(suffix) - 1].isdigit()
    }


def cycles(pool, until):
    """Every cycle that ends by then, as its attributes at index 0."""
    seen = {}
    for second in range(until + 1):
        pool.advance(second)
        for ad in pool.poll("negotiator", "direct"):
            if ad["LastNegotiationCycleTime0"] not in seen:
                seen[ad["LastNegotiationCycleTime0"]] = cycle(ad)
    return list(seen.values())
