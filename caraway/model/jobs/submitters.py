"""Whose job it is."""

from typing import NamedTuple

from caraway.model.jobs.attributes import JobAttributes

_NICE = "nice-user."


class Ownership(NamedTuple):
    submitter: str
    owner: str
    group: str


def ownership(ad: JobAttributes) -> Ownership:
    """The accountant charges a job's AccountingGroup, else its owner, at the user's domain."""
    user, at, domain = ad.text("user").partition("@")
    owner = ad.text("owner") or user.removeprefix(_NICE)
    name = ad.text("accountinggroup")
    group = ad.text("acctgroup")
    if not group and name != ad.text("acctgroupuser"):
        group = name.rpartition(".")[0]
    if owner and ad.value("niceuser") is True:
        name, group = _NICE + owner, _NICE.rstrip(".")
    name = name or owner
    return Ownership(name and name + at + domain, owner, group)
