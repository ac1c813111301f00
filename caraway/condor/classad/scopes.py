"""Where a name is looked for: the ad itself, the ads around it, and then the target."""

from caraway.condor.classad.syntax import Attribute
from caraway.condor.classad.values import ABSENT, ClassAd, Result, Scope


def nested(ad: ClassAd, parent: Scope, text: str) -> Scope:
    return Scope(ad, parent.evaluation, {}, parent.target, parent, sees_target=False, text=text)


def holder(scope: Scope | None, key: str) -> Scope | None:
    """The nearest of this ad and those around it that has the attribute."""
    while scope is not None and scope.ad[key] is ABSENT:
        scope = scope.parent
    return scope


def find(scope: Scope, side: str, key: str) -> Scope | None:
    """The ad that `side.key` refers to. The side is "my", "target" or "" for either."""
    if side == "target":
        return holder(scope.target, key)
    owner = holder(scope, key)
    if owner is None and not side and scope.sees_target:
        return holder(scope.target, key)
    return owner


def special(scope: Scope, attribute: Attribute) -> Result:
    """The value of a name that no ad has. A few have a meaning of their own."""
    evaluation = scope.evaluation
    match attribute.name.lower():
        case "currenttime":
            if evaluation.now is None:
                evaluation.unsettled.append("the present time")
            return evaluation.now
        case "my" | "self":
            return scope
        case "target":
            return scope.target
        case "parent":
            return scope.parent
        case "toplevel" | "root":
            while scope.parent is not None:
                scope = scope.parent
            return scope
    evaluation.missing.append(attribute.name)
    return None
