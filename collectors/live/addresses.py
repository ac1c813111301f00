"""The collectors of a pool, as `--pool` or COLLECTOR_HOST lists them."""

import re

from caraway.errors import InputError

MAX_COLLECTORS = 16

_HOST = r"(?:\w[\w.-]{0,252}|\[[0-9A-Fa-f:.]{2,45}\])"
_ADDRESS = rf"{_HOST}(?::([0-9]{{1,5}}))?(?:\?[\w=&+.:%\[\]-]{{1,500}})?"
_PLAIN_OR_SINFUL = re.compile(rf"{_ADDRESS}|<{_ADDRESS}>", re.ASCII)


def split_collectors(text: str) -> list[str]:
    """Addresses in the order given, once each. `?sock=` picks a daemon on a shared port."""
    addresses = list(dict.fromkeys(text.replace(",", " ").split()))
    for address in addresses or [text]:
        match = _PLAIN_OR_SINFUL.fullmatch(address)
        if not match or not 0 < int(match[1] or match[2] or 1) < 2**16:
            raise InputError(
                f"{address[:80]!r} is not a collector; "
                "give HOST or HOST:PORT, with commas between those of one pool",
                option="pool",
            )
    if len(addresses) > MAX_COLLECTORS:
        raise InputError(
            f"{len(addresses)} collectors; the limit is {MAX_COLLECTORS}", option="pool"
        )
    return addresses
