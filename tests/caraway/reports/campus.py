"""Fourteen months of a small pool's history, and its sums worked out from the ads alone."""

import io
import random
import re
from datetime import UTC, datetime
from html import unescape

from caraway.condor.ads.long_form import write_long
from collectors.files.importer import import_files

MARKUP = '<script>alert("R&D")</script>'
DEPARTMENTS = {"ann": "Physics", "bob": "Physics", "cy": "Biology", "di": MARKUP}
ACCOUNTS = """user,department,Cost centre
ann,Physics,0100
bob@example.org,Physics,0200
cy,Biology,0200
di,"<script>alert(""R&D"")</script>",0300
"""


def at(text):
    return int(datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp())


NOVEMBER = at("2026-11-01"), at("2026-12-01")


def _ad(cluster, start, draw):
    owner = draw.choice(["ann", "ann", "bob", "cy", "di", "eve"])
    seconds, cores = draw.randint(600, 200_000), draw.choice([1, 4, 16])
    submitted = start - int(draw.expovariate(1 / 3000))
    ad = {"MyType": "Job", "ClusterId": cluster, "ProcId": 0, "JobStatus": 4, "QDate": submitted}
    ad |= {"GlobalJobId": f"ap#{cluster}.0#{submitted}", "Owner": owner, "NumJobStarts": 1}
    ad |= {"User": f"{owner}@example.org", "RequestCpus": cores, "RequestMemory": 4096}
    ad |= {"JobStartDate": start, "JobCurrentStartDate": start, "CompletionDate": start + seconds}
    ad |= {"RemoteWallClockTime": seconds, "CommittedTime": seconds, "RemoteSysCpu": 0}
    ad |= {"RemoteUserCpu": draw.randint(0, seconds * cores), "MemoryUsage": draw.randint(1, 4096)}
    ad |= {"ExitCode": int(draw.random() < 0.15), "LastRemoteHost": f"slot1@node{cluster % 3}"}
    if owner == "ann":
        ad |= {"AccountingGroup": "hep.ann", "AcctGroup": "hep", "AcctGroupUser": "ann"}
    if owner == "cy":
        ad |= {"RequestGPUs": 2, "GPUsAverageUsage": draw.randint(0, 8) / 4}
    return ad


_draw = random.Random(1)
ADS = [
    _ad(cluster, start, _draw)
    for cluster, start in enumerate(range(at("2025-10-20"), at("2026-12-05"), 40_000), 1)
]


def fill(store, ads=ADS):
    import_files(store, [("ads", io.BytesIO("".join(write_long(ads)).encode()))], "p", None)


def hours(ads, start, end, of=lambda ad: ad["RequestCpus"]):
    inside = (min(ad["CompletionDate"], end) - max(ad["JobStartDate"], start) for ad in ads)
    return sum(of(ad) * max(seconds, 0) for ad, seconds in zip(ads, inside, strict=True)) / 3600


def of_department(name):
    return [ad for ad in ADS if DEPARTMENTS.get(ad["Owner"], "") == name]


def text_of(html):
    return " ".join(unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", html)).split())


def table_of(html, id):
    """By the name of each row, its cells by their headings."""
    table = re.search(rf'(?s)<table id="{id}">.*?</table>', html)[0]
    headings, *rows = (
        [text_of(cell) for cell in re.findall(r"(?s)<t[hd]\b.*?</t[hd]>", row)]
        for row in table.split("</tr>")[:-1]
    )
    return {row[0]: dict(zip(headings, row, strict=True)) for row in rows}
