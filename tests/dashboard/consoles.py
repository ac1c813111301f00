"""A whole server without a socket, over a store that a test fills with ads."""

from caraway.ingest.machines import snapshot_of
from caraway.ingest.normaliser import Normaliser
from caraway.model.records import Batch, Poll, PoolInfo
from collectors.sampler.health import Health
from dashboard.context.console import Console
from dashboard.http.roles import Access
from dashboard.http.server import build_server
from tests.collectors.sampling import Clock

POOL = "cm.example.org:9618"
TOKEN = "t" * 48


class Site:
    def __init__(self, store, runs):
        self.store = store
        self.clock = Clock()
        self.health = Health(sampling=True, pools=(POOL,), intervals=(15,))
        self._runs = runs
        self._info = PoolInfo(POOL, "live", POOL)
        self._normaliser = Normaliser(self._info)

    def poll(self, *ads):
        """A good reply of the pool collector, 15 s after the last."""
        self.clock.run(15)
        batch = Batch(self._info, polls=[Poll(self.clock(), True, 0.25)])
        self._normaliser.add(batch, ads, self.clock(), ("schedd", "submitter"))
        if slots := [ad for ad in ads if ad.get("MyType") == "Machine"]:
            batch.machines.append(snapshot_of(int(self.clock()), slots))
        self.store.append([batch])

    def fail_poll(self):
        self.clock.run(15)
        self.store.append([Batch(self._info, polls=[Poll(self.clock(), False, 3, "refused")])])

    def client(self, prefix="/", signed_in=True, **access):
        """With a password or `public`, the client has no token."""
        console = Console(
            self.store,
            self._runs,
            self.clock,
            url_prefix=prefix,
            opens_on_overview=True,
            health=lambda: self.health,
        )
        return client_of(build_server(console, Access(TOKEN, **access)), signed_in and not access)


def client_of(server, signed_in=True):
    client = server.test_client()
    if signed_in:
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {TOKEN}"
    return client


def schedd(name="submit", **attributes):
    return {"MyType": "Scheduler", "Name": name, **attributes}
