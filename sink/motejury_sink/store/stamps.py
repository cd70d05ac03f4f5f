"""Which time stamps cannot be true yet."""

import time

from motejury_node.pipeline.host_clock import TOLERANCE


def horizon() -> float:
    """A later stamp is ahead of the sink's clock. That may be no fault: a fast simulation gets there too."""
    return time.time() + TOLERANCE


def supersedes(stamp: float, known: float | None) -> bool:
    """Whether `stamp`, which has just come, tells of a later reading than `known` does."""
    return known is None or stamp > known or known > horizon() >= stamp
