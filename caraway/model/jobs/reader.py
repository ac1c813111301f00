"""The jobs in a file: condor_q or condor_history output, a history or epoch file, an event log."""

from collections import Counter
from collections.abc import Iterator
from io import BufferedReader
from itertools import chain
from typing import Any, NamedTuple

from caraway.condor.ads.ad import Ad
from caraway.condor.ads.lines import LocatedAd
from caraway.condor.ads.reader import read_ads
from caraway.model.jobs.attributes import JobAttributes
from caraway.model.jobs.event_log import (
    LogClock,
    event_from_ad,
    is_event_log,
    is_xml_event_log,
    read_events,
    read_xml_events,
)
from caraway.model.jobs.from_ad import is_job_ad, job_from_ad
from caraway.model.jobs.from_events import jobs_from_events
from caraway.model.jobs.record import JobRecord
from caraway.text.counts import count_of


class LocatedJob(NamedTuple):
    job: JobRecord
    line: int
    # The whole ad, commands and secrets included. An event log gives a few attributes or none.
    ad: Ad


def read_jobs(
    name: str, file: "BufferedReader[Any]", notes: list[str], saved: int
) -> Iterator[LocatedJob]:
    """A record for each ad or logged job. An epoch file has one for each run: see `merge_jobs`.

    An event log's times are read as local, and if they have no year as the latest before `saved`.
    Raises InputError, with the line, at text that is malformed. What was passed over or assumed
    is described in `notes`.
    """
    skipped: Counter[str] = Counter()
    for found in read_jobs_and_ads(name, file, notes, saved):
        if isinstance(found, LocatedJob):
            yield found
        else:
            is_job = JobAttributes(found.ad).text("mytype").lower() in ("job", "")
            skipped["with no QDate" if is_job else "of other things than jobs"] += 1
    for reason, count in skipped.items():
        notes.append(f"{name}: skipped {count_of(count, 'ad')} {reason}")


def read_jobs_and_ads(
    name: str, file: "BufferedReader[Any]", notes: list[str], saved: int, seen: int | None = None
) -> Iterator[LocatedJob | LocatedAd]:
    """As `read_jobs`, with the ads that are no jobs. `seen` is the time of an undated queue."""
    clock = LogClock(name, saved, notes)
    if is_event_log(file.peek()):
        events = read_events(name, file, clock, notes)
    else:
        if is_xml_event_log(file.peek()):
            ads = read_xml_events(name, file, notes)
        else:
            ads = read_ads(name, file, notes)
        first = next(ads, None)
        if first is None:
            return
        if "EventTypeNumber" not in first.ad:
            yield from _with_jobs_read(chain([first], ads), seen)
            return
        events = (event_from_ad(name, ad, line, clock) for ad, line in chain([first], ads))
    yield from map(LocatedJob._make, jobs_from_events(name, events))


def _with_jobs_read(ads: Iterator[LocatedAd], seen: int | None) -> Iterator[LocatedJob | LocatedAd]:
    for located in ads:
        ad, line = located
        # A daemon's ad is told at a glance, and need not be put in lower case.
        if str(ad.get("MyType") or "job").lower() != "job" and "EpochWriteDate" not in ad:
            yield located
        elif is_job_ad(attributes := JobAttributes(ad)):
            yield LocatedJob(job_from_ad(attributes, seen), line, ad)
        elif "epochwritedate" not in attributes:
            yield located
