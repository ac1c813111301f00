"""What format-3.sqlite holds besides all of format 2. That file is never written again."""

from caraway.model.records import Batch, DaemonConfig, PoolInfo, TimelineEntry, UserTimes
from caraway.model.snapshots import (
    MachineClass,
    MachineSnapshot,
    NamedJob,
    QueuedWorkflow,
    QueueSnapshot,
)
from tests.caraway.store.jobs.examples import job, run
from tests.caraway.store.records import DAY, HOUR, T0, batch
from tests.caraway.store.schema import format_2

POOL = PoolInfo("third", "live", "")
CONFIG = DaemonConfig("schedd", "submit", T0, {"MAX_JOBS_RUNNING": "7"})
ENTRY = TimelineEntry("pool", "third", T0 + 1, "note", "An upgrade", "ann")
USER_TIMES = UserTimes("submit", T0 + 2, {("queries", "ann@x"): 1.5})
STARTED = job(20, run(0, 50, "m", 2, over=False), status="running")
FLOCKED = job(21, run(0, 70, "n", 3, gpus_busy=0.5, remote_pool="cm.elsewhere"), schedd="ap")
# Of the first three hours of a day, so the first is kept as a difference from the second.
TIMES = [T0 // DAY * DAY + DAY + seconds for seconds in (60, 120)]
MACHINES = [
    MachineSnapshot(time, (MachineClass({"Cpus": 8}, ({"Name": "slot1@m", "Taken": time},)),))
    for time in TIMES
]
_HELD = NamedJob("31.0", "n1", "held", T0 + 3, "No input")
_DAG = QueuedWorkflow("dag", 30, "ann@x", "ann", "a.dag", T0, 1, 2, 3, 6, (31,), {"N": 9}, (_HELD,))
QUEUES = [QueueSnapshot("ap", time, (), "", ((31, T0 + 4),), (_DAG,)) for time in TIMES]


def fill(store):
    format_2.fill(store)
    own = {"configs": [CONFIG], "timeline": [ENTRY], "user_times": [USER_TIMES]}
    jobs = {"jobs": [FLOCKED], "started": {STARTED.record.id.schedd: [STARTED]}}
    end = TIMES[-1] + 7 * HOUR
    store.append([batch(range(T0, end, 900), POOL)])
    store.append([Batch(POOL, machines=MACHINES, queues=QUEUES, **own, **jobs)])
    store.enforce_retention(POOL.name, 90 * DAY, end)
