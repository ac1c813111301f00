"""How often a job has been given a slot in vain."""

from caraway.model.jobs.attributes import JobAttributes

ATTEMPT_ATTRIBUTES = ("NumShadowStarts", "NumJobStarts", "NumHolds")

# Fewer are ordinary bad luck, such as a machine that left at that moment.
_LEAST_FAILURES = 3


def failed_starts(job: JobAttributes) -> int:
    """0 unless most of several attempts failed. One that ended in a hold has been seen to."""
    attempts, starts, holds = (job.whole(name.lower()) or 0 for name in ATTEMPT_ATTRIBUTES)
    is_failing = attempts - starts - holds >= max(_LEAST_FAILURES, 2 * starts)
    return attempts - starts if is_failing else 0
