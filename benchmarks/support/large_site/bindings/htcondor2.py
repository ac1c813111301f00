"""Stands in for HTCondor's bindings, and answers for the large site without opening a socket.

A server finds it on its PYTHONPATH. LARGE_SITE_SCALE is the site's scale, and its schedds'
histories begin at LARGE_SITE_SINCE.
"""

import os
import time
from enum import Enum
from itertools import takewhile

from classad2 import ExprTree

from benchmarks.support.large_site import daemons, jobs, slots
from benchmarks.support.large_site.size import Size, schedd_name
from caraway.condor.ads.ad import Expression
from caraway.condor.classad import evaluate

SIZE = Size.scaled(float(os.environ["LARGE_SITE_SCALE"]))
SINCE = int(os.environ["LARGE_SITE_SINCE"])

AdType = Enum("AdType", "Collector Negotiator Schedd Submitter Accounting Startd")
QueryOpt = Enum("QueryOpt", "Default GroupBy IncludeClusterAd SummaryOnly")


class Collector:
    def __init__(self, address):
        pass

    def query(self, ad_type, constraint, projection, statistics):
        now = int(time.time())
        if ad_type == AdType.Startd:
            ads = (slots.described_slots if constraint else slots.slot_ads)(SIZE, now)
        else:
            ads = (e.ad(now) for e in daemons.publishers(SIZE) if e.ad_type == ad_type.name)
        return _reply(ads, projection)


class Schedd:
    def __init__(self, location):
        address = location["MyAddress"]
        self._number = next(n for n in range(SIZE.schedds) if f"={schedd_name(n)}" in address)

    def query(self, constraint, projection, limit, opts):
        ads = jobs.queue_reply(SIZE, self._number, int(time.time()), constraint, opts.name)
        return _reply(ads, projection, limit)

    def history(self, constraint, projection, match, since):
        ads = jobs.finished_jobs(SIZE, self._number, SINCE, int(time.time()))
        new = takewhile(lambda ad: evaluate(str(since or "false"), ad) is not True, ads)
        chosen = (ad for ad in new if evaluate(constraint or "true", ad) is True)
        return _reply(chosen, projection, match)


class RemoteParam(dict):
    def __init__(self, location):
        super().__init__()


def _reply(ads, projection, limit=None):
    return [
        {name: ExprTree(v.text) if type(v) is Expression else v for name, v in ad.items()}
        for ad in jobs.projected(ads, projection, limit)
    ]
