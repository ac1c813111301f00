"""Phrases that several findings use."""

from collections.abc import Iterable

from caraway.model.snapshots import QueueGroup
from caraway.state.rounds import own_name

MAX_NAMED = 3


def most_first(counts: Iterable[tuple[str, float]]) -> list[str]:
    """The few users with the largest counts, each as `alice (12)`."""
    totals: dict[str, float] = {}
    for name, number in counts:
        totals[own_name(name)] = totals.get(own_name(name), 0) + number
    ranked = sorted(totals.items(), key=lambda each: (-each[1], each[0]))
    return [f"{name} ({number:,.0f})" for name, number in ranked[:MAX_NAMED] if number > 0]


def example_job(group: QueueGroup) -> str:
    """To begin a sentence."""
    return f"Job {group.jobs[0]}" if group.jobs else "One of them"


def first_jobs(groups: Iterable[QueueGroup]) -> list[str]:
    return [job for group in groups for job in group.jobs[:1]][:MAX_NAMED]
