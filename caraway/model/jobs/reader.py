"""The jobs in a file: condor_q or condor_history output, a history or epoch file, an event log."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, tzinfo
from io import BufferedReader
from itertools import chain
from typing import Any, NamedTuple

from caraway.condor.ads.ad import Ad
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


class LocatedJob(NamedTuple):
    job: JobRecord
    line: int
    # The whole ad, commands and secrets included. Empty for a job from an event log.
    ad: Ad


def read_jobs(
    name: str, file: "BufferedReader[Any]", notes: list[str], saved: int, zone: tzinfo = UTC
) -> Iterator[LocatedJob]:
    """A record for each ad or logged job. An epoch file has one for each run: see `merge_jobs`.

    An event log's times are read in `zone`, and if they have no year as the latest before
    `saved`. Raises InputError, with the line, at text that is malformed. What was passed over or
    assumed is described in `notes`.
    """
    clock = LogClock(name, saved, zone, notes)
    if is_event_log(file.peek()):
        events = read_events(name, file, clock, notes)
    else:
        read = read_xml_events if is_xml_event_log(file.peek()) else read_ads
        ads = read(name, file, notes)
        first = next(ads, None)
        if first is None:
            return
        if "EventTypeNumber" not in first.ad:
            yield from _jobs_of_ads(name, chain([first], ads), notes)
            return
        events = (event_from_ad(name, ad, line, clock) for ad, line in chain([first], ads))
    for job, line in jobs_from_events(name, events):
        yield LocatedJob(job, line, {})


def _jobs_of_ads(
    name: str, ads: Iterator[tuple[Ad, int]], notes: list[str]
) -> Iterator[LocatedJob]:
    skipped: Counter[str] = Counter()
    for ad, line in ads:
        attributes = JobAttributes(ad)
        if is_job_ad(attributes):
            yield LocatedJob(job_from_ad(attributes), line, ad)
        elif "epochwritedate" not in attributes:
            is_job = attributes.text("mytype").lower() in ("job", "")
            skipped["with no QDate" if is_job else "of other things than jobs"] += 1
    for reason, count in skipped.items():
        notes.append(f"{name}: skipped {count:,} {'ad' if count == 1 else 'ads'} {reason}")
