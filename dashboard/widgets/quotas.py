"""The quota tree as a table."""

from dashboard.widgets.tables import Column

COLUMNS = (
    Column("group", "Group", "name"),
    Column(
        "configured", "Configured", help="Cores, or for a dynamic quota a share of the parent's"
    ),
    Column("effective", "Effective", help="EffectiveQuota: its own quota in cores"),
    Column("requested", "Requested", help="Cores that its idle and running jobs ask for"),
    Column("used", "Used", help="Cores that its own submitters hold"),
    Column("subtree", "Quota with subgroups", help="SubtreeQuota: what its parent gives it"),
    Column("requested_below", "Requested with subgroups"),
    Column("used_below", "Used with subgroups"),
    Column("surplus", "Surplus policy", "text"),
    Column("note", "Note", "text"),
)
