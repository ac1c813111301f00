"""Ads of a large pool: those that real daemons published, with other names and moving numbers."""

import random
from functools import cache
from pathlib import Path

from caraway.condor.ads.ad import Ad
from caraway.condor.ads.reader import read_ads

RECORDING = Path(__file__).parents[2] / "tests" / "recordings" / "quantum-20"
START = 1_800_000_000
SLOTS_PER_MACHINE = 32


@cache
def recorded(name: str) -> Ad:
    with (RECORDING / name).open("rb") as file:
        return next(read_ads(name, file)).ad


def _moved(name: str, time: int, chance: random.Random) -> Ad:
    """Every number that was not 0 differs from ad to ad, so no cache is flattered."""
    ad = recorded(name).copy()
    for attribute, value in ad.items():
        if value and type(value) is int and not attribute.startswith("Daemon"):
            ad[attribute] = value + chance.randrange(100_000)
        elif value and type(value) is float:
            ad[attribute] = value * chance.random()
    return ad | {"LastHeardFrom": time, "MyCurrentTime": time}


def schedd_ad(number: int, time: int, chance: random.Random) -> Ad:
    return _moved("schedd.ad", time, chance) | {"Name": f"ap{number}.example.org"}


def submitter_ad(number: int, time: int, chance: random.Random) -> Ad:
    names = {"Name": f"user{number}@example.org", "ScheddName": f"ap{number % 100}.example.org"}
    return _moved("submitters.ad", time, chance) | names


def slot_ad(number: int, time: int, chance: random.Random) -> Ad:
    return _moved("slot.ad", time, chance) | slot_identity(number, time, chance)


def slot_identity(number: int, time: int, chance: random.Random) -> Ad:
    """What a projected query returns of a slot that has one core."""
    machine = f"node{number // SLOTS_PER_MACHINE}.example.org"
    claimed = chance.random() < 0.9
    return {
        "MyType": "Machine",
        "Name": f"slot{number % SLOTS_PER_MACHINE + 1}@{machine}",
        "Machine": machine,
        "State": "Claimed" if claimed else "Unclaimed",
        "Activity": "Busy" if claimed else "Idle",
        "SlotType": "Static",
        "Cpus": 1,
        "Memory": 128 * chance.randrange(1, 64),
        "LastHeardFrom": time - chance.randrange(300),
        "MyCurrentTime": time - chance.randrange(300),
    }
