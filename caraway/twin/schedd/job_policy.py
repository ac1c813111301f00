"""Periodic and on-exit expressions, the system's and a job's own, and jobs that fail."""

from functools import lru_cache
from typing import NamedTuple

from caraway.condor.ads.ad import Value
from caraway.condor.classad import ClassAd, evaluate, examine
from caraway.condor.config import Config
from caraway.twin.clock import Clock
from caraway.twin.expressions import (
    as_integer,
    definitions_in,
    first_time,
    inputs_of,
    is_true,
    ticks_between,
)
from caraway.twin.schedd.behaviour import FIRST_REPORT
from caraway.twin.schedd.job_ads import JobAds
from caraway.twin.schedd.jobs import HELD, IDLE, RUNNING, Job
from caraway.twin.schedd.requests import OF_HISTORY, OF_SUBMITTER, expression_text
from caraway.twin.startd.slot import Interruption, Slot
from caraway.twin.startd.slot_ads import CLOCK, slot_ad

# HTCondor's hold codes.
_BY_USER, _JOB_POLICY, SUBMITTED_ON_HOLD, _SYSTEM_POLICY, _OUT_OF_RESOURCES = 1, 3, 15, 26, 34
_OUT_OF_MEMORY = 102
_HOLD_REASONS = {
    _BY_USER: "Held with condor_hold",
    6: "The job's program could not be started",
    12: "An output file could not be transferred",
    13: "An input file could not be transferred",
    SUBMITTED_ON_HOLD: "Submitted on hold",
}
HELD_AT_FIRST = Interruption("hold", _HOLD_REASONS[SUBMITTED_ON_HOLD], SUBMITTED_ON_HOLD)
# What is tried for a job of each status, in HTCondor's order.
_ACTIONS = {
    IDLE: ("Hold", "Remove"),
    RUNNING: ("Vacate", "Hold", "Remove"),
    HELD: ("Release", "Remove"),
}
_FAILED = Interruption("exit", code=1)
_RULE_PARTS = ("", "_REASON", "_SUBCODE")
_OUTCOMES = {
    "Vacate": Interruption("requeue"),
    "Hold": Interruption("hold"),
    "Release": Interruption("release"),
    "Remove": Interruption("remove"),
}


class _Rule(NamedTuple):
    action: str
    name: str
    condition: str
    reason: str
    subcode: str
    code: int

    def interruption(self, ad: ClassAd, now: int) -> Interruption:
        reason = evaluate(self.reason, ad, now=now)
        if not reason or not isinstance(reason, str):
            source = "system macro" if self.code == _SYSTEM_POLICY else "job attribute"
            reason = f"The {source} {self.name} expression '{self.condition}' evaluated to TRUE"
        subcode = as_integer(evaluate(self.subcode, ad, now=now))
        return _OUTCOMES[self.action]._replace(reason=reason, code=self.code, subcode=subcode)


class Plan(NamedTuple):
    """What happens to a job at `time`, if its status is the same then. None: look again."""

    time: float
    interruption: Interruption | None


class JobPolicy:
    """A job's ad is known ahead for as long as its status holds, so policies are planned."""

    def __init__(self, config: Config, clock: Clock, ads: JobAds) -> None:
        self._clock = clock
        self._ads = ads
        self._interval = config.integer("PERIODIC_EXPR_INTERVAL", "SCHEDD")
        self._system = {action: _system_rules(config, action) for action in _OUTCOMES}
        self._black_hole = config.text("SIM_BLACK_HOLE")
        hole = inputs_of([self._black_hole], definitions_in(CLOCK))
        self._hole_comes_and_goes = hole.clock
        self._is_hole = lru_cache(maxsize=4096)(self._evaluate_hole)
        self._black_hole_seconds = config.integer("SIM_BLACK_HOLE_SECONDS")
        knob = "CGROUP_MEMORY_LIMIT_POLICY"
        self._limits_memory = (config.text(knob, "STARTER") or "").lower() == "hard"
        self.watches_waiting = any(self._system.values())
        self.watches_running = self.watches_waiting or self._limits_memory or bool(self._black_hole)

    def plan_wait(self, job: Job) -> Plan | None:
        """For an idle or held job. The schedd walks its queue at a fixed interval."""
        rules = self._rules(job)
        if job.status == IDLE and not any(self._may_fire_idle(rule, job) for rule in rules):
            return None
        return self._plan_periodic(job, rules, origin=0, until=float("inf"))

    def plan_run(self, job: Job, slot: Slot, began: float, ends: float) -> Plan | None:
        """The starter's first report makes the shadow look at once, and its timer starts over."""
        failure = self._failure(job, slot, began, ends)
        until = failure.time if failure else ends
        return (
            self._plan_periodic(job, self._rules(job), int(began) + FIRST_REPORT, until) or failure
        )

    def on_exit(self, job: Job, exit_code: int) -> Interruption | None:
        """None if the job leaves the queue. Periodic rules go first, and see its final usage."""
        rules = [rule for rule in self._rules(job) if rule.action != "Vacate"]
        rules += filter(None, [_own_rule(job, "Hold", "OnExitHold")])
        if not rules and job.request.matching_ad.get("onexitremove") is None:
            return None
        now = self._clock.epoch()
        exited = job.request.behaviour.usage(now - job.current_start, ended=True)
        exited |= {"ExitCode": exit_code, "ExitBySignal": False}
        ad = ClassAd(self._ads.first(job, now) | exited)
        for rule in rules:
            if is_true(evaluate(rule.condition, ad, now=now)):
                return rule.interruption(ad, now)
        stays = evaluate("OnExitRemove", ad, now=now) == 0
        return Interruption("requeue") if stays else None

    def _rules(self, job: Job) -> list[_Rule]:
        rules: list[_Rule] = []
        for action in _ACTIONS[job.status]:
            if action != "Release" or (job.remarks or {}).get("HoldReasonCode") != _BY_USER:
                own = _own_rule(job, action, f"Periodic{action}")
                rules += [own, *self._system[action]] if own else self._system[action]
        return rules

    def _may_fire_idle(self, rule: _Rule, job: Job) -> bool:
        """Most rules are false of an idle job before they come to its times or its history."""
        if job.runs:
            return True
        verdict = examine(rule.condition, self._ads.as_submitted(job.request) | {"JobStatus": IDLE})
        asked = {name.lower() for name in verdict.missing}
        return verdict.holds or bool(verdict.unsettled or asked & (OF_HISTORY | OF_SUBMITTER))

    def _plan_periodic(
        self, job: Job, rules: list[_Rule], origin: int, until: float
    ) -> Plan | None:
        if not rules or self._interval <= 0:
            return None
        now, start = self._clock.now, self._clock.start
        inputs = inputs_of((rule.condition for rule in rules), job.request.definitions)
        lookahead = inputs.lookahead
        if job.status != RUNNING:  # Most soon start, so look further only as a wait goes on.
            lookahead = min(lookahead, 4 * (self._clock.epoch() - job.entered_status))
        horizon = int(now) + max(lookahead, self._interval)
        ticks = ticks_between(now, min(until, horizon + 1), self._interval, origin)
        changes = inputs.clock or job.status == RUNNING

        def firing(tick: int) -> Interruption | None:
            time = start + tick
            ad = ClassAd(self._ads.first(job, time))
            true = (rule for rule in rules if is_true(evaluate(rule.condition, ad, now=time)))
            return next((rule.interruption(ad, time) for rule in true), None)

        tick = first_time(firing, ticks if changes else ticks[:1], inputs.cyclic)
        if tick is not None:
            return Plan(tick, firing(tick))
        return Plan(horizon, None) if changes and horizon < until else None

    def _failure(self, job: Job, slot: Slot, began: float, ends: float) -> Plan | None:
        behaviour = job.request.behaviour
        soon = min(began + 1, ends)
        if behaviour.hold_code not in (0, SUBMITTED_ON_HOLD) and job.runs == 1:
            return Plan(soon, hold_of(job))
        if self._black_hole and self._is_hole(slot, began):
            return Plan(min(began + self._black_hole_seconds, ends), _FAILED)
        outgrown = max(began + behaviour.seconds_to_outgrow(slot.kind.memory), soon)
        if self._limits_memory and outgrown < ends:
            reason = (
                f"Error from {slot.name}: the job went over its {slot.kind.memory} MiB of memory"
            )
            return Plan(outgrown, Interruption("hold", reason, _OUT_OF_RESOURCES, _OUT_OF_MEMORY))
        if self._hole_comes_and_goes:  # and then takes the jobs that were running with it
            minutes = ticks_between(began, min(ends, began + 3600), 60, -self._clock.start)
            whole = slot.parent or slot
            return next((Plan(m, _FAILED) for m in minutes if self._is_hole(whole, m)), None)
        return None

    def _evaluate_hole(self, slot: Slot, time: float) -> bool:
        start = self._clock.start
        ad = slot_ad(slot, time, start)
        return is_true(evaluate(self._black_hole or "false", ad, now=start + int(time)))


def hold_of(job: Job) -> Interruption:
    """The hold that the workload has in store for the job."""
    behaviour = job.request.behaviour
    usual = _HOLD_REASONS.get(behaviour.hold_code, "Held as its workload says")
    return Interruption("hold", behaviour.hold_reason or usual, behaviour.hold_code)


def _own_rule(job: Job, action: str, name: str) -> _Rule | None:
    value: Value = job.request.matching_ad.get(name.lower())
    condition = "true" if value is True else expression_text(value)
    if condition is None:
        return None
    return _Rule(action, name, condition, f"{name}Reason", f"{name}SubCode", _JOB_POLICY)


def _system_rules(config: Config, action: str) -> list[_Rule]:
    base = f"SYSTEM_PERIODIC_{action.upper()}"
    knobs = [*(f"{base}_{name}" for name in config.items(f"{base}_NAMES", "SCHEDD")), base]
    rules = []
    for knob in knobs:
        condition, reason, subcode = (
            config.text(knob + part, "SCHEDD") or "undefined" for part in _RULE_PARTS
        )
        if condition.lower() not in ("undefined", "false"):
            rules.append(_Rule(action, knob, condition, reason, subcode, _SYSTEM_POLICY))
    return rules
