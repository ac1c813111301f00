"""Whether and where jobs could run, before they are submitted."""

import getpass
from collections.abc import Iterator

from caraway.condor.ads.ad import Ad
from caraway.condor.config import Config
from caraway.errors import InputError
from caraway.ingest.queue_groups import QueueGrouper
from caraway.model.history import History
from caraway.model.snapshots import QueueSnapshot
from caraway.text.counts import some_of
from caraway.text.source import Source
from caraway.why.explainer import Explainer
from caraway.why.report import WhyReport, explain_groups, state_of, what_is_lacking
from caraway.why.selection import submitters_meant
from caraway.why.submit.dry_run import dry_run_jobs, is_dry_run
from caraway.why.submit.submit_file import submit_file_jobs

_MACHINES_NAMED = 3


def why_submit(
    history: History,
    pool: str,
    source: Source,
    user: str = "",
    at: int | None = None,
    *,
    config: Config | None = None,
    machine: str = "",
) -> WhyReport:
    """`source` is a submit file, or what condor_submit -dry-run printed for one.

    The jobs join the end of `user`'s line, who is by default whoever asks.
    """
    state = state_of(history, pool, at, config)
    if not state.queues.queues:
        state = state.as_of("slots")
    if state.queue_machines is None:
        raise InputError(f"{pool} has no stored slots; import the output of condor_status -any -l")
    queues = state.queues.queues
    user = _with_domain(user.strip() or getpass.getuser(), queues)
    mine = (q for q in queues if submitters_meant(user, {group.submitter for group in q.groups}))
    queue = next(mine, queues[0] if queues else QueueSnapshot("", state.time, ()))
    jobs = dry_run_jobs(source) if is_dry_run(source) else submit_file_jobs(source, user)
    grouper = QueueGrouper()
    for ad in _as_queued(jobs, user, queue.time):
        grouper.add_group(ad)
    groups = [group._replace(since=None) for group in grouper.snapshot("", queue.time).groups]
    if not groups:
        raise InputError(f"{source.name} queues no job", option="submit")
    explainer, found = Explainer(state, [(queue, group) for group in groups]), []
    for group in groups:
        places = {} if machine else explainer.places(group)
        names = places.get("machines")
        where = f" It could run on {some_of(names, _MACHINES_NAMED)}." if names else ""
        found += [
            each._replace(summary=each.summary + where, evidence=each.evidence | places)
            for each in explain_groups(explainer, [group], machine)
        ]
    notes = ["the schedd's own job transforms and submit requirements are not applied"]
    return WhyReport(state.queues.read, found, [*notes, *what_is_lacking(state)])


def _with_domain(user: str, queues: list[QueueSnapshot]) -> str:
    """Their jobs in the queue have it, and so probably do the others'."""
    names = {group.submitter for queue in queues for group in queue.groups}
    example = min(submitters_meant(user, names) or names, default="")
    return user if "@" in user else user + "".join(example.partition("@")[1:])


def _as_queued(jobs: Iterator[tuple[Ad, int]], user: str, time: int) -> Iterator[Ad]:
    for ad, count in jobs:
        own: Ad = {"Owner": user.partition("@")[0], "User": user, "QDate": time}
        rest = {name: value for name, value in ad.items() if name not in ("ClusterId", "ProcId")}
        yield rest | own | {"JobCount": count}
