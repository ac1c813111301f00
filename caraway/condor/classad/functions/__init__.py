"""ClassAd's built-in functions, by lower-case name.

Those that need their arguments unevaluated, or the clock, are in `compiler`.
"""

from caraway.condor.classad.functions import arguments, lists, numbers, strings, times
from caraway.condor.classad.functions.function import Function

FUNCTIONS: dict[str, Function] = {
    **arguments.FUNCTIONS,
    **lists.FUNCTIONS,
    **numbers.FUNCTIONS,
    **strings.FUNCTIONS,
    **times.FUNCTIONS,
}
