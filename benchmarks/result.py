"""One line of the benchmark report."""

from typing import NamedTuple

HEADER = "| Work | Caraway | Peer | Ratio | Target | Met |\n|---|---|---|---|---|---|"


class Result(NamedTuple):
    """A measurement where less is better.

    `limit` is the most that `value` may be at the usual size. With a peer it is worked out from
    the peer's figure in the same run.
    """

    work: str
    value: float
    unit: str
    limit: float | None = None
    peer: str = ""
    peer_value: float | None = None

    def row(self, judged: bool) -> str:
        peer = ratio = limit = verdict = ""
        if self.peer_value is not None:
            peer = f"{self.peer} {self._amount(self.peer_value)}"
            ratio = f"{self.value / self.peer_value:.3g}" if self.peer_value else ""
        if judged and self.limit is not None:
            limit = self._amount(self.limit)
            verdict = "yes" if self.value <= self.limit else "**no**"
        cells = [self.work, self._amount(self.value), peer, ratio, limit, verdict]
        return "| " + " | ".join(cells) + " |"

    def _amount(self, value: float) -> str:
        return f"{value:{',.0f' if value >= 100 else '.3g'}} {self.unit}"
