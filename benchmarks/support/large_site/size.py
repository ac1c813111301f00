"""How much of everything the large site has."""

from typing import NamedTuple

from caraway.model.records import PoolInfo

# The stand-in bindings answer for it, so nothing connects to this address.
ADDRESS = "127.0.0.1:1"
POOL = PoolInfo(ADDRESS, "live", ADDRESS)
JOBS_ON_A_GLIDEIN = 8
BORN = 1_700_000_000


class Size(NamedTuple):
    glideins: int
    schedds: int
    submitters: int
    jobs_a_day: int

    @classmethod
    def scaled(cls, scale: float) -> "Size":
        return cls(*(max(round(usual * scale), 1) for usual in (5000, 20, 2000, 500_000)))

    @property
    def slots(self) -> int:
        return self.glideins * (1 + JOBS_ON_A_GLIDEIN)

    def schedd_of(self, user: int) -> str:
        return schedd_name(user % self.schedds)


def schedd_name(number: int) -> str:
    return f"ap{number}.example.org"


def user_name(number: int) -> str:
    return f"user{number}@example.org"
