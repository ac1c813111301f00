"""What condor_submit -dry-run prints: a cluster's ad, and then how each job differs from it."""

import re
from collections.abc import Iterator

from caraway.condor.ads.ad import Ad
from caraway.condor.ads.values import parse_value
from caraway.text.source import Source

_ATTRIBUTE = re.compile(r"\s*([A-Za-z_]\w*)\s*=\s*(.*?)\s*")
_MARK = re.compile(r"\s*ProcId\s*=\s*[0-9]+\s*")


def is_dry_run(source: Source) -> bool:
    return any(map(_MARK.fullmatch, source.text.splitlines()))


def dry_run_jobs(source: Source) -> Iterator[tuple[Ad, int]]:
    cluster: Ad = {}
    own: Ad = {}
    for line in [*source.text.splitlines(), ""]:
        if found := _ATTRIBUTE.fullmatch(line):
            own[found[1]] = parse_value(found[2])
        elif "ProcId" in own:
            cluster = own if "ClusterId" in own else cluster
            yield cluster | own, 1
            own = {}
