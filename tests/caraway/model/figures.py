"""A job's totals, summed plainly from its runs."""


def core_seconds(job):
    return sum(run.seconds * run.resources.cpus for run in job.counted_runs)


def goodput_core_seconds(job):
    return sum(run.committed * run.resources.cpus for run in job.counted_runs)


def gpu_seconds(job):
    return sum(run.seconds * run.resources.gpus for run in job.counted_runs)
