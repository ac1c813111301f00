"""As much of HTCondor's classad2 module as a poll meets."""

from enum import IntEnum

ClassAd = dict


class Value(IntEnum):
    Error = 1
    Undefined = 2


class ExprTree:
    def __init__(self, text):
        self._text = text

    def __str__(self):
        return self._text
