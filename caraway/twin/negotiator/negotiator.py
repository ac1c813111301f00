"""The negotiator: when its cycles run, and when it tells the pool collector about them."""

from collections import deque
from collections.abc import Hashable

from caraway.condor.ads.ad import Ad
from caraway.condor.classad import evaluate
from caraway.twin.clock import CYCLE, LAST, NEGOTIATOR_PUSH, Timer
from caraway.twin.collector import HOST, PoolCollector, daemon_ad
from caraway.twin.environment import Environment
from caraway.twin.expressions import is_true
from caraway.twin.fairshare.accountant import BEST_PRIORITY, Accountant, Record
from caraway.twin.fairshare.accounting_ads import numbered_ad, unmatched_ads
from caraway.twin.fairshare.groups import GroupTree
from caraway.twin.matching import Matching
from caraway.twin.negotiator.cycle_timing import CycleTiming
from caraway.twin.negotiator.group_rounds import GroupRounds
from caraway.twin.negotiator.limits import ConcurrencyLimits
from caraway.twin.negotiator.matchmaking import Bidder, Matchmaker, Policy, prefetch, shares_of
from caraway.twin.negotiator.preemption import Preemption
from caraway.twin.negotiator.ranks import Ranks
from caraway.twin.negotiator.stalemate import Stalemate, find_stalemate
from caraway.twin.spec import InitialAccount
from caraway.twin.startd.slots import Slots
from caraway.twin.stats.cycle_stats import Cycle, CycleStats, publish_cycles

NAME = f"negotiator@{HOST}"


class Negotiator:
    def __init__(
        self,
        env: Environment,
        slots: Slots,
        collector: PoolCollector,
        matching: Matching,
        retire: bool,
    ) -> None:
        """`retire` says that some slots grant their jobs retirement time."""
        config, clock = env.config, env.clock
        self._slots = slots
        self._collector = collector
        self._env = env
        self._clock = clock
        self.tree = tree = GroupTree(config, env.notes)
        self.accountant = Accountant(config, tree, clock.start)
        self._matching = matching
        ranks = Ranks(config, slots.fleet, matching)
        preemption = Preemption(env, slots, self.accountant, ranks, retire)
        self._policy = Policy(config, ranks, preemption, ConcurrencyLimits(config, env.notes))
        self._constraint = config.text("NEGOTIATOR_SUBMITTER_CONSTRAINT", "NEGOTIATOR")
        self._timing = CycleTiming(config, env.jitter)
        has_groups = len(tree.groups) > 1
        self._rounds = GroupRounds(env, slots, tree, self.accountant) if has_groups else None
        self._push_interval = config.integer("NEGOTIATOR_UPDATE_INTERVAL", "NEGOTIATOR")
        self._push_after_cycle = config.boolean("NEGOTIATOR_UPDATE_AFTER_CYCLE", "NEGOTIATOR")
        self._advertise = config.boolean("NEGOTIATOR_ADVERTISE_ACCOUNTING", "NEGOTIATOR")
        self._exact_period = config.boolean("SIM_EXACT_CYCLE_PERIOD")
        length = config.integer("NEGOTIATION_CYCLE_STATS_LENGTH", "NEGOTIATOR")
        self._cycles: deque[Cycle] = deque(maxlen=length)
        self._duty: deque[tuple[float, float]] = deque([(0.0, 0.0)])  # time, seconds busy by then
        self._identity = daemon_ad("Negotiator", NAME, HOST, clock.start)
        self._pushes = self._finished = 0
        self._last_end: int | None = None
        self._began = self._earliest = 0.0
        self._in_cycle = True  # so that the first push waits for the first cycle
        self._rescheduled = self._reconfig_waits = False
        self._push_waits = True
        self._live_ad: Ad | None = None
        self._unmatched: list[Ad] | None = []
        self._stalemate: Stalemate | None = None
        self._active: list[Record] = []
        self._accounting_due: int | None = None
        self._may_repeat = self._policy.considers_claimed and not (
            self.accountant.deletes_records or retire or self._constraint
        )
        self._pusher = Timer(clock, self._push, NEGOTIATOR_PUSH)
        self._starter = Timer(clock, self._start_cycle, CYCLE)
        self._starter.set(0)

    def reschedule(self) -> None:
        """A request during a cycle is read once that has ended."""
        if not self._rescheduled and not self._in_cycle:
            self._starter.set(max(self._clock.now, self._earliest))
        self._rescheduled = True

    def reconfig(self) -> None:
        self._reconfig_waits = self._in_cycle
        if not self._in_cycle:
            self._send_accounting()
            now = self._clock.epoch()
            self._identity = self._identity | {"DaemonLastReconfigTime": now}
            self.accountant.update(now)
            self._push()

    def query(self) -> Ad | None:
        """The ad as of the latest cycle, whether or not the pool collector has it yet."""
        if self._live_ad is None and self._last_end is not None:
            self._live_ad = self._ad(self._last_end)
        return self._live_ad

    def open_account(self, account: InitialAccount) -> None:
        record = self.accountant.record(self._env.with_domain(account.submitter))
        record.real_priority = max(account.real_priority, BEST_PRIORITY)
        record.floor, record.ceiling = account.floor, account.ceiling
        self._may_repeat &= not record.floor and record.ceiling < 0

    def userprio(self) -> Ad:
        return numbered_ad(self.accountant) | self._policy.limits.attributes()

    def unmatched_accounting_ads(self) -> list[Ad]:
        """The records that only `condor_userprio -allusers` shows, as of the latest cycle."""
        if self._unmatched is None:
            self._unmatched = unmatched_ads(self.accountant, self._accounting_stamp())
        return self._unmatched

    def mean_period(self) -> float | None:
        if self._last_end is None or self._finished < 2:
            return None
        return (self._last_end - self._clock.start) / (self._finished - 1)

    def _start_cycle(self) -> None:
        self._in_cycle, self._rescheduled = True, False
        self._began = self._clock.now
        if self._stalemate and self._stalemate.holds(self._began, self._pool_state()):
            self._repeat(self._stalemate)
        else:
            self._negotiate()

    def _pool_state(self) -> Hashable:
        """While nothing is matched, every change to slots or submitter ads moves one of these."""
        self._slots.catch_up()
        slots = self._slots.claimed, self._slots.changes
        return self._env.ledger.submitted, self._collector.demand_changes, slots

    def _negotiate(self) -> None:
        accountant, now = self.accountant, self._clock.epoch()
        self._send_accounting()
        matchmaker = Matchmaker(self._clock, self._slots, self._policy, accountant)
        accountant.update(now)
        accountant.reconcile(self._slots.holders.values())
        bidders = []
        for ad in self._collector.submitters_with_jobs():
            if self._constraint and not is_true(evaluate(self._constraint, ad.ad(), now=now)):
                continue
            record = accountant.record(ad.name)
            bidders.append(Bidder(ad, record, accountant.priority(record)))
        if self._env.jitter.guesses:
            bidders.sort(key=lambda bidder: self._env.jitter.place(bidder.ad.name))
        self._active = [bidder.record for bidder in bidders]
        self._stalemate = None
        if self._rounds:
            self._rounds.negotiate(matchmaker, bidders)
        else:
            matchmaker.divide(bidders.copy())
            if self._may_repeat and not self._time_matters():
                self._stalemate = find_stalemate(matchmaker, bidders, self._pool_state())
        self._clock.at(matchmaker.now, self._end_cycle, matchmaker.finish(), LAST)

    def _time_matters(self) -> bool:
        """Whether the same slots and requests could give another cycle, or other job ads."""
        policy = self._policy
        return self._matching.reads_clock or policy.preemption.possible or policy.limits.any_seen()

    def _repeat(self, stalemate: Stalemate) -> None:
        """Shares and accounting ads are worked out only if someone can see them."""
        end = self._began + stalemate.seconds
        is_seen = end >= self._collector.next_read_time()
        if is_seen:
            self._send_accounting()
        self.accountant.update(self._clock.epoch())
        if is_seen:
            self._update_shares(stalemate)
        for requests in stalemate.prefetches:
            prefetch(requests)
        self._clock.at(end, self._end_cycle, stalemate.stats, LAST)

    def _update_shares(self, stalemate: Stalemate) -> None:
        for bidder in stalemate.bidders:
            bidder.priority = self.accountant.priority(bidder.record)
        for record, share in shares_of(stalemate.bidders).items():
            record.share, record.limit = share, share * stalemate.pie

    def _end_cycle(self, stats: CycleStats) -> None:
        now, end = self._clock.now, self._clock.epoch()
        start = self._clock.start + int(self._began)
        self._cycles.appendleft(Cycle(start, end, self._last_end, stats))
        self._last_end = end
        self._finished += 1
        self._in_cycle = False
        self._live_ad = self._unmatched = None
        self._count_duty(now)
        self._earliest, unprompted = self._timing.after(self._began, now)
        self._starter.set(max(self._earliest if self._rescheduled else unprompted, now))
        self._accounting_due = end
        if not self._stalemate or self._starter.due >= self._collector.next_read_time():
            self._send_accounting()
        if self._reconfig_waits:
            self.reconfig()
        elif self._push_after_cycle or self._push_waits:
            self._push()

    def _count_duty(self, now: float) -> None:
        duty = self._duty
        duty.append((now, duty[-1][1] + now - self._began))
        oldest = int(now) - self._env.stats_settings.daemon_window.published_seconds
        while len(duty) > 2 and int(duty[1][0]) <= oldest:
            duty.popleft()

    def _push(self) -> None:
        self._push_waits = self._in_cycle
        if not self._in_cycle:
            self._pushes += 1
            self._collector.update(self._ad(self._clock.epoch()))
            self._pusher.set_in(self._push_interval)

    def _ad(self, time: int) -> Ad:
        (since, busy_before), (until, busy) = self._duty[0], self._duty[-1]
        ad = self._identity | {
            "MyCurrentTime": time,
            "LastHeardFrom": time,
            "UpdateSequenceNumber": self._pushes,
            "DaemonCoreDutyCycle": busy / until if until else 0.0,
            "RecentDaemonCoreDutyCycle": (busy - busy_before) / (until - since) if until else 0.0,
        }
        publish_cycles(ad, self._cycles, self._exact_period)
        return ad

    def _accounting_stamp(self) -> Ad:
        updated = self.accountant.last_update
        return {"MyType": "Accounting", "NegotiatorName": NAME, "LastUpdate": updated}

    def _send_accounting(self) -> None:
        """Send the latest cycle's accounting ads, if that is still to be done."""
        sent, self._accounting_due = self._accounting_due, None
        if sent is None:
            return
        if self._stalemate:
            self._update_shares(self._stalemate)
        if self._advertise:
            accountant, stamp = self.accountant, self._accounting_stamp()
            records = [*accountant.groups.values(), *[r for r in self._active if r.ever_matched]]
            self._collector.accounting.update(accountant, records, stamp, sent)
