"""What format-2.sqlite holds besides all of format 1. That file is never written again."""

from caraway.alerts.firing import Alert
from caraway.alerts.notices import Notice
from caraway.alerts.outbox import add_notices
from caraway.alerts.silences import Silence, add_silence
from caraway.alerts.stored import write_alerts
from caraway.analysis.series.summaries import summarise
from caraway.condor.ads.ad import Expression
from caraway.findings import Finding
from caraway.model.jobs.job import HistoryGap
from caraway.model.jobs.record import Resources
from caraway.model.records import Batch, Poll, PoolInfo
from caraway.model.snapshots import MachineClass, MachineSnapshot, QueueGroup, QueueSnapshot
from tests.caraway.store.jobs.examples import job, run
from tests.caraway.store.records import DAY, HOUR, LIVE, T0, batch, one
from tests.caraway.store.schema import format_1

# It has kept one day. An attribute and a job are older.
EXPIRING = PoolInfo("expiring", "live", "")
EXPIRED_JOB = job(1, run(0, 100))
# A day of samples has its summaries, and most of the polls are in a block.
STEADY = PoolInfo("steady", "live", "")

_FINDING = Finding("restart", "info", "submit", "It did", {"N": 1}, "None", "Why", "schedd", ("A",))
ALERT = Alert(LIVE.name, 1, T0, _FINDING, "warning", told={"mail": "warning"})
SILENCE = Silence(LIVE.name, "restart", "*", T0, T0 + HOUR, "An upgrade", 1)
NOTICE = Notice("mail", T0, "warning", "Title", "Body", 1)


def appends():
    """No two fields of a record have one value, so that a change in their order shows."""
    ad = {"JobPrio": 3, "Rank": 0.5, "NiceUser": True, "Site": "é", "U": None, "E": Expression("A")}
    runs = run(10, 2 * HOUR, "m", 2, committed=60, cpu_seconds=1.5), run(DAY - 5, DAY + 7, "n", 4)
    described = {"group": "physics", "requested": Resources(3, 500, 1), "hosts": 6}
    outcome = {"exit_code": 7, "exit_signal": 9, "memory_used": 250.5}
    held = {"status": "held", "hold_code": 13, "hold_subcode": 2, "to_come": 48, "role": "local"}
    jobs = [
        job(12, *runs, proc=5, submitted=1, ad=ad, **described, **outcome),
        job(12, runs[0], proc=5, submitted=1, source="epoch", status="unknown"),
        job(12, run(0, 3, summed=True), run(8, 9, over=False), proc=5, schedd="other", **held),
    ]
    group = QueueGroup("ann@x", "idle", 50, ("19.0",), ad, 950, ("cmd",), T0 + 1, "Why", T0 + 2)
    machines = MachineSnapshot(
        T0, (MachineClass({"Cpus": 8}, ({"Name": "slot1@m"},)),), ("dir",), (("licence", 2.0),)
    )
    records = {
        "cursors": {"ap": "12.5"},
        "gaps": [HistoryGap("ap", T0 - DAY, T0)],
        "queues": [QueueSnapshot("ap", T0, (group,), "Only mine")],
    }
    return [*format_1.appends(), [Batch(LIVE, jobs=jobs, machines=[machines], **records)]]


def fill(store, first_pool_id=1):
    for batches in appends():
        store.append(batches)
    for key, data in format_1.DOCUMENTS.items():
        store.put(key, data)
    with store.writing() as connection:
        write_alerts(connection, first_pool_id, [ALERT])
        add_notices(connection, first_pool_id, [NOTICE])
    add_silence(store, SILENCE)
    watched = batch(range(T0 + 900, T0 + 2 * DAY, 900), EXPIRING)
    store.append([one(T0, EXPIRING, Old=1), watched, Batch(EXPIRING, jobs=[EXPIRED_JOB])])
    store.enforce_retention(EXPIRING.name, DAY, T0 + 2 * DAY)
    minutes = range(T0, T0 + DAY + 1, 60)
    polls = [Poll(time, True, 0.25) for time in minutes]
    store.append([batch(minutes, STEADY, values=_steady), Batch(STEADY, polls=polls)])
    store.seal()
    summarise(store)


def _steady(time):
    return {"Teeth": (time - T0 + 120) % HOUR + 0.5}
