"""The schedd's DaemonCore statistics, fed by a cost model of its work."""

from collections import defaultdict
from itertools import compress
from typing import NamedTuple

from caraway.condor.ads.ad import Ad
from caraway.model.activities import DETAIL
from caraway.twin.clock import TICK, Clock, Timer
from caraway.twin.stats.ring import RingBuffer, Window, bookkeeping_levels
from caraway.twin.stats.settings import Detail

_SUMS = {
    "DCSelectWaittime": 1,
    "DCSocketRuntime": 1,
    "DCTimerRuntime": 1,
    "DCSockMessages": 1,
    "DCPumpCycleCount": 2,
    "DCPumpCycleSum": 2,
}
_WAIT, _SOCKET, _TIMER, _MESSAGES, _PASSES, _ELAPSED = range(len(_SUMS))
_CHANGING = (
    _SUMS
    | {f"Recent{name}": level for name, level in _SUMS.items()}
    | bookkeeping_levels("DC")
    | {"DCCommands": 1, "DCPumpCycleAvg": 2, "RecentDCPumpCycleAvg": 2}
)
# The simulated schedd gets no signals and has no pipes or UDP backlog.
_CONSTANT: Ad = {"DCUdpQueueDepth": 0, "DCUdpQueueDepthPeak": 0} | {
    prefix + name: 0
    for name in ("DCSignals", "DCSignalRuntime", "DCPipeMessages", "DCPipeRuntime")
    for prefix in ("", "Recent")
}
_PAYLOAD = "DCSocket_DaemonCoreHandleReqPayloadReadyRuntime"
_RECOUNT = "DCTimer_timeoutRuntime"


class Command(NamedTuple):
    """A command as a real schedd counts it, and the handler and user that it times it by."""

    name: str
    handler: str
    user: str = ""


SUBMISSION = Command("QMGMT_WRITE_CMD", "handle_q")
SHADOW_UPDATE = SUBMISSION._replace(user="condor@child")
NEGOTIATION = Command("NEGOTIATE", "negotiate", "negotiator-side@matchsession")
AD_QUERY = Command("QUERY_SCHEDD_ADS", "command_query_ads", "unauthenticated@unmapped")


class DaemonStats:
    """Ticks on its own timer only. Work that does not fit the time passed stays as a backlog."""

    def __init__(self, clock: Clock, window: Window, detail: Detail) -> None:
        self._clock = clock
        self._ring = RingBuffer(len(_SUMS), window, clock.epoch())
        self._mask = detail.mask(_CHANGING)
        self._off = not any(self._mask)
        self.constant: Ad = dict(
            compress(_CONSTANT.items(), detail.mask(dict.fromkeys(_CONSTANT, 1)))
        )
        self._settled = clock.now
        self._socket_work = self._timer_work = self._cpu_percent = self._waited_by_tick = 0.0
        self._times_handlers = detail.wanted is None or any(
            name.startswith((DETAIL, "DIAG_", "DCCommand_", _PAYLOAD, _RECOUNT))
            for name in detail.wanted
        )
        self._has_probes = self._times_handlers and detail.level >= 2
        self._counts = {each.name: 0 for each in (SUBMISSION, NEGOTIATION, AD_QUERY)}
        # By command, the seconds that are part of `_socket_work`, and those that are done.
        self._backlog: defaultdict[Command, float] = defaultdict(float)
        self._handled: dict[str, float] = {}
        self.timer = Timer(clock, self._tick, TICK)
        self.timer.set_in(window.quantum)

    def handle_message(self, command: Command, seconds: float) -> None:
        self._socket_work += seconds
        if self._times_handlers:
            self._backlog[command] += seconds
            self._counts[command.name] += 1
        totals = self._ring.totals
        totals[_MESSAGES] += 1
        totals[_PASSES] += 1

    def handle_timer(self, seconds: float) -> None:
        self._timer_work += seconds
        self._ring.totals[_PASSES] += 1

    def publish(self, ad: Ad) -> None:
        self._settle()
        totals, recent = self._ring.totals, self._ring.recent()
        bookkeeping = self._ring.bookkeeping()
        ad["DaemonCoreDutyCycle"] = _duty_cycle(totals)
        ad["RecentDaemonCoreDutyCycle"] = _duty_cycle(recent)
        ad["MonitorSelfTime"] = self._ring.last_tick
        ad["MonitorSelfAge"] = bookkeeping[0]
        ad["MonitorSelfCPUUsage"] = self._cpu_percent
        if self._has_probes:
            ad[_PAYLOAD], ad[_RECOUNT] = totals[_SOCKET], totals[_TIMER]
            ad.update({f"DCCommand_{name}": count for name, count in self._counts.items()})
        if self._off:
            return
        values = (
            *totals,
            *recent,
            *bookkeeping,
            totals[_MESSAGES],
            totals[_ELAPSED] / max(totals[_PASSES], 1),
            recent[_ELAPSED] / max(recent[_PASSES], 1),
        )
        ad.update(compress(zip(_CHANGING, values, strict=True), self._mask))

    def publish_handlers(self, ad: Ad) -> None:
        """Only a direct reply has these. Call it after `publish`."""
        ad.update(self._handled)

    def _tick(self) -> None:
        self._settle()
        quantum, waited = self._ring.window.quantum, self._ring.totals[_WAIT]
        self._cpu_percent = max(0.0, 100 * (1 - (waited - self._waited_by_tick) / quantum))
        self._waited_by_tick = waited
        self._ring.tick(self._clock.epoch())
        self.timer.set_in(quantum)

    def _settle(self) -> None:
        """Divide the time since the last call between working and waiting."""
        elapsed = self._clock.now - self._settled
        self._settled = self._clock.now
        timer = min(self._timer_work, elapsed)
        socket = min(self._socket_work, elapsed - timer)
        if self._backlog and socket:
            self._work_off(socket / self._socket_work)
        self._timer_work -= timer
        self._socket_work -= socket
        totals = self._ring.totals
        totals[_TIMER] += timer
        totals[_SOCKET] += socket
        totals[_WAIT] += elapsed - timer - socket
        totals[_ELAPSED] += elapsed

    def _work_off(self, part: float) -> None:
        for command, seconds in self._backlog.items():
            name = f"DIAG_CCS{command.user}_{command.handler}"
            self._handled[name] = self._handled.get(name, 0) + part * seconds
            self._backlog[command] -= part * seconds
        if part == 1:
            self._backlog.clear()


def _duty_cycle(sums: list[float]) -> float:
    return max(0.0, 1 - sums[_WAIT] / sums[_ELAPSED]) if sums[_ELAPSED] else 0.0
