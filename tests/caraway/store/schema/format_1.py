"""What format-1.sqlite holds: a little of everything. That file is never written again."""

from pathlib import Path

from caraway.condor.ads.ad import Expression
from caraway.model.records import Batch, Event, LatestAd, Poll, PoolInfo, Sample
from caraway.model.snapshots import MachineClass, MachineSnapshot
from tests.caraway.store.records import IMPORTED, LIVE, T0, batch

FORMAT_1 = Path(__file__).with_name("format-1.sqlite")
SIMULATED = PoolInfo("sim:sawtooth:quantum-20", "simulated", "Quantum 20 s", "NUM_CPUS = 4")
SLOT = {"Name": "slot1@node", "Cpus": 8, "SlotType": "Static"}
DOCUMENTS = {"example": b"\0any bytes\xff"}


def _values(time):
    values = {"Count": (time - T0) ** 2 % 1000, "Real": (time - T0) % 9 / 7, "Constant": -3}
    return values | ({"Sometimes": 9417791875190} if time % 3 == 0 else {})


def appends():
    """Two blocks, then a head that replaces a sealed value, adds an attribute and goes on."""
    ad = {"Name": "submit", "Idle": 3, "Duty": 0.5, "Up": True, "Curb": Expression("A"), "U": None}
    return [
        [batch(range(T0, T0 + 5 * 4100, 5), values=_values)],
        [batch([T0 + 10], values=lambda _: {"Count": -1, "Late": 0.25})],
        [batch([T0 + 5 * 4100], values=_values)],
        [
            Batch(
                LIVE,
                [Sample("cycle", "négociateur", T0, {"Period": 20})],
                [Event("schedd", "submit", T0 + 7, "restart"), Event("schedd", "old", T0, "gone")],
                [Poll(T0, False, 5.0, "refused"), Poll(T0 + 15, True, 0.125)],
                [LatestAd("schedd", "submit", T0, ad), LatestAd("schedd", "old", T0, {})],
                machines=[MachineSnapshot(T0, (MachineClass({}, (SLOT,)),))],
            ),
            batch([T0], IMPORTED),
            batch([T0], SIMULATED),
        ],
    ]
