"""SCHEDD_ROUND_ATTR_x: the schedd rounds a number up whenever it is written to a job."""

import math
import re
from collections.abc import Callable
from functools import lru_cache, partial

from caraway.condor.ads.ad import Ad, Value
from caraway.condor.config import Config
from caraway.condor.knobs import KNOBS

_PREFIX = "SCHEDD_ROUND_ATTR_"
_NEGLIGIBLE = 1e-6
_LARGEST = 2**63

Rule = Callable[[float], float]


class Rounding:
    def __init__(self, config: Config) -> None:
        self._separately = config.boolean("SIM_ROUND_SEPARATELY")
        defaults = [k.name for k in KNOBS if k.name.startswith(_PREFIX) and not k.family]
        self._rules: dict[str, Rule] = {}
        for knob in (*defaults, *config.names(_PREFIX, "SCHEDD")):
            text = config.text(knob, "SCHEDD")
            if text and text != "0":
                self._rules[knob[len(_PREFIX) :].lower()] = _parse(config, knob, text)
        self.has_rule = lru_cache(maxsize=1024)(lambda name: name.lower() in self._rules)

    def rounded(self, name: str, value: Value) -> Value:
        """The value that autoclusters and matching see."""
        rule = self._rule_for(name, value)
        return rule(value) if rule and isinstance(value, int | float) else value

    def write(self, ad: Ad, name: str, value: Value) -> None:
        if self._rule_for(name, value) is None:
            ad[name] = value
        elif self._separately:
            ad[name], ad[f"{name}_ROUNDED"] = value, self.rounded(name, value)
        else:
            ad[name], ad[f"{name}_RAW"] = self.rounded(name, value), value

    def stored(self, name: str, value: float) -> float:
        """What a job ad shows as `name` once `value` is written."""
        rule = self._rule_for(name, value)
        return rule(value) if rule and not self._separately else value

    def _rule_for(self, name: str, value: Value) -> Rule | None:
        if isinstance(value, bool) or not isinstance(value, int | float):
            return None
        return self._rules.get(name.lower()) if abs(value) < _LARGEST else None


def _parse(config: Config, knob: str, text: str) -> Rule:
    if re.fullmatch(r"[0-9]", text):
        return partial(_to_multiple, 10 ** int(text))
    if re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)%", text) and float(text[:-1]) <= 1000:
        return partial(_by_percent, float(text[:-1]))
    raise config.refusal(knob, "SCHEDD", "a power of ten from 0 to 9, or 0% to 1000%")


def _to_multiple(step: int, value: float) -> float:
    raised = int(value) + step - 1
    multiple = abs(raised) // step * step  # C's division truncates towards zero
    return type(value)(multiple if raised >= 0 else -multiple)


def _by_percent(percent: float, value: float) -> float:
    if abs(value) < _NEGLIGIBLE or percent < _NEGLIGIBLE:
        return value
    # The quotient of two natural logarithms, as HTCondor takes it: log10 differs at 5000.
    magnitude = int(math.log(abs(value) / 5) / math.log(10) + 1)
    step = 10.0**magnitude * percent / 100
    result = math.ceil(value / step) * step
    return int(result) if isinstance(value, int) else round(result, 6)
