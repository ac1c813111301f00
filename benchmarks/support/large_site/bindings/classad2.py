"""What Caraway uses of HTCondor's `classad2`, for the stand-in beside this file."""

ClassAd = dict


class Value:
    """Undefined and error, which no ad of the site has."""


class ExprTree:
    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text
