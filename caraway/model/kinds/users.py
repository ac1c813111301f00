"""A user has one submitter ad from each schedd, and one accounting ad from each negotiator."""

from caraway.model.kinds.kind import CollectorQuery, Kind

SUBMITTER = Kind(
    "submitter",
    my_types=("Submitter", "Submittor"),
    publisher="schedd",
    qualifier="ScheddName",
    telltales=("IdleJobs", "RunningJobs", "HeldJobs"),
    query=CollectorQuery("Submitter"),
    additive=True,
    page="fair-share",
)
ACCOUNTING = Kind(
    "accounting",
    my_types=("Accounting",),
    publisher="negotiator",
    qualifier="NegotiatorName",
    telltales=("Priority", "PriorityFactor", "AccumulatedUsage"),
    query=CollectorQuery("Accounting", texts=("AccountingGroup", "SurplusPolicy")),
    page="fair-share",
)
