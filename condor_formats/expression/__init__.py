"""ClassAd expressions, as they appear in config files and ads."""

from condor_formats.expression.evaluator import evaluate
from condor_formats.expression.syntax import Node, parse, references, scoped_references

__all__ = ["Node", "evaluate", "parse", "references", "scoped_references"]
