"""A pool in which two people each have jobs of every sort, and marks that are theirs alone."""

import io
from typing import NamedTuple

from caraway.condor.ads.ad import Expression
from caraway.condor.ads.long_form import write_long
from collectors.files.importer import import_files

POOL, T = "campus", 1_798_300_000


class Person(NamedTuple):
    name: str
    submitter: str
    # The first five digits of their clusters, which no other figure has.
    clusters: str
    project: str
    priority: float

    @property
    def marks(self):
        return self.name, self.clusters, self.project


ZELDA = Person("zelda", "physics.zelda@example.org", "73119", "comets", 9000)
QUENTIN = Person("quentin", "quentin@example.org", "84227", "enzymes", 600)
PEOPLE = ZELDA, QUENTIN


def job(person, cluster, proc, status, **more):
    cluster = int(f"{person.clusters}{cluster}")
    group = {"AccountingGroup": "physics.zelda", "AcctGroup": "physics"} if person is ZELDA else {}
    return {
        "MyType": "Job",
        "GlobalJobId": f"ap#{cluster}.{proc}#{T - 9000}",
        "ClusterId": cluster,
        "ProcId": proc,
        "Owner": person.name,
        "User": f"{person.name}@example.org",
        "ProjectName": person.project,
        "JobBatchName": f"{person.project}-{cluster}",
        "JobUniverse": 5,
        "JobStatus": status,
        "QDate": T - 9000,
        "EnteredCurrentStatus": T - 4000,
        "RequestCpus": 1,
        "RequestMemory": 4096,
        "Requirements": Expression("TARGET.Memory >= RequestMemory && TARGET.Cpus >= RequestCpus"),
        **group,
        **more,
    }


def queue(person):
    running = {"RemoteHost": f"slot1_{PEOPLE.index(person) + 1}@node", "NumJobStarts": 1}
    ads = [
        job(person, 1, 0, 2, JobCurrentStartDate=T - 4000, **running),
        job(person, 2, 0, 1),
        job(person, 3, 0, 1, RequestCpus=64),
        job(person, 4, 0, 5, HoldReasonCode=1, HoldReason=f"{person.project} are on hold"),
    ]
    return [ad | {"ServerTime": T} for ad in ads]


def history(person):
    """Six jobs of an hour, which asked for 2 cores and 4 GiB and used one core and 800 MiB."""
    ran = {"JobCurrentStartDate": T - 8000, "CompletionDate": T - 4400, "ExitCode": 0}
    ran |= {"EnteredCurrentStatus": T - 4400, "RemoteWallClockTime": 3600, "NumJobStarts": 1}
    ran |= {"RequestCpus": 2, "MemoryUsage": 800, "RemoteUserCpu": 3600, "RemoteSysCpu": 0}
    return [job(person, 0, proc, 4, LastRemoteHost="slot1_1@node", **ran) for proc in range(6)]


def status():
    """One machine, with room for one more job."""
    slot = {"MyType": "Machine", "Machine": "node", "Start": True, "Requirements": True, "Cpus": 1}
    slot |= {"Memory": 4096, "TotalCpus": 3, "TotalSlotCpus": 3, "TotalSlotMemory": 12288}
    free = {"Name": "slot1@node", "SlotType": "Partitionable", "PartitionableSlot": True}
    counts = {"TotalRunningJobs": 2, "TotalIdleJobs": 4, "TotalHeldJobs": 2, "JobsSubmitted": 20}
    cycle = {"LastNegotiationCycleTime0": T - 9, "LastNegotiationCycleEnd0": T - 8}
    cycle["LastNegotiationCycleSubmittersShareLimit0"] = ", ".join(p.submitter for p in PEOPLE)
    ads = [
        slot | free | {"State": "Unclaimed", "Activity": "Idle"},
        {"MyType": "Scheduler", "Name": "ap", **counts}
        | {f"Owner_{each.name}_JobsSubmitted": 10 for each in PEOPLE},
        {"MyType": "Negotiator", "Name": "cm", **cycle},
        {"MyType": "Accounting", "Name": "physics", "IsAccountingGroup": True, "Priority": 500.0},
    ]
    for place, person in enumerate(PEOPLE, 1):
        claim = {"Name": f"slot1_{place}@node", "SlotType": "Dynamic", "DynamicSlot": True}
        claim |= {"State": "Claimed", "Activity": "Busy", "JobId": f"{person.clusters}1.0"}
        claim |= {"RemoteUser": f"{person.name}@example.org", "AccountingGroup": person.submitter}
        claim |= {"ProjectName": person.project, "JobStart": T - 4000, "MemoryUsage": 10}
        account = {"Priority": person.priority, "PriorityFactor": 1000, "WeightedResourcesUsed": 1}
        ads += [
            slot | claim | {"RemoteScheddName": "ap", "EnteredCurrentState": T - 4000},
            {"MyType": "Submitter", "Name": person.submitter, "ScheddName": "ap"}
            | {"RunningJobs": 1, "IdleJobs": 2, "HeldJobs": 1},
            {"MyType": "Accounting", "Name": person.submitter, "IsAccountingGroup": False}
            | account,
        ]
    return [ad | {"MyCurrentTime": T} for ad in ads]


def fill(store):
    jobs = ([ad for person in PEOPLE for ad in ads(person)] for ads in (queue, history))
    texts = ("".join(write_long(ads)) for ads in (status(), *jobs))
    import_files(store, [("ads", io.BytesIO(text.encode())) for text in texts], POOL, None)
