"""The schedd's own attributes, and what is derived from them."""

from caraway.model.metrics.metric import Metric, declare

SCHEDD = ("schedd",)

_COUNTERS = declare(
    SCHEDD,
    "counter",
    ("JobsSubmitted", "jobs", "Jobs submitted"),
    ("JobsStarted", "jobs", "Jobs started for the first time"),
    ("JobsCompleted", "jobs", "Jobs that ran to their end, with any exit status"),
    ("JobsExited", "jobs", "Runs that ended, for any reason"),
    ("JobsExitedNormally", "jobs", "Runs whose job exited by itself, with any status"),
    ("JobsExitedAndClaimClosing", "jobs", "Jobs completed on a claim that takes no more"),
    ("JobsExitException", "jobs", "Runs ended by a shadow exception"),
    ("JobsExecFailed", "jobs", "Runs whose shadow could not start"),
    ("JobsKilled", "jobs", "Running jobs that were removed or killed"),
    ("JobsNotStarted", "jobs", "Runs that ended before the job began"),
    ("JobsCheckpointed", "jobs", "Runs that ended with a checkpoint"),
    ("JobsCoredumped", "jobs", "Runs that ended with a core dump"),
    ("JobsCoolDown", "jobs", "Runs after which the job had to cool down"),
    ("JobsShouldHold", "jobs", "Runs that ended with the job put on hold"),
    ("JobsShouldRemove", "jobs", "Runs that ended with the job removed by policy"),
    ("JobsShouldRequeue", "jobs", "Runs that ended with the job idle again, as on eviction"),
    ("JobsMissedDeferralTime", "jobs", "Runs that came too late for their deferral time"),
    ("JobsShadowNoMemory", "jobs", "Runs whose shadow had too little memory"),
    ("JobsDebugLogError", "jobs", "Runs whose shadow could not write its log"),
    ("JobsAccumTimeToStart", "s", "Time that started jobs had waited since submission"),
    ("JobsAccumRunningTime", "s", "Time in runs that completed, checkpointed or were requeued"),
    ("JobsAccumBadputTime", "s", "Time in runs that were killed, held or failed"),
    ("JobsAccumExceptionalBadputTime", "s", "Time in runs lost to a shadow failure"),
    ("JobsAccumChurnTime", "s", "Time in runs that never began executing, or had no outcome"),
    ("JobsAccumPreExecuteTime", "s", "Time that runs spent transferring input"),
    ("JobsAccumExecuteTime", "s", "Time that runs spent executing"),
    ("JobsAccumPostExecuteTime", "s", "Time that runs spent transferring output"),
    ("ShadowsStarted", "shadows", "Shadow processes started"),
    ("ShadowsRecycled", "shadows", "Times that a shadow took another job on its claim"),
    ("ShadowsReconnections", "shadows", "Shadows started to reconnect to a running job"),
    ("ResourceRequestsSent", "requests", "Resource requests sent to negotiators"),
    ("FileTransferUploadBytes", "bytes", "Input sent to jobs"),
    ("FileTransferDownloadBytes", "bytes", "Output received from jobs"),
)

_GAUGES = declare(
    SCHEDD,
    "gauge",
    ("TotalRunningJobs", "jobs", "Running jobs, counted at the last update to the collector"),
    ("TotalIdleJobs", "jobs", "Idle jobs, counted at the last update to the collector"),
    ("TotalHeldJobs", "jobs", "Held jobs, counted at the last update to the collector"),
    ("TotalRemovedJobs", "jobs", "Removed jobs that are still in the queue"),
    ("TotalFlockedJobs", "jobs", "Jobs running in other pools"),
    ("TotalJobAds", "jobs", "Jobs in the queue, in any state"),
    ("TotalLocalJobsIdle", "jobs", "Idle local universe jobs"),
    ("TotalLocalJobsRunning", "jobs", "Running local universe jobs"),
    ("TotalSchedulerJobsIdle", "jobs", "Idle scheduler universe jobs, such as DAGMan"),
    ("TotalSchedulerJobsRunning", "jobs", "Running scheduler universe jobs, such as DAGMan"),
    ("JobsRunning", "jobs", "Jobs that are running or transferring output"),
    ("JobsUnmaterialized", "jobs", "Jobs that late materialisation has yet to create"),
    ("MaxJobsRunning", "jobs", "The most shadows that may run at once (MAX_JOBS_RUNNING)"),
    ("ShadowsRunning", "jobs", "Shadow processes, one for each job running on a slot"),
    ("ShadowsRunningPeak", "jobs", "The most shadows that have run at once"),
    ("NumUsers", "users", "Submitters that the schedd knows"),
    ("NumOwners", "users", "Job owners that the schedd knows"),
    ("NumPendingClaims", "claims", "Matches that have yet to become claims"),
    ("NumJobStartsDelayed", "jobs", "Jobs waiting their turn under the job start throttle"),
    ("Autoclusters", "autoclusters", "Groups of jobs that look alike to the negotiator"),
    ("RecentAutoclusters", "autoclusters", "Net change in autoclusters over the recent window"),
    ("TransferQueueNumUploading", "transfers", "Input transfers in progress"),
    ("TransferQueueNumDownloading", "transfers", "Output transfers in progress"),
    ("TransferQueueNumWaitingToUpload", "transfers", "Input transfers waiting their turn"),
    ("TransferQueueNumWaitingToDownload", "transfers", "Output transfers waiting their turn"),
    ("TransferQueueMaxUploading", "transfers", "The most input transfers allowed at once"),
    ("TransferQueueMaxDownloading", "transfers", "The most output transfers allowed at once"),
    ("TransferQueueUploadWaitTime", "s", "Longest wait among the queued input transfers"),
    ("TransferQueueDownloadWaitTime", "s", "Longest wait among the queued output transfers"),
)

_TIMES = declare(SCHEDD, "time", ("JobQueueBirthdate", "s", "When the job queue was created"))

HISTOGRAMS = [
    *declare(
        SCHEDD,
        "counter",
        ("JobsCompletedRuntimes", "jobs", "Completed or requeued runs, by run time"),
        ("JobsCompletedSizes", "jobs", "Completed or requeued runs, by rounded image size"),
        ("JobsBadputRuntimes", "jobs", "Killed, held or failed runs, by run time"),
        ("JobsBadputSizes", "jobs", "Killed, held or failed runs, by rounded image size"),
        ("JobsRestartReconnectsBadput", "jobs", "Runs lost in a schedd restart, by run time"),
    ),
    *declare(
        SCHEDD,
        "gauge",
        ("JobsRunningRuntimes", "jobs", "Running jobs, by time since their first start"),
        ("JobsRunningSizes", "jobs", "Running jobs, by image size"),
    ),
]

# Both lists of edges are fixed in HTCondor's code.
SIZE_EDGES = (
    "64 KiB, 256 KiB, 1 MiB, 4 MiB, 16 MiB, 64 MiB, 256 MiB, 1 GiB, 4 GiB, 16 GiB, 64 GiB, 256 GiB"
)
RUNTIME_EDGES = "30 s, 1 min, 3 min, 10 min, 30 min, 1 h, 3 h, 6 h, 12 h, 1 d, 2 d, 4 d, 8 d, 16 d"


_SPANS = {"1m": ("minute", 60), "10m": ("ten minutes", 600), "1h": ("hour", 3600)}


def _rates(name: str, counter: str, what: str) -> list[Metric]:
    true = f"Jobs {what} per second, from the lifetime counter: the quantum cannot affect it"
    naive = f"Recent{counter} / RecentStatsLifetime, which reads low and has teeth"
    naive_inputs = (f"Recent{counter}", "RecentStatsLifetime")
    rate = Metric(name, SCHEDD, "rate", "jobs/s", true, "rate", (counter,))
    return [
        rate,
        Metric(f"Naive{name}", SCHEDD, "rate", "jobs/s", naive, "quotient", naive_inputs),
        *(
            rate._replace(
                name=f"{name}_{suffix}",
                help=f"Jobs {what} per second over the last {words}, from the lifetime counter",
                formula="trailing",
                span=span,
            )
            for suffix, (words, span) in _SPANS.items()
        ),
    ]


def _with_recent(metric: Metric) -> list[Metric]:
    return [
        metric._replace(help=f"{metric.help}, since the schedd started"),
        metric._replace(
            name=f"Recent{metric.name}",
            help=f"{metric.help}, over the recent window",
            inputs=tuple(f"Recent{name}" for name in metric.inputs),
        ),
    ]


def _mean(name: str, text: str, seconds: str, jobs: str) -> list[Metric]:
    return _with_recent(Metric(name, SCHEDD, "gauge", "s", text, "quotient", (seconds, jobs)))


_DERIVED = [
    *_rates("JobSubmissionRate", "JobsSubmitted", "submitted"),
    *_rates("JobStartRate", "JobsStarted", "started"),
    *_rates("JobCompletionRate", "JobsCompleted", "completed"),
    *_mean("MeanTimeToStart", "Mean wait for a first start", "JobsAccumTimeToStart", "JobsStarted"),
    *_mean("MeanRunningTime", "Run time per completion", "JobsAccumRunningTime", "JobsCompleted"),
    *_with_recent(
        Metric(
            "Goodput",
            SCHEDD,
            "gauge",
            "ratio",
            "Share of run time not lost to killed, held or failed runs",
            "share",
            ("JobsAccumRunningTime", "JobsAccumBadputTime"),
        )
    ),
]

METRICS = [*_DERIVED, *_COUNTERS, *_GAUGES, *_TIMES]
