"""Which time stamps cannot be true yet."""

import time

# Clocks that differ by no more than this many seconds count as agreeing.
CLOCK_TOLERANCE = 300.0


def horizon() -> float:
    """A later stamp is ahead of the sink's clock. That may be no fault: a fast simulation gets there too."""
    return time.time() + CLOCK_TOLERANCE


def supersedes(stamp: float, known: float | None) -> bool:
    """Whether `stamp`, which has just come, tells of a later reading than `known` does."""
    return known is None or stamp > known or known > horizon() >= stamp
