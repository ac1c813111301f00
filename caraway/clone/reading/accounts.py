"""The accountant at a period's start: priorities, factors, floors, ceilings and the group tree."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from statistics import median

import numpy as np

from caraway.clone.figures import Period
from caraway.clone.reading.settings import CloneSettings
from caraway.condor.ads.ad import Ad, figure
from caraway.model.history import History
from caraway.model.samples import Samples
from caraway.state import PoolState
from caraway.state.quotas import is_group, is_share
from caraway.state.rounds import ROOT_GROUP, sender_of
from caraway.text.counts import count_of
from caraway.text.source import Source
from caraway.twin.fairshare.accountant import BEST_PRIORITY, Accountant
from caraway.twin.fairshare.groups import GroupTree, quota_knob
from caraway.twin.spec import InitialAccount

_USAGE = "WeightedAccumulatedUsage"
_ATTRIBUTES = (
    *("Priority", "PriorityFactor", "Floor", "Ceiling", "IsAccountingGroup", "LastUpdate", _USAGE),
    *("ConfigQuota", "SubtreeQuota", "EffectiveQuota"),
)
_SURPLUS_KNOBS = {"byquota": "GROUP_ACCEPT_SURPLUS", "regroup": "GROUP_AUTOREGROUP"}
# What can be part of a knob's name.
_GROUP_NAME = re.compile(r"[A-Za-z0-9_.]{1,200}")
_SAMPLED_SECONDS = 3600
_LEAST_UPDATES = 5
# Past usage is summed in this many slices, of half a half-life each.
_SLICES = 12


class PastAccounts:
    """The records of the groups and of these submitters, by the negotiator that has the most."""

    def __init__(
        self, history: History, pool: str, period: Period, submitters: Collection[str]
    ) -> None:
        self._history, self._pool, self._start = history, pool, period[0]
        self._is_polled = PoolState(history, pool).is_polled
        self._submitters = submitters
        spans = history.name_spans(pool, "accounting")
        if self._is_polled:
            spans = {name: span for name, span in spans.items() if span[0] <= period[1]}
        senders = Counter(map(sender_of, spans)).most_common(1)
        ads = history.latest_ads(pool, "accounting", with_gone=True)
        newest = {each.name: each.ad for each in ads}
        self._samples: dict[str, Samples] = {}
        self._ads: dict[str, Ad] = {}
        for stored, (first, last) in spans.items():
            name = stored.partition("/")[0]
            if sender_of(stored) != senders[0][0] or ("@" in name and name not in submitters):
                continue
            # The samples nearest to the start, since settings may have changed by the end.
            since = min(max(first, self._start), last)
            until = min(since + _SAMPLED_SECONDS, max(since, period[1]))
            samples = history.read(pool, "accounting", stored, _ATTRIBUTES, since, until)
            before = history.read(
                pool, "accounting", stored, _ATTRIBUTES, since, since, lead_in=True
            )
            if len(before):
                self._samples[name] = samples
                values = {k: float(v[0]) for k, v in before.columns.items() if not np.isnan(v[0])}
                policy = newest.get(stored, {}).get("SurplusPolicy")
                time = float(before.times[0])
                self._ads[name] = {**values, "SurplusPolicy": policy, "Time": time}
                # All quotas are 0 until a cycle has had both jobs and slots.
                received = np.fmax.reduce(samples["SubtreeQuota"], initial=0)
                self._ads[name]["SubtreeQuota"] = float(received)

    def infer_half_life(self, settings: CloneSettings) -> None:
        """Between two updates a priority goes part of the way to the mean usage."""
        estimates: list[float] = []
        for name in self._samples.keys() & self._submitters:
            samples = self._samples[name]
            with np.errstate(all="ignore"):
                real = samples["Priority"] / samples["PriorityFactor"]
                seconds = np.diff(samples["LastUpdate"])
                used = np.diff(samples[_USAGE]) / seconds
                lives = -seconds / np.log2((real[1:] - used) / (real[:-1] - used))
            sound = (real[1:] > BEST_PRIORITY) & (used >= 0) & (lives > 0) & np.isfinite(lives)
            estimates += lives[sound].tolist()
        if len(estimates) >= _LEAST_UPDATES:
            found, default = median(estimates), settings.number("PRIORITY_HALFLIFE")
            value = default if abs(found / default - 1) < 0.02 else float(f"{found:.3g}")
            why = f"from {len(estimates):,} changes of a priority"
            settings.set("PRIORITY_HALFLIFE", value, "inferred", why)

    def infer_groups(self, settings: CloneSettings) -> None:
        if settings.is_given("GROUP_NAMES"):
            return
        groups = {name: ad for name, ad in self._ads.items() if is_group(ad) and name != ROOT_GROUP}
        groups = {name: ad for name, ad in groups.items() if _GROUP_NAME.fullmatch(name)}
        if not groups:
            if not self._ads and any("." in n.partition("@")[0] for n in self._submitters):
                text = "no quotas, as no accounting ads are stored; give the pool's config if it"
                settings.note("assumed", "Groups", f"{text} has some")
            return
        settings.set("GROUP_NAMES", ", ".join(groups))
        for shown, knob in _SURPLUS_KNOBS.items():
            _set_for_groups(
                settings, knob, {n: ad["SurplusPolicy"] == shown for n, ad in groups.items()}
            )
        quotas = []
        for name, ad in groups.items():
            quota = figure(ad, "ConfigQuota") or 0
            settings.set(quota_knob(name, not is_share(ad)), quota)
            policy = ad["SurplusPolicy"] in _SURPLUS_KNOBS
            factor = figure(ad, "PriorityFactor")
            if factor and factor != self._root_factor(settings):
                settings.set(f"GROUP_PRIO_FACTOR_{name}", factor, "known", "from its ad")
            quotas.append(f"{name} {quota:g}{' with surplus' if policy else ''}")
        settings.note("known", "Groups", f"quotas from the accounting ads: {', '.join(quotas)}")

    def setfactors(
        self, settings: CloneSettings, configs: Sequence[Source]
    ) -> tuple[tuple[str, float], ...]:
        """Those that the config would not give, so that a change to it reaches the others."""
        if (root := self._root_factor(settings)) != settings.number("DEFAULT_PRIO_FACTOR"):
            settings.set("DEFAULT_PRIO_FACTOR", root, "known", "from the accounting ads")
        config = settings.config(configs)
        accountant, found = Accountant(config, GroupTree(config), 0), []
        for name in sorted(self._ads.keys() & self._submitters):
            factor = figure(self._ads[name], "PriorityFactor")
            if (
                factor
                and factor > 0
                and factor != accountant.configured_factor(accountant.record(name))
            ):
                found.append((name, factor))
        if found:
            settings.note("known", "Priorities", f"factors that were set: {len(found):,}")
        return tuple(found)

    def initial_accounts(self, settings: CloneSettings) -> tuple[InitialAccount, ...]:
        half_life = settings.number("PRIORITY_HALFLIFE")
        recorded: dict[str, float] = {}
        for name in self._ads.keys() & self._submitters:
            ad = self._ads[name]
            age = self._start - (figure(ad, "Time") or 0)
            priority, factor = figure(ad, "Priority"), figure(ad, "PriorityFactor")
            # A later sample would tell of the jobs that have started since.
            if age >= 0 and priority and factor:
                recorded[name] = priority / factor * 0.5 ** (age / half_life)
        missing = set(self._submitters) - recorded.keys()
        # Where the accountant was being sampled, it has no record of one who had used nothing.
        is_new = self._is_polled and recorded
        used = self._from_usage(half_life) if missing and not is_new else {}
        worked_out = {name: used[name] for name in missing & used.keys()}
        for count, basis, text in (
            (len(recorded), "known", "from the accounting ads at the start"),
            (len(worked_out), "inferred", "from what their jobs had used before"),
            (len(missing) - len(worked_out), "assumed", "taken to have used nothing before"),
        ):
            if count:
                whose = count_of(count, "submitter")
                settings.note(basis, "Priorities", f"{whose}, {text}")  # type: ignore[arg-type]
        priorities = worked_out | recorded
        accounts = (self._initial_account(name, priorities) for name in sorted(self._submitters))
        return tuple(each for each in accounts if each != InitialAccount(each.submitter))

    def _initial_account(self, name: str, priorities: dict[str, float]) -> InitialAccount:
        ad = self._ads.get(name, {})
        priority = max(round(priorities.get(name, 0), 6), BEST_PRIORITY)
        floor, ceiling = figure(ad, "Floor") or 0, figure(ad, "Ceiling") or -1
        return InitialAccount(name, priority, max(int(floor), 0), max(int(ceiling), -1))

    def _root_factor(self, settings: CloneSettings) -> float:
        root = figure(self._ads.get(ROOT_GROUP, {}), "PriorityFactor")
        return root or settings.number("DEFAULT_PRIO_FACTOR")

    def _from_usage(self, half_life: float) -> dict[str, float]:
        priorities: defaultdict[str, float] = defaultdict(float)
        length = max(int(min(half_life, 2**31) / 2), 1)
        for place in range(_SLICES):
            end = self._start - place * length
            weight = 0.5 ** (place * length / half_life) * (1 - 0.5 ** (length / half_life))
            table = self._history.usage(self._pool, "submitter", end - length, end)
            for name, usage in table.totals().items():
                if usage.core_seconds:
                    priorities[name] += usage.core_seconds / length * weight
        return priorities


def _set_for_groups(settings: CloneSettings, knob: str, wanted: dict[str, bool]) -> None:
    """By the pool's own knob where most groups agree, so that a what-if's change to it acts."""
    usual = 2 * sum(wanted.values()) > len(wanted)
    if settings.is_given(knob):
        usual = settings.given.boolean(knob, "NEGOTIATOR")
    elif usual:
        settings.set(knob, "true")
    for group, value in wanted.items():
        if value != usual:
            settings.set(f"{knob}_{group}", str(value).lower())
