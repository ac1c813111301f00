"""What was true of a pool at one time. Pages, findings, `why` and /metrics all ask here."""

from caraway.state.pool import PoolState

__all__ = ["PoolState"]
