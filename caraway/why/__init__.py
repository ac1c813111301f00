"""Why jobs wait: a cause, the evidence and what would help, for each group of like jobs."""

from caraway.why.explainer import Explainer
from caraway.why.explanation import CAUSES, Cause, Explanation
from caraway.why.report import WhyReport, why_idle
from caraway.why.selection import submitters_meant

__all__ = [
    "CAUSES",
    "Cause",
    "Explainer",
    "Explanation",
    "WhyReport",
    "submitters_meant",
    "why_idle",
]
