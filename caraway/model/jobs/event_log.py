"""Job event logs. An event's text is read into the attributes that its JSON or XML form has."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from enum import IntEnum
from typing import BinaryIO, NamedTuple

from caraway.condor.ads.ad import Ad, Expression
from caraway.condor.ads.lines import LocatedAd, numbered_lines
from caraway.condor.ads.values import parse_number, parse_value
from caraway.condor.ads.xml_form import read_xml
from caraway.errors import InputError

MAX_EVENT_LINES = 10_000

_DAY = 86_400
_HEADER = re.compile(
    r"(?P<code>[0-9]{3}) \((?P<cluster>-?[0-9]{1,10})\.(?P<proc>-?[0-9]{1,10})\.-?[0-9]+\) +"
    r"(?P<time>[0-9/-]{5,10}[ T][0-9:]{8}\S*) *(?P<title>.*)"
)
_YEARLESS = re.compile(r"([0-9]{2})/([0-9]{2}) ([0-9:]{8})\S*")
_USAGE = re.compile(r"(?:Usr|Sys) ([0-9]{1,9}) ([0-9]{2}):([0-9]{2}):([0-9]{2})")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*) = (.+)")
_PROVISIONED = re.compile(r"\b(Cpus|Memory|GPUs) = ([0-9]{1,12})\b", re.IGNORECASE)
_WORD = re.compile(r"\S+")
_FACTS = re.compile(
    r"SlotName: (?P<SlotName>\S+)"
    r"|\(1\) Normal termination \(return value (?P<ReturnValue>-?[0-9]+)"
    r"|\(0\) Abnormal termination \(signal (?P<TerminatedBySignal>[0-9]+)"
    r"|(?P<RunRemoteUsage>Usr [0-9 :]+, Sys [0-9 :]+)- +Run Remote Usage"
    r"|(?P<MemoryUsage>[0-9]+) +- +MemoryUsage of job"
    r"|Code (?P<HoldReasonCode>[0-9]+) Subcode (?P<HoldReasonSubCode>-?[0-9]+)"
)
_COLUMNS = {"Usage": "{}Usage", "Request": "Request{}", "Allocated": "{}"}


class EventCode(IntEnum):
    SUBMIT = 0
    EXECUTE = 1
    EXECUTABLE_ERROR = 2
    EVICTED = 4
    TERMINATED = 5
    SHADOW_EXCEPTION = 7
    ABORTED = 9
    HELD = 12
    RELEASED = 13
    NODE_EXECUTE = 14
    POST_SCRIPT = 16
    RECONNECT_FAILED = 24
    JOB_AD = 28


# The events whose first line says why, and the attribute that their other forms have for it.
_REASONS: dict[int, str] = {
    EventCode.SHADOW_EXCEPTION: "Message",
    EventCode.ABORTED: "Reason",
    EventCode.HELD: "HoldReason",
    EventCode.RELEASED: "Reason",
    EventCode.RECONNECT_FAILED: "Reason",
}


class LogEvent(NamedTuple):
    code: int
    cluster: int
    proc: int
    time: int
    attributes: Ad
    line: int


class LogClock:
    """Reads one log's times, which may have no year, and with no zone are this computer's."""

    def __init__(self, name: str, saved: int, notes: list[str]) -> None:
        self._name, self._saved, self._notes = name, saved, notes
        self._last_text, self._last = "", 0
        self._noted = False

    def read(self, text: str, line: int) -> int:
        if text != self._last_text:
            try:
                self._last_text, self._last = text, self._moment(text)
            except (ValueError, OverflowError, OSError):
                raise InputError(f"{self._name}:{line}: {text[:40]!r} is not a time") from None
        return self._last

    def _moment(self, text: str) -> int:
        if yearless := _YEARLESS.fullmatch(text):
            moment = self._with_year(*yearless.groups())
            self._note(f"no year or zone, and are read from {moment.year} on", moment)
        else:
            moment = datetime.fromisoformat(text)
            if moment.tzinfo is None:
                self._note("no zone, and are read", moment)
        time = int(moment.timestamp())
        # When the clocks go back an hour comes twice, and a log runs forwards.
        return int(moment.replace(fold=1).timestamp()) if time < self._last - 600 else time

    def _with_year(self, month: str, day: str, clock: str) -> datetime:
        """The first event is the latest that can be, and none goes back by over three months."""
        latest = self._last + 274 * _DAY if self._last else self._saved + _DAY
        newest_year = datetime.fromtimestamp(latest, UTC).astimezone().year
        # The 29th of February may be years back.
        for year in range(newest_year, newest_year - 9, -1):
            with suppress(ValueError):
                moment = datetime.fromisoformat(f"{year}-{month}-{day} {clock}")
                if moment.timestamp() <= latest:
                    return moment
        raise ValueError(month, day, clock)

    def _note(self, assumption: str, moment: datetime) -> None:
        if not self._noted:
            self._noted = True
            local = f"local time ({moment.astimezone().tzname()}); set TZ if its schedd's differs"
            self._notes.append(
                f"{self._name}: the times of this job event log have {assumption} as {local}"
            )


def is_event_log(head: bytes) -> bool:
    """Whether a file that starts so is an event log in text, though its start may be cut off."""
    lines = head.removeprefix(codecs.BOM_UTF8).splitlines()[:100]
    return any(_HEADER.match(_text(line).strip()) for line in lines)


def read_events(name: str, file: BinaryIO, clock: LogClock, notes: list[str]) -> Iterator[LogEvent]:
    """Raises InputError at a time that is none, or at an event that does not end."""
    header: re.Match[str] | None = None
    body: list[str] = []
    first = stray = 0
    for number, raw in numbered_lines(file):
        text = _text(raw).rstrip().removeprefix("\ufeff")
        if number == 1 and "\r" in text:
            raise InputError(f"{name}:1: lines end in CR alone; save the file with LF or CRLF")
        # An event may follow the dots on their line, where two logs were joined.
        ends = text.lstrip().startswith("...")
        opening = _HEADER.match(text.lstrip(". "))
        if header and (ends or opening):
            yield _event(header, body, first, clock)
            header = None
        if opening:
            header, body, first = opening, [], number
        elif header:
            body.append(text)
            if len(body) > MAX_EVENT_LINES:
                raise _too_long(name, first)
        elif text and not ends:
            stray = stray or number
    if header:
        notes.append(f"{name}:{first}: the last event ends abruptly, and may be cut off")
        yield _event(header, body, first, clock)
    if stray:
        notes.append(f"{name}:{stray}: skipped text that belongs to no event")


def is_xml_event_log(head: bytes) -> bool:
    return head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"<c>")


def read_xml_events(name: str, file: BinaryIO, notes: list[str]) -> Iterator[LocatedAd]:
    """The ads of an XML log, which never ends and so has no element around them."""
    event: list[bytes] = []
    for number, line in numbered_lines(file):
        event.append(line.removeprefix(codecs.BOM_UTF8))
        first = number - len(event) + 1
        if len(event) > MAX_EVENT_LINES:
            raise _too_long(name, first)
        if line.rstrip() == b"</c>":
            whole = io.BytesIO(b"".join(event) + b"</classads>")
            yield from read_xml(name, first, b"<classads>", whole)
            event = []
    if b"".join(event).strip():
        notes.append(f"{name}:{first}: skipped the last event, which is cut off")


def event_from_ad(name: str, ad: Ad, line: int, clock: LogClock) -> LogEvent:
    """An event of a log that is written as JSON or XML."""
    code, cluster, proc = ad.get("EventTypeNumber"), ad.get("Cluster", -1), ad.get("Proc", -1)
    if not (isinstance(code, int) and isinstance(cluster, int) and isinstance(proc, int)):
        raise InputError(f"{name}:{line}: this is not an event of a job, as those before it are")
    if isinstance(slot := ad.get("ExecuteProps"), Expression):
        ad = ad | {resource: int(amount) for resource, amount in _PROVISIONED.findall(slot.text)}
    return LogEvent(code, cluster, proc, clock.read(str(ad.get("EventTime")), line), ad, line)


def cpu_seconds(usage: str) -> int | None:
    """User and system time together, from text such as `Usr 0 00:03:11, Sys 0 00:00:37`."""
    parts = [map(int, part) for part in _USAGE.findall(usage)]
    if not parts:
        return None
    return sum(
        days * _DAY + hours * 3600 + minutes * 60 + rest for days, hours, minutes, rest in parts
    )


def _text(line: bytes) -> str:
    """A hold reason may quote any bytes. A log pasted from a page has non-breaking spaces."""
    return line.decode(errors="replace").replace("\xa0", " ")


def _too_long(name: str, line: int) -> InputError:
    return InputError(f"{name}:{line}: one event is over the limit of {MAX_EVENT_LINES:,} lines")


def _event(header: re.Match[str], body: list[str], line: int, clock: LogClock) -> LogEvent:
    code = int(header["code"])
    attributes: Ad = {}
    if code in (EventCode.SUBMIT, EventCode.EXECUTE, EventCode.NODE_EXECUTE):
        host = "SubmitHost" if code == EventCode.SUBMIT else "ExecuteHost"
        attributes[host] = header["title"].partition("host:")[2].strip()
    elif code in _REASONS and body:
        attributes[_REASONS[code]] = body[0].strip()
    columns: dict[str, int] = {}
    for row in body:
        text = row.strip()
        if text.startswith("Partitionable Resources"):
            columns = {word[0]: word.end() for word in _WORD.finditer(row.partition(":")[2])}
        elif columns and ":" in text:
            attributes.update(_resource_row(row, columns))
        elif facts := _FACTS.match(text):
            for name, fact in facts.groupdict().items():
                if fact is not None:
                    number = parse_number(fact)
                    attributes[name] = fact if number is None else number
        elif text.startswith("(1) Job was checkpointed"):
            attributes["Checkpointed"] = True
        elif assignment := _ASSIGNMENT.fullmatch(text):
            with suppress(ValueError):
                attributes[assignment[1]] = parse_value(assignment[2])
    time = clock.read(header["time"], line)
    return LogEvent(code, int(header["cluster"]), int(header["proc"]), time, attributes, line)


def _resource_row(row: str, columns: dict[str, int]) -> Ad:
    """A row of the table of resources. Beside empty cells, a number's place tells its column."""
    label, _, cells = row.partition(":")
    resource = label.partition("(")[0].strip()
    numbers = {word.end(): parse_number(word[0]) for word in _WORD.finditer(cells)}
    numbers = {end: number for end, number in numbers.items() if number is not None}
    titles = [title for title in _COLUMNS if title in columns]
    if len(numbers) < len(titles):
        titles = [min(titles, key=lambda title: abs(columns[title] - end)) for end in numbers]
    return {
        _COLUMNS[title].format(resource): number
        for title, number in zip(titles, numbers.values(), strict=False)
    }
