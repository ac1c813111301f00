"""ClassAd expressions, as they appear in config files and ads."""

from caraway.condor.classad.evaluator import evaluate
from caraway.condor.classad.syntax import Node, parse, references, scoped_references

__all__ = ["Node", "evaluate", "parse", "references", "scoped_references"]
