"""A store with a watcher over it, under a clock that a test moves."""

from caraway.alerts.alerts_file import read_alerts
from caraway.alerts.outbox import oldest_notice, remove_notice
from caraway.alerts.watcher import Alerting, Watcher
from caraway.ingest.normaliser import Normaliser
from caraway.model.records import Batch, Poll, PoolInfo
from caraway.text.source import Source
from tests.collectors.sampling import Clock

POOL = PoolInfo("cm.example.org", "live", "cm.example.org")
CONSOLE = "https://example.org/caraway/"
IDLE_RULE = '[[rule]]\nid = "many-idle"\nkind = "schedd"\nmetric = "TotalIdleJobs"\nabove = 100\n'


def settings_of(text, history=None):
    return read_alerts([Source("alerts.toml", text)], history)


def notify(url, more=""):
    return f'[[notify]]\nurl = "{url}"\n{more}\n'


class Watched:
    def __init__(self, store, text, pool=POOL):
        self.store, self.pool, self.clock = store, pool, Clock()
        self._normaliser = Normaliser(pool)
        self.restart(text)

    def restart(self, text=None):
        """As after a kill: only the store is left."""
        self.text = text or self.text
        alerting = Alerting(settings_of(self.text), console_url=CONSOLE)
        self.watcher = Watcher(self.store, alerting, [self.pool.name], self.clock)

    def poll(self, idle, times=1):
        """Polls 15 s apart, each of them judged. `idle` is by schedd, or None for a failure."""
        for _ in range(times):
            self.clock.run(15)
            batch = Batch(self.pool, polls=[Poll(self.clock(), idle is not None, 0.1)])
            if idle is not None:
                by_name = idle if isinstance(idle, dict) else {"submit": idle}
                ads = [
                    {"MyType": "Scheduler", "Name": name, "TotalIdleJobs": count}
                    for name, count in by_name.items()
                ]
                self._normaliser.add(batch, ads, self.clock(), ("schedd",))
            self.store.append([batch])
            self.judge()
        return self

    def judge(self):
        self.watcher.judge(self.pool.name)
        self.watcher.judge_jobs(self.pool.name)
        self.watcher.record(self.pool, self.watcher.judge(self.pool.name))

    def notices(self, receiver="json 1"):
        """Takes them out of the outbox, unsent."""
        taken = []
        while notice := oldest_notice(self.store, receiver):
            remove_notice(self.store, notice)
            taken.append(notice)
        return taken

    def states(self, receiver="json 1"):
        return [notice.state for notice in self.notices(receiver)]
