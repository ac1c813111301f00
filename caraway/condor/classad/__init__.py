"""ClassAd expressions, as they appear in config files and ads."""

from caraway.condor.classad.dependencies import (
    AttributesUsed,
    attributes_used,
    clauses,
    references,
    scoped_references,
)
from caraway.condor.classad.evaluator import Verdict, evaluate, examine, matches
from caraway.condor.classad.syntax import Node, parse, unparse
from caraway.condor.classad.values import ERROR, ClassAd

__all__ = [
    "ERROR",
    "AttributesUsed",
    "ClassAd",
    "Node",
    "Verdict",
    "attributes_used",
    "clauses",
    "evaluate",
    "examine",
    "matches",
    "parse",
    "references",
    "scoped_references",
    "unparse",
]
