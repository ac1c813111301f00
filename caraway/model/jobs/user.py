"""A person, as a site's sign-on names them, and what is theirs."""

from typing import NamedTuple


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
