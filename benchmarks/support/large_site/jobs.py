"""The site's queues and finished jobs, and a schedd's replies to queries about them."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from random import Random

from benchmarks.support.large_site.size import BORN, Size, schedd_name, user_name
from benchmarks.support.large_site.slots import FEATURES, SITES, machine_name
from caraway.condor.ads.ad import Ad, Expression
from caraway.condor.classad import evaluate

STOCK_REQUIREMENTS = (
    'TARGET.Arch == "X86_64" && TARGET.OpSys == "LINUX" && TARGET.Disk >= RequestDisk'
    " && TARGET.Memory >= RequestMemory && TARGET.HasFileTransfer"
)
IDLE, RUNNING, COMPLETED, HELD = 1, 2, 4, 5
# Above those of finished jobs. A submitter's own are ten times their number past it.
FIRST_QUEUED_CLUSTER = 10**7


def running_jobs(size: Size, user: int) -> int:
    return 210 if user < size.submitters // 20 else 10


def idle_jobs(user: int) -> int:
    return 40 + user * 37 % 500 if user % 5 < 2 else 0


def queue_reply(size: Size, schedd: int, time: int, constraint: str, option: str) -> Iterator[Ad]:
    """`option` is a name of the bindings' QueryOpt."""
    groups = [
        group
        for user in range(schedd, size.submitters, size.schedds)
        for group in _groups(size, user, time)
    ]
    if option == "SummaryOnly":
        return iter([{"AllusersJobs": sum(count for _, count in groups)}])
    if option == "IncludeClusterAd":
        return (ad for ad in _heads(groups) if evaluate(constraint, ad) is True)
    chosen = [(ad, count) for ad, count in groups if evaluate(constraint, ad) is True]
    if option == "GroupBy":
        return (_summary(number, *group) for number, group in enumerate(chosen))
    return (ad | _own(size, ad, proc, time) for ad, count in chosen for proc in range(count))


def finished_jobs(size: Size, schedd: int, start: int, end: int) -> Iterator[Ad]:
    """Newest first."""
    step = 86_400 * size.schedds / size.jobs_a_day
    for number in range(int((end - BORN) / step), int((start - BORN) / step), -1):
        yield _finished(size, schedd, number, BORN + int(number * step))


def projected(ads: Iterable[Ad], names: Iterable[str], limit: int | None = None) -> list[Ad]:
    """As a daemon would send them. With no names, that is whole."""
    wanted = {name.lower() for name in names}
    is_sent = cache(lambda name: name.lower() in wanted or name in ("Id", "JobCount", "JobIds"))
    ads = islice(ads, limit or None)
    return [{n: v for n, v in ad.items() if is_sent(n)} if wanted else ad for ad in ads]


@cache
def _request(user: int, kind: int) -> Ad:
    chance = Random(13 * user + kind)
    clauses = [*Random(user).sample(FEATURES, user % 3), STOCK_REQUIREMENTS]
    ad: Ad = {"User": user_name(user), "Owner": f"user{user}", "JobUniverse": 5, "Rank": 0.0}
    ad |= {"Requirements": Expression(" && ".join(clauses)), "ProjectName": f"project{user % 300}"}
    memory = chance.choice([1024, 2048, 2048, chance.randrange(500, 4000)])
    ad |= {"RequestCpus": 1, "RequestDisk": 1024 * chance.randrange(100, 8000)}
    ad["RequestMemory"] = 900_000 if user % 97 == 96 else memory
    if user % 7 == 0:
        sites = Random(user).sample(range(SITES), 9)
        ad |= {"Duration": "Long", "DESIRED_Sites": ",".join(f"site{each}" for each in sites)}
    return ad


def _groups(size: Size, user: int, time: int) -> Iterator[tuple[Ad, int]]:
    """One submitter in ten has a DAG, whose nodes are all their jobs, and some of them held."""
    first, today = FIRST_QUEUED_CLUSTER + 10 * user, time - time % 86_400
    common: Ad = {"ProcId": 0, "QDate": today - 7200, "EnteredCurrentStatus": today - 7200}
    started: Ad = {"JobStatus": RUNNING, "JobStartDate": today - 3600, "RequestMemory": 2048}
    if user % 10 == 0:
        dag: Ad = {"DAG_NodesTotal": 100_000, "DAG_NodesDone": time // 60 % 50_000, "DAG_Status": 0}
        dag |= {"ClusterId": first, "JobUniverse": 7, "DAG_NodesQueued": 250, "DAG_NodesReady": 0}
        yield _request(user, 0) | common | started | dag, 1
        common = common | {"DAGManJobId": first, "JobBatchName": f"run.dag+{first}"}
        held: Ad = {"JobStatus": HELD, "HoldReasonCode": 13, "HoldReason": "No such input file"}
        yield _request(user, 0) | common | held | {"ClusterId": first + 9}, 10
    yield _request(user, 0) | common | started | {"ClusterId": first + 8}, running_jobs(size, user)
    kinds = 1 + user % 5 + user % 3
    for kind in range(kinds if idle_jobs(user) else 0):
        idle: Ad = {"JobStatus": IDLE, "ClusterId": first + 1 + kind}
        idle |= {"LastRejMatchReason": "no match found", "LastRejMatchTime": time - time % 60}
        count = idle_jobs(user) // kinds + hash((user, time // 120)) % 7
        yield _request(user, kind) | common | idle, count


def _heads(groups: Iterable[tuple[Ad, int]]) -> Iterator[Ad]:
    """The ads of clusters, and of DAGMan jobs."""
    for ad, count in groups:
        counted = {IDLE: "JobsIdle", RUNNING: "JobsRunning", HELD: "JobsHeld"}[ad["JobStatus"]]
        cluster = {name: value for name, value in ad.items() if name != "ProcId"}
        yield (
            ad if ad["JobUniverse"] == 7 else cluster | {"TotalSubmitProcs": count, counted: count}
        )


def _summary(number: int, ad: Ad, count: int) -> Ad:
    ids = f"{ad['ClusterId']}.0 ... {ad['ClusterId']}.{count - 1}"
    return ad | {"Id": number, "JobCount": count, "JobIds": ids}


def _own(size: Size, ad: Ad, proc: int, time: int) -> Ad:
    schedd = size.schedd_of((int(ad["ClusterId"]) - FIRST_QUEUED_CLUSTER) // 10)
    own: Ad = {"ProcId": proc, "GlobalJobId": f"{schedd}#{ad['ClusterId']}.{proc}#{ad['QDate']}"}
    if ad["JobStatus"] == RUNNING:
        number = hash((ad["ClusterId"], proc))
        own |= {"JobCurrentStartDate": time - number % 7200, "NumJobStarts": 1}
        own["RemoteHost"] = f"slot1_1@{machine_name(number % size.glideins)}"
    return own | {"ServerTime": time}


def _finished(size: Size, schedd: int, number: int, end: int) -> Ad:
    cluster, proc = divmod(number + 50, 50)
    alike, chance = Random(10**9 * schedd + cluster), Random(-(10**9) * schedd - number)
    users = range(schedd, size.submitters, size.schedds)
    request = _request(users[int(len(users) ** alike.random()) - 1], alike.randrange(3))
    seconds = min(int(chance.lognormvariate(8.3, 1)) + 1, 70_000)
    began, cpu, memory = end - seconds, int(seconds * chance.random()), chance.randrange(2 * 10**6)
    submitted = began - int(chance.expovariate(1 / 3600))
    return {
        **request,
        "ClusterId": cluster,
        "ProcId": proc,
        "QDate": submitted,
        "TotalSubmitProcs": 50,
        "GlobalJobId": f"{schedd_name(schedd)}#{cluster}.{proc}#{submitted}",
        "JobStatus": COMPLETED,
        "LastJobStatus": RUNNING,
        "NumJobStarts": 1,
        **dict.fromkeys(["EnteredCurrentStatus", "CompletionDate"], end),
        **dict.fromkeys(["JobStartDate", "JobCurrentStartDate"], began),
        **dict.fromkeys(["RemoteWallClockTime", "LastRemoteWallClockTime"], float(seconds)),
        **dict.fromkeys(["CommittedTime", "ActivationExecutionDuration"], seconds),
        **dict.fromkeys(["RemoteUserCpu", "CumulativeRemoteUserCpu"], float(cpu)),
        **dict.fromkeys(["RemoteSysCpu", "CumulativeRemoteSysCpu"], float(seconds // 100)),
        "ResidentSetSize_RAW": memory,
        "ResidentSetSize": memory // 25_000 * 25_000 + 25_000,
        "ImageSize_RAW": memory + chance.randrange(9999),
        "DiskUsage_RAW": memory // 3,
        "MemoryUsage": Expression("((ResidentSetSize + 1023) / 1024)"),
        "CpusProvisioned": 1,
        "MemoryProvisioned": request["RequestMemory"],
        "LastRemoteHost": f"slot1_{proc % 8 + 1}@{machine_name(chance.randrange(size.glideins))}",
        "ExitCode": int(chance.random() < 0.03),
        "ExitBySignal": False,
        "MachineAttrGLIDEIN_Site0": f"site{chance.randrange(SITES)}",
    }
