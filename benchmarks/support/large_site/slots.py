"""Glideins that live 4 to 20 hours, each a partitionable slot with eight jobs on it."""

from collections.abc import Iterator
from functools import cache
from random import Random

from benchmarks.support.large_site.size import JOBS_ON_A_GLIDEIN, Size, user_name
from caraway.condor.ads.ad import Ad, Expression

ENTRIES, SITES = 140, 40
FEATURES = [f"HasFeature{number}" for number in range(120)]
START = (
    "time() < GLIDEIN_ToRetire && Validated && !isUndefined(TARGET.ProjectName)"
    ' && ifThenElse(TARGET.Duration =?= "Long", GLIDEIN_ToRetire - time() > 30000, true)'
    " && (TARGET.DESIRED_Sites =?= undefined || stringListMember(GLIDEIN_Site, DESIRED_Sites))"
)


def machine_name(glidein: int) -> str:
    return f"node{glidein}.example.org"


def slot_ads(size: Size, time: int) -> Iterator[Ad]:
    """Without the descriptions, as a poll asks for them."""
    for glidein in range(size.glideins):
        parent = _parent(glidein, time)
        yield parent
        yield from (_child(size, glidein, parent, job, time) for job in range(JOBS_ON_A_GLIDEIN))


def described_slots(size: Size, time: int) -> Iterator[Ad]:
    """The whole ads of the partitionable slots, of some 300 attributes."""
    for glidein in range(size.glideins):
        born, _ = _life(glidein, time)
        chance, host = Random(born + glidein), machine_name(glidein)
        own: Ad = {f"Measured{number}": chance.randrange(10**6) for number in range(8)}
        own |= {"KFlops": chance.randrange(10**6, 2 * 10**6), "FileSystemDomain": host}
        own |= {"TotalSlotDisk": chance.randrange(10**8, 10**9), "DaemonStartTime": born}
        own["ScratchUsed"] = hash((glidein, time // 1800)) % 10**6
        entry = glidein % ENTRIES
        yield _entry(entry) | _hardware(entry, chance.randrange(3)) | own | _parent(glidein, time)


def _life(glidein: int, time: int) -> tuple[int, int]:
    length = 14_400 + glidein * 7919 % 57_600
    born = time - (time + glidein * 104_729) % length
    return born, born + length


def _parent(glidein: int, time: int) -> Ad:
    born, retires = _life(glidein, time)
    host, heard = machine_name(glidein), time - (time + glidein) % 300
    free_cores, free_memory = int((glidein + time // 600) % 20 == 0), 512 * (glidein % 9)
    return {
        "MyType": "Machine",
        "Name": f"slot1@glidein_{born}@{host}",
        "Machine": host,
        "SlotType": "Partitionable",
        "PartitionableSlot": True,
        "SlotID": 1,
        "SlotTypeID": 1,
        "State": "Unclaimed",
        "Activity": "Idle",
        "EnteredCurrentState": born,
        "Cpus": free_cores,
        "Memory": free_memory,
        "Disk": 10**7 + glidein,
        "GPUs": 0,
        "TotalSlotCpus": JOBS_ON_A_GLIDEIN + free_cores,
        "TotalSlotMemory": 2048 * JOBS_ON_A_GLIDEIN + free_memory,
        "Start": _entry(glidein % ENTRIES)["Start"],
        "GLIDEIN_ToRetire": retires,
        "LastHeardFrom": heard,
        "MyCurrentTime": heard,
    }


def _child(size: Size, glidein: int, parent: Ad, job: int, time: int) -> Ad:
    length = 1800 + (glidein * 131 + job * 977) % 10_800
    began = time - (time + glidein * 17 + job * 911) % length
    began = max(began, _life(glidein, time)[0])
    run, moment = hash((glidein, job, began)), hash((glidein, job, time // 300))
    # A twentieth of the submitters hold half of the pool.
    user = run % max(size.submitters // (20 if run & 2**20 else 1), 1)
    inherited = ("MyType", "Machine", "SlotID", "SlotTypeID", "LastHeardFrom", "MyCurrentTime")
    return {
        **{name: parent[name] for name in inherited},
        "Name": str(parent["Name"]).replace("@", f"_{job + 1}@", 1),
        "SlotType": "Dynamic",
        "DynamicSlot": True,
        "State": "Claimed",
        "Activity": "Busy",
        "Cpus": 1,
        "Memory": 2048,
        "Disk": 2_098_176,
        "GPUs": 0,
        "LoadAvg": moment % 100 / 100,
        "CPUsUsage": moment % 9973 / 9973,
        "MemoryUsage": run % 1900 + moment % 50,
        "JobId": f"{run % 9000 + 1}.{run % 5000}",
        "JobStart": began,
        "EnteredCurrentState": began,
        "EnteredCurrentActivity": began,
        "RemoteUser": user_name(user),
        "RemoteScheddName": size.schedd_of(user),
        "ProjectName": f"project{user % 300}",
    }


@cache
def _entry(number: int) -> Ad:
    """What one way into a site gives all of its glideins."""
    site = Random(number % SITES)
    ad: Ad = {name: site.random() < 0.7 for name in FEATURES}
    ad |= {f"Setting{each}": f"/opt/setting/{site.randrange(4)}" for each in range(60)}
    ad |= {"Arch": "X86_64", "OpSys": "LINUX", "OpSysAndVer": f"AlmaLinux{8 + number % 2}"}
    ad |= {"HasFileTransfer": True, "Validated": True, "TotalSlotGPUs": 0, "Rank": 0.0}
    own_clause = f' && TARGET.ProjectName != "project{number}"' if number % 5 == 0 else ""
    ad |= {"GLIDEIN_Site": f"site{number % SITES}", "Start": Expression(START + own_clause)}
    return ad | {"Requirements": Expression("START"), "SlotWeight": Expression("Cpus")}


@cache
def _hardware(entry: int, model: int) -> Ad:
    """An entry's machines are of three models, so a class shares none of these."""
    chance = Random(3 * entry + model)
    return {f"Hardware{each}": f"part-{chance.randrange(10**9):030}" for each in range(100)}
