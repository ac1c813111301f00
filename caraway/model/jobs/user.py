"""Whose a job is: its owner, whom it is charged to, and the person whom a sign-on names."""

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


class User(NamedTuple):
    """A job is theirs by its Owner. Whom it is charged to is the submitter's free choice."""

    owner: str
    # If the sign-on gives one: the same name in another domain is another person.
    domain: str | None = None

    @classmethod
    def named(cls, name: str) -> "User":
        owner, at, domain = name.partition("@")
        return cls(owner, domain if at else None)

    def owns(self, owner: str, submitter: str) -> bool:
        return owner == self.owner != "" and is_in_domain(submitter, self.domain)


def is_in_domain(submitter: str, domain: str | None) -> bool:
    return domain is None or submitter.lower().endswith(f"@{domain.lower()}")
