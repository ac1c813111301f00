"""It waits for a job router, a grid system or a pool that it flocks to."""

from caraway.condor.ads.ad import figure
from caraway.state.last_seen import whole_snapshots
from caraway.state.schedds import GRID_UNIVERSE
from caraway.why.explanation import Reason
from caraway.why.waiting import Waiting
from caraway.why.wording import shortened


def handed_over(waiting: Waiting) -> Reason | None:
    job = waiting.job
    if waiting.universe == GRID_UNIVERSE:
        status = job.text("gridjobstatus")
        summary = "It is a grid universe job, which waits in another system"
        summary += f", where its status is {shortened(status)}." if status else "."
        remedy = "See it with condor_q -grid, and ask that system why it waits."
        return Reason("elsewhere", summary, remedy, "unknown")
    if waiting.is_routed:
        copy = job.text("routedtojobid")
        summary = "A job router has taken it, and this pool no longer matches it."
        remedy = f"Ask why its routed copy{copy and f', {shortened(copy)},'} waits."
        return Reason("elsewhere", summary, remedy, "unknown")
    return None


def other_pools(waiting: Waiting) -> Reason | None:
    if waiting.pool.machine:
        return None
    if _is_only_an_entrance(waiting):
        summary = (
            "This pool has neither machines nor a negotiator, as a compute entrypoint has none. "
            "The job waits for a job router, or for another pool."
        )
        remedy = "An administrator can see which routes take it with condor_job_router_info."
        return Reason("elsewhere", summary, remedy, "unknown")
    if waiting.matches_nothing and (pools := flocks_to(waiting)):
        summary = f"No slot of this pool suits it, so it waits for {pools}."
        remedy = "Ask there, with condor_q -better-analyze -pool, or have Caraway watch that pool."
        return Reason("elsewhere", summary, remedy, "unknown")
    return None


def flocks_to(waiting: Waiting) -> str:
    """The other pools in words, or nothing."""
    schedd = waiting.schedd
    names = waiting.job.text("flockto")
    if names := names or waiting.pool.constraints.knob("schedd", schedd.name, "FLOCK_TO"):
        return f"{shortened(names)}, to which it flocks"
    return "a pool that its schedd flocks to" if figure(schedd.ad, "TotalFlockedJobs") else ""


def _is_only_an_entrance(waiting: Waiting) -> bool:
    """Files that lack these daemons show so only if they list the whole pool."""
    state = waiting.state
    if waiting.slots.empty.table.size or state.negotiators or state.negotiator_stop:
        return False
    is_whole = state.is_polled or whole_snapshots(state)
    return bool(is_whole and state.schedds and not state.accounts and not waiting.gone)
