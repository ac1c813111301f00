"""Small pools written as the ads that HTCondor's tools would save."""

import io

import pytest

from caraway.condor.ads.ad import Expression
from caraway.condor.ads.values import format_value
from caraway.condor.config import read_config
from caraway.store import Store
from caraway.text.source import Source
from caraway.why import why_idle
from collectors.files.importer import import_files

T = 1_800_000_000
SIZES = "TARGET.Memory >= RequestMemory && TARGET.Cpus >= RequestCpus"


def static(name, cpus=1, memory=4096, user=None, **more):
    claim = {"State": "Claimed", "Activity": "Busy", "RemoteUser": f"{user}@x"} if user else {}
    ad = {"MyType": "Machine", "Name": f"slot1@{name}", "Machine": name, "SlotType": "Static"}
    ad |= {"State": "Unclaimed", "Cpus": cpus, "Memory": memory, "Start": True, "Arch": "X86_64"}
    return ad | {"LastHeardFrom": T, "EnteredCurrentState": T - 3600} | claim | more


def partitionable(name, cpus=8, memory=16384, jobs=(), **more):
    """`jobs` has the attributes of each dynamic slot."""
    totals = {"TotalCpus": cpus, "TotalSlotCpus": cpus, "TotalSlotMemory": memory} | more
    dynamic = [
        static(name, user="zed", SlotType="Dynamic", Name=f"slot1_{n}@{name}") | totals | own
        for n, own in enumerate(jobs, 1)
    ]
    left = (cpus - sum(ad["Cpus"] for ad in dynamic), memory - sum(ad["Memory"] for ad in dynamic))
    return [static(name, *left, SlotType="Partitionable") | totals, *dynamic]


def job(name, user="ann", requirements="true", schedd="ap", **more):
    cluster, proc = map(int, name.split("."))
    ad = {"MyType": "Job", "ClusterId": cluster, "ProcId": proc, "JobStatus": 1, "JobUniverse": 5}
    ad |= {"GlobalJobId": f"{schedd}#{name}#1", "User": f"{user}@x", "QDate": T - 5}
    ad |= {"RequestCpus": 1, "RequestMemory": 1024, "ServerTime": T}
    return ad | {"Requirements": Expression(f"({requirements}) && {SIZES}")} | more


def daemon(my_type, name, **more):
    return {"MyType": my_type, "Name": name, "LastHeardFrom": T} | more


def group(name, quota, used, surplus="no", **more):
    figures = {"EffectiveQuota": quota, "SubtreeQuota": quota, "WeightedResourcesUsed": used}
    return (
        daemon("Accounting", name, IsAccountingGroup=True, SurplusPolicy=surplus) | figures | more
    )


def as_text(ads):
    lines = ("".join(f"{k} = {format_value(v)}\n" for k, v in ad.items()) + "\n" for ad in ads)
    return "".join(lines).encode()


class SavedPool:
    def __init__(self, store):
        self.store = store

    def add(self, *files):
        """Each file is a path, or a list of ads."""
        contents = [as_text(f) if isinstance(f, list) else f.read_bytes() for f in files]
        import_files(self.store, [("f", io.BytesIO(each)) for each in contents], "p", None)
        return self

    def why(self, subject="", at=None, config=None, machine=""):
        config = config and read_config([Source("pool.conf", config)])
        return why_idle(self.store, "p", subject, at, config=config, machine=machine)

    def only(self, subject=""):
        [explanation] = self.why(subject).explanations
        return explanation

    def causes(self, at=None):
        return {name: each.cause for each in self.why(at=at).explanations for name in each.jobs}


@pytest.fixture(name="pool")
def pool_fixture(tmp_path):
    with Store.open(str(tmp_path / "data")) as store:
        yield SavedPool(store)
