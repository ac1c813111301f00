"""One negotiation cycle. A negotiator's ad numbers these: `LastNegotiationCycle<X><N>`."""

from caraway.model.metrics.metric import Metric, declare

CYCLE = ("cycle",)

# The most that NEGOTIATION_CYCLE_STATS_LENGTH may be.
_MOST_CYCLES = 100

METRICS = [
    Metric(
        "OldestCyclePeriod",
        ("negotiator",),
        "gauge",
        "s",
        "The period published for the oldest cycle in the ad, which HTCondor leaves at 0",
        "last",
        tuple(f"LastNegotiationCyclePeriod{index}" for index in range(_MOST_CYCLES)),
    ),
    Metric(
        "StartsByMatch",
        CYCLE,
        "gauge",
        "jobs",
        "Jobs started before the next cycle, as far as matches account for them",
        "matched",
        ("Matches",),
    ),
    Metric(
        "StartsByReuse",
        CYCLE,
        "gauge",
        "jobs",
        "Jobs started without a match: on a reused claim or leftovers, or on the schedd itself",
        "unmatched",
        ("Matches",),
    ),
    *declare(
        CYCLE,
        "gauge",
        ("Period", "s", "Time from the end of the previous cycle to the end of this one"),
        ("Duration", "s", "Time that the cycle took"),
        ("Phase1Duration", "s", "Time spent fetching ads"),
        ("Phase2Duration", "s", "Time spent on accounting"),
        ("Phase3Duration", "s", "Time spent sorting submitters"),
        ("Phase4Duration", "s", "Time spent negotiating with schedds"),
        ("PrefetchDuration", "s", "Time spent fetching resource requests in the last spin"),
        ("CpuTime", "s", "Meant as the cycle's CPU time, but HTCondor repeats that of phase 1"),
        ("Phase1CpuTime", "s", "CPU time spent fetching ads"),
        ("Phase2CpuTime", "s", "CPU time spent on accounting"),
        ("Phase3CpuTime", "s", "CPU time spent sorting submitters"),
        ("Phase4CpuTime", "s", "CPU time spent negotiating with schedds"),
        ("PrefetchCpuTime", "s", "CPU time spent fetching resource requests"),
        ("Matches", "jobs", "Matches made; a start on a reused claim needs none"),
        ("Rejections", "jobs", "Requests that found no slot; one stands for its autocluster"),
        ("NumJobsConsidered", "jobs", "Requests tried"),
        ("NumIdleJobs", "jobs", "Idle jobs by the submitter ads, which can be minutes old"),
        ("TotalSlots", "slots", "Slot ads fetched, claimed ones included"),
        ("TrimmedSlots", "slots", "Slots left once those closed to matching were set aside"),
        ("CandidateSlots", "slots", "Slots that counted towards the pool's size"),
        ("ActiveSubmitterCount", "users", "Submitters negotiated with"),
        ("NumSchedulers", "schedds", "Schedds negotiated with"),
        ("Pies", "pies", "Times that slots were divided among a list of submitters"),
        ("PieSpins", "spins", "Passes over those lists"),
        ("SlotShareIter", "rounds", "Once the rounds of quota allocation; now always 0"),
    ),
    *declare(
        CYCLE,
        "rate",
        ("MatchRate", "jobs/s", "Matches over the duration; 0 when that is under a second"),
        ("MatchRateSustained", "jobs/s", "Matches over the published period; 0 when that is 0"),
    ),
    *declare(
        CYCLE, "time", ("Time", "s", "When the cycle began"), ("End", "s", "When the cycle ended")
    ),
]
