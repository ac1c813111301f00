"""A stored job's attributes, as a constraint, a column or a grouping sees them."""

from caraway.condor.ads.ad import Expression, Value
from caraway.condor.ads.lines import ATTRIBUTE_NAME
from caraway.condor.ads.values import format_value
from caraway.condor.classad import ClassAd, try_evaluate
from caraway.condor.classad.values import ABSENT
from caraway.errors import InputError
from caraway.model.jobs.corrections import corrections
from caraway.model.jobs.job import Job


def job_attributes(job: Job) -> ClassAd:
    """The job's ad, put right and filled in from its record."""
    return ClassAd(job.ad | corrections(job))


def value_of(ad: ClassAd, name: str, now: int) -> Value:
    """An attribute's value or, for an expression that needs a slot to have one, its text."""
    found = ad[name.lower()]
    if not isinstance(found, Expression):
        return None if found is ABSENT else found
    value = try_evaluate(found.text, ad, now=now)
    return found if value is None else value


def as_text(value: Value) -> str:
    """As in a CSV cell: no quotes around text, 5 for 5.0, and nothing for what is undefined."""
    if value is None or isinstance(value, str):
        return value or ""
    return format_value(value).removesuffix(".0") if type(value) is float else format_value(value)


def check_attribute_name(name: str, option: str) -> str:
    if not ATTRIBUTE_NAME.fullmatch(name):
        raise InputError(f"{name!r:.60} is not the name of a job attribute", option=option)
    return name
