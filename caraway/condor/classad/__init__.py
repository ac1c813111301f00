"""ClassAd expressions, as they appear in config files and ads."""

from caraway.condor.classad.budget import Budget, OverBudgetError
from caraway.condor.classad.dependencies import (
    AttributesUsed,
    attributes_used,
    clauses,
    references,
    scoped_references,
)
from caraway.condor.classad.evaluator import (
    TOO_COSTLY,
    Verdict,
    evaluate,
    examine,
    is_costly,
    try_evaluate,
)
from caraway.condor.classad.syntax import Node, parse, unparse
from caraway.condor.classad.values import ERROR, ClassAd

__all__ = [
    "ERROR",
    "TOO_COSTLY",
    "AttributesUsed",
    "Budget",
    "ClassAd",
    "Node",
    "OverBudgetError",
    "Verdict",
    "attributes_used",
    "clauses",
    "evaluate",
    "examine",
    "is_costly",
    "parse",
    "references",
    "scoped_references",
    "try_evaluate",
    "unparse",
]
