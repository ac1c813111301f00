"""The quota tree as a table."""

from caraway.state.quotas import Quota
from dashboard.widgets.tables import Column, Row

COLUMNS = (
    Column("group", "Group", "name"),
    Column("configured", "Static quota", help="In cores"),
    Column("share", "Dynamic quota", "percent", "Of what static quotas leave of the parent's"),
    Column("effective", "Effective", help="EffectiveQuota: its own quota in cores"),
    Column("requested", "Requested", help="Cores that its idle and running jobs ask for"),
    Column("used", "Used", help="Cores that its own submitters hold"),
    Column("subtree", "Quota with subgroups", help="SubtreeQuota: what its parent gives it"),
    Column("requested_below", "Requested with subgroups"),
    Column("used_below", "Used with subgroups"),
    Column("surplus", "Surplus policy", "text"),
    Column("note", "Note", "text"),
)


def row_of(quota: Quota) -> Row:
    as_share = {"configured": None, "share": quota.configured} if quota.is_share else {}
    return quota._asdict() | as_share
