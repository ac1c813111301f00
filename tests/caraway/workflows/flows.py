"""Small queues and histories of workflows. Their attributes are as HTCondor 25.7.2 writes them."""

from caraway.condor.ads.long_form import write_long

T = 1_800_000_000
NOW = T + 40_000


def job(cluster, proc=0, owner="bob", schedd="ap", at=T, **more):
    ids = {"ClusterId": cluster, "ProcId": proc, "GlobalJobId": f"{schedd}#{cluster}.{proc}#{at}"}
    whose = {"Owner": owner, "User": f"{owner}@example.org", "QDate": at, "JobUniverse": 5}
    return ids | whose | {"RequestCpus": 1, "RequestMemory": 2048, "TotalSubmitProcs": 1} | more


def queued(cluster, proc=0, status=1, since=T, **more):
    ad = {"JobStatus": status, "EnteredCurrentStatus": since, "ServerTime": NOW}
    ad |= {"JobStartDate": since} if status == 2 else {}
    return job(cluster, proc, **ad | more)


def held(cluster, proc=0, reason="no such input", **more):
    return queued(cluster, proc, 5, HoldReasonCode=13, HoldReason=reason, **more)


def ended(cluster, proc=0, end=T + 200, code=0, seconds=100, **more):
    ad = {"JobStatus": 4, "ExitCode": code, "ExitBySignal": False, "JobStartDate": end - seconds}
    ad |= {"CompletionDate": end, "EnteredCurrentStatus": end, "RemoteWallClockTime": seconds}
    return job(cluster, proc, **ad | more)


def of_dag(cluster, total, updated=NOW, **nodes):
    """A DAGMan job's attributes. `nodes` are such as Done=2."""
    counts = dict.fromkeys(("Done", "Failed", "Queued", "Ready", "Prerun", "Futile"), 0) | nodes
    ad = {f"DAG_Nodes{name}": count for name, count in counts.items()}
    ad |= {"DAG_NodesTotal": total, "DAG_AdUpdateTime": updated, "JobUniverse": 7}
    return ad | {"JobBatchName": f"w.dag+{cluster}"}


def node(dag, name):
    return {"DAGManJobId": dag, "DAGNodeName": name, "JobBatchName": f"w.dag+{dag}"}


def stuck_dag():
    """`align` failed twice, `flaky` passed at its second try, and a PRE script hangs."""
    return [
        queued(1, status=2, **of_dag(1, 5, Done=2, Failed=1, Futile=1, Prerun=1)),
        ended(2, **node(1, "fetch")),
        ended(3, code=7, **node(1, "flaky")),
        ended(4, at=T + 210, end=T + 400, **node(1, "flaky")),
        ended(5, at=T + 210, end=T + 400, code=1, **node(1, "align")),
        ended(6, at=T + 410, end=T + 600, code=3, **node(1, "align")),
    ]


def text(ads):
    return "".join(write_long(ads))
