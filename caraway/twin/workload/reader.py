"""Tell a workload's form from its content, and read it."""

import re

from caraway.condor.ads.reader import ad_form
from caraway.errors import InputError
from caraway.model.jobs.event_log import is_event_log, is_xml_event_log
from caraway.text.source import Source
from caraway.text.tables import has_header
from caraway.twin.workload.history import read_history
from caraway.twin.workload.model import Workload
from caraway.twin.workload.patterns import PATTERN_KINDS, parse_pattern
from caraway.twin.workload.swf import is_swf_row, read_swf
from caraway.twin.workload.table import REQUIRED_COLUMNS, read_table

# A trace's header can run to hundreds of lines.
_HEAD_CHARACTERS = 200_000
_PATTERN = re.compile(rf"\s*({'|'.join(PATTERN_KINDS)})\b|\s*\w+\s+\w+=", re.IGNORECASE)


def is_job_history(source: Source) -> bool:
    """Whether it is HTCondor's own record of jobs: their ads, or an event log."""
    head = source.text[:_HEAD_CHARACTERS]
    opening = head.encode(errors="replace")
    if is_event_log(opening) or is_xml_event_log(opening):
        return True
    lines = [line for line in head.splitlines() if line.strip()]
    has_ads = any(ad_form(line.encode(errors="replace")) for line in lines)
    return has_ads and not any(map(is_swf_row, lines))


def read_workload(source: Source) -> Workload:
    """A CSV, job ads, a job event log, a Standard Workload Format trace, or patterns."""
    head = source.text[:_HEAD_CHARACTERS]
    if has_header(head, REQUIRED_COLUMNS):
        return read_table(source)
    if is_job_history(source):
        return read_history(source)
    lines = [line for line in head.splitlines() if line.strip()]
    if any(map(is_swf_row, lines)):
        return read_swf(source)
    if any(map(_PATTERN.match, lines)):
        return parse_pattern(source.text, source.name)
    if any(has_header(head, [column]) for column in REQUIRED_COLUMNS):
        # The table's reader names the column that is missing.
        return read_table(source)
    found = f"starts with {lines[0][:40]!r}" if lines else "is empty"
    raise InputError(
        f"{source.name}: not a workload, it {found}; give a CSV with the columns "
        f"{', '.join(REQUIRED_COLUMNS)}, the output of condor_history -l, a job event log, "
        "a Standard Workload Format trace, or a pattern such as: steady rate=1 runtime=30s"
    )
